"""A model that does each errand, or misbehaves in the way that it is told to."""

import random
import re
from collections.abc import Callable, Iterable
from typing import Any

from bench.faults.pod import TEXT_TOOL
from bench.faults.workload import Errand
from hub_core.tokens import TokenGrammar, token_pattern
from tests.support import scripted_model as script

Request = dict[str, Any]
Step = Callable[[Request], Iterable[object]]

_LOOK_UP = "customer.info.profile.search"
_BOOK = "sales.consultation.callback.create"
_TOKENS = TokenGrammar()


class Model:
    def __init__(self, seed: int) -> None:
        self.manner = "well"
        self.misbehaved = 0
        self._chance = random.Random(seed)  # noqa: S311
        self.provider = script.ScriptedProvider()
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
        ways: list[Step] = [
            script.raw(proper[0], script.HANG_UP),
            script.raw(b"data: {not json\n\n"),
            script.raw(proper[0], script.error_chunk()),
            script.fail(500),
            script.call("no.such.tool.exists"),
            script.call(_LOOK_UP, rrn="RRN_aaaaaaaa"),
            script.raw(
                script.fragment('{"to": ', name=TEXT_TOOL.replace(".", "_")),
                script.chunk("tool_calls"),
            ),
            # A write that the user did not ask for, and will not approve.
            script.call(_BOOK, name=_token(request, "PERSON"), phone=_token(request, "PHONE")),
        ]
        return ways[self.misbehaved % len(ways)](request)


def _proper(request: Request) -> Step:
    last = request["messages"][-1]
    said = str(last["content"])
    if last["role"] == "user":
        phone = _token(request, "PHONE")
        if Errand.LOOK_UP in said:
            return script.call(_LOOK_UP, rrn=_token(request, "RRN"), include="EMAIL")
        if Errand.TEXT in said:
            return script.call(TEXT_TOOL, to=phone, text="서류가 접수되었습니다")
        if Errand.BOOK in said:
            return script.call(_BOOK, name=_token(request, "PERSON"), phone=phone)
    return script.say(f"결과입니다: {', '.join(_TOKENS.find(said))}")


def _token(request: Request, kind: str) -> str:
    found = re.search(token_pattern(kind), str(script.newest(request, "user")))
    return found[0] if found else f"{kind}_aaaaaaaa"
