"""A short chat alone, and while another principal's ten long texts are being scanned."""

import asyncio
import statistics
import time
from collections.abc import Callable
from functools import partial

from bench.compare.clients import Answer, ChatClient
from bench.compare.payloads import Message, require
from bench.compare.processes import cpu_seconds, note
from bench.compare.rounds import HEAVY_ROUNDS, Figures, Sample, interleave, settle
from bench.compare.rows.chat import SHORT, Conversation
from bench.compare.stage import Stage, System

LONG_TEXTS, LONG_CHARS = 10, 32_000
_WARM_UP_CHARS = 4_000
_CHATS_ALONE = 10
_GAP_SECONDS = 0.2
# Time for the long texts to reach the hub.
_HEAD_START_SECONDS = 0.05


async def _short_chats(stage: Stage, hub: System, goes_on: Callable[[int], bool]) -> list[float]:
    """Their milliseconds. They begin by the clock: waiting for each would hide a long stall."""

    async def one() -> float:
        answer = await Conversation(stage, hub, SHORT, own_api=True).say()
        return (time.perf_counter() - answer.started) * 1000

    chats: list[asyncio.Task[float]] = []
    while goes_on(len(chats)):
        chats.append(asyncio.create_task(one()))
        await asyncio.sleep(_GAP_SECONDS)
    return await asyncio.gather(*chats)


async def _beside_long_texts(stage: Stage, hub: System, messages: list[Message]) -> Sample:
    other = ChatClient(stage.http, hub.url, hub.other_key)
    answers = [Answer() for _ in messages]
    cpu_before, started = cpu_seconds(hub.counted.values()), time.perf_counter()

    async def send_all() -> Sample:
        await asyncio.gather(
            *(other.turn(m.text, None, a) for m, a in zip(messages, answers, strict=True))
        )
        seconds = time.perf_counter() - started
        cores = (cpu_seconds(hub.counted.values()) - cpu_before) / seconds
        return {"longSeconds": seconds, "cores": cores}

    def is_scanning(_: int) -> bool:
        # A turn's first event carries its masked message.
        return not sending.done() and any("start" not in answer.events for answer in answers)

    sending = asyncio.create_task(send_all())
    await asyncio.sleep(_HEAD_START_SECONDS)
    waits, long_ones = await asyncio.gather(_short_chats(stage, hub, is_scanning), sending)
    missed = []
    for message, answer in zip(messages, answers, strict=True):
        answer.check(SHORT, message, hub.hides)
        missed += message.seen_in(await stage.received(message), hub.hides)
    if missed:
        note(f"{hub.name}: the model saw {len(missed)} planted values, such as {missed[:5]}")
    require(waits, "no short chat began while the long texts were being scanned")
    beside = {"besideMs": statistics.median(waits), "worstMs": max(waits), "chats": len(waits)}
    values = sum(len(message.planted(hub.hides)) for message in messages)
    return beside | long_ones | {"missed": len(missed), "values": values}


async def measure_fairness(stage: Stage, hub: System, chars: int = LONG_CHARS) -> Figures:
    async def one_round(chars: int) -> Sample:
        await settle(hub)
        alone = await _short_chats(stage, hub, lambda begun: begun < _CHATS_ALONE)
        messages = [stage.payloads.long_message(chars) for _ in range(LONG_TEXTS)]
        beside = await _beside_long_texts(stage, hub, messages)
        return beside | {"aloneMs": statistics.median(alone)}

    await stage.play(SHORT)
    lanes = {"axhub": partial(one_round, chars)}
    warm_up = {"axhub": partial(one_round, min(chars, _WARM_UP_CHARS))}
    return await interleave(lanes, min(stage.rounds, HEAVY_ROUNDS), warm_up)
