import asyncio
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import stamina

from hub_core.logs import outline
from hub_core.masked import Problem
from orchestrator.model.interface import (
    AssistantMessage,
    CallRecord,
    ModelError,
    ModelRequest,
    OfferedTool,
    TextDelta,
    Thinking,
    ToolMessage,
    UserMessage,
)
from orchestrator.model.openai_client import proxy_for
from orchestrator.model.reply import ReplyBuilder
from orchestrator.model.response_stream import read_reply, server_sent_chunks
from tests.support import scripted_model as script
from tests.support.by_hand import by_hand
from tests.support.clocks import Clock
from tests.support.scripted_model import HANG_UP, Pause, chunk, fail, fragment, raw, say

HELLO = ModelRequest("Be brief.", [by_hand(UserMessage, content="안녕")], [])
ROUTES = [script.MODEL_NAME, "openai/gpt-5.6-terra", "hosted_vllm/org/model", "ollama_chat/m:7b"]
PRIVACY = {"data_collection": "deny", "zdr": True, "require_parameters": True}
TEXT = chunk(content="조회 결과")


@pytest.fixture
def waits():
    """The waits that retries asked for."""
    seen = []
    stamina.instrumentation.set_on_retry_hooks([lambda details: seen.append(details.wait_for)])
    yield seen
    stamina.instrumentation.set_on_retry_hooks(None)


async def run(model, request=HELLO):
    *deltas, reply = [item async for item in model.stream(request)]
    assert "".join(d.text for d in deltas if isinstance(d, TextDelta)) == reply.text
    return reply


async def failure(model):
    with pytest.raises(ModelError) as caught:
        await run(model)
    return caught.value


@pytest.mark.parametrize("name", ROUTES)
async def test_every_route_gives_text_calls_usage_and_origin(provider, connect, name):
    provider.play(say("한 줄\u2028또 한 줄"), script.calls(("a.b", {"x": 1}), ("c.d", {})))
    model = connect(name)
    reply = await run(model)
    assert reply.text == "한 줄\u2028또 한 줄"
    assert reply.usage.total_tokens == script.USAGE["total_tokens"]
    assert (reply.provider, reply.generation_id) == (script.PROVIDER_NAME, script.GENERATION_ID)
    calls = (await run(model)).calls
    assert [(call.alias, call.arguments) for call in calls] == [("a_b", {"x": 1}), ("c_d", {})]
    assert provider.paths[0] == "/v1/chat/completions"
    assert provider.requests[0]["model"] == name.partition("/")[2]
    assert provider.requests[0].get("provider") == (PRIVACY if name == ROUTES[0] else None)
    assert not {"tools", "temperature"} & provider.requests[0].keys()


async def test_a_retry_keeps_the_privacy_settings_and_provider_list(provider, connect):
    provider.play(fail(503))
    await run(connect(providers=("one", "two")))
    assert [r["provider"] for r in provider.requests] == [PRIVACY | {"only": ["one", "two"]}] * 2


@pytest.mark.parametrize("name", ROUTES)
async def test_no_key_is_taken_from_the_environment(provider, connect, monkeypatch, name):
    for variable in ("OPENROUTER_API_KEY", "OR_API_KEY", "OPENAI_API_KEY", "HOSTED_VLLM_API_KEY"):
        monkeypatch.setenv(variable, "ambient")
    await run(connect(name))
    await run(connect(name, api_key="given"))
    assert "ambient" not in str(provider.headers[0])
    assert provider.headers[1]["Authorization"] == "Bearer given"


