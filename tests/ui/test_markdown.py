import pytest
from hypothesis import given
from hypothesis import strategies as st

from ui.languages import load_messages
from ui.markdown import Markdown

steps = Markdown().steps
PIECES = ["**", "*", "_", "`", "```", "\n", "\n\n", "> ", "- ", "3. ", "|a|\n|-:|\n", "# ", " "]
PIECES += ["가", ")", "~~", "---", "[a](b)", "![a](b)", "<b>", "<http://a>", "[a]: b", "\\"]
TAGS = {"p", "ul", "ol", "li", "blockquote", "pre", "code", "strong", "em", "s", "br", "hr"}
TAGS |= {"table", "thead", "tbody", "tr", "th", "td", *(f"h{n}" for n in range(1, 7))}


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_steps_are_balanced_and_name_only_inert_tags(text):
    depth = 0
    for kind, *rest in steps(text):
        depth += {"open": 1, "close": -1, "text": 0}[kind]
        assert depth >= 0
        assert kind != "open" or rest[0] in TAGS
    assert depth == 0


@pytest.mark.parametrize(
    "text",
    ["[a](http://b/c)", "![a](b)", "<img src=a>", "<http://a>", "[a]: b", "RRN_a2 와 PHONE_b3"],
)
def test_links_images_html_and_tokens_stay_as_written(text):
    assert steps(text) == [("open", "p"), ("text", text), ("close",)]


def test_bold_ends_before_a_korean_particle():
    assert steps("상태는 **지급(완료)**입니다")[1:-1] == [
        ("text", "상태는 "),
        ("open", "strong"),
        ("text", "지급(완료)"),
        ("close",),
        ("text", "입니다"),
    ]


def test_both_languages_have_the_same_phrases():
    messages = load_messages()
    assert messages["ko"].keys() == messages["en"].keys()
