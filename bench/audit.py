"""Times the reviewer's work on a big audit log: `python -m bench.audit FOLDER [STEP...]`.

The first run builds the log in FOLDER (0.9 GB), and later runs reuse it.
"""

import argparse
import asyncio
import resource
import statistics
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import closing
from datetime import timedelta
from functools import partial
from itertools import product
from pathlib import Path

import sqlalchemy as sa

from audit_log.chain import Chain, newest_link
from audit_log.charts import charts
from audit_log.checkpoints import Checkpoints
from audit_log.events import Action
from audit_log.export import Export, Format
from audit_log.flags import flags
from audit_log.log import AuditLog
from audit_log.search import Filter, Selection, search
from audit_log.summary import summarise
from audit_log.verification import verify
from axhub.migrations.schema import migrate
from bench.audit_data import PEOPLE, START, TOOLS, build, customer
from hub_core.stores.database import Database

MARCH = {"since": START.replace(month=3), "until": START.replace(month=4)}
STEPS = ("search", "overview", "verify", "jsonl", "csv")


def report(line: str) -> None:
    sys.stdout.write(line + "\n")
    sys.stdout.flush()


async def median_ms(work: Callable[[], Awaitable[object]]) -> float:
    times = []
    for _ in range(3):
        began = time.perf_counter()
        await work()
        times.append(1000 * (time.perf_counter() - began))
    return statistics.median(times)


async def time_searches(audit: AuditLog) -> None:
    """Every combination, among them common values that never meet and so end no scan early."""
    [first] = await search(audit, Filter(), 1)
    choices = {
        "principal": (PEOPLE[0], PEOPLE[7]),
        "subject": (customer(0), customer(7)),
        "tool": (TOOLS[0],),
        "action": (Action.MODEL_REQUEST, Action.TOOL_RESULT),
        "decision": ("ALLOW", "BLOCK"),
        "trace_id": (first.trace_id,),
    }
    timed = []
    for period, *values in product(({}, MARCH), *((None, *one) for one in choices.values())):
        wanted = Filter(**dict(zip(choices, values, strict=True)), **period)
        took = await median_ms(partial(search, audit, wanted, 51, newest_first=True))
        timed.append((took, wanted.to_json()))
    timed.sort(key=lambda one: -one[0])
    report(f"search: {len(timed)} filters, median {timed[len(timed) // 2][0]:.1f} ms")
    report(f"  slowest single filter: {max(t for t, f in timed if len(f) == 1):.0f} ms")
    for took, wanted_json in timed[:3]:
        report(f"  {took:.0f} ms {wanted_json}")


def _count(wanted: Filter, db: sa.Connection) -> int:
    return Selection.of(db, wanted).count(db)


async def time_overviews(audit: AuditLog) -> None:
    now = START + timedelta(days=365)
    for label, period in (("March", MARCH), ("the year", {})):
        for name, work in {
            "charts": partial(charts, wanted=Filter(**period), now=now),
            "charts, busiest person and tool": partial(
                charts, wanted=Filter(principal=PEOPLE[0], tool=TOOLS[0], **period), now=now
            ),
            "flags": partial(flags, period=Filter(**period)),
            "flags, busiest person": partial(flags, period=Filter(**period), person=PEOPLE[0]),
            "a word that no text holds": partial(_count, Filter(words="없는낱말", **period)),
            "summary": partial(
                summarise, chain=audit.chain, wanted=Filter(subject=customer(7), **period)
            ),
            "summary, busiest": partial(
                summarise, chain=audit.chain, wanted=Filter(subject=customer(0), **period)
            ),
        }.items():
            report(f"{label}, {name}: {await median_ms(partial(audit.database.read, work)):.0f} ms")


async def time_walk(audit: AuditLog, checkpoints: Checkpoints, step: str) -> None:
    """Run it in a process of its own: the peak is the process's."""
    peaks: list[int] = []

    def note_peak(done: int, total: int) -> None:
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)

    began = time.perf_counter()
    if step == "verify":
        verdict = verify(audit.database, audit.chain, checkpoints, note_peak)
        outcome = f"{verdict.records} records, {len(verdict.faults)} faults"
    else:
        export, size = await Export.plan(audit, Filter(), Format(step)), 0
        async for chunk in export.chunks(note_peak):
            size += len(chunk)
        outcome = f"{export.records} records, {size / 1e6:.0f} MB"
    memory = f"peak {peaks[len(peaks) // 10]} MB after a tenth, {peaks[-1]} MB at the end"
    report(f"{step}: {outcome}, {time.perf_counter() - began:.0f} s, {memory}")


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("steps", nargs="*", help=", ".join(STEPS))
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--database-url", help="an empty PostgreSQL database, in place of SQLite")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    chain = Chain(b"benchmark")
    checkpoints = Checkpoints(options.folder, chain)
    url = options.database_url or f"sqlite:///{options.folder / 'axhub.db'}"
    with closing(Database(url)) as database:
        migrate(database)
        if not (await database.read(newest_link)).seq:
            build(database, chain, options.records)
            await database.read(checkpoints.advance)
        audit = AuditLog(database, chain)
        for step in options.steps:
            if step == "search":
                await time_searches(audit)
            elif step == "overview":
                await time_overviews(audit)
            else:
                await time_walk(audit, checkpoints, step)


if __name__ == "__main__":
    asyncio.run(main())