async def test_history_and_tools_reach_the_provider(provider, connect):
    details = [{"type": "reasoning.text", "text": "가", "index": 0}, {"type": "other", "x": None}]
    pieces = [chunk(reasoning="가", reasoning_details=[block]) for block in details]
    provider.play(raw(*pieces, fragment("{}", name="look", call_id="c1"), chunk("tool_calls")))
    text = {"type": "string"}
    fields = {"pii": {"anyOf": [text | {"x-pii": "RRN"}]}, "text": text | {"x-pii-embeds": ["A"]}}
    tool = OfferedTool("look", "조회", "Looks.", (), {"type": "object", "properties": fields}, {})
    model = connect()
    reply = await run(model, ModelRequest("Be brief.", HELLO.messages, [tool]))
    assert reply.text == ""
    records = [
        by_hand(CallRecord, id=i, alias="made.up", arguments={"q": "값"}) for i in ("c1", "c2")
    ]
    history = [
        *HELLO.messages,
        by_hand(AssistantMessage, content="", calls=records, **dict(reply.reasoning)),
        by_hand(ToolMessage, call_id="c1", result={"memo": "완료"}),
        by_hand(ToolMessage, call_id="c2", error=by_hand(Problem, code="NO", message="Refused")),
    ]
    await run(model, ModelRequest("Be brief.", history, [tool]))
    system, _, assistant, result, refusal = provider.requests[1]["messages"]
    assert system == {"role": "system", "content": "Be brief."}
    assert assistant["reasoning_details"] == details
    assert assistant["tool_calls"][0]["function"] == {"name": "made_up", "arguments": '{"q":"값"}'}
    assert (result["tool_call_id"], result["content"]) == ("c1", '{"memo":"완료"}')
    assert json.loads(refusal["content"]) == {"error": {"code": "NO", "message": "Refused"}}
    sent = provider.requests[1]["tools"][0]["function"]["parameters"]["properties"]
    assert sent == {"pii": {"anyOf": [text]}, "text": text}


@pytest.mark.parametrize("name", ROUTES[:2])
@pytest.mark.parametrize(
    ("ending", "code"),
    [
        ([], "STREAM_CUT"),
        ([HANG_UP], "STREAM_CUT"),
        ([b"data: [DONE]\n\n"], "STREAM_CUT"),
        ([chunk("error")], "UNAVAILABLE"),
        ([chunk("error"), chunk("stop")], "UNAVAILABLE"),
        ([chunk("abort")], "UNAVAILABLE"),
        ([script.error_chunk(502)], "UNAVAILABLE"),
        ([script.error_chunk("server_error")], "UNAVAILABLE"),
        ([script.error_chunk("429")], "RATE_LIMITED"),
        ([{"error": "gone"}], "UNAVAILABLE"),
        ([b'data: {"choices": [{"del\n\n', chunk("stop")], "BAD_STREAM"),
        ([chunk("length")], "LENGTH_LIMIT"),
        ([chunk("content_filter")], "REFUSED"),
        ([chunk(content="가" * 60_000)] * 2, "REPLY_TOO_LARGE"),
        ([b"data: " + b"x" * 1_100_000], "REPLY_TOO_LARGE"),
    ],
)
async def test_a_bad_ending_is_an_error_and_is_not_retried(provider, connect, name, ending, code):
    provider.play(raw(TEXT, *ending))
    assert (await failure(connect(name))).code == f"MODEL_{code}"
    assert len(provider.requests) == 1


async def test_a_stream_cut_inside_a_call_is_not_retried(provider, connect):
    provider.play(raw(fragment('{"a": 1}', name="look", call_id="c1")))
    assert (await failure(connect())).code == "MODEL_STREAM_CUT"
    assert len(provider.requests) == 1


@pytest.mark.parametrize("after", [HANG_UP, Pause()])
async def test_a_finished_reply_survives_the_loss_of_its_usage(provider, connect, after):
    provider.play(raw(TEXT, chunk("stop"), after))
    reply = await run(connect())
    assert (reply.text, reply.usage.total_tokens) == ("조회 결과", 0)


async def test_repeated_chunks_and_split_characters_are_kept(provider, connect):
    line = f"data:{json.dumps(TEXT, ensure_ascii=False)}\r\n\r\n".encode()
    single_bytes = [bytes([byte]) for byte in line]
    provider.play(raw(*[chunk(content="-")] * 150, *single_bytes, chunk("stop")))
    assert (await run(connect())).text == "-" * 150 + "조회 결과"


@pytest.mark.parametrize(
    ("status", "code"),
    [(400, "BAD_REQUEST"), (401, "AUTH"), (402, "NO_CREDIT"), (403, "REFUSED"), (404, "NOT_FOUND")],
)
@pytest.mark.parametrize("in_stream", [False, True])
async def test_a_refusal_is_final_and_quotes_nothing(provider, connect, status, code, in_stream):
    quote = "rate limit, flagged input: SECRET"
    provider.play(raw(script.error_chunk(status, quote)) if in_stream else fail(status, quote))
    error = await failure(connect())
    assert (error.code, error.retryable) == (f"MODEL_{code}", False)
    assert "SECRET" not in error.message
    assert [link["type"] for link in outline(error)] == ["ModelError"]
    assert len(provider.requests) == 1


