"""The pages that only need a frame, and the titles of tools and fields that pages show."""

import hashlib
import re
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from redis.asyncio import Redis

from audit_log.events import Action
from gateway.approvals.store import ApprovalStore
from gateway.auth.authenticator import RateLimit
from gateway.call.authorizer import Authorizer
from gateway.registry.schemas import plain_schema
from gateway.registry.tools import Tool, ToolGroup
from hub_core.decision import Decision
from hub_core.manifest import PII_MARK
from hub_core.principal import Principal
from hub_core.stores.pipelining import Pipeliner
from hub_core.tokens import TokenGrammar
from hub_core.wire import JsonObject
from orchestrator.planner.fields import choices, plain
from ui.pages import APPROVALS, REVIEW, TOOLS, Pages
from ui.sessions import BrowserSessions


def api_docs_routes(pages: Pages) -> APIRouter:
    router = APIRouter()

    @router.get("/docs")
    async def page(request: Request) -> Response:
        document = request.app.openapi()
        return pages.draw(
            request,
            "api_docs.html",
            groups=_by_tag(document),
            about={tag["name"]: tag["description"] for tag in document["tags"]},
            schemas=document["components"]["schemas"],
            common=document["components"]["parameters"].values(),
        )

    return router


def _by_tag(document: JsonObject) -> dict[str, list[JsonObject]]:
    groups: dict[str, list[JsonObject]] = {tag["name"]: [] for tag in document["tags"]}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            own = [one for one in operation["parameters"] if "$ref" not in one]
            shown = operation | {"method": method.upper(), "path": path, "parameters": own}
            groups.setdefault(operation["tags"][0], []).append(shown)
    return groups


# A page asks 30 times a minute.
_PULSES_PER_MINUTE = 600


def approvals_page_routes(
    pages: Pages,
    sessions: BrowserSessions,
    redis: Redis,
    store: ApprovalStore,
    grammar: TokenGrammar,
) -> APIRouter:
    router, pulses = APIRouter(), RateLimit(Pipeliner(redis), _PULSES_PER_MINUTE)
    pages.serve(router, APPROVALS, lambda viewer: {"grammar": grammar})

    @router.get("/ui/approvals/pulse")
    async def pulse(person: Annotated[Principal, Depends(sessions.person)]) -> dict[str, str]:
        """Changes when the inbox does, which the page then fetches."""
        # A separate counter, so that polling never uses up the person's request limit.
        await pulses.count(Principal(id=f"inbox/{person.id}"))
        waiting = [(a.id, a.status) for a in await store.waiting() if a.concerns(person)]
        return {"pulse": hashlib.sha256(repr(waiting).encode()).hexdigest()}

    return router


def review_page_routes(pages: Pages, grammar: TokenGrammar) -> APIRouter:
    router = APIRouter()
    values = {"actions": list(Action), "decisions": list(Decision), "grammar": grammar}
    pages.serve(router, REVIEW, lambda viewer: values)
    return router


def tools_page_routes(pages: Pages, *, is_local: bool) -> APIRouter:
    """Only a local run has drills and pod consoles."""
    router = APIRouter()
    pages.serve(router, TOOLS, lambda viewer: {"is_local": is_local})
    return router


# A page asks when it opens, and once for each tool that it does not know.
_READS_PER_MINUTE = 600


def tool_label_routes(sessions: BrowserSessions, redis: Redis, authorizer: Authorizer) -> APIRouter:
    router, reads = APIRouter(), RateLimit(Pipeliner(redis), _READS_PER_MINUTE)

    @router.get("/ui/tool-labels")
    async def labels(person: Annotated[Principal, Depends(sessions.person)]) -> JsonObject:
        # A separate counter, so that loading labels never uses up the person's request limit.
        await reads.count(Principal(id=f"labels/{person.id}"))
        own = ToolGroup.of(person)
        # Approvers, reviewers and admins see other people's calls.
        tools = [tool for tool in await authorizer.reviewed() if person.roles or own.includes(tool)]
        return {"tools": {tool.name: _tool_labels(tool) for tool in tools}}

    return router


def _tool_labels(tool: Tool) -> JsonObject:
    return {
        "title": tool.manifest.title,
        "arguments": field_labels(plain_schema(tool.manifest.input_schema)),
        "result": field_labels(plain_schema(tool.manifest.output_schema)),
    }


def field_labels(schema: object, name: str = "") -> JsonObject:
    """A list has the labels of its items, under its own title."""
    field = plain(schema)
    item = plain(field.get("items")) or field
    title = field.get("title", "")
    labels = {
        # Schema generators make a title of the name: `claimNo` gets `Claimno`.
        "title": "" if _letters(title) == _letters(name) else title,
        "kind": item.get(PII_MARK),
        # A label may list its synonyms, as in `이메일/메일`.
        "choices": {str(code): label.partition("/")[0] for code, label in choices(item) if label},
        "fields": {key: field_labels(one, key) for key, one in item.get("properties", {}).items()},
    }
    return {key: value for key, value in labels.items() if value}


def _letters(text: str) -> str:
    return re.sub(r"[\s_-]", "", text).lower()
