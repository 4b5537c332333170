"""Metrics and traces, as a scraper and a collector get them."""

import asyncio
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client import CollectorRegistry, Counter
from prometheus_client.parser import text_string_to_metric_families

from axhub.ops.telemetry import MOST_SERIES, Series
from hub_core.trace import Trace
from tests.support.lab_pod import FIND, NAME, PHONE, RRN, SMS, TYPED_RRN
from tests.support.mcp_clients import WAYS, connect
from tests.support.programs import RedisServer, wait_until
from tests.support.scripted_model import MODEL_NAME, USAGE, Pause, call, chunk, raw, say, token
from tests.support.streams import Events, leaks
from tests.support.system import System

KEY = "made-up-key-of-the-scraper-0123456789"
SCRAPER = {"Authorization": f"Bearer {KEY}"}
TRACE, CALLER = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
PARENT = f"00-{TRACE}-{CALLER}-01"
DEMO_RRN, PLANTED = "900315-2234567", "planted"


def figure(response, name, **labels):
    assert response.status_code == 200
    families = text_string_to_metric_families(response.text)
    return sum(
        sample.value
        for family in families
        for sample in family.samples
        if sample.name == name and labels.items() <= sample.labels.items()
    )


async def test_metrics_count_what_happened_and_hold_nothing_that_was_typed(start_hub):
    hub = await start_hub(metrics_key=KEY)
    await hub.chat(f"{TYPED_RRN} 조회", call(FIND, rrn=token("RRN")), say("끝"))
    await hub.call(f"{PLANTED}.tool.{RRN}")
    await hub.call(SMS, {"to": PHONE})
    await hub.request("ann", "GET", f"/api/conversations/{PLANTED}", params={"q": RRN})
    await hub.request("ann", "PROPFIND", f"/{PLANTED}")
    go_on = threading.Event()
    hub.model.play(raw(chunk(content="네"), Pause(until=go_on), chunk("stop")))
    async with hub.stream("안녕") as stream:
        async for line in stream.aiter_lines():
            if line == "event: delta":
                assert (
                    figure(await hub.http.get("/metrics", headers=SCRAPER), "axhub_open_streams")
                    == 1
                )
                go_on.set()

    scraped = await hub.http.get("/metrics", headers=SCRAPER)
    for name, labels, expected in [
        ("http_requests_total", {"method": "POST", "route": "/api/chat", "status": "200"}, 2),
        ("http_requests_total", {"route": "/api/conversations/{conversation_id}"}, 1),
        ("http_requests_total", {"method": "OTHER", "route": "other"}, 1),
        ("http_response_seconds_count", {"route": "/api/chat"}, 2),
        ("open_streams", {}, 0),
        ("turns_total", {"code": "completed"}, 2),
        ("tool_decisions_total", {"tool": FIND, "decision": "ALLOW"}, 1),
        ("tool_decisions_total", {"tool": SMS, "decision": "REVIEW"}, 1),
        ("tool_decisions_total", {"tool": "unknown", "decision": "BLOCK"}, 1),
        ("tool_results_total", {"tool": FIND, "code": "ok"}, 1),
        ("tool_seconds_count", {"tool": FIND}, 1),
        ("values_restored_total", {"tool": FIND, "kind": "RRN"}, 1),
        ("model_requests_total", {"model": MODEL_NAME, "code": "ok"}, 3),
        ("model_tokens_total", {"type": "prompt"}, 3 * USAGE["prompt_tokens"]),
        ("first_token_seconds_count", {"model": MODEL_NAME}, 3),
    ]:
        assert figure(scraped, f"axhub_{name}", **labels) == expected, (name, labels)
    assert figure(scraped, "python_info") == 1
    assert not leaks(scraped.text, RRN, NAME, PHONE, PLANTED, "PROPFIND", '"ann"', "RRN_")

    assert (await hub.http.get("/metrics")).status_code == 401
    for who, status in (("stranger", 401), ("ann", 403), ("admin", 200)):
        assert (await hub.request(who, "GET", "/metrics")).status_code == status
    assert (await hub.http.get("/api/admin/tools", headers=SCRAPER)).status_code == 401


def test_a_metric_has_a_bounded_number_of_series():
    registry = CollectorRegistry()
    series = Series(Counter("calls", "Calls", ["code"], registry=registry))
    for number in range(MOST_SERIES + 50):
        series[str(number),].inc()
    series["0",].inc()
    assert registry.get_sample_value("calls_total", {"code": "other"}) == 50
    assert registry.get_sample_value("calls_total", {"code": "0"}) == 2


