"""Holds many streams open on one hub, each with planted values, and watches its memory."""

import asyncio
import time
from collections import Counter

from aiohttp import ClientError

from bench.compare.clients import Answer, ChatClient
from bench.compare.payloads import Hides, Message, WrongAnswerError, proof_of, require
from bench.compare.processes import memory_mb, note
from bench.compare.rounds import Figures
from bench.compare.rows.chat import SHORT
from bench.compare.rows.fairness import LONG_CHARS
from bench.compare.servers.model import Script
from bench.compare.stage import Stage, System
from bench.compare.systems.hub_tools import PHONE_TOOL

LEVEL_SECONDS = 900
"""The load is steady after two minutes. Whatever the hub then keeps for long shows as growth."""
_GAP_SECONDS = 1
_LONGEST_ANSWER_SECONDS = 60
# Some clients are always between two answers.
_SPARE_CLIENTS = 1.05


def _check(answer: Answer, script: Script, message: Message) -> None:
    """The pod was given this conversation's number, and it came back as the same token."""
    answer.check(script, message, Hides.ALL)
    masked = answer.events["start"]["maskedMessage"]
    require(answer.text.endswith(masked), "the answer has other tokens", answer.text)
    result = answer.events["tool_result"]["result"]
    require(result["proof"] == proof_of(message.phone), "the pod got another value", result)
    require(result["phone"] in masked, "the result has another token", result)


async def start_scanning_processes(stage: Stage, hub: System) -> None:
    """The first long text starts them, and a hub in use has them in its memory."""
    await stage.play(SHORT)
    text = stage.payloads.long_message(LONG_CHARS).text
    await ChatClient(stage.http, hub.url, hub.key).turn(text, None, Answer())


async def measure_streams(stage: Stage, hub: System, streams: int, seconds: float) -> Figures:
    answer_seconds = min(_LONGEST_ANSWER_SECONDS, seconds / 2)
    chunks = max(2, round(answer_seconds / _GAP_SECONDS))
    script = Script(chunks, _GAP_SECONDS, PHONE_TOOL)
    await stage.play(script)
    note(f"Holding {streams} streams open for {seconds / 60:.1f} minutes")
    client, started = ChatClient(stage.http, hub.url, hub.key), time.monotonic()
    counts = Counter(turns=0, errors=0, wrong=0)
    under_way: dict[int, Answer] = {}

    async def one_turn(number: int) -> None:
        message, answer = stage.payloads.message(), Answer()
        under_way[number] = answer
        try:
            await client.turn(message.text, None, answer)
        finally:
            del under_way[number]
        outcome = answer.events.get("tool_result", {})
        require("result" in outcome, "the call failed", outcome)
        try:
            _check(answer, script, message)
        except WrongAnswerError as error:
            counts["wrong"] += 1
            note(f"streams: {error}")
        conversation = answer.events["start"]["conversationId"]
        await stage.ask("DELETE", f"{hub.url}/api/conversations/{conversation}", hub.key)

    async def keep_talking(number: int) -> None:
        await asyncio.sleep(answer_seconds * number / streams)
        while not counts["turns"] or time.monotonic() < started + seconds:
            counts["turns"] += 1
            try:
                await one_turn(number)
            except (WrongAnswerError, ClientError, TimeoutError) as error:
                counts["errors"] += 1
                note(f"streams: {error!r}")
                await asyncio.sleep(1)

    talking = asyncio.gather(*map(keep_talking, range(int(streams * _SPARE_CLIENTS))))
    series: dict[str, list[float]] = {"seconds": [], "open": [], "memoryMb": [], "hubMemoryMb": []}
    while (elapsed := time.monotonic() - started) < seconds:
        series["seconds"].append(elapsed)
        series["open"].append(sum("start" in answer.events for answer in under_way.values()))
        series["memoryMb"].append(memory_mb(hub.counted.values()))
        series["hubMemoryMb"].append(memory_mb([hub.counted["server"]]))
        await asyncio.sleep(min(2, seconds / 20))
    await talking
    return {"axhub": series | {name: [count] for name, count in counts.items()}}
