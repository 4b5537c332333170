import random
from datetime import timedelta

from audit_log.charts import charts
from audit_log.conditions import Period
from audit_log.events import Action, AuditEvent
from audit_log.export import Export, Format
from audit_log.flags import flags
from audit_log.search import Filter, search
from tests.audit_log.test_findings import KIM, MARCH, blocks, korean, results, write

HOUR = timedelta(hours=1)


async def flags_of(books, person=None):
    return await books.database.read(lambda db: flags(db, Period(**MARCH), person))


async def behind(books, flag, **more):
    wanted = Filter(**MARCH, flag=flag.kind, flagged=flag.principal, **more)
    return [record.seq for record in await search(books.log, wanted, 999)]


async def test_a_burst_raises_its_flag_whatever_the_clock_says(books):
    for who, start in (("hour", "2026-03-02T10:59:31"), ("month", "2026-02-28T23:59:31")):
        for half in (0, 1):
            at = korean(start) + timedelta(seconds=29 * half)
            await write(books, at, who, *results(range(29 * half, 29 * half + 29)), *blocks(3))
    found = [f for f in await flags_of(books) if f.kind != "night"]
    assert [(f.kind, f.principal, f.peak, len(await behind(books, f))) for f in found] == [
        ("bulk", "hour", 58, 58),
        ("bulk", "month", 58, 58),
        ("refused", "hour", 6, 6),
        ("refused", "month", 6, 6),
    ]


async def test_a_flag_leads_to_just_the_records_that_raised_it(books):
    chance, at, written = random.Random(4), korean("2026-03-31T17:00"), []
    for _ in range(70):
        at += timedelta(minutes=chance.choice([0, 1, 5, 10, 20]))
        who, user = chance.choice([("ann", None), ("ann", None), ("bot", "ann"), ("bot", "bob")])
        customers = chance.sample(range(200), chance.choice([0, 1, 9, 18]))
        refusals = chance.choice([0, 0, 1, 2])
        prompt = AuditEvent(action=Action.TURN_STARTED, subjects=[KIM])
        events = [*results(customers), *blocks(refusals), prompt]
        await write(books, at, who, *events, on_behalf_of=user)
        for key in [*customers, *["refusal"] * refusals, "prompt"]:
            written.append({"seq": len(written) + 1, "at": at, "who": who, "for": user, "key": key})

    def raising(kind, mine):
        accesses = [r for r in mine if isinstance(r["key"], int)]
        if kind == "night":
            return {r["seq"] for r in accesses if r["at"].month == 3 and r["at"].hour >= 22}
        acts = accesses if kind == "bulk" else [r for r in mine if r["key"] == "refusal"]
        found = set()
        for start in {r["at"] for r in acts if r["at"].month == 3}:
            hour = [r for r in acts if start <= r["at"] < start + HOUR]
            if len({r["key"] for r in hour}) >= 30 if kind == "bulk" else len(hour) >= 5:
                found.update(r["seq"] for r in hour)
        return found

    for person in (None, "ann", "bob"):
        theirs = [r for r in written if not person or person in (r["who"], r["for"])]
        expected = {
            (kind, who): sorted(seqs)
            for kind in ("bulk", "night", "refused")
            for who in ("ann", "bot")
            if (seqs := raising(kind, [r for r in theirs if r["who"] == who]))
        }
        found = await flags_of(books, person)
        assert person or len(found) == 6
        led_to = {(f.kind, f.principal): await behind(books, f, principal=person) for f in found}
        assert led_to == expected
        assert [f.records for f in found] == [len(seqs) for seqs in led_to.values()]
        assert all(f.on_behalf_of == (person if f.principal == "bot" else None) for f in found)

    [refused] = [f for f in await flags_of(books) if (f.kind, f.principal) == ("refused", "ann")]
    wanted = Filter(**MARCH, flag="refused", flagged="ann")
    drawn = await books.database.read(lambda db: charts(db, wanted, at))
    planned = await Export.plan(books.log, wanted, Format.CSV)
    assert sum(drawn.series["blocks"]) == planned.records == refused.records
    assert await behind(books, refused, action=Action.TURN_STARTED) == []


async def test_customers_who_are_known_through_links_count(books):
    items = [f"{n:032x}" for n in range(30)]
    reveals = [AuditEvent(action=Action.VALUE_REVEALED, items=[item]) for item in items]
    await write(books, "2026-03-02T10:00", "ann", *reveals)
    assert await flags_of(books) == []
    learnt = AuditEvent(action=Action.TURN_ENDED, links=[(item, item) for item in items])
    await write(books, "2026-03-09T10:00", "bob", learnt)
    assert [(f.kind, f.principal, f.peak) for f in await flags_of(books)] == [("bulk", "ann", 30)]
