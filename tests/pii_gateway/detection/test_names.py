import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import kiwipiepy_model
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pii_gateway.detection.names.cues import Cue, read_cue
from pii_gateway.detection.names.decoding import decode
from pii_gateway.detection.names.network import Label
from pii_gateway.detection.names.recognizer import build_name_recognizer


def is_word(word):
    return word == "Today"


def found(detector, text, cue=""):
    return [(span.kind, text[span.start : span.end]) for span in detector.detect(text, cue)]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("김서연님께서 전화하셨어요", ["김서연"]),
        ("김서연이 어제 청구했어요", ["김서연"]),
        ("민수야 밥 먹었어?", ["민수"]),
        ("하늘이가 열이 나서 입원했어요", ["하늘"]),
        ("황보라온 고객 계약 보여줘", ["황보라온"]),
        ("수익자를 박준에서 탁말순으로 바꿔줘", ["박준", "탁말순"]),
        ("수신: 임현주 귀하", ["임현주"]),
        ("예금주 김*연 맞나요", ["김*연"]),
        ("피보험자는 알렉산드르 페트로프입니다", ["알렉산드르 페트로프"]),
        ("표지훈고객님계약조회해줘", ["표지훈"]),
        ("참석자: 김도현, 류시안, 명재호", ["김도현", "류시안", "명재호"]),
        ('{"custNm":"윤가람","status":"정상"}', ["윤가람"]),
        ("Please check Tomasz Wiśniewski's claim.", ["Tomasz Wiśniewski"]),
        ("계약자는 <b>문채원</b>입니다", ["문채원"]),
        ("Seoyeon", ["Seoyeon"]),
        ("my name is park ji-hoon", ["park ji-hoon"]),
        ("PERSON_k3x7a2bd 고객님 배우자 오세린 씨도 조회", ["오세린"]),
        ("계약자탁은비해지문의익일재통화", ["탁은비"]),
        ("예 저기 제가 어 봉순덕이라고 하는데요", ["봉순덕"]),
        ("[설다인] [오후 2:10] 서류 보냈어요", ["설다인"]),
        ("소견서_맹지호_최종.pdf", ["맹지호"]),
        ("receipt_Park_Jihoon_0412.pdf", ["Park_Jihoon"]),
        ("회신 바랍니다.\n옥 지 현 드림", ["옥 지 현"]),
        ("보람이가 열이 나서 결석했어요", ["보람"]),
    ],
)
def test_a_name_is_found_whole_without_its_particle_or_title(detector, text, names):
    assert found(detector, text) == [("PERSON", name) for name in names]


@pytest.mark.parametrize(
    ("before", "address", "after"),
    [
        ("주소를 ", "대전 유성구 대학로 9912, 한빛아파트 103동 702호", "로 바꿔줘"),
        ("", "전남 담양군 수북면 궁산리 산 912-3번지", "에 살아요"),
        ("새 주소는 ", "서울 송파구 올림픽로 9300 (신천동, 장미아파트)", "입니다"),
        ("나 요즘 ", "망원동", " 살아"),
        ("I moved to ", "9221 Baker Street, Flat 4, London", " last week."),
    ],
)
def test_an_address_is_found_whole(detector, before, address, after):
    assert found(detector, before + address + after) == [("ADDRESS", address)]


@pytest.mark.parametrize(
    "text",
    [
        "진단비랑 수술비 중복 보장 되나요?",
        "고객님께 안내 부탁드립니다",
        "오늘 하늘이 참 맑네요",
        "부산 날씨 어때? 해운대 지점은 몇 시까지 해요?",
        "심사중",
        "상담원 연결",
        "반려견한테 물린 것도 재해인가요",
        "서류가 <b>두 장</b> 더 필요하대요",
        "서류가 <b>",
        "나래 스마트 연금 개시 나이 변경",
        "오백만 원만 먼저 찾을 수 있나요",
        "수원 인계동 쪽에 창구 있나요",
        "무배당 행복플러스 종신보험",
        "Under Review",
        "현주소 변경은 어디서 해요",
        "Reinstated",
        "Enter the customer's RRN, then check AXHUB_POD_KEY",
        "Application startup complete.",
        "Uvicorn running on http://127.0.0.1:8000 (Press CTRL+C to quit)",
        "PERSON_k3x7a2bd 고객님 보험금 청구 내역 조회",
        "PERSON_k3x7a2bd, ADDRESS_m2n4p6qr 확인했습니다",
    ],
)
def test_ordinary_text_is_left_alone(detector, text):
    assert found(detector, text) == []


@pytest.mark.parametrize("text", ["AST 150 U/L, ALT 88 U/L", "Ki-67 20%, Murphy sign (+)"])
def test_a_lab_value_is_no_name_or_address(text):
    assert build_name_recognizer().analyze(text, ["PERSON", "ADDRESS"]) == []


@pytest.mark.parametrize(
    ("cue", "text", "expected"),
    [
        ("성함이 어떻게 되세요?", "이상해요", None),
        ("성함이 어떻게 되세요?", "선우정입니다", ("PERSON", "선우정")),
        ("자녀분 이름을 알려 주세요.", "보람", ("PERSON", "보람")),
        ("firstName", "oluwaseun", ("PERSON", "oluwaseun")),
        ("name", "무배당 암보험", None),
        ("새 주소를 알려 주세요.", "분당이요", ("ADDRESS", "분당")),
        ("새 주소를 알려 주세요.", "잠깐만요", None),
    ],
)
def test_a_bare_answer_is_read_with_its_question(detector, cue, text, expected):
    assert found(detector, text, cue) == ([expected] if expected else [])


