"""A client that does what docs/api.md says: it resumes, repeats, and waits out a 5xx."""

import asyncio
import json
import random
import secrets
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from aiohttp import ClientError, ClientResponse, ClientSession

from bench.compare.clients import bearer
from bench.faults.evidence import Frame, Turn
from bench.faults.workload import Ask, Errand

PATIENCE_SECONDS = 90
_RETRY_SECONDS = 0.5
_PASSING = (502, 503, 504)


@dataclass
class Client:
    http: ClientSession
    keys: dict[str, str]
    turns: list[Turn] = field(default_factory=list)
    approved: set[str] = field(default_factory=set)
    """The phone numbers of the bookings that someone tried to approve."""
    tally: Counter[str] = field(default_factory=Counter)

    async def errand(
        self, url: str, who: str, ask: Ask, conversation: str | None, chance: random.Random
    ) -> Turn:
        """Gives the errand's last turn."""
        body = {"message": ask.message, "conversationId": conversation}
        turn = await self._turn(url, who, body, chance)
        for request in turn.data("approval_required")[:1]:
            verb = "reject"
            if ask.errand is Errand.BOOK and chance.random() < 0.8:
                verb = "approve"
                self.approved.add(ask.phone)
            decider = who if request["canDecide"] else "approver"
            path = f"{url}/api/approvals/{request['approvalId']}/{verb}"
            # A double click, which nginx hands to both hubs.
            await asyncio.gather(self._click(path, decider), self._click(path, decider))
            body = {"conversationId": turn.conversation, "resume": True}
            return await self._turn(url, who, body, chance)
        return turn

    async def _turn(self, url: str, who: str, body: dict[str, Any], chance: random.Random) -> Turn:
        headers = bearer(self.keys[who]) | {"Idempotency-Key": secrets.token_hex(16)}
        hang_up_after = chance.randint(1, 4) if chance.random() < 0.2 else None
        turn = await self._see_through(Turn(), url, body, headers, hang_up_after)
        if chance.random() < 0.2 and turn.frames:
            await self._see_through(Turn(repeats=turn), url, body, headers, None)
        return turn

    async def _see_through(
        self, turn: Turn, url: str, body: object, headers: dict[str, str], hang_up_after: int | None
    ) -> Turn:
        self.turns.append(turn)
        started = time.monotonic()
        with suppress(TimeoutError):
            async with asyncio.timeout(PATIENCE_SECONDS):
                while not turn.ending:
                    last = {"Last-Event-ID": turn.frames[-1].id} if turn.frames else {}
                    self.tally["resumed"] += bool(last)
                    with suppress(ClientError):
                        post = self.http.post(f"{url}/api/chat", json=body, headers=headers | last)
                        async with post as response:
                            await _read(response, turn, hang_up_after)
                    if not (turn.ending or hang_up_after):
                        await asyncio.sleep(_RETRY_SECONDS)
                    hang_up_after = None
        turn.seconds = time.monotonic() - started
        return turn

    async def _click(self, url: str, who: str) -> None:
        for _ in range(int(PATIENCE_SECONDS / _RETRY_SECONDS)):
            with suppress(ClientError, TimeoutError):
                async with self.http.post(url, json={}, headers=bearer(self.keys[who])) as response:
                    self.tally[f"click {response.status}"] += 1
                    if response.status not in _PASSING:
                        return
            await asyncio.sleep(_RETRY_SECONDS)


async def _read(response: ClientResponse, turn: Turn, hang_up_after: int | None) -> None:
    if response.status != 200:
        turn.asides.append(text := await response.text())
        if response.status not in _PASSING and "CONVERSATION_BUSY" not in text:
            is_ours = response.content_type == "application/json"
            turn.ending = json.loads(text)["error"]["code"] if is_ours else "INTERNAL_ERROR"
        return
    fields: dict[str, str] = {}
    async for line in response.content:
        if text := line.decode().rstrip("\r\n"):
            name, _, fields[name] = text.partition(": ")
            continue
        event, fields = fields, {}
        if "id" not in event:
            turn.asides.append(event.get("data", ""))
            continue
        turn.frames.append(frame := Frame(event["id"], event["event"], json.loads(event["data"])))
        if frame.name in ("done", "error"):
            turn.ending = frame.data.get("status") or frame.data["code"]
        elif len(turn.frames) == hang_up_after:
            response.close()
            return
