"""Floors on the made-up sets in data/, each a little under what was measured.

Never tune on the held-out files or read their errors: they stand for text that nobody has seen.
"""

from pathlib import Path

import pytest

from pii_gateway.detection.build import build_detector
from pii_gateway.detection.detector import Detector
from pii_gateway.detection.operator_rules import AllowList
from pii_gateway.detection.rules.recognizer import RuleRecognizer
from pii_gateway.detection.spans import Span
from tests.support.scoring import Figures, measure, read_lines

DATA = Path(__file__).with_name("data")
# The least recall and precision, and the most texts flagged, in percent.
WHOLE_DETECTOR = {
    "chat-dev": Figures(98.5, 98.5, 0),
    "chat-heldout": Figures(98, 98, 4),
    "clinical-dev": Figures(None, None, 6),
    "clinical-heldout": Figures(None, None, 11),
    "desk-dev": Figures(98.5, 98, 5),
    "desk-heldout": Figures(90, 94.5, 15.5),
    "dialogue-dev": Figures(97, 97.5, 3.5),
    "dialogue-heldout": Figures(97.5, 96.5, 4),
    "documents-dev": Figures(98, 97, 0),
    "documents-heldout": Figures(99, 98.5, None),
    "health-dev": Figures(99, 98, 11.5),
    "health-heldout": Figures(93, 93, 15.5),
    "mixed-dev": Figures(98, 98.5, 0),
    "news-heldout": Figures(93, 95, 15.5),
    "questions-dev": Figures(None, None, 0.7),
    "questions-hard-dev": Figures(None, None, 4),
    "questions-heldout": Figures(None, None, 1),
}
RULES_ALONE = {
    "chat-dev": Figures(99, 99, 0),
    "chat-heldout": Figures(98.5, 99, 4),
    "dialogue-dev": Figures(97, 99, 0),
    "dialogue-heldout": Figures(97, 94.5, 2),
    "documents-dev": Figures(99, 99, 0),
    "documents-heldout": Figures(98, 99, None),
    "mixed-dev": Figures(99, 99, 0),
    "questions-dev": Figures(None, None, 0),
    "questions-hard-dev": Figures(None, None, 0),
    "questions-heldout": Figures(None, None, 0),
}
NAMES = sorted(path.stem for path in DATA.glob("*.txt"))


@pytest.fixture(scope="module")
def detector():
    return build_detector()


def assert_holds(figures, limits):
    if limits.recall is not None:
        assert figures.recall >= limits.recall, figures
        assert figures.precision >= limits.precision, figures
    if limits.flagged is not None:
        assert figures.flagged <= limits.flagged, figures


@pytest.mark.parametrize("name", NAMES)
def test_the_detector_holds_its_floor(detector, name):
    figures = measure(detector.detect, read_lines(DATA / f"{name}.txt"))
    assert_holds(figures, WHOLE_DETECTOR[name])


@pytest.mark.parametrize("name", RULES_ALONE)
def test_the_rules_hold_their_floor(name):
    rules = Detector([RuleRecognizer()], AllowList([]))
    figures = measure(rules.detect, read_lines(DATA / f"{name}.txt"), ("PERSON", "ADDRESS"))
    assert_holds(figures, RULES_ALONE[name])


def test_the_scorer_counts_half_a_value_as_a_miss():
    def first_two_characters(text):
        return [] if text == "none" else [Span(0, 2, "PHONE", "")]

    lines = ["⟦PHONE|12⟧", "⟦PHONE|1234⟧", "⟦OTHER|12⟧", "ab ⟦PHONE|12⟧", "⟦RRN|12 ⟧", "ab", "none"]
    assert measure(first_two_characters, lines) == Figures(recall=50, precision=60, flagged=50)
