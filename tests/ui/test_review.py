"""The reviewer's path, with the keyword planner and the real pods."""

import csv
import re
import sqlite3
from contextlib import closing, contextmanager

import pytest
from playwright.sync_api import expect

from audit_log.events import Action
from gateway.policy.approval import Status
from tests.support.browser import sign_in, watched_page
from tests.support.streams import leaks
from ui.pages import load_messages

pytestmark = pytest.mark.xdist_group("ui")

# A customer whom no other module looks up.
RRN, TYPED_RRN = "0111084456789", "011108-4456789"
MASK = re.compile(r"[가-힣]\*[가-힣]|\*{4}")
CLAIM_DETAIL = "payment.claim.detail.search"
MARKUP = "=1+1 <b>보험료</b>"


@pytest.fixture(scope="module")
def system(system):
    system.chat("counselor", f"{MARKUP} {TYPED_RRN} 보험금 청구 내역 보여줘")
    system.chat("employee", "내 연차 며칠 남았어?")
    for _ in range(5):
        call = {"name": "claim.no.such.tool", "arguments": {}}
        system.request("counselor2", "POST", "/mcp/api/v1/tools/call", json=call)
    return system


def open_review(page, system):
    sign_in(page, system)
    page.select_option("#person", "reviewer")
    settled(page)


def settled(page):
    expect(page.locator("#results")).to_have_attribute("aria-busy", "false")


@contextmanager
def tampering(system, *statements):
    """Other tests share the log, so the records are put back afterwards."""
    with closing(sqlite3.connect(system.data_dir / "axhub.db", 30, isolation_level=None)) as db:
        db.execute("CREATE TEMP TABLE kept AS SELECT * FROM audit_records")
        try:
            for statement in statements:
                db.execute(statement)
            yield
        finally:
            db.execute("INSERT OR REPLACE INTO audit_records SELECT * FROM kept")


def submit(page, name, reason, tone="good"):
    page.fill(f"#{name} textarea", reason)
    page.click(f"#{name} .primary")
    expect(page.locator(f"#{name} .outcome .{tone}")).to_be_visible()
    page.keyboard.press("Escape")


def test_every_action_and_ending_has_its_words():
    endings = {f"ending.{status}" for status in set(Status) - {Status.PENDING, Status.RUNNING}}
    assert endings | {"ending.awaiting_approval"} <= load_messages()["ko"].keys()
    assert load_messages()["ko"].keys() == load_messages()["en"].keys()
    assert {f"deed.{action}" for action in Action} <= load_messages()["ko"].keys()


def test_a_reviewer_follows_a_customer_from_search_to_sign_off(browser, system):
    with watched_page(browser, timezone_id="America/Los_Angeles") as page:
        urls = []
        page.on("request", lambda request: urls.append(request.url))
        open_review(page, system)
        page.fill("[name=customer]", RRN[:6])
        page.keyboard.press("Enter")
        expect(page.locator("#alerts")).to_contain_text("all 13 digits")
        page.fill("[name=customer]", f"{RRN[:6]} {RRN[6:]}")
        page.keyboard.press("Enter")
        expect(page.locator("#people button")).to_have_text(["Reviewer", "Counselor"])
        expect(page.locator("#models")).to_contain_text("Requests 2")
        expect(page.locator("#restored")).to_contain_text("claim.")
        expect(page.locator("[name=customer]")).to_have_value("")

        chart = page.get_by_role("slider", name="Restorations")
        chart.press("Home")
        expect(chart).to_have_attribute("aria-valuetext", re.compile(" · 0$"))

        prompt = page.locator("#records").get_by_role("button", name="Prompt")
        prompt.press("Enter")
        places = ["Person", "Model", "Model", "Gateway", "Pod", "Back end", "Model", "Model"]
        expect(page.locator(".step .place")).to_have_text([*places, "Hub"])
        expect(page.locator(".said").first).to_contain_text(f"{MARKUP} RRN_")
        interface = page.inner_text(".step.legacy .interface code")
        assert interface in {request["interfaceId"] for request in system.mci_requests()}
        page.click(".step.legacy summary")
        expect(page.locator(".step.legacy pre").first).to_be_visible()
        assert not leaks(page.content(), RRN)
        assert not MASK.search(page.inner_text("#timeline"))
        page.keyboard.press("Escape")
        expect(prompt).to_be_focused()

        page.click("[data-opens=export]")
        with page.expect_download() as saved:
            submit(page, "export", f"{TYPED_RRN} 민원")
        with saved.value.path().open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file))
        assert len(rows) == page.locator("#records tr").count()
        assert rows[0]["text"].startswith(f"'{MARKUP}")
        korean_time = rows[0]["at"][:19].replace("T", " ")
        expect(page.locator("#records .when").last).to_have_text(korean_time)

        page.click("[data-opens=redact]")
        page.select_option("#redact select", "PERSON")
        page.fill("#redact [name=value]", "보험료")
        submit(page, "redact", "missed")
        settled(page)
        prompt.click()
        expect(page.locator(".said").first).to_contain_text("<b>[REDACTED]</b>")
        page.keyboard.press("Escape")

        page.click("#verify")
        expect(page.locator("#chain .good")).to_contain_text("Intact")
        page.click("[data-opens=sign_off]")
        submit(page, "sign_off", "Nothing amiss")
        expect(page.locator("#sign-offs")).to_contain_text("Log verified intactNothing amiss")

        refused = page.locator("#flags li", has_text="Repeatedly refused")
        refused.filter(has_text="Counselor 2").get_by_role("button").click()
        expect(page.locator("#records .result")).to_have_text(["Blocked"] * 5)
        expect(page.locator("#chosen")).to_contain_text("Repeatedly refused · Counselor 2")
        page.get_by_role("button", name="Reset").click()
        expect(page.locator("#records tr")).to_have_count(50)
        page.click("#more")
        expect(page.locator("#records tr").nth(50)).to_be_visible()
    assert not leaks(" ".join(urls), RRN)
    assert not any(spelling.encode() in system.on_disk() for spelling in (RRN, TYPED_RRN))


