"""Gathers the evidence."""

import asyncio
import json
import sys
from collections import defaultdict
from contextlib import suppress

import psycopg
from aiohttp import ClientError, ClientSession
from psycopg import sql
from redis import RedisError

from bench.compare.clients import bearer
from bench.faults.client import Client
from bench.faults.deployment import Deployment
from bench.faults.evidence import Evidence, LegacyRequest, Record, Recovery
from bench.faults.search import Search
from bench.faults.workload import Workload
from pii_gateway.vault.keys import CustomerReferences
from tool_pods.mci_mock.server import JOURNAL_BYTES


class Witnesses:
    def __init__(self, deployment: Deployment, http: ClientSession, search: Search) -> None:
        self._deployment = deployment
        self._http = http
        self._search = search

    async def sample(self) -> None:
        """Searches what the next fault may wipe out."""
        key = bearer(self._deployment.keys["metrics"])
        for hub in self._deployment.hubs:
            with suppress(ClientError):
                async with self._http.get(f"{hub.url}/metrics", headers=key) as response:
                    response.raise_for_status()
                    self._search.add("metrics", await response.text())
        await asyncio.to_thread(self._search_redis)

    async def gather(
        self, workload: Workload, client: Client, recoveries: list[Recovery]
    ) -> Evidence:
        """Stops the hubs first, so that nothing is still on its way."""
        deployment = self._deployment
        await self.sample()
        await asyncio.gather(*(one.stop() for one in deployment.pods.values()))
        await asyncio.gather(*(one.stop() for one in deployment.hubs))
        async with self._http.get(f"{deployment.mci.url}/__admin/requests") as response:
            journal = await response.read()
        verdict, records = await asyncio.gather(
            deployment.axhub("audit", "verify", "--data-dir", deployment.data),
            asyncio.to_thread(self._read_stores),
        )
        key = bytes.fromhex(deployment.hubs[0].settings()["AXHUB_REFERENCE_KEY"])
        return Evidence(
            customers={CustomerReferences(key).of(one.rrn): one for one in workload.customers},
            planted=len(workload.values) + len(workload.phones),
            places=self._search.finish(),
            turns=client.turns,
            asked=client.asked,
            approved=client.approved,
            done=client.done,
            legacy=[_legacy_request(entry) for entry in json.loads(journal)],
            # The mock drops its oldest entries when its journal is full.
            is_legacy_whole=len(journal) < 0.99 * JOURNAL_BYTES,
            records=records,
            chain_fault=(verdict.stdout + verdict.stderr or "failed")
            if verdict.returncode
            else None,
            recoveries=recoveries,
        )

    def _search_redis(self) -> None:
        # After a fault that went wrong, there may be no primary. The run is still judged.
        with suppress(RedisError, AssertionError):
            for primary in self._deployment.redis.primaries():
                self._search.add("Redis dumps", primary.dump().decode(errors="ignore"))

    def _read_stores(self) -> list[Record]:
        for log in self._deployment.folder.glob("*.log"):
            with log.open(errors="ignore") as lines:
                for line in lines:
                    self._search.add("logs", line)
        with psycopg.connect(self._deployment.database_url) as db:
            tables = db.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
            for (table,) in tables.fetchall():
                whole = sql.SQL("SELECT t::text FROM {} t").format(sql.Identifier(table))
                for (row,) in db.cursor().stream(whole):
                    self._search.add("database", row)
            return _records(db)


def _legacy_request(entry: dict) -> LegacyRequest:
    header, body = entry["body"]["header"], entry["body"]["body"]
    return LegacyRequest(header["interfaceId"], header["traceId"], body, not entry["headers"])


def _records(db: psycopg.Connection) -> list[Record]:
    linked = defaultdict(set)
    for seq, subject in db.execute(
        "SELECT DISTINCT i.seq, l.subject FROM audit_items i JOIN audit_links l USING (item)"
    ):
        linked[seq].add(subject)
    records = []
    query = "SELECT seq, trace_id, action, detail FROM audit_records ORDER BY seq"
    for seq, trace, action, text in db.cursor().stream(query):
        detail = json.loads(text)
        links = (subject for _, subject in detail.get("links", ()))
        subjects = tuple(map(sys.intern, {*detail.get("subjects", ()), *links, *linked[seq]}))
        conversation = detail.get("conversationId")
        records.append(Record(trace, action, detail.get("code"), conversation, subjects))
    return records
