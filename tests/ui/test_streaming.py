"""The page under a scripted model, with an operator's own customers."""

import json
import threading

import pytest
from playwright.sync_api import expect

from tests.support import scripted_model as script
from tests.support.browser import answered, send
from tests.support.scripted_model import Pause, chunk, raw, say
from tests.support.system import System, model_settings

pytestmark = pytest.mark.xdist_group("ui-model")

CUSTOMER = {"name": "최지우", "rrn": "7704052456789", "phone": "01098761234"}
# Above what the whole module asks for, since it can run within one minute.
REQUESTS_PER_MINUTE = 300


@pytest.fixture(scope="module")
def system(tmp_path_factory, model):
    folder = tmp_path_factory.mktemp("up")
    (folder / "mci.json").write_text(json.dumps({"customers": [CUSTOMER]}))
    settings = model_settings(model) | {"AXHUB_REQUESTS_PER_MINUTE": str(REQUESTS_PER_MINUTE)}
    with System(folder, "--mci-data", "mci.json", **settings) as running:
        yield running


def test_the_page_names_the_model_and_none_of_the_operators_customers(page):
    expect(page.locator("#model")).to_contain_text(script.MODEL_NAME)
    expect(page.locator(".starter")).to_have_count(2)
    assert not any(part in page.content() for part in ("최지우", "770405", "9876", "900315"))


def test_a_split_token_is_never_shown_in_part(page, model):
    gate = threading.Event()

    def split(request):
        token = script.token("RRN")(request)
        first, rest = chunk(content=f"**Found** {token[:7]}"), chunk(content=f"{token[7:]}.")
        return [first, Pause(60, gate), rest, chunk("stop")]

    model.play(split)
    send(page, CUSTOMER["rrn"])
    expect(page.locator(".prose strong")).to_have_text("Found")
    assert page.inner_text(".prose").strip() == "Found"
    gate.set()
    expect(answered(page).locator(".prose .chip-mask")).to_have_text("770405-2******")


def test_the_page_says_that_the_model_thinks_while_it_does(page, model):
    gates = [threading.Event() for _ in range(3)]
    first, second, third = (Pause(60, gate) for gate in gates)
    thought, one, two = chunk(reasoning="Hm."), chunk(content="One, "), chunk(content="two.")
    model.play(raw(thought, first, one, second, thought, third, two, chunk("stop")))
    send(page, "hello")
    for gate, count in zip(gates, (1, 0, 1), strict=True):
        expect(page.get_by_text("The model is thinking…")).to_have_count(count)
        gate.set()
    expect(answered(page).locator(".prose")).to_have_text("One, two.")
    expect(page.locator(".thinking")).to_have_count(0)


def test_a_search_for_tools_is_a_line_that_names_what_it_found(page, model):
    queries = (f"{CUSTOMER['rrn']} <b>약관대출</b> 한도", "zzzz", 7)
    model.play(script.calls(*(("find_tools", {"query": one}) for one in queries)), say("네"))
    send(page, "얼마나 빌릴 수 있어요?")
    for _ in ("as it streams", "as it is stored"):
        found, none, failed = answered(page).locator(".tool-search").all()
        found.locator("summary span").first.click()
        expect(found.locator("q")).to_contain_text("<b>약관대출</b> 한도")
        expect(found.locator("li").first).to_contain_text("대출")
        expect(none).to_contain_text("Found no tool")
        expect(failed).to_contain_text("did not finish")
        assert (page.locator(".tool").count(), CUSTOMER["rrn"] in page.content()) == (0, False)
        page.reload()


def test_text_never_becomes_markup_or_a_link(page, model, system):
    text = f'<img src="/a"> [b]({system.url}/b) ![c](/c) <{system.url}/d> <b>e</b>'
    model.play(script.call("customer.info.profile.search", rrn="<img src=/f>"), say(text))
    send(page, "<img src=/a><b>hello</b>")
    turn = answered(page)
    expect(turn.locator(".prose")).to_have_text(text)
    expect(turn.locator(".question")).to_have_text("<img src=/a><b>hello</b>")
    expect(turn.locator("summary .badge")).to_have_text("Blocked")
    assert turn.locator("a, img, b").count() == 0


def test_stop_reaches_the_model_and_retry_asks_again(page, model):
    endless = [item for _ in range(600) for item in (chunk(content="more "), Pause(0.05))]
    model.play(raw(*endless), say("Second try."))
    send(page, "hello")
    expect(page.locator(".prose")).to_contain_text("more")
    page.route("**/cancel", lambda route: route.abort())
    page.click(".question")
    page.keyboard.press("Escape")
    expect(page.locator("#alerts")).to_contain_text("may still be running")
    page.unroute("**/cancel")
    expect(answered(page).locator(".notice")).to_contain_text("You stopped this answer.")
    expect(page.locator("#alerts")).to_be_empty()
    page.reload()
    page.click("#retry")
    expect(answered(page, 2).locator(".prose")).to_have_text("Second try.")
    assert model.abandoned.wait(30)
    page.reload()
    answered(page, 2)
    expect(page.locator(".prose")).to_contain_text(["more", "Second try."])
    expect(page.locator(".turn .notice")).to_have_text("You stopped this answer.")


