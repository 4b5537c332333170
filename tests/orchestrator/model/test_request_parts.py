import json
from datetime import date
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from axhub.demo.principals import CATEGORIES
from axhub.pins import pinned_manifests
from gateway.registry.tools import Tool
from orchestrator.model.chunks import Delta
from orchestrator.model.config import MIN_INPUT_TOKENS, ModelConfig, resolve_endpoint
from orchestrator.model.interface import (
    AssistantMessage,
    CallRecord,
    ModelRequest,
    OfferedTool,
    ToolMessage,
    UserMessage,
)
from orchestrator.model.reply import ReasoningAssembler
from orchestrator.model.request_body import RequestBody
from orchestrator.model.tool_schemas import ToolSchema
from orchestrator.model.window import fit
from orchestrator.turn.offers import offered
from prompts import system_prompt
from tests.support.by_hand import by_hand
from tests.support.provider_rules import profile_for
from tests.support.vendor_state import CLAUDE_FORMAT, ProviderState, prompt_tokens

MODELS = ["anthropic/claude-5", "gpt-5.6", "gemini-3", "bedrock", "qwen3:8b", "m.gguf"]


def sent(request, model):
    endpoint = resolve_endpoint(ModelConfig(f"openai/{model}", None, "http://127.0.0.1"))
    body = RequestBody(request, endpoint, with_thinking=True)
    return {"model": model, "messages": body.messages} | body.tool_fields | endpoint.parameters


def refusals(request):
    state = ProviderState()
    state.context_tokens = 10**6
    return [found for m in MODELS if (found := profile_for(m).refusal(sent(request, m), state))]


@given(st.lists(st.tuples(st.text(min_size=1), st.sets(st.integers(0, 9))), min_size=1), st.data())
def test_thinking_is_joined_however_it_was_cut(thoughts, data):
    index_of = data.draw(st.sampled_from([lambda n: {"index": n}, lambda n: {"index": 0}, dict]))
    assembler, wholes = ReasoningAssembler(), []
    for number, (text, cuts) in enumerate(thoughts):
        place = {} if index_of is dict else index_of(number)
        block = {"type": "reasoning.text", "format": CLAUDE_FORMAT} | place
        edges = [0, *sorted(cuts), len(text) + 10]
        pieces = [{"text": text[a:b], "signature": ""} for a, b in pairwise(edges)]
        for piece in (*pieces, {"signature": f"s{number}"}):
            assembler.add(Delta(reasoning_details=[block | piece]))
        wholes.append(block | {"text": text, "signature": f"s{number}"})
    sealed = [{"type": "reasoning.encrypted", "data": one, "index": 0} for one in "ab"]
    assembler.add(Delta(reasoning_details=[*sealed, block | {"text": "never signed"}]))
    assert assembler.blocks == (*wholes, *sealed)


NAMES = st.text(max_size=70) | st.sampled_from(["상품명", "$filter", "filter", "a.b", "type"])
LEAVES = st.sampled_from(
    [
        True,
        {},
        {"type": "array"},
        {"type": ["array", "null"]},
        {"type": "array", "prefixItems": [{"type": "integer"}, True], "items": False},
        {"type": "string", "pattern": r"\d+", "format": "uri", "x-pii": "RRN"},
        {"const": 1},
        {"enum": ["a", None], "examples": ["a"]},
        {"type": "number", "exclusiveMinimum": 0, "not": {"const": 2}},
    ]
)


def objects(inner):
    return st.dictionaries(NAMES, inner, max_size=3).map(
        lambda fields: {"type": "object", "properties": fields, "required": [*fields, "absent"]}
    )


SCHEMAS = objects(
    st.recursive(
        LEAVES,
        lambda inner: (
            objects(inner)
            | inner.map(lambda one: {"items": one})
            | st.builds(lambda how, one: {how: [one]}, st.sampled_from(["oneOf", "allOf"]), inner)
        ),
        max_leaves=5,
    )
)


@given(SCHEMAS)
def test_any_schema_is_made_legal_and_its_names_come_back(parameters):
    tool = OfferedTool("t", "", "", (), parameters, {})
    assert refusals(ModelRequest("prompt", [by_hand(UserMessage, content="q")], [tool])) == []
    schema = ToolSchema(parameters)
    arguments = {name: [{name: name}] for name in parameters["properties"]}
    assert schema.to_model(arguments).keys() == schema.legal["properties"].keys()
    assert schema.to_tool(schema.to_model(arguments)) == arguments


def test_what_would_break_a_grammar_is_only_described():
    plain = {"type": "string", "pattern": "^CLM[0-9]{13}$", "maxLength": 16}
    odd = {"type": "string", "pattern": "^a]$", "maxLength": 2000}
    described = {"type": "string", "description": "(maxLength: 2000; pattern: ^a]$)"}
    legal = ToolSchema({"properties": {"a": plain, "b": odd}}).legal
    assert legal["properties"] == {"a": plain, "b": described}


def test_a_field_with_no_type_is_given_the_one_that_it_implies():
    fields = {"a": {"enum": [1, 2]}, "b": {"properties": {}}, "c": {"const": "x"}}
    legal = ToolSchema({"properties": fields}).legal["properties"]
    assert [one["type"] for one in legal.values()] == ["integer", "object", "string"]


def test_calls_that_another_model_made_are_legal_with_no_tools():
    made = by_hand(
        AssistantMessage,
        content="",
        calls=[by_hand(CallRecord, id="c1", alias="옛.도구", arguments={})],
    )
    history = [
        by_hand(UserMessage, content="q"),
        made,
        by_hand(ToolMessage, call_id="c1", result={}),
    ]
    assert refusals(request := ModelRequest("prompt", history, [])) == []
    assert sent(request, "gpt-5.6")["tool_choice"] == "none"


@pytest.mark.parametrize("audience", ["staff", "customer", "agent"])
def test_each_bundled_tool_is_legal_and_works_in_the_smallest_context(audience):
    prompt = system_prompt(CATEGORIES, audience, date(2026, 12, 31))
    result = {"claims": [{"claimNo": "CLM2026010100001", "memo": "서류 확인 완료"}] * 5}
    assert len(json.dumps(result, ensure_ascii=False)) > 261
    for tool in (offered(Tool(manifest)) for manifest in pinned_manifests()):
        made = by_hand(CallRecord, id="c1", alias=tool.alias, arguments={"rrn": "RRN_k3x7a2bd"})
        history = [
            by_hand(UserMessage, content="RRN_k3x7a2bd 고객의 보험금 청구를 조회해 주세요"),
            by_hand(AssistantMessage, content="", calls=[made]),
            by_hand(ToolMessage, call_id="c1", result=result),
        ]
        window = fit(ModelRequest(prompt, history, [tool]), MIN_INPUT_TOKENS)
        assert (window.request.messages, refusals(window.request)) == (history, [])
        assert prompt_tokens(sent(window.request, "qwen3:8b")) <= window.tokens
