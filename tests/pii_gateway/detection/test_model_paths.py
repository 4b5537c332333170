"""The short cuts of the name and health models change no answer. Every value is made up."""

import random
from types import SimpleNamespace
from zlib import crc32

import pytest

from pii_gateway.detection.briefing import Briefing
from pii_gateway.detection.health import fields, recognizer
from pii_gateway.detection.health.lexicon import read_vocabulary
from pii_gateway.detection.health.reading import Reading
from pii_gateway.detection.names.cues import Cue
from pii_gateway.detection.names.features import Describer, Slot
from pii_gateway.detection.names.morphemes import Morpheme
from pii_gateway.detection.names.network import MODEL_FILE, load_model
from pii_gateway.detection.names.recognizer import build_name_recognizer

TRAINED_ON = {
    Slot.CHARACTER: 3710562007,
    Slot.SHAPE: 3841295441,
    Slot.PAIR: 400727320,
    Slot.WORD: 1171113559,
    Slot.GRAMMAR: 3240741663,
    Slot.TITLE: 1803822838,
    Slot.FAMILIARITY: 2336086474,
    Slot.LISTED: 3762390656,
    Slot.EDGE: 4212420291,
    Slot.CUE: 1791231473,
    Slot.FOREIGN: 1835832301,
}


def test_features_are_those_that_the_shipped_model_was_trained_on():
    morphemes = [
        Morpheme(0, 3, "김서연", "NNP", 0, 6, 0),
        Morpheme(3, 4, "이", "JKS", 1, 0, 7),
        Morpheme(5, 6, "가", "VV", 1, 2, 90),
        Morpheme(5, 6, "었", "EP", 1, 0, 12),
    ]
    describer = Describer(SimpleNamespace(split=lambda _: morphemes), load_model(MODEL_FILE)[1])
    text = "김서연이 갔다, 역삼동 12-3\n마이클잭슨 Grace İz 王🙂"
    features, ranks = describer.describe(text, Cue.NAME)
    assert {slot: crc32(features[:, slot].astype("<u4").tobytes()) for slot in Slot} == TRAINED_ON
    assert ranks[:7].tolist() == [0, 0, 0, 7, 0, 90, 0]


def test_a_text_is_read_alike_whatever_shares_its_batch():
    chance, names = random.Random(3), build_name_recognizer()
    values = ["김서연", "하늘", "고객님", "광안로 12", "Minjun Lee", "A1", "", "저는", "지급완료"]
    texts = chance.choices(values, k=200)
    texts.insert(100, "청구 서류를 접수했습니다. " * 30 + "박지훈 고객님")
    briefings = [
        Briefing(chance.choice(["", "name", "status"]), wary=chance.random() < 0.5) for _ in texts
    ]
    together = names.analyze_all(texts, briefings)
    for text, briefing, found in zip(texts, briefings, together, strict=True):
        alone = names.analyze(text, names.supported_entities, briefing)
        assert [(one.start, one.end) for one in found] == [(one.start, one.end) for one in alone]
        assert [one.score for one in found] == pytest.approx([one.score for one in alone], abs=1e-5)
    assert together[100]
    assert 50 < sum(map(bool, together)) < 150


@pytest.mark.parametrize(
    ("guarded", "parts"),
    [
        (fields._CODE, ["C c 코드", "73 5 ٧٣", ".1 1 _ ,"]),
        (
            fields._SPOKEN_CODE,
            ["에이 에이치 비 씨 디 지 티 큐 알 엠 엔 엘 에프 에스 아이 제이 케이 제트", "칠삼 73"],
        ),
        (fields._SHAPED, ["LDL: 혈당", "13 <5.5", "mg MMOL iu", "/dL /ML /l /"]),
        (fields._SHAPED, ["HPV HBs", "양성 음성 변이 돌연변이 항체 항원"]),
        (fields._SHAPED, ["T pT ycT", "0 4a", "N0 Nx N2bM1"]),
        (
            fields._SHAPED,
            ["가나다", "서방정 장용정 코팅정 캡슐 캅셀 현탁액 시럽 점안액 흡입액 주사액 연고"],
        ),
        (fields._SHAPED, ["가나다", "정 주 액 산", "5 0.5/1", "mg MCG İU 밀리그램"]),
    ],
)
def test_a_guard_hides_no_code_or_shape(guarded, parts):
    chance, matches = random.Random(3), 0
    for _ in range(400):
        text = "".join(chance.choice(["", "", " "]) + chance.choice(one.split()) for one in parts)
        expected = [match.span() for match in guarded.pattern.finditer(text)]
        assert [match.span() for match in guarded.scan(text)] == expected, text
        matches += len(expected)
    assert matches > 10


def test_a_health_finder_is_skipped_only_where_it_would_find_nothing(monkeypatch):
    class EveryRole(Reading):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            # A text with no sign at all is never read further, whatever its shape.
            self.roles = -1 if self.roles & recognizer._SIGNS else self.roles

    chance, finder = random.Random(3), recognizer.build_health_finder()
    by_role = {}
    for word, role in read_vocabulary().items():
        by_role.setdefault(role, []).append(word)
    groups = [*by_role.values(), *[["한빛", "졸레드론", "Zorvex", "C73", "12"]] * 20]
    asked = [
        (
            chance.choice([" ", "", ": "]).join(map(chance.choice, chance.choices(groups, k=2))),
            chance.choice(["", "", "diagnosis", "hospital", "어느 병원인가요?"]),
        )
        for _ in range(2000)
    ]
    found = [finder.find(text, cue, []) for text, cue in asked]
    monkeypatch.setattr(recognizer, "Reading", EveryRole)
    assert [finder.find(text, cue, []) for text, cue in asked] == found
    assert 200 < sum(map(bool, found)) < 1800
