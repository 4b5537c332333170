"""What must hold after any run. Each check gives its violations."""

import re
from collections import Counter
from collections.abc import Iterator

from bench.faults import whose
from bench.faults.evidence import Evidence, LegacyRequest, Turn
from bench.faults.workload import (
    APPROVED_WRITE,
    CLAIM_CHECK,
    CLAIM_READ,
    CLAIM_WRITE,
    FREE_WRITE,
    Errand,
)

_MARK_FIELDS = {FREE_WRITE: "msgCn", APPROVED_WRITE: "telNo", CLAIM_WRITE: "clmAmt"}


def violations(evidence: Evidence) -> dict[str, list[str]]:
    found = {
        f"Planted values in {name}": sorted(place.found) for name, place in evidence.places.items()
    }
    return found | {name: list(check(evidence)) for name, check in _CHECKS.items()}


def writes(evidence: Evidence) -> list[tuple[str, LegacyRequest]]:
    """Each with the mark that tells it from the others."""
    return [
        (re.sub(r"\D", "", str(request.body[_MARK_FIELDS[request.interface]])), request)
        for request in evidence.legacy
        if request.interface in _MARK_FIELDS
    ]


def _written_twice(evidence: Evidence) -> Iterator[str]:
    counts = Counter((request.interface, mark) for mark, request in writes(evidence))
    return (f"{write} ran {count} times" for write, count in counts.items() if count > 1)


def _unapproved(evidence: Evidence) -> Iterator[str]:
    on_record = {
        r.trace for r in evidence.records if (r.action, r.code) == ("approval.decided", "approved")
    }
    warned = {ask.mark for ask in evidence.asked.values() if ask.warning}
    for mark, request in writes(evidence):
        is_approved = mark in evidence.approved and request.trace in on_record
        if (request.interface != FREE_WRITE or mark in warned) and not is_approved:
            yield f"trace {request.trace}"


def _unrecorded(evidence: Evidence) -> Iterator[str]:
    # A release for a check has a code, and covers only the check's own request.
    released = Counter((r.trace, r.code) for r in evidence.records if r.action == "values.restored")
    decided = {r.trace for r in evidence.records if r.action == "tool.decision"}
    for request in evidence.legacy:
        if request.interface == CLAIM_READ:
            # The one request of this workload that carries no restored value.
            is_recorded = request.trace in decided
        else:
            release = request.trace, "check" if request.interface == CLAIM_CHECK else None
            released[release] -= 1
            is_recorded = released[release] >= 0
        if not is_recorded:
            yield f"trace {request.trace}"


def _broken_chain(evidence: Evidence) -> Iterator[str]:
    return filter(None, [evidence.chain_fault])


def _unended(evidence: Evidence) -> Iterator[str]:
    for turn in evidence.turns:
        if turn.ending in (None, "INTERNAL_ERROR"):
            yield f"{turn.conversation}, {turn.ask.errand.name}: {turn.ending} after {turn.aside!r}"


def _garbled(evidence: Evidence) -> Iterator[str]:
    for turn in evidence.turns:
        ids = [one for one in turn.ids if not one.endswith("-end")]
        name = _name(turn.repeats or turn)
        if ids != [f"{name}-{n}" for n in range(1, len(ids) + 1)]:
            yield f"{name}: {ids}"


def _name(turn: Turn) -> str | None:
    return next((one.rpartition("-")[0] for one in turn.ids), None)


def _not_back(evidence: Evidence) -> Iterator[str]:
    return (recovery.fault for recovery in evidence.recoveries if recovery.seconds is None)


def _unseen(evidence: Evidence) -> Iterator[str]:
    """A check that had nothing to look at has shown nothing."""
    yield from (name for name, place in evidence.places.items() if not place.has_sign)
    yield from (errand.name for errand in Errand if errand.name not in evidence.done)
    yield from _MARK_FIELDS.keys() - {request.interface for request in evidence.legacy}
    masks = [masks for turn in evidence.turns[:100] for masks in turn.data("masks")]
    seen = {
        "the start of MCI's log": evidence.is_legacy_whole,
        "a message over TCP": any(request.is_over_tcp for request in evidence.legacy),
        "a customer in an audit record": any(record.subjects for record in evidence.records),
        "a customer's mask": whose.Signs(evidence.customers.values()).named_in(masks, {}),
    }
    yield from (what for what, is_seen in seen.items() if not is_seen)


_CHECKS = {
    "Writes that ran twice": _written_twice,
    "Writes without approval": _unapproved,
    "Requests at MCI without an audit record": _unrecorded,
    "Answers that name the wrong customer": whose.wrong_in_answers,
    "Requests at MCI that name the wrong customer": whose.wrong_at_mci,
    "Audit records that name the wrong customer": whose.wrong_in_records,
    "Faults in the audit chain": _broken_chain,
    "Streams that never ended, or ended in an internal error": _unended,
    "Streams with a missing, doubled or foreign event": _garbled,
    "Faults after which service did not come back": _not_back,
    "Checks that had nothing to look at": _unseen,
}