def test_a_requests_timeline_holds_its_approvers_steps(visitor, system):
    arguments = {"rrn": "8805091789012", "account": "110555500001"}
    call = {"name": "payment.payout.account.update", "arguments": arguments}
    held = system.request("counselor", "POST", "/mcp/api/v1/tools/call", json=call).json()
    path = f"/api/approvals/{held['approvalId']}"
    token = system.request("approver", "GET", path).json()["arguments"]["rrn"]
    asked = {"approvalId": held["approvalId"], "token": token, "reason": "Checking"}
    assert system.request("approver", "POST", "/api/reveal", json=asked).status_code == 403
    system.request("approver", "POST", f"{path}/reject", json={"reason": "No bankbook"})

    open_review(visitor, system)
    visitor.locator("#records").get_by_role("button", name="Reveal refused").first.click()
    steps = ["For a check", "Needs approval", "Reveal refused.*Approver", "Rejected.*No bankbook"]
    expect(visitor.locator(".step")).to_have_text([re.compile(step) for step in steps])


def test_a_record_shows_its_customer_once_a_later_one_links_them(visitor, system):
    def call(name, **arguments):
        body = {"name": name, "arguments": arguments}
        return system.request("counselor2", "POST", "/mcp/api/v1/tools/call", json=body).json()

    assert call(CLAIM_DETAIL, claimNo="CLM2026052000003")["result"]
    assert call(CLAIM_DETAIL, claimNo="CLM2026052099999")["error"]
    open_review(visitor, system)
    visitor.goto(f"{system.url}/review?principal=counselor2&tool={CLAIM_DETAIL}")
    # Each call has a decision, written before anyone knew whose claim it was, and a result.
    whose = [*["Customer not known"] * 2, *[re.compile("^#[0-9a-f]{6}$")] * 2]
    expect(visitor.locator("#records tr:nth-child(-n+4) .whose")).to_have_text(whose)


def test_it_fits_a_phone_in_both_languages(browser, system):
    with watched_page(browser, locale="ko-KR", viewport={"width": 360, "height": 700}) as page:
        open_review(page, system)
        page.fill("[name=customer]", TYPED_RRN)
        page.keyboard.press("Enter")
        for heading in ("이 고객을 조회한 사람", "Who looked at this customer"):
            expect(page.get_by_role("heading", name=heading)).to_be_visible()
            assert page.locator("main").evaluate("main => main.scrollWidth <= main.clientWidth")
            page.click("#language")


