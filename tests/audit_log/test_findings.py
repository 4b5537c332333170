"""Searches, charts, flags and summaries, on a log whose times the test chooses."""

import random
import unicodedata
from datetime import datetime, timedelta
from types import SimpleNamespace

from audit_log.charts import charts
from audit_log.conditions import KST, Period
from audit_log.events import Action, AuditEvent
from audit_log.export import Export, Format
from audit_log.flags import flags
from audit_log.search import Filter, search
from audit_log.status import log_status
from audit_log.summary import summarise, untied_accesses
from tests.support.by_hand import by_hand

MARCH = {"since": "2026-03-01T00:00", "until": "2026-04-01T00:00"}
KIM, LEE = "1" * 32, "2" * 32


def korean(text):
    return datetime.fromisoformat(text).replace(tzinfo=KST)


def is_in_march(at):
    return (at.year, at.month) == (2026, 3)


async def write(books, when, who, *events, **attribution):
    moment = korean(when) if isinstance(when, str) else when
    books.log.clock = SimpleNamespace(time=moment.timestamp)
    await books.log.record(books.who.model_copy(update={"principal": who, **attribution}), *events)


def results(numbers):
    return [AuditEvent(action=Action.TOOL_RESULT, subjects=[f"{n:032x}"]) for n in numbers]


def blocks(count):
    return [AuditEvent(action=Action.TOOL_DECISION, decision="BLOCK")] * count


async def test_searches_and_charts_agree_with_a_plain_reading_of_the_log(books):
    chance, written = random.Random(1), []
    values = {
        "principal": ["ann", "bob"],
        "trace_id": ["a" * 32, "c" * 32],
        "subject": [KIM, LEE],
        "tool": ["one", "two"],
        "action": [Action.TOOL_DECISION, Action.VALUES_RESTORED],
        "decision": ["ALLOW", "BLOCK"],
    }
    for n in range(90):
        at = korean("2026-02-25T00:00") + timedelta(hours=12 * n)
        # As if the clock were set wrong now and then, and corrected.
        at += timedelta(days=chance.choice([0, 0, 0, 0, -20, 3, 1461]))
        one = {name: chance.choice(options) for name, options in values.items()}
        event = by_hand(AuditEvent, **one, subjects=[one["subject"]])
        # An agent does some of each person's work, and a person's own record may name them twice.
        who, user = chance.choice(
            [(one["principal"], None), ("bot", one["principal"])] * 3 + [(one["principal"],) * 2]
        )
        await write(books, at, who, event, trace_id=one["trace_id"], on_behalf_of=user)
        written.append(one | {"at": at, "seq": n + 1})
    for _ in range(25):
        asked = {n: chance.choice(v) for n, v in values.items() if chance.random() < 0.3}
        expected = [r for r in written if asked.items() <= r.items() and is_in_march(r["at"])]
        wanted = Filter(**asked, **MARCH)
        assert [r.seq for r in await search(books.log, wanted, 99)] == [r["seq"] for r in expected]
        newest = await search(books.log, wanted, 3, newest_first=True)
        assert [r.seq for r in newest] == [r["seq"] for r in expected[::-1][:3]]
        planned = await Export.plan(books.log, wanted, Format.JSONL)
        lines = b"".join([chunk async for chunk in planned.chunks()]).splitlines()
        assert planned.records == len(lines) == len(expected)
        drawn = await books.database.read(lambda db, f=wanted: charts(db, f, korean("2026-06-01")))
        blocked = [r["at"].day for r in expected if r["decision"] == "BLOCK"]
        assert drawn.series["blocks"] == [blocked.count(day) for day in range(1, 32)]
        assert sum(drawn.series["calls"] + drawn.series["restorations"]) == len(expected)

    for since, hours, steps in (("2026-05-31", 1, 24), ("2000-01-01", 23 * 168, 60)):
        wanted = Filter(since=since)
        drawn = await books.database.read(lambda db, f=wanted: charts(db, f, korean("2026-06-01")))
        assert (drawn.step_hours, len(drawn.starts)) == (hours, steps)


