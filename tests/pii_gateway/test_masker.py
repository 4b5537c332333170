import re
from functools import partial

import pytest
from fakeredis import FakeAsyncRedis
from hypothesis import given
from hypothesis import strategies as st

from hub_core.limits import Limits
from pii_gateway.detection.spans import SECRET
from pii_gateway.masking.documents import Field, leaves, rewrite
from pii_gateway.masking.masker import ConversationMasker
from pii_gateway.vault.entries import Origin
from pii_gateway.vault.keys import KeyRing
from pii_gateway.vault.store import Vault
from tests.support.hub import never_ended, no_words
from tests.support.lab_pod import marked, record
from tests.support.streams import leaks

# Only its token names are used here.
VAULT = Vault(FakeAsyncRedis(), KeyRing([b"1" * 32]), b"2" * 32, Limits(), never_ended, no_words)


def new_masker(detector):
    return ConversationMasker(detector, partial(VAULT.token_for, VAULT.scope("ann")), {})


@pytest.fixture
def masker(detector):
    return new_masker(detector)


def result(masker, document, schema):
    return masker.document(document, Field.of(schema), Origin.RECORD, Origin.TEXT)


def test_every_spelling_is_one_token(masker):
    spellings = ["010-2345-6789", "01023456789", "+82 10 2345 6789", "공일공 이삼45 6789"]
    [token] = {masker.typed(spelling) for spelling in spellings}
    assert masker.held[token].value == "01023456789"


def test_an_operators_kind_has_one_token_in_any_case_and_spacing(masker):
    spellings = ["E-123456", "e123456", "Ｅ 123456"]
    assert len({masker.value("EMPLOYEE_NO", text, Origin.USER) for text in spellings}) == 1


def test_a_secret_is_dropped_and_not_kept(masker):
    assert masker.typed("비밀번호는 Zx9!qwer12 입니다") == "비밀번호는 [REMOVED] 입니다"
    assert masker.held == {}


def test_a_held_value_is_masked_where_the_detector_sees_nothing(masker):
    token = masker.value("PERSON", "봄비", Origin.RECORD)
    assert masker.typed("봄비가 전화했어요") == f"{token}가 전화했어요"


def test_halves_of_an_rrn_join_across_messages(masker):
    first = masker.typed("주민번호 앞자리는 900315")
    token = masker.typed("1234567", "주민번호 뒷자리를 알려주세요", first)
    assert masker.held[token].value == "9003151234567"


@pytest.mark.parametrize("back", ["1234567", "-1234567", "１２３４５６７ 입니다"])
def test_the_back_half_needs_no_question_after_the_front(masker, back):
    masked = masker.typed(back, "무엇을 도와드릴까요?", masker.typed("900315"))
    assert [masker.held[t].value for t in masker.grammar.find(masked)] == ["9003151234567"]


@pytest.mark.parametrize(
    ("earlier", "text"), [("900315", "1234500"), ("900315", "1234567원"), ("조회", "1234567")]
)
def test_other_seven_digits_are_no_back_half(masker, earlier, text):
    assert masker.typed(text, "무엇을 도와드릴까요?", masker.typed(earlier)) == text


def test_a_birth_date_from_a_record_completes_no_rrn(masker):
    pasted = masker.value("BIRTHDATE", "19900315", Origin.RECORD)
    back = masker.typed("2234567", "주민번호 뒷자리를 알려주세요", pasted)
    assert masker.held[back].value == "2234567"


def test_halves_do_not_join_when_two_fronts_could_fit(masker):
    first = masker.typed("생년월일 1990-03-15, 배우자 생년월일 1988-07-20")
    token = masker.typed("1234567", "주민번호 뒷자리를 알려주세요", first)
    assert masker.held[token].value == "1234567"


def test_marks_are_followed_through_references_lists_and_nulls(masker):
    person = record(name={"anyOf": [marked("PERSON"), {"type": "null"}]})
    schema = record(memo={"type": "string"}, people={"items": {"$ref": "#/$defs/Person"}})
    document = {"memo": "봄비 통화", "people": [{"name": "봄비"}, {"name": None}, {"name": ""}]}
    masked = result(masker, document, schema | {"$defs": {"Person": person}})
    [token] = masker.held
    assert masked == {
        "memo": f"{token} 통화",
        "people": [{"name": token}, {"name": None}, {"name": ""}],
    }
    assert set(masker.held[token].sightings) == {Origin.RECORD, Origin.TEXT}


