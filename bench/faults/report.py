"""A run's figures, as the Markdown that docs/fault-run.md holds."""

import resource
import sys
from collections import Counter
from collections.abc import Iterable, Iterator

from bench.faults.invariants import writes
from bench.faults.run import Outcome, Plan
from bench.faults.workload import FREE_WRITE


def report(plan: Plan, outcome: Outcome, found: dict[str, list[str]]) -> Iterator[str]:
    evidence = outcome.evidence
    firsts = [turn for turn in evidence.turns if not turn.repeats]
    begun = [turn for turn in firsts if turn.has_begun]
    failed = [turn for turn in begun if turn.ending not in ("completed", "awaiting_approval")]
    written = writes(evidence)
    approved = [
        mark for mark, one in written if one.interface != FREE_WRITE or mark in evidence.approved
    ]
    yield (
        f"With seed {plan.seed} and {plan.users} users, in {outcome.seconds / 60:.1f} minutes: "
        f"{len(begun):,} turns and {len(evidence.turns) - len(firsts):,} repeats, "
        f"{len(evidence.recoveries)} faults, {evidence.planted:,} planted values,\n"
        f"{len(evidence.legacy):,} requests at MCI ({len(written):,} writes, {len(approved):,} of "
        f"them approved) and {len(evidence.records):,} audit records. {len(failed):,} turns ended "
        f"in an error,\nand the longest took {max(turn.seconds for turn in firsts):.0f} seconds."
    )
    yield "\n| Counted | Found |\n|---|---|"
    yield from (f"| {name} | {len(cases)} |" for name, cases in found.items())
    yield "\n| Fault | Seconds |\n|---|---|"
    for fault in plan.faults:
        times = [one.seconds for one in evidence.recoveries if one.fault == fault]
        said = ", ".join("never" if seconds is None else f"{seconds:.1f}" for seconds in times)
        why = outcome.skipped.get(fault, "the run ended first")
        yield f"| {fault} | {said or f'Skipped: {why}'} |"

    results = [result for turn in firsts for result in turn.data("tool_result")]
    slowest = sorted(firsts, key=lambda turn: -turn.seconds)[:5]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    yield "\nIn detail:\n"
    for name, figure in {
        "Turns by errand": _counts(turn.ask.errand.name for turn in begun),
        "Longest turns": ", ".join(f"{t.ask.errand.name} {t.seconds:.0f} s" for t in slowest),
        "Endings": _counts(turn.ending for turn in begun),
        "Refused before `start`": _counts(turn.ending for turn in firsts if not turn.has_begun),
        "Tool errors": _counts(one["error"]["code"] for one in results if "error" in one),
        "Clients": _counts(outcome.client.tally.elements()),
        "Characters searched": ", ".join(f"{n} {p.chars:,}" for n, p in evidence.places.items()),
        "The run's own memory": f"{peak // (10**6 if sys.platform == 'darwin' else 1000)} MB",
    }.items():
        yield f"- {name}: {figure}"
    yield from (f"\n{name}: {cases[:5]}" for name, cases in found.items() if cases)
    if outcome.shortfall:
        yield f"\nThe run stopped early, after {outcome.shortfall}."


def _counts(names: Iterable[object]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in Counter(names).most_common()) or "none"
