import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hub_core.tokens import Kind
from pii_gateway.detection.values import canonical, identity
from pii_gateway.masking.display import display_mask
from tests.support.examples import examples

kinds = st.sampled_from([*Kind, "BADGE"])
PIECES = [*"0189 -+.*@()xOl공이김ㅡㅇ１İ\u200b\u0301\n", "82", "010", "2345", "서울", " at ", "년"]
texts = st.text() | st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        ("PHONE", "010-2345-6789", "01023456789"),
        ("PHONE", "+82 10 2345 6789", "01023456789"),
        ("PHONE", "+82 (0)2 345 6789", "023456789"),
        ("PHONE", "공일공 이삼45 6789", "01023456789"),
        ("PHONE", "+1 (415) 555-0132", "+14155550132"),
        ("PHONE", " 없음 ", "없음"),
        ("RRN", "９００３１５－1xxxxxx", "9003151******"),
        ("ACCOUNT", "110-234-567890", "110234567890"),
        ("DRIVER_LICENSE", "서울 05-123456-78", "110512345678"),
        ("PASSPORT", "m123a4567", "M123A4567"),
        ("EMAIL", " Kim@Example.COM", "kim@example.com"),
        ("EMAIL", "\\n²a@example.com", "2a@example.com"),
        ("BIRTHDATE", "90년 3월 15일생", "19900315"),
        ("BIRTHDATE", "1990. 3. 15.", "19900315"),
        ("BIRTHDATE", "15th of March 1990", "19900315"),
        ("BIRTHDATE", "1990-03-15T00:00:00+09:00", "19900315"),
        ("BIRTHDATE", "19900315000000", "19900315"),
        ("BIRTHDATE", "1990-03-14T15:00:00Z", "1990-03-14T15:00:00Z"),
        ("BIRTHDATE", "1990-02-30", "1990-02-30"),
        ("PERSON", "김 서연", "김서연"),
        ("PERSON", "남궁 민수", "남궁민수"),
        ("PERSON", unicodedata.normalize("NFD", "김서연"), "김서연"),
        ("PERSON", "응우옌 티 란", "응우옌 티 란"),
        ("PERSON", "Sarah  O'Connor", "Sarah O'Connor"),
        ("BADGE", " Ｅ-1234 ", "E-1234"),
    ],
)
def test_canonical(kind, text, value):
    assert canonical(kind, text) == value


@examples(2000)
@given(kinds, texts)
def test_canonical_is_total_and_idempotent(kind, text):
    value = canonical(kind, text)
    assert canonical(kind, value) == value
    assert identity(kind, value) == identity(kind, text)


def test_identity_ignores_case_and_spacing_but_not_numbers():
    assert identity("PERSON", "Min-jun LEE") == identity("PERSON", "minjun lee")
    assert identity("ADDRESS", "삼일대로 9, 101동") == identity("ADDRESS", "삼일대로9 101 동")
    assert identity("ADDRESS", "삼일대로 12 3호") != identity("ADDRESS", "삼일대로 1 23호")


@pytest.mark.parametrize(
    ("kind", "value", "mask"),
    [
        ("PERSON", "김서연", "김*연"),
        ("PERSON", "서연", "서*"),
        ("PERSON", "Sarah Kim", "S**** K**"),
        ("RRN", "9003151234567", "900315-1******"),
        ("RRN", "9003151******", "90****"),
        ("RRN", "1234567", "1******"),
        ("PHONE", "01023456789", "010-****-6789"),
        ("PHONE", "023456789", "02-***-6789"),
        ("CARD", "4111111111111234", "4111-****-****-1234"),
        ("ACCOUNT", "110234567890", "110-******-890"),
        ("EMAIL", "seoyeon@example.com", "se***@example.com"),
        ("BIRTHDATE", "19900315", "1990-**-**"),
        ("ADDRESS", "서울특별시 중구 삼일대로 999", "서울특별시 중구 ****"),
        ("BADGE", "E1", "****"),
    ],
)
def test_display_mask(kind, value, mask):
    assert display_mask(kind, value) == mask


@examples(1000)
@given(kinds, texts)
def test_a_mask_is_never_the_whole_value(kind, text):
    value = canonical(kind, text)
    mask = display_mask(kind, value)
    assert mask != value
    if any(map(str.isalnum, value)):
        assert sum(map(str.isalnum, mask)) < sum(map(str.isalnum, value))