@pytest.mark.parametrize(
    ("cue", "expected"),
    [
        ("custNm", Cue.NAME),
        ("policy_holder", Cue.NAME),
        ("productName", Cue.THING),
        ("어떤 상품 이름을 찾으세요?", Cue.THING),
        ("이메일 주소를 알려 주세요", Cue.NONE),
        ("homeAddr", Cue.ADDRESS),
        ("성함과 주소를 알려 주세요", Cue.NAME_OR_ADDRESS),
        ("안녕하세요, 고객", Cue.NONE),
    ],
)
def test_cues(cue, expected):
    assert read_cue(cue) == expected


@pytest.mark.parametrize("offset", range(385, 405, 3))
def test_a_value_across_two_windows_is_one_span(detector, offset):
    filler = ("보험료 납입 방법을 알려 주세요. " * 30)[-offset:]
    text = f"{filler}계약자 남궁민수 님 주소는 서울 중구 삼일대로 999, 101동 1203호입니다"
    assert found(detector, text) == [
        ("PERSON", "남궁민수"),
        ("ADDRESS", "서울 중구 삼일대로 999, 101동 1203호"),
    ]


def test_a_span_grows_to_whole_words_and_numbers():
    text = "at 120 Main Street."
    odds = np.zeros((len(text), len(Label)), dtype=np.float32)
    odds[:, Label.OUTSIDE] = 1
    odds[4:15] = np.eye(len(Label))[Label.ADDRESS]
    assert [text[start:end] for _, start, end, _ in decode(text, odds, is_word)] == [
        "120 Main Street"
    ]


def odds_of(*chances):
    """For each character, this chance of being in a name."""
    odds = np.zeros((len(chances), len(Label)), dtype=np.float32)
    odds[:, Label.PERSON] = chances
    odds[:, Label.OUTSIDE] = 1 - odds[:, Label.PERSON]
    return odds


def test_a_doubtful_word_is_masked_only_beside_another_finding():
    doubtful = (0.3, 0.3, 0.3)
    assert decode("위성락", odds_of(*doubtful), is_word) == []
    assert len(decode("위성락", odds_of(*doubtful), is_word, wary=True)) == 1
    assert len(decode("위성락 김서연", odds_of(*doubtful, 0, 1, 1, 1), is_word)) == 2


@pytest.mark.parametrize(
    ("text", "chances", "name"),
    [
        ("탁말순 고객", (0.1, 1, 1, 0, 0, 0), "탁말순"),
        ("탁말순 고객", (1, 1, 0.1, 0, 0, 0), "탁말순"),
        ("탁말순은", (1, 1, 1, 0.3), "탁말순"),
        ("탁 말 순 님", (1, 1, 1, 0, 0.1, 0, 0), "탁 말 순"),
        ("Ana Krk", (1, 1, 1, 0, 0, 0, 0), "Ana Krk"),
        ("Ana Today", (1, 1, 1, 0, 0, 0, 0, 0, 0), "Ana"),
    ],
)
def test_a_name_that_is_partly_found_is_masked_whole(text, chances, name):
    findings = decode(text, odds_of(*chances), is_word)
    assert [text[start:end] for _, start, end, _ in findings] == [name]


def test_a_name_that_is_clear_once_is_masked_where_it_is_not():
    text = "한정식 님, 한정식의 정식 서명"
    odds = np.tile(np.eye(len(Label), dtype=np.float32)[Label.OUTSIDE], (len(text), 1))
    odds[:3] = np.eye(len(Label))[Label.PERSON]
    assert [(start, end) for _, start, end, _ in decode(text, odds, is_word)] == [(0, 3), (7, 10)]


@given(st.lists(st.sampled_from(["김서연", "님 ", "Kim", "\ud800", "İ", "🙂", "\0", "\n", "1동"])))
def test_any_text_gives_spans_inside_it(pieces):
    text = "".join(pieces)
    for result in build_name_recognizer().analyze(text, ["PERSON", "ADDRESS"]):
        assert 0 <= result.start < result.end <= len(text)


def test_an_emoji_does_not_shift_a_span(detector):
    assert found(detector, "🙂🙂 저는 김서연입니다") == [("PERSON", "김서연")]


def test_threads_get_the_same_answers(detector):
    texts = [
        f"{name} 고객님이 부산 수영구 광안로 {n}에 살아요"
        for n, name in enumerate(["김서연", "독고준"] * 60)
    ]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(detector.detect, texts)) == [detector.detect(text) for text in texts]


def test_kiwi_loads_from_a_folder_with_a_korean_name(tmp_path):
    folder = tmp_path / "사용자"
    folder.mkdir()
    for file in Path(kiwipiepy_model.get_model_path()).glob("*.*"):
        (folder / file.name).write_bytes(file.read_bytes())
    program = (
        "import os, sys, kiwipiepy_model\n"
        "kiwipiepy_model.get_model_path = lambda: sys.argv[1]\n"
        "from pii_gateway.detection.names.morphemes import Analyser\n"
        "before = os.getcwd()\n"
        "print(Analyser().split('\\ubcf4\\ud5d8')[0].tag, os.getcwd() == before)"
    )
    run = subprocess.run([sys.executable, "-c", program, folder], capture_output=True, check=True)
    assert run.stdout.split() == [b"NNG", b"True"]