def test_undeclared_keys_and_numbers_are_scanned_and_no_entry_is_lost(masker):
    document = {"010-2345-6789": 1, "01023456789": 2, "rrn": 9003151234567}
    masked = result(masker, document, record())
    assert sorted(value for value in masked.values() if isinstance(value, int)) == [1, 2]
    assert not leaks(masked, "01023456789", "9003151234567")


def test_an_echoed_token_does_not_gain_an_origin(masker):
    token = masker.prose("010-2345-6789")
    result(masker, {"phone": token}, record(phone=marked("PHONE")))
    assert not masker.held[token].is_restorable


def test_pinned_fields_are_checked_only_for_held_values(masker):
    code = {"type": "string", "pattern": r"^\d{11,12}$"}
    schema = record(no=code, sum={"type": "integer"}, memo={"type": "string"})
    document = {"no": "202603150042", "sum": 1234567890123, "memo": "202603150042"}
    masked = result(masker, document, schema)
    assert (masked["no"], masked["sum"]) == ("202603150042", 1234567890123)
    token = masker.typed("010-2345-6789")
    assert result(masker, {"no": "01023456789"}, schema) == {"no": token}


@pytest.mark.parametrize("pattern", [r"\d+", r"^CLM\d+$", "^(?<broken$", "^[^<>]*$", r"^\S{1,50}$"])
def test_a_pattern_that_does_not_pin_the_value_hides_nothing(masker, pattern):
    schema = record(no={"type": "string", "pattern": pattern})
    assert not leaks(result(masker, {"no": "01023456789"}, schema), "01023456789")


def test_a_placeholder_in_a_marked_field_hides_no_ordinary_word(masker):
    masked = result(
        masker, {"name": "없음", "memo": "특이사항 없음"}, record(name=marked("PERSON"))
    )
    assert masked["memo"] == "특이사항 없음"


def test_a_token_stays_readable_before_a_letter(masker):
    assert len(masker.grammar.find(masker.typed("010-2345-6789please"))) == 1


digits = partial(st.text, "123456789")
values = st.one_of(
    st.builds("010-{}-{}".format, digits(min_size=4, max_size=4), digits(min_size=4, max_size=4)),
    st.builds("900315-1{}".format, digits(min_size=6, max_size=6)),
    st.builds("{}@example.com".format, st.text("abcdef", min_size=3, max_size=8)),
)
pieces = ["조회 ", "보험금 ", "\u1112\u1161\u11ab\u1103\u1169 ", *".,\n\t🙂＊\u200b"]
filler = st.lists(st.sampled_from(pieces), max_size=6).map("".join)
messages = st.lists(st.tuples(filler, values), max_size=5, unique_by=lambda pair: pair[1])


@given(messages, filler)
def test_tokenising_changes_nothing_but_the_detected_spans(detector, pairs, tail):
    text = "".join(f"{words} | {value} | " for words, value in pairs) + tail
    masker = new_masker(detector)
    masked = masker.typed(text)
    spans = detector.detect(text)
    edges = [0, *(edge for span in spans for edge in (span.start, span.end)), len(text)]
    untouched = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    assert re.split(masker.grammar.regex, masked) == untouched
    found = [masker.held[token].value for token in masker.grammar.find(masked)]
    assert found == [span.value for span in spans if span.kind != SECRET]
    assert not leaks(masked, *(value for _, value in pairs))
    assert masker.typed(masked) == masked


documents = st.recursive(
    st.none() | st.booleans() | st.integers(0, 9999) | st.sampled_from(["PAID", "서류 확인", ""]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner),
)


@given(st.dictionaries(st.sampled_from("abc"), documents))
def test_a_document_without_personal_data_is_unchanged(detector, document):
    assert result(new_masker(detector), document, record()) == document


