"""A model that does each errand, or misbehaves in the way that it is told to."""

import json
import random
import re
from collections.abc import Callable, Iterable
from typing import Any

from bench.faults.pod import TEXT_TOOL
from bench.faults.search import Search
from bench.faults.workload import (
    BOOK_TOOL,
    CLAIM_TOOL,
    CLIENT_TOOL,
    DETAIL_TOOL,
    LOOK_UP_TOOL,
    SMS,
    STAFF_TOOL,
    Errand,
)
from hub_core.tokens import TokenGrammar, token_pattern
from tests.support import scripted_model as script

Request = dict[str, Any]
Step = Callable[[Request], Iterable[object]]

_TOKENS = TokenGrammar()
_PROFILE = "insuranceAge"


class _Provider(script.ScriptedProvider):
    """Has each request searched, and keeps none."""

    def __init__(self, search: Search) -> None:
        self._search = search
        super().__init__()

    def exchange(self, handler: Any, wire: Any) -> None:
        # In parts, since most of them recur and are then searched once.
        rest = dict(wire.body)
        for part in (*rest.pop("messages"), rest):
            self._search.add("model requests", json.dumps(part, ensure_ascii=False))
        for kept in (self.requests, self.headers, self.paths):
            kept.clear()
        super().exchange(handler, wire)


class Model:
    def __init__(self, seed: int, search: Search) -> None:
        self.manner = "well"
        self.misbehaved = 0
        self._chance = random.Random(seed)  # noqa: S311
        self.provider = _Provider(search)
        self.provider.play(otherwise=self._reply)

    def _reply(self, request: Request) -> Iterable[object]:
        manner, proper = self.manner, list(_proper(request)(request))
        self.misbehaved += manner != "well"
        if manner == "wrong":
            return self._wrong(request, proper)
        # Even a good reply takes a moment, so that faults find turns half done.
        pause = script.Pause({"well": 0.1, "slow": 1.5, "silent": 60}[manner])
        return [proper[0], pause, *proper[1:]] if self._chance.random() < 0.7 else [pause, *proper]

    def _wrong(self, request: Request, proper: list[object]) -> Iterable[object]:
        asked = script.newest(request, "user")
        ways: list[Step] = [
            script.raw(proper[0], script.HANG_UP),
            script.raw(b"data: {not json\n\n"),
            script.raw(proper[0], script.error_chunk()),
            script.fail(500),
            script.call("no.such.tool.exists"),
            script.call(LOOK_UP_TOOL, rrn="RRN_aaaaaaaa"),
            script.raw(
                script.fragment('{"to": ', name=TEXT_TOOL.replace(".", "_")),
                script.chunk("tool_calls"),
            ),
            # A write that the user did not ask for, and will not approve.
            script.call(BOOK_TOOL, name=_token(asked, "PERSON"), phone=_token(asked, "PHONE")),
        ]
        return ways[self.misbehaved % len(ways)](request)


def _proper(request: Request) -> Step:
    last, asked = request["messages"][-1], script.newest(request, "user")
    said, errand = str(last["content"]), max(Errand, key=asked.rfind)
    if last["role"] == "user" and errand in asked:
        return _first_call(errand, asked, request)
    if errand is Errand.HAND_BACK and _PROFILE in said:
        return script.call(CLIENT_TOOL, name=_token(said, "PERSON"))
    return script.say(f"결과입니다: {', '.join(dict.fromkeys(_TOKENS.find(said)))}")


def _first_call(errand: Errand, asked: str, request: Request) -> Step:
    amount = int(_last(r"(\d+)원", asked, "1"))

    def text(with_phone: str, with_name: str) -> Step:
        words = SMS.format(name=_token(with_name, "PERSON"), amount=amount)
        return script.call(TEXT_TOOL, to=_token(with_phone, "PHONE"), text=words)

    def call(tool: str, plain: dict[str, object], **kinds: str) -> Step:
        return script.call(tool, **plain, **{name: _token(asked, k) for name, k in kinds.items()})

    results = [str(one["content"]) for one in request["messages"] if one["role"] == "tool"]
    *_, earlier, last = ["", "", *(result for result in results if _PROFILE in result)]
    steps = {
        Errand.TEXT: text(asked, asked),
        Errand.TEXT_LAST: text(last, last),
        Errand.TEXT_EARLIER: text(earlier, earlier),
        Errand.TEXT_MIXED: text(earlier, last),
        Errand.BOOK: call(BOOK_TOOL, {}, name="PERSON", phone="PHONE"),
        Errand.FILE_CLAIM: call(
            CLAIM_TOOL, {"amount": amount}, rrn="RRN", diagnosis="HEALTH", hospital="HOSPITAL"
        ),
        Errand.READ_CLAIM: call(DETAIL_TOOL, {"claimNo": _last(r"CLM\d{13}", asked, "")}),
        Errand.FIND_STAFF: call(STAFF_TOOL, {}, name="PERSON"),
    }
    return steps.get(errand) or call(LOOK_UP_TOOL, {"include": "EMAIL"}, rrn="RRN")


def _token(text: str, kind: str) -> str:
    return _last(token_pattern(kind), text, f"{kind}_aaaaaaaa")


def _last(pattern: str, text: str, otherwise: str) -> str:
    return str([otherwise, *re.findall(pattern, text)][-1])
