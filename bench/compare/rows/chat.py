"""The first token, the CPU for a chunk, and a long conversation."""

import statistics
from collections.abc import Awaitable, Callable, Mapping
from functools import partial

from bench.compare.clients import Answer, ChatClient
from bench.compare.payloads import Hides, require
from bench.compare.rounds import HEAVY_ROUNDS, Figures, Lane, Sample, cpu_ms, interleave, repeat
from bench.compare.servers.model import Script
from bench.compare.stage import Stage, System

_PACED = Script(chunks=200, gap_seconds=0.005)
_BURST = Script(chunks=200)
SHORT = Script(chunks=20)
_PACED_ANSWERS_A_ROUND = 2
_CONVERSATIONS_A_ROUND = 3
_WARM_UP_TURNS = 5
LAST_TURN = 50
OWN_API = "axhub-api"


class Conversation:
    """Over chat completions, where the client sends the history, or over the hub's own API."""

    def __init__(self, stage: Stage, system: System, script: Script, own_api: bool) -> None:
        self._client = ChatClient(stage.http, system.url, system.key)
        self._stage, self._system, self._script = stage, system, script
        self._own_api = own_api
        self._id: str | None = None
        self._history: list[dict[str, str]] = []

    async def say(self) -> Answer:
        message = self._stage.payloads.message()
        if self._own_api:
            answer = await self._client.turn(message.text, self._id, Answer())
            self._id = answer.events["start"]["conversationId"]
        else:
            self._history.append({"role": "user", "content": message.text})
            answer = await self._client.complete(self._history, self._system.model or "")
            self._history.append({"role": "assistant", "content": answer.text})
        if self._system.restores:
            answer.check(self._script, message, Hides.NOTHING)
            require(answer.text.endswith(message.text), "a value was not put back", answer.text)
            message.require_hidden(await self._stage.received(message), self._system.hides)
        else:
            answer.check(self._script, message, self._system.hides)
        return answer


Start = Callable[[], Conversation]


def _lanes(
    stage: Stage,
    systems: Mapping[str, System],
    script: Script,
    one_round: Callable[[System, Start], Awaitable[Sample]],
) -> dict[str, Lane]:
    chatting = {name: system for name, system in systems.items() if system.model}
    if "axhub" in chatting:
        chatting[OWN_API] = chatting["axhub"]
    return {
        name: partial(one_round, one, partial(Conversation, stage, one, script, name == OWN_API))
        for name, one in chatting.items()
    }


async def measure_first_token(stage: Stage, systems: Mapping[str, System]) -> Figures:
    async def one_round(system: System, start: Start) -> Sample:
        waits: list[float] = []

        async def work() -> int:
            for _ in range(_PACED_ANSWERS_A_ROUND):
                waits.append((await start().say()).first_token_seconds)
            return len(waits) * _PACED.chunks

        return await cpu_ms(system, work) | {"firstTokenMs": statistics.median(waits) * 1000}

    await stage.play(_PACED)
    return await interleave(_lanes(stage, systems, _PACED, one_round), stage.rounds)


async def measure_chunks(stage: Stage, systems: Mapping[str, System]) -> Figures:
    async def one_round(system: System, start: Start) -> Sample:
        sample = await repeat(system, [lambda: start().say()], stage.round_seconds)
        return {metric: sample[metric] / _BURST.chunks for metric in ("cpuMs", "helpersCpuMs")}

    await stage.play(_BURST)
    return await interleave(_lanes(stage, systems, _BURST, one_round), stage.rounds)


async def measure_turns(stage: Stage, hub: System) -> Figures:
    async def one_round(system: System, start: Start, last_turn: int = LAST_TURN) -> Sample:
        conversations = [start() for _ in range(_CONVERSATIONS_A_ROUND)]

        async def one_turn_each() -> int:
            for conversation in conversations:
                await conversation.say()
            return len(conversations)

        first = await cpu_ms(system, one_turn_each)
        for _ in range(last_turn - 3):
            await one_turn_each()
        # Lets the turn before the last settle.
        await cpu_ms(system, one_turn_each)
        last = await cpu_ms(system, one_turn_each)
        return {"firstCpuMs": first["cpuMs"], "lastCpuMs": last["cpuMs"]}

    await stage.play(SHORT)
    lanes, warm_up = (
        _lanes(stage, {"axhub": hub}, SHORT, partial(one_round, last_turn=turn))
        for turn in (LAST_TURN, _WARM_UP_TURNS)
    )
    return await interleave(lanes, min(stage.rounds, HEAVY_ROUNDS), warm_up)
