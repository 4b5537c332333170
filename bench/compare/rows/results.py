"""A result of 5,000 rows of names and phone numbers, and the look-ups after it."""

import json
import re
import statistics
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from bench.compare import people
from bench.compare.clients import Answer, ChatClient
from bench.compare.payloads import proof_of, require
from bench.compare.processes import note
from bench.compare.rounds import HEAVY_ROUNDS, Figures, Lane, Sample, cpu_ms, interleave, settle
from bench.compare.rows.chat import OWN_API, SHORT
from bench.compare.servers.echo import LOOK_UP_TOOL
from bench.compare.servers.model import Script
from bench.compare.stage import Stage, System
from bench.compare.systems.hub_tools import MARKED_ROWS_TOOL, UNMARKED_ROWS_TOOL
from hub_core.tokens import token_pattern

ROW_COUNT = 5_000
FIELDS = {"marked": MARKED_ROWS_TOOL, "unmarked": UNMARKED_ROWS_TOOL}
_WARM_UP_ROWS = 100
_LOOK_UPS = 5
_TOKENS = {"name": re.compile(token_pattern("PERSON")), "phone": re.compile(token_pattern("PHONE"))}


def check_rows(reply: dict[str, Any], seed: int, count: int) -> list[str]:
    """Each token is one value's, and no value stands outside its field.

    Returns what came back in place of a token, which may be a whole value or a part of one.
    """
    sent, rows = people.rows(seed, count), reply["result"]["rows"]
    require(len(rows) == count, "rows are missing", len(rows))
    missed = []
    for field, token in _TOKENS.items():
        missed += [row[field] for row in rows if not token.fullmatch(row[field])]
        pairs = {
            (one[field], row[field])
            for one, row in zip(sent, rows, strict=True)
            if token.fullmatch(row[field])
        }
        values, tokens = {value for value, _ in pairs}, {token for _, token in pairs}
        require(len(values) == len(tokens) == len(pairs), "values and tokens do not pair up")
    rest = json.dumps([reply | {"result": None}, *reply["result"]], ensure_ascii=False)
    leaked = [value for row in sent for value in row.values() if value in rest]
    require(not leaked and all(len(row) == len(_TOKENS) for row in rows), "a value leaked", leaked)
    return missed


def _check_customer(result: dict[str, Any], phone: str) -> None:
    require(result["proof"] == proof_of(phone), "the pod got another value", result)
    is_masked = all(token.fullmatch(result[field]) for field, token in _TOKENS.items())
    require(is_masked, "a value came back as no token", result)


class Calls:
    """One conversation over REST."""

    def __init__(self, stage: Stage, hub: System) -> None:
        self._stage, self._hub = stage, hub
        self._id: str | None = None
        self.missed: list[str] = []

    async def list_people(self, count: int, tool: str = MARKED_ROWS_TOOL) -> int:
        arguments = {"seed": self._stage.payloads.seed(), "count": count}
        self.missed = check_rows(await self._call(tool, arguments), **arguments)
        require(tool == UNMARKED_ROWS_TOOL or not self.missed, "no token", self.missed)
        return 1

    async def look_up(self) -> int:
        phone = self._stage.payloads.phone()
        _check_customer((await self._call(LOOK_UP_TOOL, {"phone": phone}))["result"], phone)
        return 1

    async def _call(self, tool: str, arguments: Mapping[str, object]) -> Any:
        url = f"{self._hub.url}/mcp/api/v1/tools/call"
        body = {"name": tool, "arguments": arguments, "conversationId": self._id}
        reply = await self._stage.ask("POST", url, self._hub.key, body)
        require(reply.get("result"), "the call failed", reply.get("error"))
        require(self._id in (None, reply["conversationId"]), "it is another conversation")
        self._id = reply["conversationId"]
        return reply


class Turns:
    """One conversation over `/api/chat`, in which the model makes the calls."""

    def __init__(self, stage: Stage, hub: System) -> None:
        self._stage, self._hub = stage, hub
        self._id: str | None = None

    async def list_people(self, count: int) -> int:
        arguments = {"seed": self._stage.payloads.seed(), "count": count}
        reply, _ = await self._turn(replace(SHORT, tool=MARKED_ROWS_TOOL, arguments=arguments))
        missed = check_rows(reply, **arguments)
        require(not missed, "no token", missed)
        return 1

    async def look_up(self) -> int:
        reply, phone = await self._turn(replace(SHORT, tool=LOOK_UP_TOOL))
        _check_customer(reply["result"], phone)
        return 1

    async def _turn(self, script: Script) -> tuple[Any, str]:
        """Returns the call's outcome, and the message's phone number."""
        stage, hub, message = self._stage, self._hub, self._stage.payloads.message()
        await stage.play(script)
        client = ChatClient(stage.http, hub.url, hub.key)
        answer = await client.turn(message.text, self._id, Answer())
        answer.check(script, message, hub.hides)
        self._id, reply = answer.events["start"]["conversationId"], answer.events["tool_result"]
        require(reply.get("result"), "the call failed", reply.get("error"))
        return reply, message.phone


async def _measure(
    stage: Stage, lanes: Mapping[str, Callable[[int], Awaitable[Sample]]], count: int
) -> Figures:
    def of_size(rows: int) -> dict[str, Lane]:
        return {name: partial(lane, rows) for name, lane in lanes.items()}

    rounds = min(stage.rounds, HEAVY_ROUNDS)
    return await interleave(of_size(count), rounds, of_size(min(count, _WARM_UP_ROWS)))


async def measure_results(stage: Stage, hubs: list[System], count: int = ROW_COUNT) -> Figures:
    async def one_round(hub: System, tool: str, rows: int) -> Sample:
        calls = Calls(stage, hub)
        sample = await cpu_ms(hub, partial(calls.list_people, rows, tool))
        if calls.missed:
            note(f"{hub.name}: {len(calls.missed)} values are no token, such as {calls.missed[:5]}")
        return sample | {"missed": len(calls.missed), "values": rows * len(_TOKENS)}

    lanes = {
        f"{hub.name} {fields}": partial(one_round, hub, tool)
        for fields, tool in FIELDS.items()
        for hub in hubs
    }
    return await _measure(stage, lanes, count)


async def measure_look_ups(stage: Stage, hub: System, count: int = ROW_COUNT) -> Figures:
    async def one_round(start: type[Calls | Turns], rows: int) -> Sample:
        full = start(stage, hub)
        await full.list_people(rows)
        await settle(hub)
        after, new = [], []
        for _ in range(_LOOK_UPS):
            after.append((await cpu_ms(hub, full.look_up))["cpuMs"])
            new.append((await cpu_ms(hub, start(stage, hub).look_up))["cpuMs"])
        return {
            "firstCpuMs": after[0],
            "cpuMs": statistics.mean(after),
            "newCpuMs": statistics.mean(new),
        }

    lanes = {"axhub": partial(one_round, Calls), OWN_API: partial(one_round, Turns)}
    return await _measure(stage, lanes, count)
