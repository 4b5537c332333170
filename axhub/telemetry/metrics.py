"""What the hub counts. A label is a name or a code, never anything that a caller typed."""

import time
from collections.abc import Sequence

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    GCCollector,
    Histogram,
    PlatformCollector,
    ProcessCollector,
)

from audit_log.events import Action, AuditEvent
from axhub.telemetry.series import Series
from hub_core.caller import Attribution
from hub_core.decision import Decision

_SECONDS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
_MOST_RUNNING = 10_000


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
        self._decisions = counter("tool_decisions", "Rulings on calls", "tool", "decision", "code")
        self._results = counter("tool_results", "Calls that were sent", "tool", "code")
        self._tool_time = seconds("tool_seconds", "Time from ALLOW to the recorded result", "tool")
        self._restored = counter("values_restored", "Values released to tools", "tool", "kind")
        self._replies = counter("model_requests", "Model requests ended", "model", "code")
        self.first_token = seconds("first_token_seconds", "Time to a model's first output", "model")
        self.tokens = counter("model_tokens", "Tokens that the provider reports", "model", "type")
        self.store_failures = counter("store_failures", "Failed work on a store", "store")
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
        # A call whose result was never recorded would stay for good.
        if len(self._running) >= _MOST_RUNNING:
            del self._running[next(iter(self._running))]
        self._running[call] = time.perf_counter()
