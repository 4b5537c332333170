"""Puts the hub together. This is the only module that knows every part."""

from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from fastapi import FastAPI
from prometheus_client import CollectorRegistry
from redis.asyncio import Redis

from axhub.audit_wiring import open_auditing
from axhub.config_file import HubConfig
from axhub.health import health_routes
from axhub.hub_keys import HubKeys
from axhub.local.console import console_routes
from axhub.local.drills import DrillCall, drill_routes
from axhub.openapi import describe_api, operation_id
from axhub.pins import pinned_manifests
from axhub.scaffold_routes import scaffold_routes
from axhub.server_sources import open_server_sources
from axhub.settings import Settings
from axhub.sign_in_wiring import open_sign_in
from axhub.telemetry.metrics import Metrics
from axhub.telemetry.routes import metrics_routes
from axhub.telemetry.sources import MeasuredModel, counting_store_failures
from gateway.approvals.desk import ApprovalDesk
from gateway.approvals.store import ApprovalStore
from gateway.breakers import Breakers
from gateway.dispatch import Dispatcher
from gateway.judge import Judge
from gateway.mcp.endpoints import McpEndpoints
from gateway.outside.calling import OutsideCalls
from gateway.outside.servers import OutsideServers
from gateway.pipeline import Gateway
from gateway.pod_client import PodClient
from gateway.registry import Registry
from gateway.reveal import Reveals
from gateway.review.inquiries import Inquiries
from gateway.review.upkeep import Upkeep
from gateway.routes.access import access_routes
from gateway.routes.approvals import approval_routes
from gateway.routes.audit import audit_routes
from gateway.routes.audit_upkeep import audit_upkeep_routes
from gateway.routes.oversight import oversight_routes
from gateway.routes.pod_health import pod_health_routes
from gateway.routes.pods import pod_routes
from gateway.routes.reveal import reveal_routes
from gateway.routes.servers import server_routes
from gateway.routes.switches import switch_routes
from gateway.routes.tool_docs import tool_docs_routes
from gateway.routes.tools import tool_routes
from gateway.routes.trust import trust_routes
from gateway.routing import Routing
from gateway.sender import Sender
from gateway.switches import KillSwitches
from gateway.trust.admin import TrustAdmin
from gateway.trust.archive import ManifestArchive
from gateway.trust.registry import TrustRegistry
from gateway.trust.sql_registry import SqlTrustRegistry
from hub_core.caller import Attribution
from hub_core.database import Database
from hub_core.manifest import ToolManifest
from hub_core.span_export import span_export
from hub_core.tasks import Tasks
from hub_core.trace import new_id
from hub_core.web.observed import observe_requests
from hub_core.web.server import guarded_app, trust_proxies
from orchestrator.chat import Chat
from orchestrator.conversation_routes import conversation_routes
from orchestrator.conversations import ConversationStore
from orchestrator.durable.idempotency import IdempotencyKeys
from orchestrator.durable.journal import Journal
from orchestrator.durable.mail import Mail
from orchestrator.durable.running import RunningTurns
from orchestrator.model.interface import ChatModel
from orchestrator.model.planner import KeywordPlanner
from orchestrator.protocols.ag_ui_routes import ag_ui_routes
from orchestrator.protocols.openai_routes import openai_routes
from orchestrator.protocols.recall import Recall
from orchestrator.protocols.stateless import StatelessChat
from orchestrator.protocols.tokenize_routes import tokenize_routes
from orchestrator.routes import chat_routes
from orchestrator.turn_context import Services
from orchestrator.usage import Ledger
from orchestrator.usage_routes import usage_routes
from pii_gateway.detection.detector import Detector
from pii_gateway.grants import Grants
from pii_gateway.keys import CustomerReferences, KeyRing
from pii_gateway.scrubber import Scrubber
from pii_gateway.tokeniser import Tokeniser
from pii_gateway.vault import Vault
from ui.app import WebApp
from ui.demo import Demo
from ui.routes.chat import ChatFacts


@dataclass(frozen=True)
class LocalRun:
    """What only `axhub up` has."""

    pods: Collection[str]
    """The hub is not ready until these have registered."""
    demo: Demo
    drill: DrillCall


@dataclass(frozen=True)
class Parts:
    """What a hub is built from."""

    settings: Settings
    keys: HubKeys
    config: HubConfig
    redis: Redis
    database: Database
    detector: Detector
    data_dir: Path
    local: LocalRun | None = None


@dataclass(frozen=True)
class Hub:
    app: FastAPI
    registry: Registry
    model_label: str
    drain: Callable[[], Awaitable[None]]
    """Refuses new turns, and returns when those under way have ended."""


def _models(settings: Settings) -> list[ChatModel]:
    if settings.llm is None:
        return [KeywordPlanner()]
    # LiteLLM takes seconds to import, which only a hub with a model should pay.
    from orchestrator.model.llm import LiteLlmModel

    return [LiteLlmModel(config) for config in settings.llms]


def _trust_registry(
    settings: Settings, database: Database
) -> AbstractAsyncContextManager[TrustRegistry]:
    if not settings.wants_chain:
        return nullcontext(SqlTrustRegistry(database))
    from axhub.chain_wiring import open_chain_registry

    return open_chain_registry(settings)


def _pins_for(config: HubConfig) -> list[ToolManifest]:
    pods = {(pod.publisher, pod.name) for pod in config.pods}
    return [m for m in pinned_manifests() if (m.publisher, m.name.partition(".")[0]) in pods]


