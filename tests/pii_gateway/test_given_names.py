"""Every value here is made up."""

import pytest

from pii_gateway.detection.known import KnownValues
from pii_gateway.masking.documents import Field
from pii_gateway.vault.entries import Origin
from tests.pii_gateway.test_masker import new_masker


@pytest.fixture
def masker(detector):
    masker = new_masker(detector)
    for name in (
        "김서연",
        "박하늘",
        "최지원",
        "남궁도겸",
        "Minjun Lee",
        "Grace Okafor",
        "쩐 티 마이",
    ):
        masker.value("PERSON", name, Origin.RECORD)
    return masker


def shown(masker, masked):
    return masker.grammar.regex.sub(lambda token: f"«{masker.held[token[0]].value}»", masked)


@pytest.mark.parametrize(
    "marked",
    [
        "«서연»이",
        "«서연»님",
        "«서연»아 잘 지내",
        "«서연» 씨",
        "«서연»이한테는 말 안 했어요",
        "어제«서연»씨가",
        "«서연»언니",
        "«도겸»은요",
        "«지원» 님 계약",
        "«하늘»이가 열이 나요",
        "«하늘»아 밥 먹자",
        "«마이» 씨",
        "«Minjun»'s claim",
        "Please call «Grace» tomorrow",
        "«김서연», «서연»",
    ],
)
def test_the_given_name_of_someone_known_is_masked_without_the_detector(masker, marked):
    text = marked.replace("«", "").replace("»", "")
    assert shown(masker, masker.known_only(text)) == marked


@pytest.mark.parametrize(
    "text",
    [
        "오늘 하늘이 참 맑네요",
        "치료비 지원이 되나요",
        "정부 지원금 신청 방법",
        "그래서 연락을 드렸어요",
        "Is there a grace period?",
        "Does it cover a place to sleep?",
    ],
)
def test_a_given_name_that_is_used_as_a_word_stays_even_after_it_was_met(masker, text):
    assert masker.typed(text) == text
    assert len(masker.grammar.find(masker.typed("하늘 씨, 지원 씨, Hi Grace"))) == 3
    assert masker.typed(text) == text


def test_a_given_name_is_nobodys_token_and_takes_nobodys_origin(masker):
    people = {masker.value("PERSON", name, Origin.RECORD) for name in ("김서연", "이서연")}
    [token] = masker.grammar.find(masker.known_only("서연 씨"))
    assert token not in people
    assert not masker.held[token].is_restorable
    assert masker.typed("서연이요") == f"{token}이요"
    assert masker.held[token].is_restorable


def test_a_list_of_values_finds_only_those_values():
    assert KnownValues([("PERSON", "김서연")]).find("서연 씨") == []


def test_typed_text_and_results_are_doubted_once_a_value_is_held(detector, monkeypatch):
    masker, asked = new_masker(detector), []
    monkeypatch.setattr(detector, "detect", lambda *_, wary=False: asked.append(wary) or [])
    monkeypatch.setattr(
        detector, "detect_all", lambda texts, wary: [detector.detect(wary=wary) for _ in texts]
    )

    def doubts(scan, *arguments):
        asked.clear()
        scan(*arguments)
        return set(asked)

    document = ({"memo": "메모"}, Field.of({}))
    assert doubts(masker.typed, "메모") == {False}
    masker.value("PHONE", "01023456789", Origin.USER)
    assert doubts(masker.typed, "메모") == {True}
    assert doubts(masker.document, *document, Origin.RECORD, Origin.TEXT) == {True}
    assert doubts(masker.document, *document, Origin.USER, Origin.USER) == {False}
