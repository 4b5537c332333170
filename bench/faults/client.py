"""A client that does what docs/api.md says: it resumes, repeats, and waits out a 5xx."""

import asyncio
import base64
import json
import random
import secrets
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from aiohttp import ClientError, ClientResponse, ClientSession

from bench.compare.clients import bearer
from bench.faults.evidence import Turn
from bench.faults.search import Search
from bench.faults.workload import CLIENT_TOOL, Ask, Errand, Message
from hub_core.tokens import HEALTH_KINDS, TokenGrammar, kind_of

PATIENCE_SECONDS = 90
_RETRY_SECONDS = 0.5
_PASSING = (502, 503, 504)
_TOKENS = TokenGrammar()
_OWN_TOOL = {
    "name": CLIENT_TOOL,
    "description": "Shows a customer's card, and says what is on it.",
    "parameters": {"type": "object", "properties": {"name": {"type": "string"}}},
}
_KEPT = {
    "tool_call": ("id", "name"),
    "tool_result": ("id", "name", "result", "error", "customers"),
    "approval_required": (
        *("id", "name", "approvalId", "canDecide"),
        *("arguments", "customers", "warning"),
    ),
    "customers": ("customers",),
}


@dataclass
class Visit:
    """One user at one address."""

    url: str
    who: str
    chance: random.Random
    conversation: str | None = None


