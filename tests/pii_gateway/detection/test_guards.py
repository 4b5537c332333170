"""A guard may save work, and must never hide a match."""

import pkgutil
import random
import re
from importlib import import_module
from pathlib import Path

import pytest

from pii_gateway import detection
from pii_gateway.detection.context import Context
from pii_gateway.detection.detector import Detector
from pii_gateway.detection.operator_rules import AllowList
from pii_gateway.detection.rules import recognizer
from pii_gateway.detection.scanning import Guarded, Runs
from pii_gateway.detection.words import SECRETS, find_words, listed, may_name_a_secret

MARKED = Path(__file__).with_name("cases.txt").read_text("utf-8")
CASES = re.sub(r"⟦[A-Z_]+\|([^|⟧]*)[^⟧]*⟧", r"\1", MARKED).splitlines()
# Each way to open a match that the cases lack.
RARE = [
    *("정월 보름", "동짓달 초하루", "섣달 그믐", "유월 오일", "시월 십일", "백이년", "십이 삼십"),
    *("ſep 3rd 1990", "third of MAY", "٩٠.٣.١٥", "xx1234", "##1234", "零一〇二三四", "ſix 12345"),
    *("성 명 김 서 연", "홍길동 드림", "홍길동(인)", "감사합니다\n- Kim Lee", "홍길동 拜上"),
    *("홍길동(洪吉童)", "김서연_진단서.PDF", "이름|김", "[민경] 네", "상담사) 네", "Q. 네"),
    *("화자1 네", "FC\t네", "a앳b.com", "a [AT] b.com", "MAIL: ab@cd", "이멜 아이디는 abcd1"),
    *("&#44032;", "\\uac00", "%40", "e\u0301", "://:1@", "|23456-1234567", "ㅇ1012345"),
    *("1234,5678,9012,3456", "엠 1234", "에스1234", "MDEwMjM0NTY3ODk="),
    *("C73.1", "씨 칠삼", "HPV 양성"),
]
BITS = [*"0123456789 -.,:|\n\t()[*@Ol일이삼공년월xİ", "다섯", "one ", " at ", "비번 ", "\ufffc"]
KEYS = ["", "c1", "phone", "amount", "pin", "accountNo", "rrn", "계좌번호를 알려주세요"]
# The guards that stand before a whole finder, by module.
SIGNS = {
    "spelled": ["_LOOK_ALIKE"],
    "numbers.candidates": ["_PART_OF_A_WORD", "_PART_OF_STRONG"],
    "rules.boxed": ["_FILLED_SIGN", "_GARBLED_SIGN"],
    "rules.emails": ["_ANY_SIGN"],
    "rules.explained": ["_IN_EVERY_HEX"],
    "rules.outright": ["_DIGIT"],
    "rules.unmistakable": ["_OF_A_HASH"],
}


def mistyped(text, chance):
    at = chance.randint(0, len(text))
    return text[:at] + chance.choice(BITS) + text[at + chance.randint(0, 2) :]


@pytest.fixture(scope="module")
def texts():
    chance = random.Random(7)
    lines = [line.replace("\\n", "\n").replace("\\t", "\t") for line in CASES] + RARE
    return lines + [mistyped(line, chance) for line in lines]


def every(sort):
    modules = pkgutil.walk_packages(detection.__path__, f"{detection.__name__}.")
    return {
        f"{module.name} {name}": value
        for module in modules
        for name, value in vars(import_module(module.name)).items()
        if isinstance(value, sort)
    }


def test_a_guarded_pattern_finds_what_it_would_find_alone(texts):
    for name, guarded in every(Guarded).items():
        matches = 0
        for text in (*texts, " ".join(texts[::3])):
            expected = [match.regs for match in guarded.pattern.finditer(text)]
            assert [match.regs for match in guarded.scan(text)] == expected, (name, text)
            matches += len(expected)
        assert matches, f"no text tries {name}"


def test_no_run_is_passed_over(texts):
    for name, runs in every(Runs).items():
        expected = [[match.span() for match in runs.opening.finditer(text)] for text in texts]
        assert [list(runs.find(text)) for text in texts] == expected, name
        assert any(expected)


def test_the_rules_find_the_same_without_their_signs(texts, monkeypatch):
    detector = Detector([recognizer.RuleRecognizer()], AllowList([]))
    asked = [text.rpartition(" ⇒ ")[::-2] for text in texts[::2]]
    guarded = detector.detect_all(asked)
    for module, names in SIGNS.items():
        for name in names:
            monkeypatch.setattr(f"{detection.__name__}.{module}.{name}", re.compile(""))
    assert [detector.detect(text, cue) for text, cue in asked] == guarded


def test_every_name_of_a_secret_is_noticed(texts):
    names = [name for word in SECRETS for name in listed(word.name)]
    spellings = [spell(name) for name in names for spell in (str, str.upper, " ".join)]
    named = [t for t in (*texts, *spellings) if any(m.word in SECRETS for m in find_words(t))]
    assert len(named) > len(names)
    assert all(map(may_name_a_secret, named))
    assert not may_name_a_secret("보험금 청구 서류 claim")


def test_a_tidy_value_is_what_the_rules_would_find(monkeypatch):
    chance = random.Random(7)
    forms = ["010-####-####", "010########", "010-########", "##0#1#-1######", "##122#-4###000"]
    values = [re.sub("#", lambda _: chance.choice("0123456789"), form) for form in forms * 10]
    asked = [(value, key) for value in values for key in KEYS]
    assert 2 * sum(bool(recognizer.tidy_value(Context(*one))) for one in asked) > len(asked)
    detector = Detector([recognizer.RuleRecognizer()], AllowList([]))
    quick = detector.detect_all(asked)
    monkeypatch.setattr(recognizer, "tidy_value", lambda _: [])
    assert detector.detect_all(asked) == quick


def test_texts_give_the_same_together_as_alone(detector):
    values = ["김서연", "010-2345-6789", "지급완료", "1234567", "", "성명: 하늘\n병명: 위암"]
    asked = [(value, key) for value in values for key in ("name", "rrn", "c1")] * 2
    asked += [(f"010-2345-{number:04}", "phone") for number in range(300)]
    assert detector.detect_all(asked) == [detector.detect(*one) for one in asked]
