"""The screen saves the name model work, and costs no finding. Every value is made up."""

import random

import numpy as np
import pytest

from pii_gateway.detection.briefing import Briefing
from pii_gateway.detection.names.network import MODEL_FILE, REACH
from pii_gateway.detection.names.passages import WINDOW, screened, windows
from pii_gateway.detection.names.recognizer import NameRecognizer, build_name_recognizer
from pii_gateway.detection.names.screen import SCREEN_FILE, Screen
from tests.support.scoring import DATA, read_lines, unmark

PLAIN = "보험료는 매달 자동이체로 납입됩니다. "


@pytest.fixture(scope="module")
def screen():
    return Screen(SCREEN_FILE)


@pytest.fixture(scope="module")
def unscreened():
    return NameRecognizer(MODEL_FILE)


def masked_by(recognizer, texts, cue=""):
    found = recognizer.analyze_all(texts, [Briefing(cue, wary=True) for _ in texts])
    return [{at for one in some for at in range(one.start, one.end)} for some in found]


def test_no_character_of_a_labelled_value_is_lost_to_the_screen(screen, unscreened):
    lines = [unmark(line) for path in sorted(DATA.glob("*.txt")) for line in read_lines(path)]
    at_risk = []
    for text, marks in lines:
        values = {at for kind, one in marks if kind in ("PERSON", "ADDRESS") for at in one}
        # A suspect is read with all its context, just as it would be with no screen.
        for start, end in next(screen.suspects([text])) if values else ():
            values -= set(range(start, end))
        if values:
            at_risk.append((text, values))
    texts = [text for text, _ in at_risk]
    before, after = masked_by(unscreened, texts), masked_by(build_name_recognizer(), texts)
    assert len(texts) > 5
    for (_, values), without, with_screen in zip(at_risk, before, after, strict=True):
        assert values & without <= with_screen


def test_a_name_is_found_wherever_it_stands_in_a_long_plain_text():
    filler = PLAIN * 45
    places = range(0, len(filler), len(PLAIN))
    texts = [f"{'.' * (at % 7)}{filler[:at]}수익자는 박지훈입니다. {filler[at:]}" for at in places]
    for text, masked in zip(texts, masked_by(build_name_recognizer(), texts), strict=True):
        assert sorted(masked) == [text.index("박지훈") + offset for offset in range(3)]


def test_much_of_what_names_nobody_is_cleared(screen):
    questions = [unmark(line)[0] for line in read_lines(DATA / "questions-dev.txt")]
    assert sum(not spans for spans in screen.suspects(questions)) > len(questions) / 4
    assert list(screened(windows(0, PLAIN * 45), screen)) == []


@pytest.mark.parametrize("word", ["caleb", "K", "李", "Иван", "たなか"])
def test_letters_other_than_hangul_are_never_cleared(screen, word):
    (spans,) = screen.suspects([f"{PLAIN}{word} {PLAIN}"])
    assert (len(PLAIN), len(PLAIN) + len(word)) in spans


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("실효 부활 청약 철회 신청아 감액 완납 대출 상환", "신청아"),
        ("적립 신청아 변경 연금 분석 보류 유예", "신청아"),
        ("보완 해지 미비 수령 조회 완납 대출 첸 청약 발급", "첸"),
        ("발급 부재 계좌 특약 신청아 환급 보완 심사 지급", "신청아"),
        ("특약 미비 조회 보장 아이굴 납입 연금 변경 배당 접수", "아이굴"),
    ],
)
def test_a_name_is_not_lost_in_a_row_of_nouns(text, name):
    (masked,) = masked_by(build_name_recognizer(), [text])
    assert "".join(text[at] for at in sorted(masked)) == name


class ClearsEverything:
    def suspects(self, texts):
        return ([] for _ in texts)


def test_an_answer_that_was_asked_for_is_read_whatever_the_screen_says(monkeypatch, unscreened):
    monkeypatch.setattr(unscreened, "_screen", ClearsEverything())
    assert masked_by(unscreened, ["박지훈"], "성함이 어떻게 되세요?") == [{0, 1, 2}]
    assert masked_by(unscreened, ["박지훈"]) == [set()]


def test_a_text_scores_alike_whatever_shares_its_batch(screen):
    texts = ["김서연", PLAIN, "1", "저는 \ud800🙂"]
    alone = np.concatenate([screen.scores([text]) for text in texts])
    assert screen.scores(texts) == pytest.approx(alone, abs=1e-4)


class SuspectsStars:
    def suspects(self, texts):
        return ([(at, at + 1) for at, one in enumerate(text) if one == "*"] for text in texts)


def test_each_suspect_is_judged_once_and_with_all_its_context():
    chance = random.Random(3)
    for _ in range(200):
        length = chance.randint(1, 3 * WINDOW)
        text = "".join(chance.choices("*가나", [chance.choice([1, 5, 40]), 200, 200], k=length))
        judged = []
        for _, part, offset, start, end in screened(windows(0, text), SuspectsStars()):
            assert text[offset : offset + len(part)] == part
            judged += range(offset + start, offset + end)
            for at in (offset + at for at in range(start, end) if part[at] == "*"):
                assert offset <= max(at - REACH, 0)
                assert offset + len(part) >= min(at + 1 + REACH, length)
        assert len(judged) == len(set(judged))
        assert {at for at, one in enumerate(text) if one == "*"} <= set(judged)
