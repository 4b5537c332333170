"""The ranking of 300 terse tools, without a hub."""

from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from axhub.pins import pinned_manifests
from bench.tool_search.data import catalogue, questions
from bench.tool_search.recall import first_choice, one_search, recall
from gateway.registry.tools import Tool
from orchestrator.model.interface import FIND_TOOLS, ModelRequest, UserMessage
from orchestrator.planner.keyword_planner import KeywordPlanner
from orchestrator.turn.offers import offered
from orchestrator.turn.tool_ranking import ToolRanker
from orchestrator.turn.tool_search.terms import TermReader, read_thesaurus
from pii_gateway.detection.names.recognizer import build_name_recognizer
from tests.support.by_hand import by_hand

TOOLS = catalogue()
BY_ALIAS = {tool.alias: tool for tool in TOOLS}
ALIASES = {tool.manifest.title: tool.alias for tool in TOOLS}


@pytest.fixture(scope="module")
def ranker():
    return ToolRanker(TermReader(build_name_recognizer().analyser, read_thesaurus()))


def choice(ranker, *typed, before=(), called=()):
    history = SimpleNamespace(typed=typed, last_offered=before, called=called)
    return ranker.first_choice(TOOLS, history, 20, is_resuming=False)[:19]


@pytest.mark.parametrize(("way", "floor"), [(first_choice, 0.8), (one_search, 0.85)])
def test_recall_on_held_out_questions(ranker, way, floor):
    asked = [q for q in questions(TOOLS) if q.is_held_out and (q.query or way is first_choice)]
    got, wanted = recall(way, ranker, TOOLS, asked)
    assert got / wanted >= floor


def test_any_four_tools_that_a_message_names_are_offered(ranker):
    titles = list(ALIASES)
    for at in range(75):
        for between in (", ", " "):
            named = titles[at::75]
            assert {ALIASES[one] for one in named} <= set(choice(ranker, between.join(named)))


def test_a_tool_that_takes_a_records_number_brings_the_one_that_lists_them(ranker):
    assert ALIASES["보유계약 목록 조회"] in choice(ranker, "배당금 조회")


@pytest.mark.parametrize("follow_up", ["네", "RRN_abcdefgh 입니다", "고마워요", "do that again"])
def test_a_follow_up_keeps_its_tools(ranker, follow_up):
    before = choice(ranker, "깨면 얼마 받아요?")
    assert choice(ranker, "깨면 얼마 받아요?", follow_up, before=before) == before
    assert ALIASES["해약환급금 조회"] in choice(ranker, "깨면 얼마 받아요?", follow_up)


def test_each_example_of_a_bundled_tool_brings_it_into_a_full_conversation(ranker):
    tools = [Tool(manifest) for manifest in pinned_manifests()]
    for tool in tools:
        others = [other.alias for other in tools if other is not tool]
        for example in (tool.manifest.title, *tool.manifest.examples):
            history = SimpleNamespace(typed=[example], last_offered=others, called=())
            assert tool.alias in ranker.first_choice(tools, history, 20, is_resuming=False)[:8]


def test_a_search_can_find_nothing(ranker):
    assert ranker.search(TOOLS, ["피자 주문", "날씨 조회", "조회", "zzzz"], 20) == [[]] * 4
    assert ranker.search([], ["배당금 조회"], 20) == [[]]


@settings(max_examples=25)
@given(st.text("보험료 대출고,랑😀\0ᄀ ̈a1\n", max_size=80))
def test_any_text_gets_a_full_choice(ranker, text):
    assert len(set(choice(ranker, text))) == 19


@pytest.mark.parametrize(
    ("message", "called"), [("RRN_abcdefgh 휴면보험금 조회해줘", ["휴면보험금 조회"]), ("안녕", [])]
)
async def test_the_planner_works_from_the_first_choice(ranker, message, called):
    tools = [*(offered(BY_ALIAS[alias]) for alias in choice(ranker, message)), FIND_TOOLS]
    request = ModelRequest("", [by_hand(UserMessage, content=message)], tools)
    *_, reply = [item async for item in KeywordPlanner().stream(request)]
    assert [call.alias for call in reply.calls] == [ALIASES[title] for title in called]
    assert ("업무가 더 있습니다" in reply.text, "도구 찾기" in reply.text) == (not called, False)
