import asyncio

import httpx

from tests.support.lab_pod import CONTRACT
from tests.support.nginx import nginx
from tests.support.scripted_model import call
from tests.support.streams import Events


async def test_events_pass_unbuffered_and_pings_keep_a_slow_call_open(start_hub, tmp_path):
    hub, pinged = await start_hub(ping_seconds=0.25), asyncio.Event()

    async def slow(arguments):
        await pinged.wait()
        return {"result": {}}

    hub.pod.handlers[CONTRACT] = slow
    hub.model.play(call(CONTRACT))
    text, request = "", {"json": {"message": "조회"}, "headers": hub.headers("ann")}
    with nginx(tmp_path, hub.url, read_timeout=4) as url:
        async with (
            httpx.AsyncClient(timeout=30) as http,
            http.stream("POST", url + "/api/chat", **request) as response,
        ):
            async for piece in response.aiter_text():
                text += piece
                # The call answers only once the client has outwaited nginx's own timeout.
                if text.partition("tool_call")[2].count(": ping") > 17:
                    pinged.set()
    assert "result" in Events.of(text).one("tool_result")
    assert Events.of(text).names[-1] == "done"
