"""A made-up year of a call centre's audit log, chained as a hub would chain it."""

import random
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import count, islice
from typing import Any

import sqlalchemy as sa

from audit_log.chain import Chain, Draft, milliseconds, records
from audit_log.conditions import KST
from audit_log.events import Action, AuditEvent
from audit_log.links import add_to_index, call_item, turn_item
from hub_core.caller import Attribution
from hub_core.masked import read_back
from hub_core.stores.database import Database

START = datetime(2026, 1, 1, tzinfo=KST)
PEOPLE = [f"counselor{n}" for n in range(200)]
TOOLS = [f"claim.case.tool{n}.get" for n in range(20)]
CUSTOMERS = 50_000
_RECORDS_PER_TURN = 8.9
_CHECKS = [
    {"name": name, "decision": "ALLOW"}
    for name in ("catalogue", "trust", "kill-switch", "permissions", "tokens", "schema")
]


def customer(number: int) -> str:
    return f"{number:032x}"


def build(database: Database, chain: Chain, total: int) -> None:
    drafts, previous, seq = islice(_drafts(chain, total), total), "", 0
    while batch := list(islice(drafts, 20_000)):
        indexed = []
        for draft in batch:
            seq = draft.columns["seq"] = seq + 1
            previous = draft.columns["hash"] = chain.hash_of(draft.columns, previous)
            indexed += [(seq, entry) for entry in draft.indexed]
        with database.engine.begin() as db:
            if db.dialect.name == "sqlite":
                db.exec_driver_sql("PRAGMA cache_size=-500000")
                db.exec_driver_sql("BEGIN")
            db.execute(sa.insert(records), [draft.columns for draft in batch])
            add_to_index(db, indexed)
    if database.engine.dialect.name == "postgresql":
        # As autovacuum would have done during the year.
        with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as db:
            db.exec_driver_sql("VACUUM ANALYZE")


def _drafts(chain: Chain, total: int) -> Iterator[Draft]:
    """The first person has 30% of the turns, the first tool 40%, and the first customer 1%.

    An agent takes a tenth of each person's turns for them. In a fifth of all turns, only the
    result says who the customer is.
    """
    chance = random.Random(6)  # noqa: S311
    apart = timedelta(days=365) / (total / _RECORDS_PER_TURN)
    for turn in count():
        person = PEOPLE[0] if chance.random() < 0.3 else chance.choice(PEOPLE)
        tool = TOOLS[0] if chance.random() < 0.4 else chance.choice(TOOLS)
        subject = customer(0 if chance.random() < 0.01 else chance.randrange(CUSTOMERS))
        trace = chance.randbytes(16).hex()
        who = Attribution(principal=person, trace_id=trace, request_id=trace, address="10.1.2.3")
        if chance.random() < 0.1:
            who = who.model_copy(update={"principal": "agent", "on_behalf_of": person})
        is_blocked, is_named = chance.random() < 0.05, chance.random() < 0.8
        for action, fields in _turn(tool, subject, trace, is_blocked=is_blocked, is_named=is_named):
            event = read_back(AuditEvent, {"action": action, "conversation_id": trace, **fields})
            yield Draft.of(who, event, chain, milliseconds(START + turn * apart))


def _turn(
    tool: str, subject: str, trace: str, *, is_blocked: bool, is_named: bool
) -> Iterator[tuple[Action, dict[str, Any]]]:
    asked, items = (
        "RRN_k3x7a2bd 고객의 보험금 청구 내역 보여줘",
        [turn_item(trace, trace), call_item(trace, trace, "call_1")],
    )
    about = {"items": items[:1]} | ({"subjects": [subject]} if is_named else {})
    call = about | {"tool": tool, "call_id": "call_1", "pod": "claim", "items": items[1:]}
    learnt = {"subjects": [subject], "links": [(item, subject) for item in items]}
    result = {"claims": [{"claimNo": "CL-2026-0001", "status": "심사 중", "amount": 1200000}] * 3}
    reply = {"model": "some/model", "provider": "Some Provider", "generation_id": "gen-1"}

    def request(content: object) -> dict[str, Any]:
        return about | {"model": "some/model", "data": {"newMessages": [{"content": content}]}}

    yield Action.TURN_STARTED, about | {"text": asked}
    yield Action.MODEL_REQUEST, request(asked)
    yield Action.MODEL_REPLY, reply
    authorization = {"decision": "BLOCK" if is_blocked else "ALLOW", "checks": _CHECKS}
    yield Action.TOOL_DECISION, call | authorization | {"data": {"rrn": "RRN_k3x7a2bd"}}
    if not is_blocked:
        yield Action.VALUES_RESTORED, call | {"tokens": ["RRN_k3x7a2bd"]}
        yield Action.TOOL_RESULT, call | learnt | {"data": result}
    yield Action.MODEL_REQUEST, request(result)
    yield Action.MODEL_REPLY, reply | {"text": "PERSON_a2b3c4d5 고객의 청구 3건이 심사 중입니다."}
    yield Action.TURN_ENDED, {"code": "completed"}