def test_the_address_holds_the_search_and_nothing_personal(visitor, system):
    page, rows = visitor, visitor.locator("#records tr")
    open_review(page, system)
    assert page.url == f"{system.url}/review"
    page.fill("[name=customer]", TYPED_RRN)
    page.select_option("[name=action]", "turn.started")
    expect(rows).to_have_count(1)
    settled(page)
    link, tag = page.url, page.inner_text("#chosen code")
    assert f"subject={tag.removeprefix('#')}" in link
    expect(rows.locator(".whose")).to_have_text(re.compile(r"^#[0-9a-f]{6}$"))

    # A month is searched as soon as it is chosen.
    expect(page.locator("#flags")).to_contain_text("Repeatedly refused")
    month = page.locator("[name=preset] option").last.inner_text()
    page.select_option("[name=preset]", label=month)
    expect(page.locator("#flags")).to_contain_text("No bulk")
    page.click("[data-opens=export]")
    expect(page.locator(".scope")).to_contain_text(f"{month}-01")
    page.go_back()
    expect(rows).to_have_count(1)
    assert page.url == link

    page.fill("[name=words]", "없는낱말")
    page.fill("[name=principal]", TYPED_RRN)
    page.keyboard.press("Enter")
    expect(page.locator("#notes")).to_contain_text("no person of this name")
    assert page.url == f"{link}&partial=1"
    page.go_back()
    expect(page.locator("[name=words]")).to_have_value("")
    page.go_forward()
    expect(page.locator("[name=words]")).to_have_value("없는낱말")
    settled(page)
    page.reload()
    expect(page.locator("#notes")).to_contain_text("Type them again")
    expect(rows).to_have_count(1)
    expect(page.locator("#chosen code")).to_have_text(tag)

    page.fill("[name=from]", "2998-01-01")
    expect(page.locator("[data-opens=export]")).to_be_disabled()
    page.goto(f"{system.url}/review?from=&to=&principal=employee&action=turn.started")
    expect(page.locator("[name=preset] option:checked")).to_have_text("All time")
    page.fill("[name=words]", "남았어 연차")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("partial=1$"))
    expect(rows.first).to_contain_text("Employee")
    assert "없는낱말".encode() not in system.on_disk()


def test_a_customer_is_handed_the_whole_answer_or_told_that_there_is_none(visitor, system):
    page, report = visitor, visitor.locator("#report")
    open_review(page, system)
    page.fill("[name=customer]", TYPED_RRN)
    page.select_option("[name=decision]", "BLOCK")
    page.click("#open-report")
    counselor = report.locator("[data-part=people] tr", has_text="Counselor")
    expect(counselor).to_contain_text("Completed (1)")
    expect(report.locator("[data-part=tools]")).to_contain_text("RRNTo do the work (1)")
    expect(report.locator("[data-part=models]")).to_contain_text("Keyword planner")
    page.click("#language")
    page.emulate_media(media="print")
    printed = page.inner_text("body")
    assert printed.startswith("개인정보 조회·이용 내역서")
    assert ("처리 완료 1회" in printed, "알 수 없는 것" in printed) == (True, True)
    assert not leaks(printed, RRN)
    page.emulate_media(media="screen")
    page.click("#language")
    page.click("#close-report")

    for _ in range(2):
        page.fill("[name=customer]", "770101-1234567")
        page.keyboard.press("Enter")
        expect(page.locator("[name=customer]")).to_have_value("")
        expect(page.locator("#notes")).to_contain_text("never seen this customer")
    page.click("#open-report")
    expect(report.get_by_text("holds no use of your data")).to_be_visible()


def test_a_broken_log_is_called_broken_everywhere(visitor, system):
    page = visitor
    open_review(page, system)
    page.select_option("[name=action]", "turn.started")
    settled(page)
    cut = "DELETE FROM audit_records WHERE seq > (SELECT max(seq) - 2 FROM audit_records)"
    with tampering(system, cut):
        page.click("#verify")
        expect(page.locator("#chain .bad")).to_contain_text("not intact")

    prompts = "SELECT seq FROM audit_records WHERE action = 'turn.started' ORDER BY seq DESC"
    newest, second = (f"seq = ({prompts} LIMIT 1 OFFSET {n})" for n in (0, 1))
    with tampering(
        system,
        f"""UPDATE audit_records SET text = '{{"text":"x"}}' WHERE {newest}""",
        f"UPDATE audit_records SET detail = '', trace_id = '' WHERE {second}",
    ):
        page.click("[data-opens=sign_off]")
        submit(page, "sign_off", "Looks fine", tone="bad")
        expect(page.locator("#sign-offs li").first.locator(".bad")).to_have_text("Log not intact")
        for mark in ("Text tampered with", "Damaged beyond reading"):
            page.locator("#records tr", has_text=mark).get_by_role("button", name="Prompt").click()
            expect(page.locator(".step[aria-current] .bad")).to_have_text(mark)
            page.keyboard.press("Escape")
        page.click("[data-opens=export]")
        with page.expect_download():
            submit(page, "export", "Evidence", tone="bad")
        expect(page.locator("#export .outcome")).to_contain_text("Damaged 2")
