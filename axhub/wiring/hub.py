"""Opens every part of a hub in order, and closes them in reverse."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from fastapi import FastAPI
from prometheus_client import CollectorRegistry

from axhub.ops.health import WriteCheck, health_routes
from axhub.ops.reload.subjects import PromptsFolder
from axhub.ops.telemetry import Metrics, counting_store_failures, metrics_routes
from axhub.wiring.audit import open_auditing
from axhub.wiring.chat import open_chat
from axhub.wiring.gateway import (
    admin_routes,
    build_approval_service,
    calling_routes,
    open_gateway,
    review_routes,
)
from axhub.wiring.openapi import describe_api, operation_id
from axhub.wiring.parts import Parts
from axhub.wiring.reloading import reloading
from axhub.wiring.scheduling import build_scheduler
from axhub.wiring.sign_in import open_sign_in
from gateway.mcp.endpoints import McpEndpoints
from gateway.mcp.sessions import Sessions
from gateway.upstream.pod_registry import Registry
from hub_core.span_export import span_export
from hub_core.stores.pipelining import Pipeliner
from hub_core.stores.shared_clock import SharedClock
from hub_core.web.server import guarded_app
from ui.app import WebApp
from ui.routes.chat import ChatFacts


@dataclass(frozen=True)
class Hub:
    app: FastAPI
    registry: Registry
    model_label: str
    drain: Callable[[], Awaitable[None]]
    """Refuses new turns, and returns when those under way have ended."""


@asynccontextmanager
async def open_hub(parts: Parts) -> AsyncIterator[Hub]:
    settings, keys, redis, local = parts.settings, parts.keys, parts.redis, parts.local
    async with AsyncExitStack() as closing:
        spans = await closing.enter_async_context(span_export(settings.otlp_endpoint, "axhub"))
        metrics = Metrics(CollectorRegistry())
        closing.enter_context(counting_store_failures(metrics))
        clock = SharedClock(redis)
        await closing.enter_async_context(clock.following())
        auditing = await closing.enter_async_context(
            open_auditing(
                parts.database, keys.audit_key, parts.data_dir, settings, shared_now=clock.now
            )
        )
        auditing.log.observer = metrics.recorded

        prompts = PromptsFolder(settings.prompts_dir, auditing.log)
        scheduler = build_scheduler(parts, metrics)
        side = await open_gateway(parts, auditing.log, clock, scheduler, closing)
        demo, trips = local.demo if local else None, Pipeliner(redis)
        auth, sign_in_service = await closing.enter_async_context(
            open_sign_in(
                parts.live, settings, keys, redis, trips, auditing.log, side.switches, clock, demo
            )
        )
        approval_service = build_approval_service(side, auth.directory)
        chat = await open_chat(auth, parts, side, approval_service, prompts, metrics, closing)
        reload_routes = await closing.enter_async_context(reloading(auth, parts, side, prompts))
        models = chat.model_labels
        oidc, sessions = parts.live.config.oidc, Sessions(trips, settings, clock.now)
        mcp = McpEndpoints(
            auth, side.gateway, side.vault, approval_service, sessions, settings, oidc
        )
        closing.push_async_callback(mcp.aclose)
        writes = WriteCheck(parts.database, redis, parts.data_dir)
        closing.push_async_callback(writes.aclose)

        async def drain() -> None:
            await chat.tasks.drain(settings.drain_seconds)
            await side.tasks.drain(settings.tool_timeout_seconds)
            await mcp.drain()

        closing.push_async_callback(drain)
        app = guarded_app(
            "AX Hub",
            trusted_proxies=[str(network) for network in settings.trusted_proxies],
            spans=spans,
            metrics=metrics,
            max_body_bytes=settings.max_body_bytes,
            max_json_depth=settings.max_json_depth,
            large_bodies=chat.large_bodies,
            generate_unique_id_function=operation_id,
        )
        # Routes are tried in order, so the busiest come first.
        mcp.add_routes(app.router)
        for router in (
            *chat.routes,
            *calling_routes(auth, parts, side, approval_service),
            *admin_routes(auth, parts, side, models),
            reload_routes,
            *review_routes(auth, parts, side, auditing, chat.journal),
            metrics_routes(auth, metrics.registry, settings.metrics_key),
            health_routes(writes, side.registry, local.pods if local else (), chat.tasks),
            *(local.routes(auth, side.gateway, side.registry, side.vault) if local else ()),
        ):
            app.include_router(router)
        describe_api(app)
        llm = models[0] if settings.llm else None
        reads_health = bool(llm and settings.model_may_read)
        facts = ChatFacts(llm, side.masking.grammar, reads_health, settings)
        WebApp(redis, facts, demo, sign_in_service).install(
            app, side.authorizer, side.approvals, chat.conversations.end_all
        )
        yield Hub(app, side.registry, models[0], drain)
