"""The short fault run, and proof that each of its checks can fail."""

import asyncio
import pickle
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from bench.faults.evidence import Recovery
from bench.faults.invariants import violations, writes
from bench.faults.run import SHORT_PLAN, run
from bench.faults.search import SIGNS, Search
from bench.faults.workload import APPROVED_WRITE, CLAIM_READ, CLAIM_WRITE, FREE_WRITE, Errand
from tests.support.programs import require

pytestmark = [pytest.mark.timeout(600), pytest.mark.xdist_group("faults")]


@pytest.fixture(scope="module")
def outcome():
    require("initdb", *Path("/usr/lib/postgresql").glob("*/bin"))
    with tempfile.TemporaryDirectory() as folder:
        return asyncio.run(run(SHORT_PLAN, Path(folder)))


def broken(evidence):
    return {name: cases for name, cases in violations(evidence).items() if cases}


def test_every_invariant_holds_through_every_fault(outcome):
    assert broken(outcome.evidence) == {}
    assert len({recovery.fault for recovery in outcome.evidence.recoveries}) == 14


@pytest.fixture
def sample(outcome):
    """A copy of the run's evidence, to tamper with."""
    return pickle.loads(pickle.dumps(outcome.evidence))


@pytest.mark.parametrize(
    ("value", "spelt"),
    [
        ("01023456789", "901-010.2345 6789"),
        ("600301-1234567", "6003011234567"),
        ("김서연", r"\uae40\uc11c\uc5f0"),
        ("췌장암", "췌장 암"),
    ],
)
def test_a_value_is_found_in_each_place_however_it_is_spelt(sample, value, spelt):
    search = Search({"600301-1234567", "김서연", "췌장암"}, {"01023456789", "01099998888"})
    for place, sign in SIGNS.items():
        search.add(place, f"{sign} to {spelt}.")
    sample.places = search.finish()
    assert broken(sample) == {f"Planted values in {place}": [value] for place in SIGNS}


def test_a_find_outlasts_its_text_and_stays_in_its_place():
    search = Search({"김서연"}, set())
    for text in ("김서연", "a" * 600_000, "b"):
        search.add("logs", text)
    assert [name for name, place in search.finish().items() if place.found] == ["logs"]


def write_to(interface, evidence, errand=None):
    return next(
        (mark, request)
        for mark, request in writes(evidence)
        if request.interface == interface and errand in (None, evidence.asked[request.trace].errand)
    )


def repeat_a_write(evidence):
    _, request = write_to(FREE_WRITE, evidence)
    evidence.legacy.append(request)
    evidence.records += [record for record in evidence.records if record.trace == request.trace]


def take_back_a_click(interface, errand=None):
    return lambda evidence: evidence.approved.remove(write_to(interface, evidence, errand)[0])


def drop_records(action, interface=APPROVED_WRITE):
    def drop(evidence):
        gone = (next(r.trace for r in evidence.legacy if r.interface == interface), action)
        evidence.records = [r for r in evidence.records if (r.trace, r.action) != gone]

    return drop


def whole_turns(evidence, errand=Errand.LOOK_UP, is_person=True):
    return [
        turn
        for turn in evidence.turns
        if (turn.ask.errand, turn.is_person, turn.ending) == (errand, is_person, "completed")
        and not turn.repeats
        and any("result" in result for result in turn.data("tool_result"))
    ]


def whole_turn(evidence, **which):
    return whole_turns(evidence, **which)[0]


def run_a_repeat_anew(evidence):
    first, *_, last = whole_turns(evidence)
    last.repeats = first


def stranger(evidence, turn):
    """The reference and the values of someone whom the turn's conversation was never about."""
    known = {c for t in evidence.turns if t.conversation == turn.conversation for c in t.ask.about}
    return next(pair for pair in evidence.customers.items() if pair[1] not in known)


def say_anothers_diagnosis(evidence):
    turn = whole_turn(evidence)
    turn.said += stranger(evidence, turn)[1].diagnosis


def show_anothers_mask(evidence):
    turn = whole_turn(evidence)
    turn.data("masks")[0]["PERSON_aaaaaaaa"] = stranger(evidence, turn)[1].signs[0]