@pytest.mark.parametrize(
    "first", [fail(500), fail(429), raw(script.error_chunk()), raw(HANG_UP), raw(chunk("stop"))]
)
async def test_a_failure_before_the_first_token_is_retried(provider, connect, first):
    provider.play(first)
    assert (await run(connect())).text == script.DEFAULT_TEXT


async def test_empty_replies_end_in_an_error(provider, connect):
    provider.play(otherwise=raw(chunk(tool_calls=[{}]), chunk("stop")))
    assert (await failure(connect(max_attempts=2))).code == "MODEL_EMPTY_REPLY"
    assert len(provider.requests) == 2


async def test_retry_after_is_honoured_unless_it_is_long(provider, connect, waits):
    provider.play(fail(429, retry_after=1), fail(503, retry_after=3600))
    error = await failure(connect())
    assert (waits, error.retryable, error.retry_after) == ([1], True, 3600)


async def test_a_redirect_is_not_followed(provider, connect):
    provider.play(raw(script.HttpFailure(307, "", {"Location": f"{provider.url}/elsewhere"})))
    assert (await failure(connect())).code == "MODEL_REDIRECTED"
    assert len(provider.requests) == 1


async def test_a_proxy_is_used_unless_the_host_is_exempt(provider, connect, monkeypatch):
    monkeypatch.setenv("http_proxy", provider.url.removesuffix("/v1"))
    for exempt, path in (("other.test", provider.url), ("127.0.0.1", "/v1")):
        monkeypatch.setenv("no_proxy", exempt)
        await run(connect())
        assert provider.paths[-1] == f"{path}/chat/completions"


def test_an_ipv6_host_can_be_exempt_from_the_proxy(monkeypatch):
    monkeypatch.setenv("http_proxy", "127.0.0.1:3128")
    for exempt, proxy in (("::1", None), ("[::1]:8000", None), ("::2", "http://127.0.0.1:3128")):
        monkeypatch.setenv("no_proxy", exempt)
        assert proxy_for("http://[::1]:8000/v1") == proxy


async def test_text_that_arrives_together_is_one_delta_even_before_a_failure():
    parts = [TEXT, TEXT, chunk(reasoning="음"), chunk(reasoning="음"), TEXT, script.error_chunk()]

    async def body():
        yield "".join(f"data: {json.dumps(one)}\n\n" for one in parts).encode()

    waits = {"silence_seconds": 60, "thinking_seconds": 300}
    items = read_reply(server_sent_chunks(body()), ReplyBuilder(None), **waits)
    for expected in (TextDelta("조회 결과" * 2), Thinking(), TextDelta("조회 결과")):
        assert await anext(items) == expected
    with pytest.raises(ModelError):
        await anext(items)


async def test_a_server_that_is_down_is_unavailable(provider, connect):
    provider.close()
    assert (await failure(connect(max_attempts=1))).code == "MODEL_UNAVAILABLE"


@pytest.mark.parametrize("filler", [script.COMMENT, chunk(content="")])
async def test_filler_does_not_keep_a_dead_stream_alive(provider, connect, filler):
    provider.play(raw(TEXT, *[filler, Pause(0.05)] * 100, chunk("stop")))
    assert (await failure(connect(thinking_seconds=0.5))).code == "MODEL_TIMEOUT"


@pytest.mark.parametrize(
    ("filler", "count", "gap", "is_answered"),
    [
        (chunk(reasoning="음"), 20, 40, True),
        (script.COMMENT, 6, 40, True),
        (script.COMMENT, 8, 40, False),
        (script.COMMENT, 2, 70, False),
    ],
)
async def test_thinking_gets_a_longer_bounded_wait_than_silence(filler, count, gap, is_answered):
    clock = Clock()
    asyncio.get_running_loop().time = clock.monotonic

    async def body():
        for one in (*[filler] * count, TEXT):
            clock.skip(gap)
            await asyncio.sleep(0.001)
            yield one if isinstance(one, bytes) else f"data: {json.dumps(one)}\n\n".encode()

    waits = {"silence_seconds": 60, "thinking_seconds": 300}
    items = read_reply(server_sent_chunks(body()), ReplyBuilder(None), **waits)
    if is_answered:
        assert [item async for item in items] == [Thinking(), TextDelta("조회 결과")]
    else:
        with pytest.raises(ModelError, match="silent"):
            [item async for item in items]


