"""Every line of cases.txt, as written and under the disguises that must change nothing."""

import re
import unicodedata
from pathlib import Path

import pytest

from pii_gateway.detection.detector import Detector
from pii_gateway.detection.operator_rules import AllowList
from pii_gateway.detection.rules.recognizer import RuleRecognizer

MARK = re.compile(r"⟦([A-Z_]+)\|([^|⟧]*)(?:\|([^⟧]*))?⟧")
LINES = [
    line
    for line in Path(__file__).with_name("cases.txt").read_text("utf-8").splitlines()
    if line and not line.startswith("# ")
]
FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
DISGUISES = {
    "decomposed": lambda text: unicodedata.normalize("NFD", text),
    "full-width": lambda text: text.translate(FULL_WIDTH),
    "zero-width": "\u200b".join,
    "no-break space": lambda text: text.replace(" ", "\u00a0"),
}


@pytest.fixture(scope="module")
def detector():
    """The rules alone: the cases mark no names or addresses."""
    return Detector([RuleRecognizer()], AllowList([]))


def parse(line):
    cue, _, marked = line.replace("\\n", "\n").replace("\\t", "\t").rpartition(" ⇒ ")
    return cue, MARK.sub(r"\2", marked), MARK.findall(marked)


def kind_of(span):
    return "GUESS" if span.guessed else span.kind


@pytest.mark.parametrize("line", LINES)
def test_finds_exactly_the_marked_spans(detector, line):
    cue, text, marks = parse(line)
    spans = detector.detect(text, cue)
    assert [(kind_of(s), text[s.start : s.end]) for s in spans] == [m[:2] for m in marks]
    for span, (_, _, value) in zip(spans, marks, strict=True):
        if value:
            assert span.value == value


@pytest.mark.parametrize("disguise", DISGUISES)
def test_a_disguise_changes_no_value(detector, disguise):
    def values(text, cue):
        return [(kind_of(span), span.value) for span in detector.detect(text, cue)]

    for cue, text, _ in map(parse, LINES):
        assert values(DISGUISES[disguise](text), cue) == values(text, cue), text