@pytest.mark.parametrize("name", ["&#51060;&#49436;&#51456;", "&#xC774;&#xc11c;&#xC900;"])
def test_a_name_in_html_character_references_is_the_same_token(masker, name):
    assert masker.prose(f"{name} 고객") == f"{masker.token_of('PERSON', '이서준')} 고객"


def test_a_column_of_names_gives_away_those_that_read_as_words(masker):
    names = ["김서연", "박도윤", "이하준", "최지우", "정민재", "강수빈", "윤채원", "송예린"]
    names += ["한지민", "오세훈", "임소연", "조현우"]
    missed, others = ["유지율", "배민원"], ["본인", "배우자", "없음"]
    rows = [{"name": name, "topic": "해지율"} for name in names + missed + others]
    masked = masker.document({"rows": rows}, Field.of({}), Origin.RECORD, Origin.TEXT)["rows"]
    read = [masker.held[row["name"]].value for row in masked[: -len(others)]]
    assert read == names + missed
    assert [row["name"] for row in masked[-len(others) :]] == others
    assert {row["topic"] for row in masked} == {"해지율"}


def test_a_long_column_of_names_is_masked_whole_and_its_other_cells_are_scanned(masker):
    names = [a + b + c for a in "김이박최정강조윤" for b in "민서지현준수" for c in "연우윤호빈"]
    others = ["배우자", "문의는 010-2345-6789", "김서연 외", "Tom Baker"]
    rows = [{"who": name} for name in names + others]
    masked = masker.document({"rows": rows}, Field.of({}), Origin.RECORD, Origin.TEXT)["rows"]
    values = {token: entry.value for token, entry in masker.held.items()}
    assert [values[row["who"]] for row in masked[: len(names)]] == names
    kinds = [re.sub("_[a-z2-7]{8}", "", row["who"]) for row in masked[len(names) :]]
    assert kinds == ["배우자", "문의는 PHONE", "PERSON 외", "PERSON"]


@pytest.mark.parametrize("surnames", ["김", "김이박최정강조윤"])
def test_a_health_detail_in_a_column_of_names_keeps_its_kind(masker, surnames):
    """A name's display mask would show an approver most of it: 백*병."""
    names = [a + b + c for a in surnames for b in "민서지현준수" for c in "연우윤호빈"]
    details = ["백혈병", "위암", "갑상선암"]
    rows = [{"value": text} for text in [names[0], *details, *names[1:]]]
    masked = masker.document({"rows": rows}, Field.of({}), Origin.RECORD, Origin.TEXT)["rows"]
    kinds = [masker.held[row["value"]].kind for row in masked]
    assert kinds == ["PERSON", *["HEALTH"] * len(details), *["PERSON"] * len(names[1:])]


@pytest.mark.parametrize("key", ["name", "value"])
@pytest.mark.parametrize("surnames", ["김", "김이박최정강조윤"])
def test_a_name_that_is_a_medical_word_is_a_person_in_a_column_of_names(masker, surnames, key):
    names = [a + b + c for a in surnames for b in "민서지현준수" for c in "연우윤호빈"]
    names[1:1] = ["양수경", "홍채경", "박동기", "손기형", "유선종", "박천식"]
    masked = result(masker, {"rows": [{key: name} for name in names]}, {})["rows"]
    held = [masker.held[row[key]] for row in masked]
    assert [(one.kind, one.value) for one in held] == [("PERSON", name) for name in names]


def test_both_walks_of_a_document_meet_the_same_leaves_in_the_same_order():
    row = {"properties": {"name": {"x-pii": "PERSON"}, "": {}}}
    field = Field.of({"properties": {"rows": {"prefixItems": [{}], "items": row}}})
    record = {"other": [[1.5], None], "name": "육소담", "": {"ok": True, "n": 0, "text": ""}}
    document, met = {"first": "a", "rows": [record, record, "b", 2], "last": {}}, []
    assert rewrite(document, field, lambda leaf: met.append(leaf) or leaf.value) == document

    def seen(leaf):
        return leaf._replace(field=leaf.field.kinds)

    assert list(map(seen, leaves(document, field))) == list(map(seen, met))
    assert [leaf.path for leaf in met if leaf.field.kinds] == ["rows[1].name"]
