"""What the hub counts, and `GET /metrics`. A label is never anything that a caller typed."""

import asyncio
import hmac
import logging
import time
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import ExitStack, aclosing, contextmanager
from typing import Generic, TypeVar

from fastapi import APIRouter, Request, Response
from prometheus_client import (
    CONTENT_TYPE_PLAIN_0_0_4,
    CollectorRegistry,
    Counter,
    Gauge,
    GCCollector,
    Histogram,
    PlatformCollector,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.metrics import MetricWrapperBase
from pydantic import SecretStr

from audit_log.events import Action, AuditEvent
from gateway.auth.authenticator import Authenticator
from hub_core.caller import Attribution
from hub_core.decision import Decision
from hub_core.logs import OWN_LOGGER
from orchestrator.model.interface import ChatModel, ModelRequest, Reply, StreamItem, Thinking

M = TypeVar("M", bound=MetricWrapperBase)

MOST_SERIES = 2000
_SECONDS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
_MOST_RUNNING = 10_000
_STORES = ("redis", "database", "audit")


class Series(dict[tuple[str, ...], M], Generic[M]):
    """A metric's series by label values. Past `MOST_SERIES`, new ones are labelled `other`."""

    def __init__(self, metric: M) -> None:
        self._metric = metric

    def __missing__(self, labels: tuple[str, ...]) -> M:
        if len(self) >= MOST_SERIES:
            return self._metric.labels(*["other"] * len(labels))
        return self.setdefault(labels, self._metric.labels(*labels))


class Metrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        def counter(name: str, meaning: str, *labels: str) -> Series[Counter]:
            return Series(Counter(name, meaning, labels, "axhub", registry=registry))

        def seconds(name: str, meaning: str, *labels: str) -> Series[Histogram]:
            return Series(
                Histogram(name, meaning, labels, "axhub", registry=registry, buckets=_SECONDS)
            )

        self.registry = registry
        for collector in (ProcessCollector, PlatformCollector, GCCollector):
            collector(registry=registry)
        self._requests = counter("http_requests", "Requests", "method", "route", "status")
        self._waits = seconds("http_response_seconds", "Time until a reply begins", "route")
        self._streams = Gauge("axhub_open_streams", "Open event streams", registry=registry)
        self._records = counter("audit_records", "Audit records written", "action")
        self._turns = counter("turns", "Turns ended", "code")
        self._decisions = counter(
            "tool_decisions", "Decisions on calls", "tool", "decision", "code"
        )
        self._results = counter("tool_results", "Calls that were sent", "tool", "code")
        self._tool_time = seconds("tool_seconds", "Time from ALLOW to the recorded result", "tool")
        self._restored = counter("values_restored", "Values released to tools", "tool", "kind")
        self._replies = counter("model_requests", "Model requests ended", "model", "code")
        self.first_token = seconds("first_token_seconds", "Time to a model's first output", "model")
        self.tokens = counter("model_tokens", "Tokens that the provider reports", "model", "type")
        self.store_failures = counter("store_failures", "Failed work on a store", "store")
        self.masking_unfinished = Gauge(
            "axhub_masking_unfinished", "Masking work that runs or waits", registry=registry
        )
        self.masking_queued = Gauge(
            "axhub_masking_queued", "Long masking work that waits", ["queue"], registry=registry
        )
        self.masking_waits = seconds("masking_wait_seconds", "Each wait of long work", "queue")
        self._running: dict[tuple[str, str | None], float] = {}

    def streams_changed(self, by: int) -> None:
        self._streams.inc(by)

    def answered(self, method: str, route: str, status: int, seconds: float) -> None:
        self._requests[method, route, str(status)].inc()
        self._waits[route,].observe(seconds)

    def recorded(self, who: Attribution, events: Sequence[AuditEvent]) -> None:
        for event in events:
            action, tool, code = event.action, event.tool or "unknown", event.code or "ok"
            self._records[action.value,].inc()
            if action is Action.TOOL_DECISION and event.decision:
                self._decisions[tool, event.decision.value, code].inc()
                if event.decision is Decision.ALLOW:
                    self._call_began((who.request_id, event.call_id))
            elif action is Action.TOOL_RESULT:
                self._results[tool, code].inc()
                if began := self._running.pop((who.request_id, event.call_id), None):
                    self._tool_time[tool,].observe(time.perf_counter() - began)
            elif action is Action.VALUES_RESTORED:
                for token in event.tokens or ():
                    self._restored[tool, token.rpartition("_")[0]].inc()
            elif action is Action.MODEL_REPLY:
                self._replies[event.model or "unknown", code].inc()
            elif action is Action.TURN_ENDED:
                self._turns[code,].inc()

    def _call_began(self, call: tuple[str, str | None]) -> None:
        # Drop the oldest, because a call whose result is never recorded is never removed.
        if len(self._running) >= _MOST_RUNNING:
            del self._running[next(iter(self._running))]
        self._running[call] = time.perf_counter()


class MeasuredModel:
    def __init__(self, model: ChatModel, metrics: Metrics) -> None:
        self.label, self.is_llm = model.label, model.is_llm
        self._model = model
        self._metrics = metrics

    async def stream(self, request: ModelRequest) -> AsyncGenerator[StreamItem, None]:
        metrics, asked = self._metrics, time.perf_counter()
        async with aclosing(self._model.stream(request)) as items:
            async for item in items:
                if asked and not isinstance(item, Thinking):
                    metrics.first_token[self.label,].observe(time.perf_counter() - asked)
                    asked = 0
                if isinstance(item, Reply):
                    usage = item.usage
                    metrics.tokens[self.label, "prompt"].inc(max(0, usage.prompt_tokens))
                    metrics.tokens[self.label, "completion"].inc(max(0, usage.completion_tokens))
                    metrics.tokens[self.label, "cached"].inc(usage.cached_tokens)
                yield item

    async def aclose(self) -> None:
        await self._model.aclose()


class _Counting(logging.Handler):
    def __init__(self, counter: Counter) -> None:
        super().__init__(logging.ERROR)
        self._counter = counter

    def emit(self, record: logging.LogRecord) -> None:
        self._counter.inc()


@contextmanager
def counting_store_failures(metrics: Metrics) -> Iterator[None]:
    """Each store logs its failures under its own name, whoever then handles them."""
    with ExitStack() as undo:
        for store in _STORES:
            logger = logging.getLogger(f"{OWN_LOGGER}.{store}")
            logger.addHandler(handler := _Counting(metrics.store_failures[store,]))
            undo.callback(logger.removeHandler, handler)
        yield


def metrics_routes(
    auth: Authenticator, registry: CollectorRegistry, key: SecretStr | None
) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    def is_scraper(request: Request) -> bool:
        """Checks the metrics key without any store, so that metrics stay readable in an outage."""
        scheme, _, offered = request.headers.get("authorization", "").partition(" ")
        if key is None or scheme.lower() != "bearer":
            return False
        return hmac.compare_digest(offered.strip().encode(), key.get_secret_value().encode())

    @router.get("/metrics")
    async def read_metrics(request: Request) -> Response:
        if not is_scraper(request):
            await auth.admin(request)
        text = await asyncio.to_thread(generate_latest, registry)
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return router
