"""Every person, provider and value here is made up."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hub_core.tokens import HEALTH_KINDS
from pii_gateway.detection.health.lexicon import read_vocabulary
from pii_gateway.detection.health.recognizer import build_health_finder
from pii_gateway.detection.known import KnownValues
from pii_gateway.detection.values import canonical, identity
from pii_gateway.masking.display import display_mask, is_shown_whole
from tests.support.scoring import MARK


def marked(detector, text, cue=""):
    for span in reversed(detector.detect(text, cue)):
        if span.kind in HEALTH_KINDS:
            inner = text[span.start : span.end]
            text = f"{text[: span.start]}⟦{span.kind}|{inner}⟧{text[span.end :]}"
    return text


@pytest.mark.parametrize(
    "line",
    [
        # A detail takes in what describes it, and leaves its particle.
        "⟦HEALTH|좌측 원위 요골 골절⟧로 ⟦HEALTH|금속판 고정술⟧ 시행",
        "⟦HEALTH|임신 28주⟧이고 ⟦HEALTH|청각장애 4급⟧이에요",
        "⟦HEALTH|공복혈당 132⟧, ⟦HEALTH|AST/ALT 58/72⟧",
        "⟦HEALTH|쓸개를 뗐거든요⟧",
        "⟦HEALTH|암⟧이래요",
        "⟦HEALTH|알코올성 간질환⟧ 미고지",
        "김서연⟦HEALTH|당뇨약⟧복용중",
        "부상병 ⟦HEALTH|합병증을 동반하지 않은 2형 당뇨병⟧",
        "⟦HEALTH|레바미피드정100mg⟧ 하루 세 번",
        "She has ⟦HEALTH|stage 3 ovarian cancer⟧ and ⟦HEALTH|broke her wrist⟧",
        "⟦HEALTH|난소 기능 저하⟧와 ⟦HEALTH|경동맥 혈류 장애⟧",
        "⟦HEALTH|폐에 간유리 결절⟧이 보여서 ⟦HEALTH|손가락 접합 수술⟧은 미뤘어요",
        "⟦HEALTH|왼쪽 네 번째 발가락 골절⟧이요",
        "⟦HEALTH|유방암2기⟧에⟦HEALTH|허셉틴⟧맞는중",
        "⟦HEALTH|Graves' disease⟧; ⟦HEALTH|Invasive ductal carcinoma, grade 2⟧",
        # A doubtful word or a code needs a sign of health near it.
        "⟦HEALTH|유산⟧해서 수술했어요",
        "유산 상속 때문에 수익자를 바꾸려고요",
        "진단서에 ⟦HEALTH|C73⟧이라고 적혀 있어요",
        "주차 B12 구역, 오류 E01",
        "D01 코드가 무슨 뜻이야?",
        "질병코드 ⟦HEALTH|D01⟧",
        "⟦HEALTH|갑상선약⟧ 먹은 지 10년 됐어요",
        "⟦HEALTH|위암⟧이라 ⟦HEALTH|ESD⟧ 예약",
        # A provider needs a name, which may be a person's.
        "⟦HOSPITAL|김영수내과의원⟧에서 뵈었어요",
        "⟦HOSPITAL|박준형 정형외과⟧에서요",
        "seen at ⟦HOSPITAL|Maple Women's Clinic⟧",
        "⟦HOSPITAL|참사랑 한방 병원⟧과 ⟦HOSPITAL|행복한 내과⟧에서요",
        "⟦HOSPITAL|맑은샘 정신과⟧ 다녀요",
        "⟦HOSPITAL|가상대학교 부속 새빛병원⟧으로 옮겼어요",
        "보험사랑 정형외과 말이 달라요",
        "동네 병원도 되나요, 요양병원은요",
        "국회의원 선거일에도 상담하나요",
        # Products, coverages and paperwork stay, and so do words that only hold a term.
        "암, 뇌졸중, 급성심근경색 진단비 각각 얼마예요",
        "갑상선암진단비와 도수치료·체외충격파 특약",
        "암 진단 시 3천만 원, 진단서와 수술확인서 필요",
        "암호를 잊었고 실명 확인도 안 돼서 염려돼요",
        "Does the cancer rider cover critical illness?",
        "Does the stroke rider pay a lump sum?",
        "직장 소득 감소로 감액하는데 태아 가입 이상 없나요",
        "⟦HEALTH|갑상선암⟧ 보험금 나오나요",
    ],
)
def test_finds_exactly_the_marked_details(detector, line):
    assert marked(detector, MARK.sub(r"\2", line)) == line


@pytest.mark.parametrize(
    ("word", "text"),
    [
        ("펠로디핀", "{} 먹고 있어요"),
        ("다사티닙", "{}으로 바꿨대요"),
        ("갈색세포종", "{}이라는데요"),
        ("트라클리어", "{} 처방받았어요"),
        ("벨로큐민", "{} 처방받았어요"),
        ("olaparib", "She is on {} now"),
    ],
)
def test_finds_a_word_that_no_list_holds_by_its_spelling_or_its_cue(detector, word, text):
    assert word not in read_vocabulary()
    assert [span.value for span in detector.detect(text.format(word))] == [word]


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("박천식 고객님 계약 조회해줘", ["PERSON"]),
        ("양수경 고객님 계약 조회", ["PERSON"]),
        ("홍채경님 계약 조회해줘", ["PERSON"]),
        ("장태열 계약 조회해줘", ["PERSON"]),
        ("박동기 고객님 갑상선암 진단", ["PERSON", "HEALTH"]),
        ("김서연 처방전 접수됐나요", ["PERSON"]),
        ("김서연 고객 갑상선암 진단", ["PERSON", "HEALTH"]),
    ],
)
def test_a_name_is_never_part_of_a_detail(detector, text, kinds):
    spans = detector.detect(text)
    assert ([span.kind for span in spans], spans[0].value) == (kinds, text[:3])


@pytest.mark.parametrize(
    ("text", "cue", "kind"),
    [
        ("양수경", "name", "PERSON"),
        ("박동기", "customerName", "PERSON"),
        ("위선종", "name", "HEALTH"),
        ("위선종", "diagnosisName", "HEALTH"),
        ("성홍열", "name", "HEALTH"),
        ("장종양", "name", "HEALTH"),
        ("유방암 고객님 보험금 청구", "", "HEALTH"),
        ("편도선 때문에 입원했어요", "", "HEALTH"),
        ("신우경 한의원에서요", "", "HOSPITAL"),
    ],
)
def test_a_medical_word_is_a_person_only_if_people_are_called_so(detector, text, cue, kind):
    assert [span.kind for span in detector.detect(text, cue)] == [kind]


@pytest.mark.parametrize(
    ("text", "detail"),
    [
        ("휴미라 맞는 중인데 유병자 실손 가능한가요", "휴미라"),
        ("Is Lou Gehrig's disease a listed illness?", "Lou Gehrig's disease"),
    ],
)
def test_a_drug_or_an_eponym_is_no_person(detector, text, detail):
    assert [(span.kind, span.value) for span in detector.detect(text)] == [("HEALTH", detail)]


@pytest.mark.parametrize(
    ("text", "cue", "line"),
    [
        ("키쿠치", "diagnosisName", "⟦HEALTH|키쿠치⟧"),
        ("없음", "diagnosisName", "없음"),
        ("C73", "diseaseCode", "⟦HEALTH|C73⟧"),
        ("E01", "errorCode", "E01"),
        ("더조은이요", "어느 병원에 가셨어요?", "⟦HOSPITAL|더조은⟧이요"),
        ("F01 접수해줘", "F01은 병명과 진단일이 적힌 서류입니다.", "F01 접수해줘"),
    ],
)
def test_a_key_or_a_question_says_what_is_coming(detector, text, cue, line):
    assert marked(detector, text, cue) == line


def test_a_value_keeps_its_words_and_only_case_and_spacing_mean_nothing():
    assert canonical("HEALTH", " Type 2\n Diabetes ") == "Type 2 Diabetes"
    assert identity("HEALTH", "허리 디스크 MRI") == identity("HEALTH", "허리디스크 mri")
    assert identity("HEALTH", "T-score -2.9") != identity("HEALTH", "T-score 2.9")


@pytest.mark.parametrize(
    ("held", "text", "is_found"),
    [
        ("허리디스크", "허리 디스크래요", True),
        ("이명", "이명이 심해요", True),
        ("이명", "이 명의로 바꿔줘", False),
        ("HbA1c 7.2", "HbA1c 72", False),
        ("C73", "C73.9", False),
    ],
)
def test_a_held_detail_is_found_again_but_not_by_chance(held, text, is_found):
    assert bool(KnownValues([("HEALTH", held)]).find(text)) is is_found


def test_a_mask_gives_nothing_away_and_an_identifier_is_never_shown_as_a_detail():
    assert display_mask("HEALTH", "갑상선 유두암") == display_mask("HOSPITAL", "가상병원") == "****"
    assert is_shown_whole("HEALTH", "HbA1c 7.2%")
    assert not is_shown_whole("HEALTH", "위암 900315-2234567")


_WORDS = st.sampled_from(sorted(read_vocabulary())) | st.text(max_size=3)
_GAPS = st.sampled_from(["", "", " ", " ", "이 ", ", ", ": ", "\n", "(", " 3기", "'s "])


@settings(max_examples=300)
@given(st.lists(st.tuples(_WORDS, _GAPS).map("".join), max_size=7).map("".join), _WORDS)
def test_any_text_gives_details_that_lie_inside_it(text, cue):
    finder = build_health_finder()
    assert all(0 <= one.start < one.end <= len(text) for _, one in finder.find(text, cue, []))
    assert 0 <= finder.open_end(text) <= len(text)
