"""The short fault run, and proof that each of its checks can fail."""

import asyncio
import copy
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from bench.faults.evidence import PLACES, Recovery
from bench.faults.invariants import violations, writes
from bench.faults.run import Plan, run
from bench.faults.workload import APPROVED_WRITE, FREE_WRITE
from tests.support.programs import require

pytestmark = [pytest.mark.timeout(600), pytest.mark.xdist_group("faults")]


@pytest.fixture(scope="module")
def evidence():
    require("initdb", *Path("/usr/lib/postgresql").glob("*/bin"))
    with tempfile.TemporaryDirectory() as folder:
        return asyncio.run(run(Plan(turns=0, is_short=True), Path(folder)))[0]


def broken(evidence):
    return {name: cases for name, cases in violations(evidence).items() if cases}


def test_every_invariant_holds_through_every_fault(evidence):
    assert broken(evidence) == {}
    assert len({recovery.fault for recovery in evidence.recoveries}) == 13
    signs = ("RRN_", "RRN_", "axhub.access", "axhub_turns", "execute_tool", "RRN_", "axhub:vault")
    assert all(sign in evidence.texts[place] for place, sign in zip(PLACES, signs, strict=True))


@pytest.fixture
def sample(evidence):
    """The run's evidence to tamper with, less the bulk of its texts."""
    return copy.deepcopy(replace(evidence, texts=dict.fromkeys(PLACES, "nothing")))


def test_a_value_is_found_in_each_place_however_it_is_spelt(sample):
    phone = min(value for value in sample.planted if value.startswith("010-"))
    for place in PLACES:
        for value, spelt in [(phone, phone.replace("-", "")), ("김서연", r"\uae40\uc11c\uc5f0")]:
            leaking = replace(sample, texts=sample.texts | {place: f"to {spelt}."})
            assert broken(leaking) == {f"Planted values in {place}": [value]}


def write_to(interface, evidence):
    return next(write for write in writes(evidence) if write[1].interface == interface)


def repeat_a_write(evidence):
    _, request = write_to(FREE_WRITE, evidence)
    evidence.legacy.append(request)
    evidence.records += [record for record in evidence.records if record.trace == request.trace]


def drop_records(action):
    def drop(evidence):
        gone = (write_to(APPROVED_WRITE, evidence)[1].trace, action)
        evidence.records = [r for r in evidence.records if (r.trace, r.action) != gone]

    return drop


def whole_turn(evidence):
    return next(turn for turn in evidence.turns if turn.has_result and not turn.repeats)


def run_a_repeat_anew(evidence):
    next(turn for turn in reversed(evidence.turns) if turn.has_result).repeats = whole_turn(
        evidence
    )


@pytest.mark.parametrize(
    ("check", "plant"),
    [
        ("ran twice", repeat_a_write),
        ("without approval", lambda e: e.approved.remove(write_to(APPROVED_WRITE, e)[0])),
        ("without approval", drop_records("approval.decided")),
        ("without an audit record", drop_records("values.restored")),
        ("audit chain", lambda e: setattr(e, "chain_fault", "record 7 was changed")),
        ("never ended", lambda e: setattr(whole_turn(e), "ending", None)),
        ("internal error", lambda e: setattr(whole_turn(e), "ending", "INTERNAL_ERROR")),
        ("missing", lambda e: whole_turn(e).frames.pop(1)),
        ("doubled", lambda e: whole_turn(e).frames.insert(1, whole_turn(e).frames[1])),
        ("foreign", run_a_repeat_anew),
        ("did not come back", lambda e: e.recoveries.append(Recovery("SIGKILL a hub", None))),
        ("nothing to look at", lambda e: e.texts.update(traces="")),
        ("nothing to look at", lambda e: e.legacy.clear()),
    ],
)
def test_a_planted_violation_fails_its_check_alone(sample, check, plant):
    plant(sample)
    [failed] = broken(sample)
    assert check in failed
