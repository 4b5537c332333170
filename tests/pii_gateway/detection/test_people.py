"""Every value here is made up."""

import json
from urllib.parse import quote

import pytest

from pii_gateway.detection.dates import this_year


def values(detector, text, kind):
    return [span.value for span in detector.detect(text) if span.kind == kind]


@pytest.mark.parametrize(
    ("text", "dates"),
    [
        ("피보험자 김하준(2014.06.11) 어린이보험 조회해줘", ["20140611"]),
        ("수익자는 박서윤(2019-02-03), 박도윤(2021-08-30)으로", ["20190203", "20210830"]),
        ("피보험자 김하준 140611 청구 내역", ["20140611"]),
        ("자녀 이로운(260302) 추가", ["20260302"]),
        ("아들 민준이 2015년 3월 2일인데 가입되나요", ["20150302"]),
        ("my daughter Emma (2016-04-02) needs cover", ["20160402"]),
        ("김하준_140611_진단서.pdf", ["20140611"]),
        ("담당 김서연(2026.03.02) 처리 완료", []),
        ("김서연 고객 2019-05-01 입원 건 조회", []),
        ("김서연 고객 210315 접수 건", []),
        ("피보험자 김서연, 2021년 3월 2일 입원", []),
        ("피보험자 김서연 150320원 환급", []),
        ("피보험자 변경(2014.06.11) 이력", []),
    ],
)
def test_a_name_tells_a_childs_birth_date_from_other_dates(detector, text, dates):
    assert values(detector, text, "BIRTHDATE") == dates


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("아버지 함자는 김 영자 철자 쓰십니다", ["김영철"]),
        ("제 이름은 김자 서자 연자입니다", ["김서연"]),
        ("존함이 남궁 순자 옥자 되십니다", ["남궁순옥"]),
        ("이름은 계약자 수익자 모두 적나요", []),
        ("이름 피보험자 배우자입니다", []),
        ("이름은 영문자 숫자 입력이 안 돼요", []),
    ],
)
def test_a_name_that_is_spelled_out_with_respect_is_the_plain_name(detector, text, names):
    assert values(detector, text, "PERSON") == names


@pytest.mark.parametrize(
    "escape", [json.dumps, lambda text: json.dumps(json.dumps(text)), quote], ids=range(3)
)
def test_escaped_hangul_gives_the_plain_value(detector, escape):
    text = escape("김서연 고객 주소는 대전 유성구 대학로 9912")
    assert values(detector, text, "PERSON") == ["김서연"]
    assert values(detector, text, "ADDRESS") == ["대전 유성구 대학로 9912"]


@pytest.mark.parametrize(
    ("cue", "text", "units"),
    [
        ("상세 주소를 알려주세요.", "101동 1203호요", ["101동 1203호"]),
        ("상세 주소를 알려주세요.", "101-1203", ["101-1203"]),
        ("addr2", "3층 302호", ["3층 302호"]),
        ("", "101동 1203호", ["101동 1203호"]),
        ("주소 문의는 어디로 하셨나요?", "1588-1234", []),
        ("어느 병실에 계세요?", "1203호", []),
        ("productCode", "101-1203", []),
    ],
)
def test_a_flat_number_is_an_address_where_one_was_asked_for(detector, cue, text, units):
    assert [span.value for span in detector.detect(text, cue)] == units


@pytest.mark.parametrize(
    "text", ["아이 {} 입원했어요", "딸 {} 응급실 다녀왔어요", "피보험자 김하준, {}, 통원, 35,000원"]
)
def test_a_date_before_an_event_is_the_events_while_it_can_be_claimed(detector, text):
    recent, early = this_year() - 1, this_year() - 8
    assert values(detector, text.format(f"{recent}.03.05"), "BIRTHDATE") == []
    assert values(detector, text.format(f"{early}.03.05"), "BIRTHDATE") == [f"{early}0305"]


@pytest.mark.parametrize(
    ("cue", "text", "names"),
    [
        ("계좌번호를 알려주세요.", "하나은행이고요 12391012345607", []),
        ("", "KakaoTalk_20260302_143012345.jpg 올렸어요", []),
        ("성함을 알려주세요.", "상담원 연결", []),
        ("성함을 알려주세요.", "상담원 김서연입니다", ["김서연"]),
    ],
)
def test_a_bank_a_photo_or_a_call_for_help_names_nobody(detector, cue, text, names):
    assert [span.value for span in detector.detect(text, cue) if span.kind == "PERSON"] == names


def test_a_babys_date_before_a_question_about_cover_is_its_birth_date(detector):
    year = this_year() - 1
    assert values(detector, f"딸 {year}.03.02 가입 가능해요?", "BIRTHDATE") == [f"{year}0302"]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("요청 계약 추가 접수 보장 계약 요청 내역", []),
        ("심사 처리 보장 계약 접수 제출 보험금 지급", []),
        ("청구 계약 상태 확인 추가 안내 청구 청구", []),
        ("청구 계약 청구 내역 조회 요청 예정 내역", []),
        ("계약자 진단비 님의 보장 계약 내역", ["진단비"]),
    ],
)
def test_a_term_of_a_policy_is_nobody_unless_it_is_used_as_a_name(detector, text, names):
    assert values(detector, text, "PERSON") == names
