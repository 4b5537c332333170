"""Every value here is made up."""

import pytest

from pii_gateway.detection.structure.layout import Layout
from pii_gateway.detection.words import Word, find_words


def parts(text):
    return [(part.cue, text[part.start : part.end]) for part in Layout(text).parts]


def values(detector, text, kind):
    return [span.value for span in detector.detect(text) if span.kind == kind]


@pytest.mark.parametrize("mark", ["\t", ",", " | ", ";", "   ", " ", " / "])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_cell_has_its_heading_for_a_cue(mark, line_end):
    rows = ["명단입니다", mark.join(["성명", "생일"]), mark.join(["오름", "0412"])]
    assert parts(line_end.join(rows)) == [("성명", "오름"), ("생일", "0412")]


@pytest.mark.parametrize(
    "text",
    [
        "성명: 오름 생년월일: 0412",
        "■성명:오름\n■생년월일 : 0412",
        "성명\t오름\n생년월일\t0412",
        "| 성명 | 오름 |\n| 생년월일 | 0412 |",
        "성명\n오름\n생년월일\n0412",
    ],
)
def test_a_forms_value_has_its_label_for_a_cue(text):
    assert parts(text) == [("성명", "오름"), ("생년월일", "0412")]


@pytest.mark.parametrize(
    ("agent", "caller"),
    [
        ("상담원: ", "고객: "),
        ("\n[00:41] 상담원: ", "\n[00:43] 고객: "),
        ("\n00:01:41 A) ", "\n00:01:43 B) "),
        ("\n참석자 1 00:41\n", "\n참석자 2 00:43\n"),
        ("\n[도담] [오전 9:41] ", "\n[여울] [오전 9:43] "),
        ("\n2026. 3. 2. 오후 3:12, 도담 : ", "\n2026. 3. 2. 오후 3:13, 여울 : "),
        ("\n3/2/26, 15:12 - Ann Lee: ", "\n3/2/26, 15:13 - Bo: "),
    ],
)
def test_a_question_holds_until_the_next(agent, caller):
    said = [
        "계좌 불러 주세요",
        "잠시만요",
        "네 천천히 하세요",
        "1204",
        "언제 다치셨어요?",
        "어제요",
    ]
    text = " ".join(head + turn for head, turn in zip([agent, caller] * 3, said, strict=True))
    assert [turn for _, turn in parts(text)] == said
    assert [cue for cue, _ in parts(text)][1::2] == [said[0], said[0], said[4]]


def test_a_sentence_has_no_structure():
    layout = Layout("오후 3:12에 전화했는데 안 받아요. 내일(금) 다시 할까요?")
    assert (layout.parts, layout.frames, layout.columns, layout.names) == ([], [], [], [])


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("[여울 설계사] [오전 9:41] 네\n[고객] [오전 9:42] 네", ["여울"]),
        ("확인 바랍니다.\n\n도 여 울 올림", ["도 여 울"]),
        ("See below.\nBest regards,\nWren\nClaims", ["Wren"]),
        ("2026_진단서_도여울.pdf 보냈어요", ["도여울"]),
    ],
)
def test_knows_where_a_name_stands(text, names):
    assert [text[name.start : name.end] for name in Layout(text).names] == names


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("성명\t구분\n노을\t신규\n본인\t유지\n강\t신규\n합계\t3", ["노을", "강"]),
        (
            "김서연,종신\n박도윤,연금\n보람,종신\n이하준,연금",
            ["김서연", "박도윤", "보람", "이하준"],
        ),
        ("- 김서연\n- 박도윤\n- 소망\n- 이하준", ["김서연", "박도윤", "소망", "이하준"]),
        ("대상 김서연 박도윤 정산 이하준 순서로", ["김서연", "박도윤", "정산", "이하준"]),
        ("김서연 대리 박도윤 과장 이하준 부장", ["김서연", "박도윤", "이하준"]),
        ("명단 김도윤 이서하 파트장 박지안 최수호 사원", ["김도윤", "이서하", "박지안", "최수호"]),
        ("상품명,건수\n정기,3\n저축,4", []),
    ],
)
def test_a_column_or_a_list_has_one_kind(detector, text, names):
    assert values(detector, text, "PERSON") == names


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("예 금 주 모 란 관 계 자 녀", "예 금 주 [PERSON] 관 계 자 녀"),
        ("환 자 명 : 소 나 무 주 소 : 하 단 동 5 1 2", "환 자 명 : [PERSON] 주 소 : [ADDRESS]"),
        ("Last name GIL First name BOM", "Last name [PERSON] First name [PERSON]"),
        (r"C:\Users\mkchoi\Documents", r"C:\Users\[PERSON]\Documents"),
        ("/home/ubuntu/app.log", "/home/ubuntu/app.log"),
        ("주소: 분당 정자 파크뷰 6단지 옆 상가 2층 꽃집", "주소: [ADDRESS]"),
        ("주소: 서울 마포구 성미산로 17 302호로 바꿔 주세요", "주소: [ADDRESS]로 바꿔 주세요"),
        ("마동탁통장.png", "[PERSON]통장.png"),
        ("피보설다온150903청구안내", "피보[PERSON][BIRTHDATE]청구안내"),
        ("이름,주민번호\n한들,7.40922E+12", "이름,주민번호\n[PERSON],[RRN]"),
        ("동명이인 2명 조회됨", "동명이인 2명 조회됨"),
    ],
)
def test_reads_desk_material(detector, text, masked):
    assert detector.redact(text) == masked


def test_a_bar_is_a_one_where_that_makes_a_whole_value(detector):
    assert values(detector, "주민번호 5I0223-2|48830", "RRN") == ["5102232148830"]


def test_an_eponym_is_no_person(detector):
    assert values(detector, "McBurney tenderness (-). Levin tube keep.", "PERSON") == []


def test_a_column_of_addresses_is_masked_whole(detector):
    text = "번호\t주소\n1\t솔밭마을 끝집\n2\t없음"
    assert values(detector, text, "ADDRESS") == ["솔밭마을 끝집"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("주 민 등 록 번 호", [Word.RRN]),
        ("custTelNo", [Word.PHONE]),
        ("POLICY_NO", [Word.REFERENCE]),
        ("쿠폰번호 암호화", [Word.REFERENCE, Word.OTHER]),
        ("hotel 고생 일찍", []),
        ("국민은행 국민들", [Word.ACCOUNT]),
    ],
)
def test_the_longest_whole_word_counts(text, words):
    assert [found.word for found in find_words(text)] == words