@contextmanager
def collector():
    """Yields its URL, and the export requests that it has received."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if self.path == "/v1/traces":
                received.append(ExportTraceServiceRequest.FromString(body))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", received
        finally:
            server.shutdown()


def spans_in(received):
    """Each span by its id, with the name of its service."""
    return {
        span.span_id.hex(): (resource.resource.attributes[0].value.string_value, span)
        for request in list(received)
        for resource in request.resource_spans
        for scope in resource.scope_spans
        for span in scope.spans
    }


def path_to(span_id, spans):
    if span_id not in spans:
        return [span_id]
    service, span = spans[span_id]
    return [*path_to(span.parent_span_id.hex(), spans), f"{service}: {span.name}"]


def test_one_trace_runs_from_chat_to_mci_and_an_outage_is_counted(tmp_path, request):
    redis = RedisServer(tmp_path)
    request.addfinalizer(redis.stop)
    settings = {
        "AXHUB_REDIS_URL": redis.url,
        "AXHUB_METRICS_KEY": KEY,
        "OTEL_BSP_SCHEDULE_DELAY": "50",
        # The framework's own telemetry would export paths and queries.
        "FASTAPI_OTEL_AUTO_CONFIGURE": "true",
    }
    with (
        collector() as (url, received),
        System(tmp_path, OTEL_EXPORTER_OTLP_ENDPOINT=url, **settings) as system,
    ):
        system.request("counselor", "GET", f"/api/conversations/{PLANTED}?rrn={DEMO_RRN}")
        made_up = {"name": f"{PLANTED}.tool.name.here", "arguments": {"rrn": DEMO_RRN}}
        system.request("counselor", "POST", "/mcp/api/v1/tools/call", json=made_up)
        body, headers = {"message": f"{DEMO_RRN} 보험금 청구 조회해줘"}, {"traceparent": PARENT}
        turn = Events.parse(
            system.request("counselor", "POST", "/api/chat", json=body, headers=headers)
        )
        assert turn.one("start")["traceId"] == TRACE
        sent = system.mci_requests()[-1]
        assert leaks(sent, DEMO_RRN)
        _, trace_id, span_id, _ = sent["headers"]["traceparent"].split("-")
        assert trace_id == sent["headers"]["trace-id"] == TRACE
        wait_until(lambda: path_to(span_id, spans_in(received))[0] == CALLER, "spans arrive", 20)

        def redis_failures():
            scraped = system.http.get("/metrics", headers=SCRAPER)
            return figure(scraped, "axhub_store_failures_total", store="redis")

        assert redis_failures() == 0
        redis.stop()
        assert system.request("counselor", "POST", "/api/chat", json=body).status_code == 503
        assert redis_failures() > 0

    spans = spans_in(received)
    assert path_to(span_id, spans) == [
        CALLER,
        "axhub: POST /api/chat",
        "axhub: execute_tool payment.claim.case.search",
        "axhub-pod-payment: POST /mcp/{tool_name}",
        f"axhub-pod-payment: legacy {sent['interfaceId']}",
    ]
    names = [span.name for _, span in spans.values() if span.trace_id.hex() == TRACE]
    assert sum(name.startswith("chat ") for name in names) == 2
    assert any("redeem" in name for name in names)
    failed = {span.name for _, span in spans.values() if span.status.code}
    assert failed == {"execute_tool unknown", "POST /api/chat"}
    assert not any(span.events or span.status.message for _, span in spans.values())
    exported = b"".join(one.SerializeToString() for one in received)
    assert not leaks(exported, DEMO_RRN, PLANTED, "RRN_", "보험금", "counselor", "http://")


async def test_mcp_calls_and_approved_ones_stay_in_their_callers_trace(start_hub, monkeypatch):
    monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "20")
    with collector() as (url, received):
        hub = await start_hub(OTEL_EXPORTER_OTLP_ENDPOINT=url)
        for way in WAYS:
            async with connect(hub, way, headers={"traceparent": PARENT}) as client:
                await client.call_tool(FIND, {"rrn": RRN})
        request = {
            "json": {"name": SMS, "arguments": {"to": PHONE}},
            "headers": {"trace-id": TRACE},
        }
        asked = await hub.request("ann", "POST", "/mcp/api/v1/tools/call", **request)
        await hub.decide(asked.json()["approvalId"])

        def calls():
            spans = (span for _, span in spans_in(received).values())
            return [(s.name, s.trace_id.hex()) for s in spans if s.name.startswith("execute_tool")]

        await asyncio.to_thread(wait_until, lambda: len(calls()) == 5, "spans arrive", 20)
    assert calls() == [(f"execute_tool {tool}", TRACE) for tool in [FIND] * 3 + [SMS] * 2]


@pytest.mark.parametrize(
    ("offered", "parent", "passed_on"),
    [
        (None, PARENT, PARENT),
        (TRACE.upper(), PARENT, PARENT),
        ("a" * 32, PARENT, None),
        (None, f"{PARENT}-{RRN}", None),
        (None, f"00-{'0' * 32}-{CALLER}-01", None),
    ],
)
def test_only_a_valid_traceparent_of_the_same_trace_is_passed_on(offered, parent, passed_on):
    assert Trace.begin(offered, parent).next_hop().get("traceparent") == passed_on