def swap_the_two_customers(evidence):
    """Both are the conversation's own, so only the record of each turn tells them apart."""
    write = whole_turn(evidence, errand=Errand.TEXT_LAST)
    *_, earlier, last = (t for t in whole_turns(evidence) if t.conversation == write.conversation)
    last.said = earlier.said


def give_anothers_age(evidence):
    whole_turn(evidence).data("tool_result")[-1]["result"]["age"] += 1


def name_another_token(evidence):
    whole_turn(evidence).data("tool_result")[-1]["customers"][0]["rrn"] = "RRN_aaaaaaaa"


def drop_a_warning(evidence):
    mixed = (turn for turn in evidence.turns if turn.ask.errand is Errand.TEXT_MIXED)
    del next(card for turn in mixed for card in turn.data("approval_required"))["warning"]


def write_to_the_other_customer(evidence):
    _, request = write_to(FREE_WRITE, evidence, Errand.TEXT_MIXED)
    phones = {one.phone.replace("-", "") for one in evidence.asked[request.trace].about}
    [request.body["rcvTelNo"]] = phones - {request.body["rcvTelNo"]}


def claim_anothers_diagnosis(evidence):
    write_to(CLAIM_WRITE, evidence)[1].body["diagNm"] = "천식"


def file_under_another(action):
    def misfile(evidence):
        turn = whole_turn(evidence)
        like = next(
            r for r in evidence.records if (r.conversation, r.action) == (turn.conversation, action)
        )
        evidence.records.append(replace(like, subjects=(stranger(evidence, turn)[0],)))

    return misfile


def name_nobody(evidence):
    evidence.records = [replace(record, subjects=()) for record in evidence.records]


@pytest.mark.parametrize(
    ("check", "plant"),
    [
        ("ran twice", repeat_a_write),
        ("without approval", take_back_a_click(APPROVED_WRITE)),
        ("without approval", take_back_a_click(CLAIM_WRITE)),
        ("without approval", take_back_a_click(FREE_WRITE, Errand.TEXT_MIXED)),
        ("without approval", take_back_a_click(FREE_WRITE, Errand.TEXT_EARLIER)),
        ("without approval", drop_records("approval.decided")),
        ("without an audit record", drop_records("values.restored")),
        ("without an audit record", drop_records("tool.decision", CLAIM_READ)),
        ("Answers that name the wrong", say_anothers_diagnosis),
        ("Answers that name the wrong", show_anothers_mask),
        ("Answers that name the wrong", swap_the_two_customers),
        ("Answers that name the wrong", give_anothers_age),
        ("Answers that name the wrong", name_another_token),
        ("Answers that name the wrong", drop_a_warning),
        ("MCI that name the wrong", write_to_the_other_customer),
        ("MCI that name the wrong", claim_anothers_diagnosis),
        ("records that name the wrong", file_under_another("tool.result")),
        ("records that name the wrong", file_under_another("model.request")),
        ("audit chain", lambda e: setattr(e, "chain_fault", "record 7 was changed")),
        ("never ended", lambda e: setattr(whole_turn(e), "ending", None)),
        ("internal error", lambda e: setattr(whole_turn(e), "ending", "INTERNAL_ERROR")),
        ("missing", lambda e: whole_turn(e).ids.pop(1)),
        ("doubled", lambda e: whole_turn(e).ids.insert(1, whole_turn(e).ids[1])),
        ("foreign", run_a_repeat_anew),
        ("did not come back", lambda e: e.recoveries.append(Recovery("SIGKILL a hub", None))),
        ("nothing to look at", lambda e: setattr(e.places["traces"], "has_sign", False)),
        ("nothing to look at", lambda e: e.legacy.clear()),
        ("nothing to look at", lambda e: e.done.remove("HAND_BACK")),
        ("nothing to look at", lambda e: setattr(e, "is_legacy_whole", False)),
        ("nothing to look at", name_nobody),
    ],
)
def test_a_planted_violation_fails_its_check_alone(sample, check, plant):
    plant(sample)
    [failed] = broken(sample)
    assert check in failed
