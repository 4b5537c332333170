"""Which values count as a document's, and what a call may do with them."""

from functools import partial

import pytest
from fakeredis import FakeAsyncRedis

from gateway.customers.record_numbers import RecordNumbers
from hub_core.limits import Limits
from hub_core.masked import Masked
from orchestrator.attachments.reading.document import Section
from pii_gateway.masking.arguments import from_model
from pii_gateway.masking.documents import Field
from pii_gateway.masking.masker import ConversationMasker
from pii_gateway.vault.entries import Origin, unconfirmed
from pii_gateway.vault.keys import CustomerReferences, KeyRing
from pii_gateway.vault.store import Vault
from tests.support.hub import never_ended, no_words
from tests.support.lab_pod import MEMO_PHONE, TYPED_PHONE, TYPED_RRN, marked, record

VAULT = Vault(FakeAsyncRedis(), KeyRing([b"1" * 32]), b"2" * 32, Limits(), never_ended, no_words)
NUMBER = {"type": "string", "pattern": r"^\d{13}$", "x-record": "contract"}
SCHEMA = Field.of(record(rrn=marked("RRN"), to=marked("PHONE"), no=NUMBER, note={"type": "string"}))


@pytest.fixture
def masker(detector):
    return ConversationMasker(detector, partial(VAULT.token_for, VAULT.scope("ann")), {})


def attach(masker, text):
    return masker.grammar.find(masker.pages([Section(text)])[0])


def refusal(masker, **arguments):
    return from_model(masker, arguments, SCHEMA, ()).refusal


def test_a_refusal_names_every_unconfirmed_token_unless_the_call_must_fail_anyway(masker):
    rrn, phone = attach(masker, f"주민등록번호 {TYPED_RRN}\n전화 {TYPED_PHONE}")
    assert refusal(masker, rrn=rrn, to=phone).unconfirmed == (rrn, phone)
    assert refusal(masker, rrn=rrn, note=phone).code == "FIELD_NOT_GRANTED"
    assert refusal(masker, rrn=rrn, note="[UNREADABLE]").code == "PLACEHOLDER_IN_ARGUMENTS"
    assert refusal(masker, to=TYPED_PHONE).code == "VALUE_NOT_FROM_USER"
    [memo] = masker.grammar.find(masker.prose(f"연락처 {MEMO_PHONE}"))
    assert "unconfirmed" not in refusal(masker, rrn=rrn, to=memo).to_json()

    masker.held[phone] = masker.held[phone].confirmed()
    allowed = from_model(masker, {"to": phone}, SCHEMA, ())
    assert (allowed.refusal, allowed.from_document) == (None, (phone,))


def test_part_of_a_memos_value_does_not_make_it_the_documents(masker):
    [memo] = masker.grammar.find(masker.prose(f"연락처 {MEMO_PHONE}"))
    assert masker.known_only(Masked(f"관리 {MEMO_PHONE[3:]}"), Origin.DOCUMENT) == f"관리 {memo}"
    assert not unconfirmed(masker.held)
    assert attach(masker, f"연락처 {MEMO_PHONE}") == unconfirmed(masker.held) == [memo]


def test_a_selected_word_in_a_file_must_still_be_confirmed(masker):
    masker.selected.add("PERSON", "사과")
    assert attach(masker, "청사과나무를 심었다") == unconfirmed(masker.held) != []


def test_a_record_number_that_was_taken_for_an_rrn_passes_once_confirmed(masker):
    [guess] = attach(masker, "계약번호 9003152234567")
    assert refusal(masker, no=guess).unconfirmed == (guess,)

    masker.held[guess] = masker.held[guess].confirmed()
    assert refusal(masker, no=guess) is None
    numbers = RecordNumbers(CustomerReferences(b"3" * 32), masker.grammar)
    [number] = numbers.find({"no": guess}, SCHEMA, masker.held)
    [other] = numbers.find({"no": "9003152234568"}, SCHEMA, masker.held)
    assert [numbers.was_typed(one, [], masker.held) for one in (number, other)] == [True, False]


@pytest.mark.parametrize(
    ("heading", "number"),
    [("계좌번호", "3.333012345E+12"), ("카드번호", "4.57973E+15"), ("주민등록번호", "9.00315E+12")],
)
def test_a_number_that_a_spreadsheet_rounded_gets_no_token(masker, heading, number):
    [text] = masker.pages([Section(f"성명,{heading}\n김서연,{number}")])
    [name] = masker.held
    assert text == f"성명,{heading}\n{name},[UNREADABLE]"
