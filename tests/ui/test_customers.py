"""The pages say whose each result and request is, and tell namesakes apart."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import answered, send

pytestmark = pytest.mark.xdist_group("ui")

# Two men with one name and birth date, whose RRNs have the same mask.
FIRST, SECOND = "880509-1678901", "880509-1789012"
FIRST_PHONE, SECOND_PHONE = "010-****-1234", "010-****-2345"


def test_the_chat_follows_a_change_between_namesakes_and_warns_before_a_write(page):
    page.set_viewport_size({"width": 360, "height": 640})
    bar, marks = page.locator("#customer"), page.locator(".customer-change:visible")
    send(page, f"{FIRST} 고객 정보 조회해줘")
    expect(answered(page).locator("summary")).to_contain_text(FIRST_PHONE)
    expect(marks).to_have_count(0)
    send(page, f"{SECOND} 고객 정보 조회해줘")
    expect(answered(page, 2).locator("summary")).to_contain_text("not the customer who was looked")
    first_tag, second_tag = page.locator("summary .customer-tag").all_inner_texts()
    assert re.fullmatch("#[0-9a-f]{6}", first_tag)
    assert first_tag != second_tag

    send(page, "판매 중인 상품 보여줘")
    expect(answered(page, 3).locator("summary")).not_to_contain_text(re.compile("[Cc]ustomer"))
    send(page, '010-7777-0041로 "접수되었습니다" 문자 보내줘')
    expect(answered(page, 4).locator(".request-owner")).to_have_text(re.compile("does not know"))
    send(page, '010-7890-1234로 "접수되었습니다" 문자 보내줘')

    for is_reloaded in (False, True):
        if is_reloaded:
            page.reload()
        card = answered(page, 5).locator(".approval")
        expect(card.locator(".customer-tag")).to_have_text(first_tag)
        expect(card.locator(".approve")).to_be_in_viewport()
        expect(card.get_by_text("for a different customer")).to_be_in_viewport(ratio=1)
        expect(bar).to_be_in_viewport(ratio=1)
        for part in (bar, marks):
            expect(part.locator(".chip-mask")).to_have_text(
                ["최*준", "880509-1******", SECOND_PHONE]
            )
            expect(part.locator(".customer-tag")).to_have_text(second_tag)
        expect(page.locator(".customer-change:visible + .tool")).to_contain_text(second_tag)
        assert page.evaluate("document.documentElement.scrollWidth") == 360

    listed = page.locator("#conversations [aria-current]")
    expect(listed.locator(".customer")).to_have_text([f"최*준 {second_tag}", f"최*준 {first_tag}"])
    expect(listed.locator(".history-title")).to_contain_text("880509-1******")
    page.click("#end")
    expect(bar).to_be_hidden()


def test_the_list_of_conversations_names_no_diagnosis(page):
    send(page, f"{FIRST} 고객이 갑상선암 진단을 받았대요")
    expect(answered(page).locator(".question")).to_contain_text("갑상선암")
    title = page.locator("#conversations [aria-current] .history-title")
    expect(title).to_contain_text("880509-1******")
    expect(title).not_to_contain_text("갑상선암")


def test_an_approver_sees_whose_change_it_is_and_may_reveal_the_old_value(page, system):
    conversation = system.chat("counselor2", f"{FIRST} 고객 정보 조회해줘").conversation
    for rrn in (FIRST, SECOND, "781202-2567890"):
        message = f"{rrn} 고객 지급 계좌를 신한 110-777-700041로 변경해줘"
        system.chat("counselor2", message, conversationId=conversation)
    page.select_option("#person", "approver")
    cards = page.locator("#queue .request", has_text="110-******-041")
    expect(cards).to_have_count(3)
    first, second, third = cards.all()
    expect(first.locator(".request-owner")).to_contain_text(FIRST_PHONE)
    expect(first.locator(".customer-warning")).to_have_count(0)
    expect(first.locator(".change-old")).to_contain_text("None")
    expect(second.locator(".request-owner")).to_contain_text(SECOND_PHONE)
    expect(second.locator(".customer-warning")).to_contain_text("for a different customer")

    third.locator(".change-old .chip").click()
    page.get_by_label("Why do you need").fill("통장 사본 대조")
    page.keyboard.press("Enter")
    expect(page.locator(".reveal-value")).to_have_text(re.compile(r"^110-\d{6}-321$"))
    system.request("counselor2", "DELETE", f"/api/conversations/{conversation}").raise_for_status()


def test_a_signed_in_customer_gives_no_rrn_and_has_no_bar(page):
    with page.expect_event("load"):
        page.select_option("#person", "customer")
    assert not re.search(r"\d", page.text_content(".starters"))
    for at, own_record in enumerate(("CLM2026010100001", "700000010002")):
        page.locator(".starter").nth(at).click()
        turn = answered(page)
        expect(turn.locator(".prose")).to_contain_text(own_record)
        expect(turn.locator("summary .whose")).to_contain_text("김*연")
        expect(page.locator(".current-customer, .customer-tag")).to_have_count(0)
        page.click("#new")
