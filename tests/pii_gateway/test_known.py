import random
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pii_gateway.detection.known import KnownValues, appears_in

HELD = [
    ("PHONE", "01023456789"),
    ("PHONE", "+14155550132"),
    ("RRN", "9003151234567"),
    ("ACCOUNT", "110234567890"),
    ("BIRTHDATE", "19851102"),
    ("PERSON", "김서연"),
    ("PERSON", "이수"),
    ("PERSON", "Minjun Lee"),
    ("EMAIL", "kim@example.com"),
    ("PASSPORT", "M12345678"),
    ("DRIVER_LICENSE", "110565432178"),
    ("ADDRESS", "마포구 월드컵북로 39-1"),
]
KNOWN = KnownValues(HELD)


@pytest.mark.parametrize(
    ("marked", "value"),
    [
        ("«010,2345,6789»로", "01023456789"),
        ("«+82 10 2345 6789»", "01023456789"),
        ("«공일공 이삼사오 육칠팔구»요", "01023456789"),
        ("«０１０２３４５６７８９»", "01023456789"),
        ("x«01023456789»", "01023456789"),
        ("«(415) 555-0132»", "+14155550132"),
        ("«9003151234567»abc", "9003151234567"),
        ("«900315 1234567»", "9003151234567"),
        ("뒤는 «1234567»이요", "9003151234567"),
        ("증권번호 «110-234567-890»", "110234567890"),
        ("«85년 11월 2일»에", "19851102"),
        ("«Nov 2, 1985»", "19851102"),
        ("«851102»", "19851102"),
        ("고객«김서연»님께서", "김서연"),
        ("«김 서 연»이가", "김서연"),
        ("«김\u200b서연»", "김서연"),
        ("«이수»한테는", "이수"),
        ("«LEE, Min-jun»'s", "Minjun Lee"),
        ("«KIM@Example.com»으로", "kim@example.com"),
        ("«m 1234 5678»", "M12345678"),
        ("«서울 05-654321-78»", "110565432178"),
        ("«마포구월드컵북로39-1»로", "마포구 월드컵북로 39-1"),
    ],
)
def test_finds_a_held_value_in_another_spelling(marked, value):
    text = marked.replace("«", "").replace("»", "")
    found = [(span.start, span.end, span.value) for span in KNOWN.find(text)]
    assert found == [(marked.index("«"), marked.index("»") - 1, value)]


@pytest.mark.parametrize(
    "text",
    [
        "9901023456789 010234567891",
        "1234567원, 1,234,567, 0.1234567, 보험료 851102",
        "CLM1234567 2026-1234567 9f0c1234567abcdef01234",
        "교육 이수증, 이 수술은, 많이수고",
        "Minjun Leeds",
        "hakim@example.com kim@example.com.au",
        "마포구 월드컵북로 391, 마포구 월드컵북로 39-12",
        "PERSON_a1234567 RRN_k3x7a2bd",
    ],
)
def test_leaves_look_alikes_alone(text):
    assert KNOWN.find(text) == []


def test_never_matches_inside_a_token():
    assert KnownValues([("PERSON", "Person"), ("RRN", "2345677")]).find("PERSON_a2345677") == []


@given(st.lists(st.sampled_from([value for _, value in HELD]) | st.text(max_size=3)))
def test_every_value_is_found_among_other_text(pieces):
    spans = KNOWN.find(" ; ".join(pieces))
    assert all(one.end <= other.start for one, other in pairwise(spans))
    assert {span.value for span in spans} >= set(pieces) & {value for _, value in HELD}


@pytest.mark.parametrize(
    ("kind", "value", "text", "typed"),
    [
        ("PHONE", "010-2345-6789", "공일공 2345 6789로 보내", True),
        ("PHONE", "01023456780", "010-2345-6789로 보내", False),
        ("PHONE", "01023456789", "2345-6789로 보내", False),
        ("RRN", "9003151234567", "앞은 900315, 그리고 뒤는 1234567", True),
        ("RRN", "8501011234567", "뒤는 1234567", False),
        ("PERSON", "김서연", "김서연이한테", True),
        ("PERSON", "", "아무 말", False),
    ],
)
def test_appears_in(kind, value, text, typed):
    assert appears_in(kind, value, text) is typed


@pytest.mark.parametrize("seed", range(3))
def test_an_index_that_grew_finds_what_one_built_at_once_does(detector, seed):
    chance = random.Random(seed)
    given = ["".join(chance.choices("서연민준지우하은도윤", k=2)) for _ in range(60)]
    values = [("PERSON", name) for name in given[:20]]
    values += [("PERSON", chance.choice("김이박최") + name) for name in given]
    values += [("PHONE", f"010{chance.randrange(2 * 10**7, 10**8)}") for _ in range(150)]
    chance.shuffle(values)
    text = ", ".join(value + chance.choice(["", " 님", "에게"]) for _, value in values[::3])
    steps, at = [(detector.index([]), 0)], 0
    while at < len(values):
        more = values[at : at + chance.choice([1, 2, 40])]
        steps.append((steps[-1][0].extended(more), at := at + len(more)))
    # The earlier ones are searched last, so that any change to them would show.
    for index, count in steps[::-4]:
        assert index.find(text) == detector.index(values[:count]).find(text)
    assert len(steps[-1][0].find(text)) == len(values[::3])
