"""Checks that nothing names the wrong customer, by the client's own record of whom it meant."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from bench.faults.customers import Customer
from bench.faults.evidence import Evidence, Turn
from bench.faults.workload import Ask
from hub_core.tokens import TokenGrammar

_TOKENS = TokenGrammar()
_PAGING = {"pageNo", "pageSize"}


def wrong_at_mci(evidence: Evidence) -> Iterator[str]:
    for request in evidence.legacy:
        ask = evidence.asked.get(request.trace)
        sent = {k: value for k, value in request.body.items() if value and k not in _PAGING}
        if not (ask and sent.items() <= ask.sends.items()):
            yield f"trace {request.trace}: {request.interface} got {sent}, for {ask and ask.sends}"


def wrong_in_records(evidence: Evidence) -> Iterator[str]:
    so_far = _by_conversation(evidence.turns)
    for record in evidence.records:
        ask = evidence.asked.get(record.trace)
        meant = ask.about if ask else frozenset()
        # A prompt holds the conversation's history, and a record of the hub's own has no request.
        if record.action == "model.request" or not ask:
            meant |= so_far[record.conversation]
        if any(evidence.customers.get(subject) not in meant for subject in record.subjects):
            yield f"trace {record.trace}: {record.action}"


def wrong_in_answers(evidence: Evidence) -> Iterator[str]:
    signs, so_far = Signs(evidence.customers.values()), _by_conversation(evidence.turns)
    masks: defaultdict[str | None, dict[str, str]] = defaultdict(dict)
    # An approval's outcome can come in a later turn, and still belongs to the turn that asked.
    callers: dict[tuple[str | None, str], Turn] = {}
    for turn in evidence.turns:
        meant, shown = set(turn.ask.about), masks[turn.conversation]
        faults = []
        for name, data in turn.events:
            if name == "masks":
                shown.update(data)
                faults += [name] * bool(signs.named_in(data, {}) - so_far[turn.conversation])
            elif name == "tool_call":
                callers[turn.conversation, data["id"]] = turn
            elif name in ("tool_result", "approval_required"):
                caller = callers.get((turn.conversation, data["id"]), turn)
                meant |= caller.ask.about
                is_wrong = signs.named_in(data, shown) - caller.ask.about
                faults += [name] * bool(is_wrong or _is_anothers(name, data, caller))
        if signs.named_in([turn.said, turn.data("customers")], shown) - meant:
            faults.append("text")
        yield from (f"{turn.conversation}, {turn.ask.errand.name}: {fault}" for fault in faults)


def _is_anothers(event: str, data: dict[str, Any], caller: Turn) -> bool:
    """Needs no display mask, so it judges what an agent is told too."""
    ask = caller.ask
    if data["name"] != ask.tool:
        return False
    if event == "approval_required" and ask.warning and data.get("warning") != ask.warning:
        return True
    if "rrno" in ask.sends:
        typed = {token for start in caller.data("start") for token in start["tokens"]}
        if any(one["rrn"] not in typed for one in data.get("customers") or ()):
            return True
    return "result" in data and not _shows(data["result"], ask)


def _shows(result: dict[str, Any], ask: Ask) -> bool:
    if ask.shows is None:
        return True
    name, value = ask.shows
    return [row.get(name) for row in result.get("staff", [result])] == [value]


def _by_conversation(turns: Iterable[Turn]) -> defaultdict[str | None, set[Customer]]:
    about = defaultdict(set)
    for turn in turns:
        if turn.conversation:
            about[turn.conversation] |= turn.ask.about
    return about


class Signs:
    """Tells customers apart by what a person is shown of them."""

    def __init__(self, customers: Iterable[Customer]) -> None:
        self._owners = {sign: one for one in customers for sign in one.signs}
        self._pattern = re.compile("|".join(map(re.escape, self._owners)))

    def named_in(self, data: object, masks: dict[str, str]) -> set[Customer]:
        text = json.dumps(data, ensure_ascii=False)
        text = " ".join([text, *(masks.get(token, "") for token in _TOKENS.find(text))])
        return {self._owners[sign] for sign in self._pattern.findall(text)}