async def test_flags_begin_at_their_thresholds_in_korean_time(books):
    for when, who, events in (
        ("2026-03-02T10:00", "bulk", results(range(30))),
        ("2026-03-02T10:01", "busy", results([*range(29), 1, 2, 3])),
        ("2026-03-02T11:00", "refused", blocks(5)),
        ("2030-03-02T11:00", "misdated", blocks(5)),
        ("2026-03-02T11:00", "unlucky", blocks(4)),
        ("2026-03-02T21:59:59", "late", results([1])),
        ("2026-03-02T22:00", "owl", results([1, 2])),
        ("2026-03-03T05:59:59", "owl", results([1])),
        ("2026-03-03T06:00", "early", results([1])),
        ("2026-04-01T00:00", "april", results(range(30))),
    ):
        await write(books, when, who, *events)
    found = await books.database.read(lambda db: flags(db, Period(**MARCH)))
    assert [(f.kind, f.principal, f.hours, f.peak) for f in found] == [
        ("bulk", "bulk", 1, 30),
        ("night", "owl", 2, 2),
        ("refused", "refused", 1, 5),
    ]
    assert await books.database.read(lambda db: flags(db, Period(**MARCH), "owl")) == [found[1]]


async def test_a_refused_reveal_and_a_customers_own_night_raise_no_flag(books):
    night = "2026-03-02T23:00"
    await write(books, night, "insured", *results([1]), is_customer=True)
    await write(books, night, "agent", *results([1]), on_behalf_of="insured")
    for who, decision in (("refused", "BLOCK"), ("shown", "ALLOW")):
        reveal = AuditEvent(action=Action.VALUE_REVEALED, decision=decision, subjects=[KIM])
        await write(books, night, who, reveal)
    found = await books.database.read(lambda db: flags(db, Period(**MARCH)))
    assert [(f.kind, f.principal) for f in found] == [("night", "agent"), ("night", "shown")]
    summary = await books.database.read(lambda db: summarise(db, books.chain, Filter(subject=KIM)))
    counts = {person.name: person.counts for person in summary.people}
    assert counts == {"refused": {"blocks": 1}, "shown": {"reveals": 1}}


async def test_a_summary_holds_one_customer_and_names_the_provider(books):
    for subject, who, trace in ((KIM, "agent", "a"), (LEE, "bob", "b")):
        about, whole = {"subjects": [subject]}, ("HEALTH_aaaaaaaa",)
        events = (
            AuditEvent(action=Action.MODEL_REQUEST, model="m", **about),
            AuditEvent(action=Action.MODEL_REQUEST, model="m", tokens=whole, **about),
            AuditEvent(action=Action.MODEL_REPLY, model="m", provider=f"for {who}"),
            by_hand(
                AuditEvent,
                action=Action.VALUES_RESTORED,
                tool="t",
                tokens=["RRN_aaaaaaaa"],
                **about,
            ),
            by_hand(AuditEvent, action=Action.TOOL_RESULT, tool="t", **about),
        )
        await write(books, "2026-03-02", who, *events, trace_id=trace * 32, on_behalf_of="ann")
    summary = await books.database.read(lambda db: summarise(db, books.chain, Filter(subject=KIM)))
    assert [(p.name, p.on_behalf_of, p.counts) for p in summary.people] == [
        ("agent", "ann", {"calls": 1})
    ]
    assert [(m.name, m.names) for m in summary.models] == [("m", ["for agent"])]
    assert summary.models[0].counts == {"requests": 2, "sentWhole": 1}
    assert [(t.name, t.names) for t in summary.tools] == [("t", ["RRN"])]


