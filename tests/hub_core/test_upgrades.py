"""A request that offers h2c, as Java's HttpClient does, is served as if it had not."""

import asyncio
import itertools
import random
import re

import pytest
from starlette.requests import Request
from starlette.responses import Response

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


async def exchange(*packets):
    with listen("127.0.0.1", 0) as listener:
        async with serving(echo, listener), asyncio.timeout(20):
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
