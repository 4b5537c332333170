"""Gathers the evidence."""

import asyncio
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress

import psycopg
from aiohttp import ClientError, ClientSession
from psycopg import sql
from redis import RedisError

from bench.compare.clients import bearer
from bench.faults.client import Client
from bench.faults.deployment import Deployment
from bench.faults.evidence import Evidence, LegacyRequest, Record, Recovery, Turn


class Witnesses:
    def __init__(self, deployment: Deployment, http: ClientSession) -> None:
        self._deployment = deployment
        self._http = http
        self._metrics: list[str] = []
        self._dumps: list[str] = []

    async def sample(self) -> None:
        """Keeps what the next fault may wipe out."""
        key = bearer(self._deployment.keys["metrics"])
        for hub in self._deployment.hubs:
            with suppress(ClientError):
                async with self._http.get(f"{hub.url}/metrics", headers=key) as response:
                    response.raise_for_status()
                    self._metrics.append(await response.text())
        primary, _ = await asyncio.to_thread(self._deployment.redis.roles)
        with suppress(RedisError):
            self._dumps.append((await asyncio.to_thread(primary.dump)).decode(errors="ignore"))

    async def gather(
        self, planted: set[str], client: Client, recoveries: list[Recovery]
    ) -> Evidence:
        """Stops the hubs first, so that nothing is still on its way."""
        deployment = self._deployment
        await self.sample()
        await asyncio.gather(*(one.stop() for one in deployment.pods.values()))
        await asyncio.gather(*(one.stop() for one in deployment.hubs))
        async with self._http.get(f"{deployment.mci.url}/__admin/requests") as response:
            envelopes = [request["body"] for request in await response.json()]
        legacy = [
            LegacyRequest(one["header"]["interfaceId"], one["header"]["traceId"], one["body"])
            for one in envelopes
        ]
        rows, records = _database(deployment.database_url)
        verdict = await deployment.axhub("audit", "verify", "--data-dir", "data")
        logs = (log.read_text(errors="ignore") for log in deployment.folder.glob("*.log"))
        texts: dict[str, Iterable[str]] = {
            "model requests": _strings(deployment.model.provider.requests),
            "streams": _strings([_seen(turn) for turn in client.turns]),
            "logs": logs,
            "metrics": self._metrics,
            "traces": (batch.decode(errors="ignore") for batch in deployment.spans),
            "database": rows,
            "Redis dumps": self._dumps,
        }
        return Evidence(
            planted,
            {place: "\n".join(set(parts)) for place, parts in texts.items()},
            client.turns,
            client.approved,
            legacy,
            records,
            (verdict.stdout + verdict.stderr or "failed") if verdict.returncode else None,
            recoveries,
        )


def _seen(turn: Turn) -> list[object]:
    # The deltas are joined too, since a value can be split across them.
    said = "".join(delta["text"] for delta in turn.data("delta"))
    return [said, turn.asides, [frame.data for frame in turn.frames]]


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        for item in value:
            yield from _strings(item)
    else:
        yield str(value)


def _database(url: str) -> tuple[list[str], list[Record]]:
    with psycopg.connect(url) as db:
        tables = db.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        whole = sql.SQL("SELECT t::text FROM {} t")
        rows = [
            row
            for (table,) in tables.fetchall()
            for (row,) in db.execute(whole.format(sql.Identifier(table)))
        ]
        records = db.execute("SELECT trace_id, action, detail FROM audit_records")
        return rows, [Record(*named, json.loads(detail).get("code")) for *named, detail in records]