async def test_a_forged_verdict_is_not_shown_and_a_damaged_record_is_named(books):
    async def verdict():
        read = await books.database.read(lambda db: log_status(db, books.chain, books.checkpoints))
        return read.verification and read.verification.code

    await books.log.record(books.who, AuditEvent(action=Action.AUDIT_VERIFIED, code="broken"))
    assert await verdict() == "broken"
    books.sql("UPDATE audit_records SET detail = replace(detail, 'broken', 'intact')")
    assert await verdict() is None
    books.sql("UPDATE audit_records SET detail = 'x'")
    assert [(r.seq, r.damage) for r in await search(books.log, Filter(), 5)] == [(1, "unreadable")]


async def test_a_summary_tells_looks_from_attempts_that_come_through_links(books):
    claim, name = "c" * 32, "d" * 32

    def call(action, **fields):
        return by_hand(AuditEvent, action=action, tool="t", items=[claim], **fields)

    async def summary():
        return await books.database.read(
            lambda db: summarise(db, books.chain, Filter(subject=KIM, **MARCH))
        )

    async def untied():
        return await books.database.read(lambda db: untied_accesses(db, Period(**MARCH)))

    day, allowed = "2026-03-02T10:00", call(Action.TOOL_DECISION, decision="ALLOW")
    await write(books, day, "reviewer", AuditEvent(action=Action.AUDIT_SEARCHED, subjects=[KIM]))
    await write(books, day, "blocked", call(Action.TOOL_DECISION, decision="BLOCK", code="NO"))
    await write(
        books, day, "withheld", allowed, call(Action.TOOL_RESULT, decision="BLOCK", code="NO")
    )
    await write(books, day, "failed", allowed, call(Action.TOOL_RESULT, code="TIMEOUT"))
    lost = [
        call(one, code="OUTCOME_UNKNOWN") for one in (Action.TOOL_RESULT, Action.TOOL_UNRESOLVED)
    ]
    await write(books, day, "lost", call(Action.TOOL_DECISION, decision="REVIEW"), allowed, *lost)
    shown = {"decision": "ALLOW", "tokens": ["PERSON_aaaaaaaa"], "items": [name, claim]}
    await write(books, day, "approver", AuditEvent(action=Action.VALUE_REVEALED, **shown))
    assert ((await summary()).ever_seen, await untied()) == (False, 4)

    learnt = {"subjects": [KIM], "links": [(claim, KIM), (name, KIM)]}
    await write(books, day, "ann", allowed, call(Action.TOOL_RESULT, **learnt))
    people = {line.name: line for line in (await summary()).people}
    assert {name: line.counts for name, line in people.items()} == {
        "reviewer": {"reviews": 1},
        "blocked": {"blocks": 1},
        "withheld": {"blocks": 1},
        "failed": {"failures": 1},
        "lost": {"proposals": 1, "unresolved": 1},
        "approver": {"reveals": 1},
        "ann": {"calls": 1},
    }
    assert people["approver"].revealed == ["PERSON"]
    assert people["failed"].by_tool == {"t": {"failures": 1}}
    assert await untied() == 0
    april = Filter(subject=KIM, since="2026-04-01")
    later = await books.database.read(lambda db: summarise(db, books.chain, april))
    assert (later.people, later.ever_seen) == ([], True)


async def test_words_are_found_as_people_type_them(books):
    decomposed = unicodedata.normalize("NFD", "해지 문의")
    texts = ["Loan 해지 상담", decomposed, '할인 50% "특약" C:\\a', "할인 505 RRN_a", "RRN-a"]
    events = [by_hand(AuditEvent, action=Action.TURN_STARTED, text=text) for text in texts]
    result = by_hand(AuditEvent, action=Action.TOOL_RESULT, data={"no": "CLM20260001"})
    await books.log.record(books.who, *events, result)
    for words, seqs in {
        "해지": [1, 2],
        decomposed: [2],
        " 상담\u3000ｌｏａｎ\u200b\n": [1],
        "50%": [3],
        '"특약" c:\\a': [3],
        "RRN_": [4],
        "clm2026": [6],
        "해지 할인": [],
    }.items():
        assert [r.seq for r in await search(books.log, Filter(words=words), 9)] == seqs, words