def test_answers_go_on_behind_other_conversations_and_pages(page, model, system):
    """There are more of them than the six connections that a browser allows."""
    gate = threading.Event()
    model.play(otherwise=raw(chunk(content="One, "), Pause(60, gate), *say("two.")(None)))
    with page.expect_request("**/api/chat") as asked:
        for number in range(7):
            send(page, f"question {number}")
            page.click("#new")
    assert asked.value.post_data_json["background"]
    expect(page.locator("#conversations .running")).to_have_count(7)
    page.click("#conversations >> text=question 3")
    expect(page.locator(".prose")).to_have_text("One,")
    page.goto(f"{system.url}/docs")
    page.goto(system.url)
    expect(page.locator(".prose")).to_have_text("One,")
    gate.set()
    expect(answered(page).locator(".prose")).to_have_text("One, two.")
    expect(page.locator("#conversations .running")).to_have_count(0)
    page.click("#conversations >> text=question 0")
    expect(page.locator(".question")).to_have_text("question 0")
    expect(answered(page).locator(".prose")).to_have_text("One, two.")


def test_a_turn_outlasts_a_reload_and_a_dropped_connection(page, model):
    gate, resumed_from = threading.Event(), []

    def drop_after_start(route):
        start = next(part for part in route.fetch().text().split("\n\n") if "event: start" in part)
        route.fulfill(body=f"{start}\n\nevent: del", content_type="text/event-stream")

    parts = (chunk(content="One, "), Pause(60, gate), chunk(content="two."), chunk("stop"))
    model.play(raw(*parts), say("Three."))
    send(page, CUSTOMER["rrn"])
    expect(page.locator(".prose")).to_have_text("One,")
    page.reload()
    expect(page.locator(".prose")).to_have_text("One,")
    expect(page.locator("#stop")).to_be_visible()
    gate.set()
    expect(answered(page).locator(".prose")).to_have_text("One, two.")
    expect(page.locator(".question .chip-mask")).to_have_text("770405-2******")

    page.route("**/api/chat", drop_after_start)
    page.on("request", lambda request: resumed_from.append(request.headers.get("last-event-id")))
    send(page, "go on")
    expect(answered(page, 2).locator(".prose")).to_have_text("Three.")
    assert any(resumed_from)


def test_a_failed_answer_keeps_its_text_and_says_so(page, model):
    model.play(raw(chunk(content="Half of"), script.error_chunk()), script.fail(402), say("Yes."))
    send(page, "hello")
    turn = answered(page)
    expect(turn.locator(".prose")).to_have_text("Half of")
    expect(turn.locator(".notice")).to_contain_text("provider failed")
    expect(turn.locator("#retry")).to_be_visible()
    page.reload()
    expect(answered(page).locator("#retry")).to_be_visible()
    for turns in (2, 3):
        send(page, "again")
        answered(page, turns)
    page.reload()
    answered(page, 3)
    expect(page.locator(".prose")).to_have_text(["Half of", "Yes."])
    expect(page.locator(".turn .notice")).to_contain_text(["provider failed", "no credit left"])
    expect(page.locator("#retry")).to_have_count(0)
    page.click("#language")
    expect(page.locator(".turn .notice")).to_contain_text(["장애가 있거나", "잔액이 부족"])


def test_drawing_does_not_use_up_the_persons_requests(page, model, system):
    model.play(say("Still here."))
    headers = {"x-csrf-token": page.evaluate("localStorage['axhub-proof']")}
    for _ in range(REQUESTS_PER_MINUTE + 1):
        assert page.request.post(f"{system.url}/ui/markdown", data={"text": ""}, headers=headers).ok
    send(page, "hello")
    expect(answered(page).locator(".prose")).to_have_text("Still here.")


def test_an_answer_is_plain_text_when_it_cannot_be_parsed(page, model):
    model.play(say("**All** of it."))
    page.route("**/ui/markdown", lambda route: route.abort())
    send(page, "hello")
    expect(answered(page).locator(".prose")).to_have_text("**All** of it.")


def test_a_table_can_be_read_on_a_phone_and_the_stop_button_stops(page, model):
    head = "|청구 번호|상태|접수일|지급일|청구 금액|메모|\n|-|-|-|-|-:|-|\n"
    row = (
        "|CL2026-0001|심사 중|2026-03-01|2026. 3. 15.|1,200,000원|진단서 보완<br>입원 확인서 제출|"
    )
    model.play(raw(chunk(content=f"{head}{row}\n\n끝"), Pause(60, threading.Event())))
    send(page, "hello")
    expect(page.locator(".prose > p")).to_have_text("끝")
    page.click("#stop")
    cells = answered(page).locator("td")
    assert cells.last.inner_text() == "진단서 보완\n입원 확인서 제출"
    lines = """cell => {
        const range = document.createRange();
        range.selectNodeContents(cell);
        return new Set([...range.getClientRects()].map((box) => Math.round(box.top))).size;
    }"""
    for width in (660, 320):
        page.set_viewport_size({"width": width, "height": 700})
        assert [cells.nth(at).evaluate(lines) for at in (2, 3, 4)] == [1, 1, 1]
    assert page.locator(".table").evaluate("table => table.scrollWidth <= table.clientWidth")
    assert "접수일" in cells.nth(2).evaluate("cell => getComputedStyle(cell, '::before').content")
