"""Puts the hub together. This is the only module that knows every part."""

from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from fastapi import FastAPI
from redis.asyncio import Redis

from audit_log.log import AuditLog
from axhub.config_file import HubConfig
from axhub.health import health_routes
from axhub.hub_keys import HubKeys
from axhub.settings import Settings
from gateway.auth import Authenticator, RateLimit
from gateway.dispatch import Dispatcher
from gateway.pipeline import Gateway
from gateway.pod_client import PodClient
from gateway.registry import Registry
from gateway.routes.audit import audit_routes
from gateway.routes.pods import pod_routes
from gateway.routes.tools import tool_routes
from hub_core.database import Database
from hub_core.tasks import Tasks
from hub_core.web.server import guarded_app
from orchestrator.chat import Chat
from orchestrator.conversations import ConversationStore
from orchestrator.model.interface import ChatModel
from orchestrator.model.planner import KeywordPlanner
from orchestrator.routes import chat_routes
from orchestrator.turn_context import Services
from orchestrator.turn_lock import TurnLocks
from pii_gateway.detection.detector import Detector
from pii_gateway.grants import Grants
from pii_gateway.keys import CustomerReferences, KeyRing
from pii_gateway.tokeniser import Tokeniser
from pii_gateway.vault import Vault
from ui.app import WebApp
from ui.demo import Demo
from ui.routes.chat import ChatFacts


@dataclass(frozen=True)
class Parts:
    """What a hub is built from."""

    settings: Settings
    keys: HubKeys
    config: HubConfig
    redis: Redis
    database: Database
    detector: Detector
    awaited_pods: Collection[str] = ()
    """The hub is not ready until these have registered."""
    demo: Demo | None = None


@dataclass(frozen=True)
class Hub:
    app: FastAPI
    registry: Registry
    model_label: str
    drain: Callable[[], Awaitable[None]]
    """Refuses new turns, and returns when those under way have ended."""


def _model(settings: Settings) -> ChatModel:
    if settings.llm is None:
        return KeywordPlanner()
    # LiteLLM takes seconds to import, which only a hub with a model should pay.
    from orchestrator.model.llm import LiteLlmModel

    return LiteLlmModel(settings.llm)


@asynccontextmanager
async def open_hub(parts: Parts) -> AsyncIterator[Hub]:
    settings, keys, config = parts.settings, parts.keys, parts.config
    redis, database = parts.redis, parts.database
    async with AsyncExitStack() as closing:
        audit = AuditLog(database)
        closing.push_async_callback(audit.aclose)
        model = _model(settings)
        closing.push_async_callback(model.aclose)

        ring, references = KeyRing(keys.vault_keys), CustomerReferences(keys.reference_key)
        vault = Vault(redis, ring, keys.token_key, settings)
        grants = Grants(redis, ring, vault, references, audit)
        tokeniser = Tokeniser(parts.detector, vault, settings)
        closing.callback(tokeniser.close)

        client = PodClient(keys.gateway_secret, settings)
        closing.push_async_callback(client.aclose)
        calls, turns = Tasks(), Tasks()

        async def drain() -> None:
            await turns.drain(settings.drain_seconds)
            await calls.drain(settings.tool_timeout_seconds)

        closing.push_async_callback(drain)
        kinds = tokeniser.grammar.kinds
        registry = Registry(redis, config, client, kinds, settings.heartbeat_seconds)
        dispatcher = Dispatcher(client, grants, tokeniser, references, audit, settings)
        gateway = Gateway(registry, tokeniser, dispatcher, audit, calls, settings)

        services = Services(model, gateway, tokeniser, audit, settings)
        chat = Chat(services, vault, ConversationStore(database), TurnLocks(redis), turns)

        facts = ChatFacts(model.label if settings.llm else None, tokeniser.grammar)
        web = WebApp(redis, facts, parts.demo)
        auth = Authenticator(config, RateLimit(redis, settings.requests_per_minute), web.sessions)
        app = guarded_app(
            "AX Hub", max_body_bytes=settings.max_body_bytes, max_json_depth=settings.max_json_depth
        )
        for router in (
            chat_routes(auth, chat),
            tool_routes(auth, gateway, vault),
            pod_routes(auth, registry, grants),
            audit_routes(auth, audit),
            health_routes(database, registry, parts.awaited_pods, turns),
        ):
            app.include_router(router)
        web.install(app)
        yield Hub(app, registry, model.label, drain)
