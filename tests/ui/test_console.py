"""The pods' test console, in Chromium, against `axhub up`."""

import json
import re
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

import ui
from tests.support.programs import free_port, wait_until
from tests.support.system import AXHUB, clean_environment
from tool_pods.sdk import console

pytestmark = pytest.mark.xdist_group("ui")

SEARCH, UPDATE = "payment.claim.case.search", "payment.payout.account.update"
SMS = "notification.message.sms.send"


def choose(page, tool, arguments=None):
    page.click(f"#tools button[value='{tool}']")
    if arguments is not None:
        page.fill("#arguments", json.dumps(arguments, ensure_ascii=False))


def run_as(page, person):
    def proof():
        return page.evaluate("localStorage.getItem('axhub-proof')")

    before = proof()
    page.select_option("#person", person)
    wait_until(lambda: proof() != before, "the person has changed")


def expect_status(page, status):
    expect(page.locator("#outcome .status")).to_have_text(status)


def save(page):
    page.click("#save")
    expect(page.locator("#saved")).to_contain_text("Saved")


def test_a_sample_runs_through_the_gateway(page, system):
    page.goto(re.search(r"Pod consoles +(\S+)", system.output)[1])
    page.select_option("#pod", "payment")
    page.wait_for_url("**/console/payment")
    choose(page, SEARCH)
    assert json.loads(page.input_value("#arguments")) == {"rrn": "{{customer1.RRN}}"}
    page.press("#arguments", "Control+Enter")
    expect_status(page, "Succeeded")
    expect(page.locator("#outcome pre")).to_contain_text("CLM2026010100001")
    expect(page.locator("#outcome dl")).to_contain_text("Known tool\u00a0✓, Caller's rights")
    trace_id, request_id, _ = page.locator("#outcome dd").all_inner_texts()
    assert re.fullmatch("[0-9a-f]{32}", request_id)
    assert system.mci_requests()[-1]["headers"]["trace-id"] == trace_id
    assert system.request("reviewer", "GET", f"/api/audit?traceId={trace_id}").json()["records"]

    for typed, fault in [("{", "JSON object"), ('{"rrn": "{{customer99.RRN}}"}', "customer99")]:
        page.fill("#arguments", typed)
        page.click("#run")
        expect(page.locator("#alert")).to_contain_text(fault)

    choose(page, UPDATE)
    page.click("#run")
    expect_status(page, "Awaiting approval")
    expect(page.locator("#outcome")).to_contain_text("change “Run as” to approver")
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("#alert .bad")).to_be_visible()
    run_as(page, "approver")
    page.get_by_role("button", name="Approve").click()
    expect_status(page, "Succeeded")

    choose(page, SEARCH)
    page.click("#run")
    expect_status(page, "Blocked")


def test_a_call_runs_only_as_the_person_shown_and_follows_its_approval(page, system):
    def switch(off):
        body = {"target": "principal", "name": "counselor2", "off": off}
        system.request("admin", "POST", "/api/admin/switches", json=body).raise_for_status()

    def waiting():
        inbox = system.request("approver", "GET", "/api/approvals").json()["approvals"]
        return {one["approvalId"] for one in inbox}

    page.goto(system.url + "/console/payment")
    choose(page, SEARCH)
    calls, changes = [], []
    page.on("request", lambda sent: sent.url.endswith("/tools/call") and calls.append(sent))
    page.route("**/ui/demo/switch", lambda route: changes.append(route))
    switch(off=True)
    try:
        page.select_option("#person", "counselor2")
        page.click("#run")
        changes[0].continue_()
        expect(page.locator("#alert")).to_contain_text("could not run as: counselor2")
    finally:
        switch(off=False)
    assert (page.input_value("#person"), calls) == ("counselor", [])

    others = waiting()
    choose(page, UPDATE, {"rrn": "{{customer2.RRN}}", "account": "{{customer2.ACCOUNT}}"})
    save(page)
    for _ in range(2):
        page.reload()
        page.click("#run-all")
        expect(page.locator("#cases .status")).to_have_text("Awaiting approval")
    page.get_by_role("button", name="Open").click()
    page.click("#run")
    expect_status(page, "Awaiting approval")
    [ours] = waiting() - others
    system.request("approver", "POST", f"/api/approvals/{ours}/approve").raise_for_status()
    expect(page.locator(".status")).to_have_text(["Succeeded"] * 2)
    expect(page.locator("#summary")).to_have_text("Succeeded: 1 / 1")


