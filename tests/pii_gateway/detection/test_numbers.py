"""What must hold of the number model for any digits. Every value here is made up."""

import random
import re

import numpy as np
import pytest

from pii_gateway.detection.detector import Detector
from pii_gateway.detection.numbers import features
from pii_gateway.detection.numbers.model import CLASSES, HARMLESS, NumberModel
from pii_gateway.detection.operator_rules import AllowList
from pii_gateway.detection.rules.recognizer import RuleRecognizer

AROUND = [
    "{}",
    "어제 말한 {} 맞죠",
    "{}로 부탁해요",
    "확인 바랍니다.\n{}\n감사합니다",
    "ok, {} then",
]


@pytest.fixture(scope="module")
def detector():
    return Detector([RuleRecognizer()], AllowList([]))


def texts(form, count=8):
    chance = random.Random(form)
    for around in AROUND * count:
        yield around.format(re.sub("#", lambda _: chance.choice("23456789"), form))


@pytest.mark.parametrize(
    "form",
    [
        *("02-###-####", "031-####-####", "+44 20 7### ####", "3##-####-####-##", "110#########"),
        *(
            "1#-0#-######-##",
            "M########",
            "8#0#1# / 1######",
            "계좌 ##########",
            "연락처 ####-####",
        ),
        *("주민번호 뒷자리 2######", "생년월일 19##.0#.1#", "비번 ####", "인증번호 ######"),
    ],
)
def test_leaves_no_digit_of_a_personal_number(detector, form):
    assert [text for text in texts(form) if re.search(r"\d", detector.redact(text))] == []


@pytest.mark.parametrize(
    "form",
    ["증권번호 ############", "보험료 #####0", "CLM2026########", "계약일 201#-0#-1#", "1588-####"],
)
def test_leaves_a_business_number_alone(detector, form):
    assert [text for text in texts(form) if detector.detect(text)] == []


@pytest.mark.parametrize("channel", ["문자", "메시지", "알림창", "휴대전화", "DM"])
@pytest.mark.parametrize("verb", ["왔어요", "받았습니다", "떴는데요"])
def test_knows_a_code_by_how_it_came(detector, channel, verb):
    assert detector.redact(f"{channel}로 735164 {verb}") == f"{channel}로 [SECRET] {verb}"
    assert detector.detect(f"{channel}로 735,000원 {verb}") == []


def model_that_says(harmless):
    odds = np.full(len(CLASSES), 1e-9, np.float32)
    odds[[CLASSES.index(HARMLESS), CLASSES.index("BIRTHDATE")]] = harmless, 1 - harmless
    output = np.stack([np.zeros_like(odds), np.log(odds)])
    return NumberModel({}, np.zeros((1, 1), np.float32), np.zeros((2, 1), np.float32), output)


@pytest.mark.parametrize(
    ("harmless", "text", "wary", "is_masked"),
    [
        (0.55, "151102", False, True),
        (0.7, "151102", False, False),
        (0.7, "151102", True, True),
        (0.7, "151102 kim@example.com", False, True),
        (0.9, "151102", True, False),
        (0.9, "생일 151102", False, True),
    ],
)
def test_a_candidate_stays_clear_only_on_evidence(harmless, text, wary, is_masked):
    detector = Detector([RuleRecognizer(model_that_says(harmless))], AllowList([]))
    assert any(span.kind == "BIRTHDATE" for span in detector.detect(text, wary=wary)) == is_masked


def test_no_model_can_excuse_an_unmistakable_number():
    detector = Detector([RuleRecognizer(model_that_says(0.999))], AllowList([]))
    assert detector.redact("871102-2468135 010-3856-7704") == "[RRN] [PHONE]"


@pytest.mark.parametrize("piece", ["1234 ", "비번 a1 ", "고객: 12\n", "생일 1.2 "])
def test_the_work_grows_in_step_with_the_text(detector, monkeypatch, piece):
    described, describe = [], features.Describer.describe
    monkeypatch.setattr(
        features.Describer, "describe", lambda *args: described.append(1) or describe(*args)
    )
    detector.detect(piece * 300)
    assert len(described) <= 5 * 300