@asynccontextmanager
async def open_hub(parts: Parts) -> AsyncIterator[Hub]:
    settings, keys, config = parts.settings, parts.keys, parts.config
    redis, database, local = parts.redis, parts.database, parts.local
    async with AsyncExitStack() as closing:
        spans = await closing.enter_async_context(span_export(settings.otlp_endpoint, "axhub"))
        metrics = Metrics(CollectorRegistry())
        closing.enter_context(counting_store_failures(metrics))
        auditing = await closing.enter_async_context(
            open_auditing(database, keys.audit_key, parts.data_dir, settings)
        )
        audit = auditing.log
        audit.observer = metrics.recorded
        trust = await closing.enter_async_context(_trust_registry(settings, database))
        model, *_ = models = [MeasuredModel(one, metrics) for one in _models(settings)]
        for one in models:
            closing.push_async_callback(one.aclose)

        ring, references = KeyRing(keys.vault_keys), CustomerReferences(keys.reference_key)
        vault = Vault(redis, ring, keys.token_key, settings)
        grants = Grants(redis, ring, vault, references, audit)
        tokeniser = Tokeniser(parts.detector, vault, settings)
        closing.callback(tokeniser.close)

        client = PodClient(keys.gateway_secret, settings)
        closing.push_async_callback(client.aclose)
        kinds, archive = tokeniser.grammar.kinds, ManifestArchive(database)
        sources = await closing.enter_async_context(open_server_sources(settings))
        outside = OutsideServers(sources, archive.outside_terms, kinds, settings)
        await closing.enter_async_context(outside.running())
        calls, turns = Tasks(), Tasks()
        running = RunningTurns(
            Journal(redis, ring, vault, new_id(), settings), Mail(redis), settings
        )
        await closing.enter_async_context(running.kept())

        async def drain() -> None:
            await turns.drain(settings.drain_seconds)
            await calls.drain(settings.tool_timeout_seconds)

        closing.push_async_callback(drain)
        registry = Registry(redis, config, client, kinds, settings.heartbeat_seconds)
        routing = Routing(registry, config, outside)
        trust_admin = TrustAdmin(trust, archive, routing, audit)
        if not settings.wants_chain:
            await trust_admin.adopt_bundled(Attribution.of_the_hub(), _pins_for(config))
        policy, switches, breakers = config.policy, KillSwitches(database), Breakers(settings)
        judge = Judge(routing, trust, policy, switches, breakers, tokeniser, references, settings)
        outside_calls = OutsideCalls(outside, grants, tokeniser.grammar, settings)
        sender = Sender(client, outside_calls, grants, breakers, policy, settings)
        approvals = ApprovalStore(database, vault, audit, settings)
        dispatcher = Dispatcher(sender, tokeniser, references, audit)
        gateway = Gateway(judge, approvals, dispatcher, audit, calls)

        facts = ChatFacts(model.label if settings.llm else None, tokeniser.grammar)
        demo = local.demo if local else None
        auth, entrance = await closing.enter_async_context(
            open_sign_in(config, settings, keys, redis, audit, switches, demo)
        )
        web = WebApp(redis, facts, demo, entrance)
        desk = ApprovalDesk(approvals, gateway, tokeniser, vault, auth.directory)
        mcp = McpEndpoints(auth, desk, redis, settings)
        closing.push_async_callback(mcp.aclose)

        async def drain_all() -> None:
            await drain()
            await mcp.drain()

        ledger = Ledger(database, policy)
        services = Services(models, ledger, gateway, desk, tokeniser, audit, settings)
        repeats = IdempotencyKeys(database, keys.token_key)
        chat = Chat(services, vault, ConversationStore(database), running, repeats, turns)

        scrubber = Scrubber(parts.detector)
        upkeep = Upkeep(audit, auditing.checkpoints, auditing.retention, scrubber, calls)

        app = guarded_app(
            "AX Hub",
            max_body_bytes=settings.max_body_bytes,
            max_json_depth=settings.max_json_depth,
            generate_unique_id_function=operation_id,
        )
        for router in (
            # Routes are tried in order, so the busiest come first.
            mcp.routes(),
            chat_routes(auth, chat),
            openai_routes(auth, StatelessChat(chat, Recall(redis, ring, keys.token_key, settings))),
            pod_routes(auth, registry, grants),
            ag_ui_routes(auth, chat),
            tokenize_routes(auth, chat),
            usage_routes(auth, ledger),
            conversation_routes(auth, chat),
            reveal_routes(auth, Reveals(desk, references, chat.store.subjects_of, audit)),
            tool_routes(auth, gateway, vault),
            tool_docs_routes(auth, judge),
            approval_routes(auth, desk),
            trust_routes(auth, trust_admin),
            server_routes(auth, routing),
            switch_routes(auth, switches, trust_admin, [one.label for one in models], audit),
            oversight_routes(auth, trust_admin, judge, [one.label for one in models]),
            pod_health_routes(auth, config.pods, registry, breakers),
            access_routes(auth, auth.directory, judge),
            scaffold_routes(auth),
            audit_routes(auth, Inquiries(audit, scrubber, references)),
            audit_upkeep_routes(auth, upkeep),
            metrics_routes(auth, metrics.registry, settings.metrics_key),
            health_routes(database, registry, local.pods if local else (), turns),
        ):
            app.include_router(router)
        if local:
            app.include_router(drill_routes(auth, gateway, vault, local.drill))
            app.include_router(console_routes(auth, registry, judge, vault, local.pods, local.demo))
        describe_api(app)
        observe_requests(app, metrics, spans)
        web.install(app, approvals, chat.end_all)
        trust_proxies(app, map(str, settings.trusted_proxies))
        yield Hub(app, registry, model.label, drain_all)
