"""Numbers that are read out. Every value here is made up."""

import random

import pytest

from pii_gateway.detection.detector import Detector
from pii_gateway.detection.operator_rules import AllowList
from pii_gateway.detection.rules.recognizer import RuleRecognizer

SAID = str.maketrans("0123456789", "공일이삼사오육칠팔구")
HEADS = [
    ("상담원: ", "고객: "),
    ("[01:{:02}] 상담사: ", "[01:{:02}] 고객: "),
    ("00:12:{:02} Agent: ", "00:12:{:02} Caller: "),
    ("화자 1 03:{:02}\n", "화자 2 03:{:02}\n"),
]
ASKED = {
    "PHONE": ("연락 받으실 번호 불러 주세요", ["010", "####", "####"]),
    "RRN": ("주민번호 말씀해 주세요", ["871102", "2##", "####"]),
    "ACCOUNT": ("계좌번호 부탁드립니다", ["356", "####", "####", "##"]),
    "CARD": ("카드번호가 어떻게 되세요", ["5###", "####", "####", "####"]),
}


@pytest.fixture(scope="module")
def detector():
    return Detector([RuleRecognizer()], AllowList([]))


def call(turns, heads=HEADS[0]):
    return "\n".join(heads[who].format(at) + said for at, (who, said) in enumerate(turns))


def found(detector, text):
    return [(span.kind, text[span.start : span.end], span.value) for span in detector.detect(text)]


@pytest.mark.parametrize("kind", ASKED)
def test_pieces_over_several_turns_give_one_value(detector, kind):
    chance, (question, forms) = random.Random(kind), ASKED[kind]
    for _ in range(40):
        groups = [
            "".join(chance.choice("3456789") if sign == "#" else sign for sign in form)
            for form in forms
        ]
        table = chance.choice([{}, SAID])
        turns, pieces = [(0, question)], []
        for said in (group.translate(table) for group in groups):
            is_read_back = chance.random() < 0.3
            turns.append(
                (1, chance.choice(["", "어 "]) + said + chance.choice(["", "에", " 입니다"]))
            )
            turns.append(
                (0, f"네 {said}" if is_read_back else chance.choice(["네", "네 말씀하세요"]))
            )
            pieces += [said] * (1 + is_read_back)
        text = call(turns, chance.choice(HEADS))
        assert found(detector, text) == [(kind, said, "".join(groups)) for said in pieces], text


@pytest.mark.parametrize(
    "text",
    [
        "공일공 어 삼팔오육 음 그다음에 칠칠공사요",
        "010 3856 그리고 7704",
        "010 하고요 3856 이랑 그 뭐냐 7704",
        "상담원: 연락처요\n고객: 공일공\n고객: 삼팔\n고객: 오육\n고객: 칠칠 공사요",
        "010 3855 아니 3856 7704",
        "010 3856 7705 아니다 7704요",
        "010 3855 7704 아니 3856",
        "공일공 삼천팔백오십육에 칠천칠백사",
        "oh one oh, three eight five six, double seven oh four",
        "010\n네\n3856\n네 3856\n7704",
        "O1O-38S6-77O4",
    ],
)
def test_fillers_and_slips_change_no_value(detector, text):
    assert {(span.kind, span.value) for span in detector.detect(text)} == {("PHONE", "01038567704")}
    assert not any(map(str.isdigit, detector.redact(text)))


def test_a_wrong_read_back_is_masked_and_then_corrected(detector):
    turns = [(0, "연락처요"), (1, "010 3856"), (0, "3857이요?"), (1, "아니요 3856"), (1, "7704")]
    spans = found(detector, call(turns, HEADS[1]))
    assert [said for _, said, _ in spans] == ["010 3856", "3857", "3856", "7704"]
    assert {value for _, _, value in spans} == {"01038567704"}


def test_a_new_question_ends_the_number(detector):
    turns = [(0, "휴대폰 뒷자리요"), (1, "7704"), (0, "보험료는 얼마 내세요?"), (1, "85000")]
    assert found(detector, call(turns)) == [("PHONE", "7704", "7704")]


def test_halves_that_answer_two_questions_are_one_rrn(detector):
    turns = [
        (0, "생년월일이요"),
        (1, "871102요"),
        (0, "주민번호 뒷자리는요"),
        (1, "2468"),
        (0, "네"),
    ]
    spans = found(detector, call([*turns, (1, "135요")], HEADS[1]))
    assert spans == [("RRN", said, "8711022468135") for said in ("871102", "2468", "135")]


def test_a_whole_number_in_place_of_another_is_a_second_value(detector):
    spans = detector.detect("010-3856-7704 말고 010-3856-7705")
    assert [span.value for span in spans] == ["01038567704", "01038567705"]


def test_an_address_may_be_spelled_out(detector):
    text = "메일은 케이 와이 비 칠칠 골뱅이 네이버 닷컴이요"
    assert found(detector, text) == [("EMAIL", text[4:-2], "kyb77@naver.com")]