def test_saved_cases_hold_no_value_and_all_run(page, system):
    page.goto(system.url + "/console/notification")
    text = "<b>박지훈</b> 고객님, 주민번호 880412-1234567, jihoon@example.org"
    choose(page, SMS, {"to": "010-9876-5432", "text": text})
    save(page)
    expect(page.locator("#saved")).to_contain_text("EMAIL, PERSON, PHONE, RRN")
    expect(page.locator("#cases")).to_contain_text("<b>{{customer1.PERSON}}</b> 고객님")

    choose(page, "notification.message.delivery.search", {"messageId": "880412-1234567"})
    save(page)

    page.goto(system.url + "/console/payment")
    choose(page, SEARCH, {"rrn": "박지훈", "page": 8804121234567, "010-9876-5432": 1})
    save(page)
    expect(page.locator("#cases li")).not_to_contain_text(re.compile("[0-9]{4}|박지훈"))
    page.get_by_role("button", name="Delete").click()
    for rrn in ["850721-1345678", "{{customer2.RRN}}", 8804121234567, ["880412-1234567"]]:
        choose(page, SEARCH, {"rrn": rrn})
        save(page)
    choose(page, UPDATE)
    save(page)
    kept = page.evaluate("Object.entries(localStorage)")
    cases = "".join(value for key, value in kept if key != "axhub-proof")
    assert not re.search("[0-9]{4}|박지훈|jihoon", cases)

    page.reload()
    page.click("#run-all")
    expect(page.locator("#summary")).to_have_text("Succeeded: 2 / 4")
    statuses = ["Succeeded", "Succeeded", "Blocked", "Awaiting approval"]
    expect(page.locator("#cases .status")).to_have_text(statuses)
    expect(page.locator("#cases .time")).to_have_text([re.compile(r"\d+ ms")] * 4)
    page.get_by_role("button", name="Open").first.click()
    assert json.loads(page.input_value("#arguments")) == {"rrn": "{{customer2.RRN}}"}
    page.get_by_role("button", name="Delete").first.click()
    expect(page.locator("#cases li")).to_have_count(3)

    page.set_viewport_size({"width": 360, "height": 740})
    page.click("#language")
    page.click("#theme")
    page.reload()
    expect(page.locator("#run-all")).to_have_text("모두 실행")
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 18, 25)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_every_bundled_tools_sample_passes_the_gateways_checks(page, system):
    page.goto(system.url + "/console")
    expect(page.locator("#run")).to_be_visible()
    outcomes = {}
    for pod in page.locator("#pod option").all_inner_texts():
        page.goto(f"{system.url}/console/{pod}")
        if pod == "hr":
            run_as(page, "employee")
        expect(page.locator("#run")).to_be_visible()
        for tool in page.locator("#tools code").all_inner_texts():
            choose(page, tool)
            page.click("#run")
            expect(page.locator("#outcome .status")).to_be_visible()
            outcomes[tool] = page.locator("#outcome .row").first.inner_text()
        if pod == "hr":
            run_as(page, "counselor")
    assert SEARCH in outcomes
    assert {t: o for t, o in outcomes.items() if re.search("Blocked|INVALID_ARG", o)} == {}


@contextmanager
def lone_pod(hub_url, mci_url):
    port = free_port()
    settings = {"GATEWAY_URL": hub_url, "MCI_URL": mci_url, "POD_PORT": str(port)}
    settings |= {"POD_KEY": "made-up", "GATEWAY_KEY": "made-up"}
    environment = clean_environment(**{f"AXHUB_{k}": v for k, v in settings.items()})

    def is_up():
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/healthz").is_success

    with subprocess.Popen([*AXHUB, "pod", "payment"], env=environment) as process:
        try:
            wait_until(is_up, "the pod is up")
            yield f"http://127.0.0.1:{port}{console.PAGE_PATH}"
        finally:
            process.terminate()


def test_a_pods_page_moves_to_a_local_hub_and_otherwise_lists_its_manifest(page, system):
    mci_url = system.demo["mciUrl"]
    with lone_pod(system.url, mci_url) as address:
        page.goto(address, wait_until="commit")
        page.wait_for_url(system.url + "/console/payment")
        expect(page.locator("#run")).to_be_visible()
    # Like a deployed hub, the mock has no console.
    with lone_pod(mci_url, mci_url) as address:
        page.goto(address)
        choose(page, UPDATE)
        expect(page.locator("#about")).to_contain_text("payout:write")
        expect(page.locator("#alert")).to_contain_text("only shows the manifest")
        expect(page.locator("#run")).to_be_hidden()


def test_it_needs_a_sign_in(visitor, system):
    visitor.goto(system.url + "/console/payment")
    expect(visitor.locator("#alert")).to_contain_text("Open the Sign in link")
    assert system.http.post("/console/payment/case", json={}).status_code == 401
    assert system.http.get("/console/nothing").status_code == 404


def test_its_colours_are_those_of_the_chat_page():
    def tokens(package, name):
        sheet = Path(package.__file__).with_name("static") / name
        return set(re.findall(r"--[\w-]+: [^;]+;", sheet.read_text("utf-8")))

    assert set() < tokens(console, "console.css") <= tokens(ui, "css/tokens.css")
