"""What the chat page does when a value or a request runs out."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import answered, send
from tests.support.programs import wait_until
from tests.support.system import System

pytestmark = pytest.mark.xdist_group("ui-expiry")

RRN = "900315-2234567"


@pytest.fixture(scope="module")
def system(tmp_path_factory, own_store):
    hasty = {"AXHUB_PII_TTL_SECONDS": "120", "AXHUB_APPROVAL_SECONDS": "1"}
    with System(tmp_path_factory.mktemp("up"), AXHUB_REDIS_URL=own_store.url, **hasty) as running:
        yield running


def test_a_chip_expires_on_the_open_page_and_typing_revives_it(page, own_store):
    page.clock.install()
    with page.expect_response("**/masks") as watched:
        send(page, f"{RRN} 청구 내역 보여줘")
    assert 0 < watched.value.json()["masksExpireInMs"] <= 120_000
    chip = page.locator(".question .chip").first
    expect(chip).to_contain_text("900315-2******")
    bar, listed = page.locator("#customer"), page.locator("#conversations [aria-current]")
    expect(listed).to_contain_text("김*연")
    tag = bar.locator(".customer-tag").inner_text()
    own_store.client.delete(*own_store.client.keys("axhub:vault:*"))
    # The page sets its timer a moment after the reply has come.
    wait_until(lambda: page.clock.fast_forward(121_000) or "Expired" in chip.inner_text(), "expiry")
    wait_until(lambda: page.clock.fast_forward(31_000) or "*" not in listed.inner_text(), "list")
    assert not any(mask in page.inner_html("main") for mask in ("900315-2*", "김*연"))
    for part in (bar, listed, page.locator(".tool summary")):
        expect(part).to_contain_text(tag, use_inner_text=True)
    expect(bar).to_contain_text("Type again what you first typed", use_inner_text=True)
    chip.click()
    expect(page.locator("#again")).to_be_visible()
    page.keyboard.type(RRN)
    page.keyboard.press("Enter")
    expect(chip).to_contain_text("900315-2******")
    expect(bar).to_contain_text("900315-2******")
    expect(bar).not_to_contain_text("Type again", use_inner_text=True)


def test_an_expiry_resumes_the_conversation(page):
    send(page, '01077770009로 "서류가 접수되었습니다" 문자 보내줘')
    expect(answered(page, 2).locator("summary .badge")).to_have_text("Expired")
    expect(page.locator(".approval footer")).to_contain_text("not approved in time")