@dataclass
class Client:
    http: ClientSession
    keys: dict[str, str]
    search: Search
    turns: list[Turn] = field(default_factory=list)
    begun: int = 0
    """Turns that began and are over, repeats aside."""
    asked: dict[str, Ask] = field(default_factory=dict)
    approved: set[str] = field(default_factory=set)
    done: set[str] = field(default_factory=set)
    tally: Counter[str] = field(default_factory=Counter)

    async def errand(self, visit: Visit, messages: list[Message]) -> bool:
        """True if each message had its result."""
        for message in messages:
            send = self._hand_back if message.ask.errand is Errand.HAND_BACK else self._chat
            if not await send(visit, message):
                return False
        self.done.add(messages[-1].ask.errand.name)
        return True

    async def _chat(self, visit: Visit, message: Message) -> bool:
        ask = message.ask
        body: dict[str, Any] = {"message": message.text, "conversationId": visit.conversation}
        if message.file:
            body["attachments"] = [{"data": base64.b64encode(message.file).decode()}]
        turn = await self._turn(visit, ask, body)
        calls = {call["id"] for call in turn.data("tool_call") if call["name"] == ask.tool}
        for request in turn.data("approval_required")[:1]:
            verb = "reject"
            if request["id"] in calls and visit.chance.random() < 0.8:
                verb = "approve"
                self.approved.add(ask.mark)
            decider = visit.who if request["canDecide"] else "approver"
            url = f"{visit.url}/api/approvals/{request['approvalId']}/{verb}"
            # A double click, which nginx hands to both hubs.
            await asyncio.gather(self._click(url, decider, ask), self._click(url, decider, ask))
            body = {"conversationId": visit.conversation, "resume": True}
            turn = await self._turn(visit, ask, body)
        results = [one for one in turn.data("tool_result") if one["id"] in calls]
        return turn.ending == "completed" and any("result" in one for one in results)

    async def _turn(self, visit: Visit, ask: Ask, body: dict[str, Any]) -> Turn:
        headers, chance = self._headers(visit.who, ask), visit.chance
        hang_up_after = chance.randint(1, 4) if chance.random() < 0.2 else None

        async def connect(turn: Turn) -> None:
            nonlocal hang_up_after
            last = {"Last-Event-ID": turn.ids[-1]} if turn.ids else {}
            self.tally["resumed"] += bool(last)
            count, hang_up_after = hang_up_after, None
            post = self.http.post(f"{visit.url}/api/chat", json=body, headers=headers | last)
            async with post as response:
                if response.status == 200:
                    await self._read(response, turn, count)
                else:
                    await self._refused(response, turn)
            if count == len(turn.ids) and not turn.ending:
                await connect(turn)

        is_person = visit.who != "agent"
        turn = await self._see_through(Turn(ask, is_person, visit.conversation), connect)
        if chance.random() < 0.2 and turn.ids:
            await self._see_through(Turn(ask, is_person, turn.conversation, turn), connect)
        visit.conversation = turn.conversation
        return turn

    async def _hand_back(self, visit: Visit, message: Message) -> bool:
        messages: list[dict[str, Any]] = [{"role": "user", "content": message.text}]
        reply = await self._complete(visit, message.ask, messages)
        if not reply.get("tool_calls"):
            return False
        [customer] = message.ask.about
        shown = f"{customer.name} 고객님의 카드를 띄웠습니다. 연락처: {customer.phone}"
        result = {"role": "tool", "tool_call_id": reply["tool_calls"][0]["id"], "content": shown}
        reply = await self._complete(visit, message.ask, [*messages, reply, result])
        return bool(reply.get("content"))

    async def _complete(self, visit: Visit, ask: Ask, messages: list[Any]) -> dict[str, Any]:
        """The assistant's message, which is empty if the turn failed."""
        tools = [{"type": "function", "function": _OWN_TOOL}]
        body = {"model": "axhub", "messages": messages, "tools": tools}
        headers, reply = self._headers(visit.who, ask), {}

        async def connect(turn: Turn) -> None:
            url = f"{visit.url}/v1/chat/completions"
            async with self.http.post(url, json=body, headers=headers) as response:
                if response.status != 200:
                    await self._refused(response, turn)
                    return
                self.search.add("streams", text := await response.text())
            completion = json.loads(text)
            reply.update(completion["choices"][0]["message"])
            turn.said, turn.conversation = (
                reply["content"] or "",
                completion["axhub"]["conversationId"],
            )
            turn.has_begun, turn.ending = True, "completed"

        await self._see_through(Turn(ask, visit.who != "agent"), connect)
        return reply

    def _headers(self, who: str, ask: Ask) -> dict[str, str]:
        self.asked[trace := secrets.token_hex(16)] = ask
        return bearer(self.keys[who]) | {"trace-id": trace, "Idempotency-Key": trace}

    async def _see_through(self, turn: Turn, connect: Callable[[Turn], Awaitable[None]]) -> Turn:
        self.turns.append(turn)
        started = time.monotonic()
        with suppress(TimeoutError):
            async with asyncio.timeout(PATIENCE_SECONDS):
                while True:
                    try:
                        await connect(turn)
                    except ClientError:
                        pass
                    except (ValueError, LookupError, TypeError) as error:
                        # A reply that cannot be read is a finding, and must not end the run.
                        turn.ending, turn.aside = "INTERNAL_ERROR", repr(error)
                    if turn.ending:
                        break
                    await asyncio.sleep(_RETRY_SECONDS)
        turn.seconds = time.monotonic() - started
        # The deltas are searched joined, since a value can be split across them.
        self.search.add("streams", turn.said)
        self.begun += turn.has_begun and not turn.repeats
        return turn

    async def _click(self, url: str, who: str, ask: Ask) -> None:
        headers = self._headers(who, ask)
        del headers["Idempotency-Key"]
        for _ in range(int(PATIENCE_SECONDS / _RETRY_SECONDS)):
            with suppress(ClientError, TimeoutError):
                async with self.http.post(url, json={}, headers=headers) as response:
                    self.tally[f"click {response.status}"] += 1
                    if response.status not in _PASSING:
                        return
            await asyncio.sleep(_RETRY_SECONDS)

    async def _refused(self, response: ClientResponse, turn: Turn) -> None:
        turn.aside = text = await response.text()
        self.search.add("streams", text)
        # On `/v1` this header marks a turn that ran and failed, which its key would only replay.
        turn.has_begun |= (has_failed := "x-should-retry" in response.headers)
        if has_failed or (response.status not in _PASSING and "CONVERSATION_BUSY" not in text):
            is_ours = response.content_type == "application/json"
            turn.ending = json.loads(text)["error"]["code"] if is_ours else "INTERNAL_ERROR"

    async def _read(self, response: ClientResponse, turn: Turn, hang_up_after: int | None) -> None:
        fields: dict[str, str] = {}
        async for line in response.content:
            if text := line.decode().rstrip("\r\n"):
                name, _, fields[name] = text.partition(": ")
                continue
            event, fields = fields, {}
            if "id" not in event:
                self.search.add("streams", aside := event.get("data", ""))
                turn.aside = aside or turn.aside
                continue
            turn.ids.append(event["id"])
            self._note(turn, event["event"], event["data"])
            if not turn.ending and len(turn.ids) == hang_up_after:
                response.close()
                return

    def _note(self, turn: Turn, name: str, text: str) -> None:
        data, turn.has_begun = json.loads(text), True
        if name == "masks":
            turn.events.append((name, data))
            if turn.is_person:
                # A person sees health details whole, here and nowhere else.
                text = str({t: mask for t, mask in data.items() if kind_of(t) not in HEALTH_KINDS})
        elif name == "start":
            turn.conversation = data["conversationId"]
            turn.events.append((name, {"tokens": set(_TOKENS.find(data["maskedMessage"]))}))
        elif name == "delta":
            turn.said += data["text"]
        elif name in ("done", "error"):
            turn.ending = data.get("status") or data["code"]
        elif name in _KEPT:
            turn.events.append((name, {key: data[key] for key in _KEPT[name] if key in data}))
        self.search.add("streams", text)