@pytest.mark.parametrize("in_stream", [False, True])
async def test_a_400_is_named_by_its_cause(provider, connect, in_stream):
    model = connect()
    for wording, code in {
        "This model's maximum context length is 8192 tokens; lower max_tokens": "CONTEXT_EXCEEDED",
        "prompt is too long: 210000 tokens > 200000 maximum": "CONTEXT_EXCEEDED",
        "the request exceeds the available context size": "CONTEXT_EXCEEDED",
        "tools.3.custom.input_schema.properties: keys should match pattern": "BAD_TOOLS",
        "Invalid schema for function 'find': array schema missing items": "BAD_TOOLS",
        "registry.example/gemma:2b does not support tools": "BAD_TOOLS",
        "Function tools with reasoning_effort are not supported": "BAD_PARAMETER",
        "Unrecognized request argument supplied: top_k": "BAD_PARAMETER",
        "messages.1.content.0: Invalid `signature` in `thinking` block": "BAD_HISTORY",
        "Function call is missing a thought_signature": "BAD_HISTORY",
        "The prompt triggered the content management policy": "REFUSED",
        "API key not valid. Please pass a valid API key.": "AUTH",
        "Your credit balance is too low": "NO_CREDIT",
        "x/y is not a valid model ID": "NOT_FOUND",
        "no": "BAD_REQUEST",
    }.items():
        quote = f"{wording} SECRET"
        provider.play(raw(script.error_chunk(400, quote)) if in_stream else fail(400, quote))
        error = await failure(model)
        assert (error.code, "SECRET" in error.message) == (f"MODEL_{code}", False), wording


@pytest.mark.parametrize("how", ["close", "cancel"])
async def test_stopping_early_closes_the_connection(provider, connect, how):
    stopped = threading.Event()
    provider.play(raw(TEXT, Pause(until=stopped), *[TEXT, Pause(0.02)] * 200))
    stream = connect().stream(HELLO)
    assert await anext(stream) == TextDelta("조회 결과")
    if how == "close":
        await stream.aclose()
    else:
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(anext(stream), 0.05)
    stopped.set()
    assert await asyncio.to_thread(provider.abandoned.wait, 5)


QUIET_RUN = """
import asyncio, os, sys
reached = set()
def watch(event, args):
    if event == "socket.getaddrinfo":
        reached.add(args[0])
    if event == "socket.connect":
        reached.add(args[1][0])
    if event == "open" and str(args[0]).endswith(".env"):
        reached.add(".env")
sys.addaudithook(watch)
from hub_core.logs import masked_logging
from hub_core.masked import masked
from orchestrator.model.config import ModelConfig
from orchestrator.model.interface import ModelError, ModelRequest, UserMessage
from orchestrator.model.llm import Llm
assert "litellm" not in sys.modules
import orchestrator.model.litellm_client
assert not reached, reached
async def main():
    model = Llm(ModelConfig("openrouter/test/scripted", None, sys.argv[1]))
    async for _ in model.stream(ModelRequest("", [UserMessage(content=masked("SECRET"))], [])):
        pass
    await model.aclose()
with masked_logging("DEBUG", str):
    asyncio.run(main())
assert reached == {"127.0.0.1"}, reached
"""


def test_litellm_reads_no_env_file_fetches_nothing_and_prints_nothing(provider, tmp_path):
    (tmp_path / ".env").write_text("OPENROUTER_API_KEY=from-file\n")
    provider.play(fail(500, "SECRET"))
    noisy = {"LITELLM_LOG": "DEBUG", "LITELLM_MODE": "DEV", "JSON_LOGS": "true"}
    done = subprocess.run(
        [sys.executable, "-c", QUIET_RUN, provider.url],
        cwd=tmp_path,
        env=os.environ | noisy | {"PYTHONPATH": str(Path(__file__).parents[3])},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    assert "SECRET" not in done.stderr
    assert {json.loads(line)["logger"] for line in done.stderr.splitlines()} == {
        "axhub.model",
        "stamina",
    }
