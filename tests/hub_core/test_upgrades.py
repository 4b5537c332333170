"""An offer of h2c, as Java's HttpClient makes, is ignored. Ambiguous requests are refused."""

import asyncio
import itertools
import random
import re

import pytest
import uvicorn
from starlette.requests import Request
from starlette.responses import Response
from uvicorn.server import ServerState

from hub_core.web.http_protocol import HttpProtocol
from hub_core.web.server import listen
from hub_core.web.serving import serving

# A server that loses the body's bounds would answer this too.
BODY = b"GET /inner HTTP/1.1\r\nHost: hub\r\n\r\n"
SIZED = b"Content-Length: %d\r\n\r\n%b" % (len(BODY), BODY)
CHUNKED = b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%b\r\n0\r\n\r\n" % (len(BODY), BODY)


async def echo(scope, receive, send):
    request = Request(scope, receive)
    seen = (scope["raw_path"], scope["query_string"], await request.body())
    await Response(b"<%b?%b %b>" % seen)(scope, receive, send)


def offering(path, rest, connection=b"Upgrade, HTTP2-Settings"):
    head = b"POST %b HTTP/1.1\r\nHost: hub\r\nConnection: %b\r\n" % (path, connection)
    return head + b"HTTP2-Settings: AAEAAEAA\r\nUpgrade: h2c\r\n" + rest


@pytest.mark.parametrize("packet_size", [1, 7, 10_000])
async def test_the_body_arrives_however_it_is_framed_and_split(packet_size, caplog):
    sent = (
        offering(b"/a?q=1", SIZED)
        + offering(b"/b", CHUNKED)
        + offering(b"/c", b"\r\n")
        + offering(b"/d", SIZED, b"close, upgrade")
    )
    with listen("127.0.0.1", 0) as listener:
        async with serving(echo, listener), asyncio.timeout(20):
            reader, writer = await asyncio.open_connection(*listener.getsockname())
            for at in range(0, len(sent), packet_size):
                writer.write(sent[at : at + packet_size])
                await asyncio.sleep(0)
            answers = await reader.read()
            writer.close()
    seen = re.findall(b"<(.*?)>", answers, re.DOTALL)
    assert seen == [b"/a?q=1 " + BODY, b"/b? " + BODY, b"/c? ", b"/d? " + BODY]
    assert [one for one in caplog.records if one.levelname == "WARNING"] == []


async def exchange(*packets, app=echo):
    with listen("127.0.0.1", 0) as listener:
        async with serving(app, listener), asyncio.timeout(20):
            reader, writer = await asyncio.open_connection(*listener.getsockname())
            try:
                for packet in packets:
                    writer.write(packet)
                    await writer.drain()
                    await asyncio.sleep(0)
                return await reader.read()
            except ConnectionError:
                return b""
            finally:
                writer.close()


async def test_only_a_header_is_touched_wherever_the_packets_are_cut():
    body = b"a\r\nUpgrade: h2c\r\n\r\nupgrade:\nu"
    sized = b"Content-Length: %d\r\n\r\n%b" % (len(body), body)
    plain = b"POST /plain?upgrade:1 HTTP/1.1\r\nHost: hub\r\nUser-Agent: u\r\n" + sized
    sent = plain + offering(b"/a", sized) + offering(b"/b", sized, b"close, upgrade")
    cuts = random.Random(20).sample(range(1, len(sent)), 60)
    for first in range(0, len(cuts), 20):
        edges = [0, *sorted(cuts[first : first + 20]), len(sent)]
        answers = await exchange(*(sent[a:b] for a, b in itertools.pairwise(edges)))
        assert re.findall(b" (a\r.*?)>", answers, re.DOTALL) == [body] * 3


@pytest.mark.parametrize("rest", [b"", b"Transfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n"])
async def test_headers_or_trailers_that_never_end_close_the_connection(rest):
    line = b"X-Filler: %b\r\n" % (b"x" * 8000)
    assert await exchange(b"POST / HTTP/1.1\r\nHost: hub\r\n" + rest, *[line] * 100) == b""


POST = b"POST / HTTP/1.1\r\nHost: hub\r\n"


@pytest.mark.parametrize(
    ("sent", "reason"),
    [
        (b"GET / HTTP/1.1\r\n\r\n", b"one Host"),
        (b"GET /\r\n\r\n", b"one Host"),
        (POST + b"HOST: other\r\n\r\n", b"one Host"),
        (POST + CHUNKED[:-2] + b"X-Forwarded-For: 192.0.2.1\r\n\r\n", b"trailers"),
        (POST + CHUNKED.replace(b"chunked", b"gzip, chunked"), b"only be chunked"),
        (POST + b"Content-Length: 3\r\n" + CHUNKED, b"Invalid"),
        (POST.replace(b"POST", b"CONNECT") + SIZED, b"CONNECT"),
    ],
)
async def test_an_ambiguous_request_is_refused(sent, reason):
    answer = await exchange(sent)
    assert re.findall(rb"HTTP/1.1 (\d+)", answer) == [b"400"]
    assert reason in answer


async def test_a_probe_on_http_1_0_needs_no_host():
    assert (await exchange(b"GET /healthz HTTP/1.0\r\n\r\n")).endswith(b"</healthz? >")


class Wire(asyncio.Transport):
    """Lets a test decide where each packet ends."""

    is_closed = False

    def get_extra_info(self, name, default=None):
        return default

    def is_closing(self):
        return self.is_closed

    def close(self):
        self.is_closed = True

    def pause_reading(self):
        pass


async def receive(*packets):
    """Whether the server hung up, and the headers of each request that it began to serve."""
    wire, state, seen = Wire(), ServerState(), []

    async def app(scope, receive, send):
        seen.append(dict(scope["headers"]))
        await asyncio.Event().wait()

    config = uvicorn.Config(app, log_config=None, ws="none")
    protocol = HttpProtocol(config=config, server_state=state, app_state={})
    protocol.connection_made(wire)
    for packet in packets:
        protocol.data_received(packet)
    await asyncio.sleep(0)
    was_closed, wire.write = wire.is_closed, lambda data: None
    wire.close()
    for task in state.tasks:
        task.cancel()
    await asyncio.gather(*state.tasks)
    return was_closed, seen


async def test_a_packet_that_begins_inside_a_value_leaves_it_whole():
    _, [headers] = await receive(POST + b"X-Note: no-", b"upgrade: yet\r\n\r\n")
    assert headers[b"x-note"] == b"no-upgrade: yet"


@pytest.mark.parametrize(("count", "hangs_up"), [(50, False), (200, True)])
async def test_requests_that_wait_on_one_connection_are_bounded(count, hangs_up):
    was_closed, _ = await receive(*[POST + b"\r\n"] * count)
    assert was_closed is hangs_up
