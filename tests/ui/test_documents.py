"""A claim from its documents, under a scripted model: attach, preview, mask, confirm and file."""

import json
import re
from urllib.parse import unquote

import pytest
from playwright.sync_api import expect

from hub_core.tokens import token_pattern
from tests.support import scripted_model as script
from tests.support.browser import answered, send, sign_in, watched_page
from tests.support.certificate import VALUES, certificate_pdf, certificate_photo
from tests.support.programs import wait_until
from tests.support.scripted_model import call, say
from tests.support.system import System, model_settings

pytestmark = pytest.mark.xdist_group("ui-documents")

TERMS, CLAIM = "sales.terms.clause.search", "payment.claim.case.create"
FILE_NAME, AUTHOR = "<i>서류철-7Q4", "Quillon Vexby"
PLANTED = [*VALUES.values(), "2234567", "23456789", "가상로", "서류철", AUTHOR]
MISSED = "zelkova77"

TRANSFER = """([event, files, texts]) => {
  const data = new DataTransfer();
  for (const [name, hex] of files) data.items.add(new File([Uint8Array.fromHex(hex)], name));
  for (const [type, text] of Object.entries(texts)) data.setData(type, text);
  const [Event, field] =
    event === "paste" ? [ClipboardEvent, "clipboardData"] : [DragEvent, "dataTransfer"];
  const options = { [field]: data, bubbles: true, cancelable: true };
  document.getElementById("message").dispatchEvent(new Event(event, options));
}"""
SELECT = """(view, part) => {
  const texts = document.createTreeWalker(view, NodeFilter.SHOW_TEXT);
  while (texts.nextNode() && !texts.currentNode.data.includes(part));
  const [node, at] = [texts.currentNode, texts.currentNode.data.indexOf(part)];
  getSelection().setBaseAndExtent(node, at, node, at + part.length);
}"""


@pytest.fixture(scope="module")
def system(tmp_path_factory, model, own_store):
    # A small context, so that a text need not be huge to be read in parts.
    settings = model_settings(model) | {"AXHUB_MODEL_CONTEXT_TOKENS": "40000"}
    settings["AXHUB_REDIS_URL"] = own_store.url
    with System(tmp_path_factory.mktemp("up"), **settings) as running:
        yield running


@pytest.fixture(scope="module")
def signed_in(browser, system):
    with watched_page(browser, permissions=["clipboard-read", "clipboard-write"]) as page:
        sign_in(page, system)
        yield page


@pytest.fixture
def page(signed_in):
    signed_in.click("#new")
    return signed_in


def transfer(page, event, *files, texts=None):
    page.evaluate(TRANSFER, [event, [(name, data.hex()) for name, data in files], texts or {}])


def choose(page, *files):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Attach files").click()
    chooser.value.set_files([{"name": n, "mimeType": "", "buffer": data} for n, data in files])


def paste(page, text):
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    page.press("#message", "ControlOrMeta+v")


def ready(page, count=1):
    cards = page.locator("#tray .doc[data-state=ready]")
    expect(cards).to_have_count(count)
    return cards.first


def in_document(kind, nth=0):
    """An argument: a token from the conversation's first message."""

    def pick(request):
        first = next(one for one in request["messages"] if one["role"] == "user")
        return re.findall(token_pattern(kind), script.text_of(first["content"]))[nth]

    return pick


def first_clause(request):
    found = json.loads(script.newest(request, "tool"))
    return found.get("result", found)["clauses"][0]


def signed_pdf():
    # As long as the name that it replaces, so that the file's offsets hold.
    signed = certificate_pdf().replace(rb"/Author (\(anonymous\))", f"/Author ({AUTHOR})".encode())
    assert AUTHOR.encode() in signed
    return signed


def signed_photo():
    photo, comment = certificate_photo(), AUTHOR.encode()
    return photo[:2] + b"\xff\xfe" + (len(comment) + 2).to_bytes(2) + comment + photo[2:]


def leaks(places):
    """Each planted value, as it is and as JSON escapes it."""
    return [
        (place, value)
        for place, held in places.items()
        for value in PLANTED
        if value.encode() in held or json.dumps(value)[1:-1].encode() in held
    ]


@pytest.mark.parametrize(
    ("suffix", "build", "amount"), [("pdf", signed_pdf, 1_250_000), ("jpg", signed_photo, 870_000)]
)
def test_a_claim_is_filed_from_a_certificate(page, model, system, own_store, suffix, build, amount):
    urls = []
    page.on("request", lambda request: urls.append(unquote(request.url)))
    rrn, diagnosis, code = in_document("RRN"), in_document("HEALTH"), in_document("HEALTH", 1)
    search = call(TERMS, rrn=rrn, diagnoses=[diagnosis, code])
    facts = {"diagnosis": diagnosis, "diagnosisCode": code, "hospital": in_document("HOSPITAL")}
    claim = call(CLAIM, rrn=rrn, amount=amount, **facts)
    cite = say(lambda request: f"{first_clause(request)['article']}에 따라 보장됩니다. 제99조 참고")
    ask = say("문서의 값을 확인해 주세요.")
    model.play(search, ask, search, cite, claim, ask, claim, say("접수했습니다."))

    transfer(page, "drop", (f"{FILE_NAME}.{suffix}", build()))
    card = ready(page)
    expect(card.locator(".doc-name")).to_have_text(f"{FILE_NAME}.{suffix}")
    expect(card.get_by_text("Read by OCR")).to_have_count(int(suffix == "jpg"))
    expect(card.locator("td .chip[data-state=unconfirmed]", has_text="900315-2")).to_be_visible()
    assert model.requests == []

    send(page, "이 진단 보장되나요?")
    turn = answered(page)
    expect(page.locator("#tray .doc")).to_have_count(0)
    expect(turn.locator(".whole-value").first).to_have_text(VALUES["rrn"])
    expect(turn.locator(".go-on")).to_be_disabled()
    assert page.locator(".source").count() == 0

    def confirm_and_go_on(turn):
        waiting = turn.locator(".confirmation .confirm")
        for left in reversed(range(waiting.count())):
            waiting.first.click()
            expect(waiting).to_have_count(left)
        turn.locator(".go-on").click()

    confirm_and_go_on(turn)
    turn = answered(page, 2)
    clause = first_clause(model.requests[-1])
    expect(turn.locator(".prose")).to_contain_text(clause["article"])
    source = turn.locator(".source").first
    for field in ("productName", "version", "article"):
        expect(source.locator("summary")).to_contain_text(clause[field])
    expect(turn.locator(".sources")).not_to_contain_text("제99조")
    source.locator("summary").click()
    expect(source.locator(".document")).to_contain_text(clause["text"][:10])

    send(page, f"{amount}원으로 청구 접수해줘")
    answered(page, 3)
    page.reload()
    turn = answered(page, 3)
    expect(page.locator(".source").first).to_contain_text(clause["article"])
    page.click(".attached .doc-toggle")
    expect(page.locator(".attached [data-token^=RRN_]")).to_have_attribute("data-state", "known")
    expect(page.locator(".attached .to-confirm", has_text=VALUES["hospital"])).to_be_visible()
    confirm_and_go_on(turn)
    request = answered(page, 4).locator(".approval")
    for shown in (VALUES["diagnosis"], VALUES["hospital"], f"{amount:,}", "From a document"):
        expect(request).to_contain_text(shown)

    def filed():
        sent = (one["body"]["body"] for one in system.mci_requests())
        return [body for body in sent if body.get("clmAmt") == amount]

    assert filed() == []
    request.locator(".approve").click()
    expect(answered(page, 5).locator(".prose")).to_have_text("접수했습니다.")
    [body] = filed()
    assert [body[field] for field in ("rrno", "diagNm", "diagCd", "hospNm")] == [
        VALUES["rrn"].replace("-", ""),
        *(VALUES[field] for field in ("diagnosis", "code", "hospital")),
    ]

    stored = [page.context.storage_state(indexed_db=True), page.evaluate("({...sessionStorage})")]
    places = {
        "model": json.dumps(model.requests).encode() + str(model.requests).encode(),
        "Redis": own_store.dump(),
        "data folder and logs": system.on_disk(),
        "browser": str([stored, urls]).encode(),
    }
    assert leaks(places) == []
    # The search would find them: it finds the document's tokens, and the values that MCI got.
    assert rrn(model.requests[0]).encode() in places["data folder and logs"]
    assert leaks({"MCI": json.dumps(body).encode()})


def test_a_selected_word_is_masked_in_files_in_a_paste_and_in_what_was_sent(page, model):
    model.play()
    send(page, f"{MISSED} 건입니다")
    answered(page)
    choose(page, ("a.csv", f"항목,내용\n별칭,{MISSED}\n".encode()), ("b.txt", MISSED.encode()))
    table = ready(page, 2)
    table.locator(".document").evaluate(SELECT, MISSED[2:6])
    expect(table.get_by_label("Word to mask")).to_have_value(MISSED)
    table.locator(".document").press("Enter")
    expect(table.locator(".mask-outcome")).to_contain_text("already read")
    expect(table.locator("td .chip")).to_have_count(1)
    expect(page.locator(".question .chip")).to_have_count(1)

    paste(page, f"메모\n{MISSED} 연락처 {VALUES['phone']}\n참조 kestrel88")
    message = page.locator("#tray .doc", has_text="Your message")
    expect(message.locator(".chip")).to_have_count(2)
    message.get_by_label("Word to mask").fill("kestrel88")
    message.get_by_role("button", name="Mask").click()
    expect(message.locator(".chip")).to_have_count(3)
    page.check("#model-view")
    shown = message.locator(".document").inner_text()
    page.uncheck("#model-view")

    page.press("#message", "Enter")
    expect(answered(page, 2).locator(".attached .doc-name")).to_have_text(["a.csv", "b.txt"])
    given = script.newest(model.requests[-1], "user")
    assert "".join(shown.split()) in "".join(given.split())
    assert not any(word in str(model.requests[-1]) for word in (MISSED, "kestrel88"))


def test_a_refusal_names_its_cause_and_loses_nothing(page, model):
    model.play()
    page.fill("#message", "확인해 주세요")
    transfer(page, "paste", ("empty.pdf", b""), ("note.txt", b"a note"))
    ready(page)
    refused = page.locator("#tray .doc[data-state=refused]")
    expect(refused).to_contain_text("FILE_EMPTY")
    page.click("#language")
    expect(refused.get_by_role("alert")).to_contain_text("비어")
    page.click("#language")

    held = []
    page.route("**/api/attachments*", lambda route: held.append(route), times=1)
    with page.expect_request("**/api/attachments*"):
        choose(page, ("slow.txt", b"slow"))
    page.press("#message", "Enter")
    expect(page.locator("#tray")).to_contain_text("still being read")
    with page.expect_event("requestfailed"):
        page.locator(".doc[data-state=busy]").get_by_label("Remove the attachment").click()

    busy = {"error": {"code": "RATE_LIMITED", "message": "Wait."}}
    page.route("**/api/chat", lambda route: route.fulfill(status=429, json=busy), times=1)
    page.press("#message", "Enter")
    expect(page.locator("#alerts")).to_contain_text("too many requests")
    expect(page.locator("#message")).to_have_value("확인해 주세요")
    expect(ready(page)).to_be_visible()
    assert model.requests == []

    # A spreadsheet's cells come with a picture of them, which is not what was meant.
    transfer(page, "paste", ("image.png", b"x"), texts={"text/plain": "a", "text/html": "a"})
    page.fill("#message", "")
    page.press("#message", "Enter")
    expect(answered(page).locator(".doc-name")).to_have_text("note.txt")
    assert "a note" in script.newest(model.requests[-1], "user")


def test_a_paste_over_the_limit_is_attached_and_a_partial_reading_is_told(page, model):
    def attachment(request):
        return re.search(r"att_\w+", script.newest(request, "user"))[0]

    model.play(
        call("axhub_read_attachment", attachmentId=attachment, find="line 1999"), say("요약")
    )
    page.fill("#message", "요약해줘")
    paste(page, "\n".join(f"line {at}: nothing to see here" for at in range(2000)))
    card = ready(page)
    expect(card).to_contain_text("Pasted text")
    expect(card.locator(".doc-notes")).to_contain_text("parts")
    expect(card).not_to_contain_text("line 999:")
    card.get_by_text("Show more").click()
    expect(card).to_contain_text("line 999:")
    expect(page.locator("#message")).to_have_value("요약해줘")
    page.press("#message", "Enter")
    for _ in ("as it streams", "as it is stored"):
        turn = answered(page)
        expect(turn.locator(".unread")).to_contain_text(re.compile(r"read only \d+/\d+"))
        expect(turn.locator(".tool-search")).to_contain_text("Read part")
        page.reload()


def test_an_unsent_attachment_outlasts_a_reload_and_nothing_else(page, model, system):
    def unsent(conversation):
        path = f"/api/conversations/{conversation}/attachments"
        return system.request("counselor", "GET", path).json().get("attachments")

    def begin():
        with page.expect_response("**/api/attachments*") as upload:
            page.click(".starter[data-sample]")
        ready(page)
        conversation = upload.value.json()["conversationId"]
        assert unsent(conversation)
        return conversation

    model.play()
    conversation = begin()
    expect(page.locator("#message")).to_have_value(re.compile("covered"))
    page.get_by_role("button", name="Confirm Phone").press("Enter")
    phone = page.locator("#tray [data-token^=PHONE_]")
    expect(phone).to_be_focused()
    page.reload()
    expect(phone).to_have_attribute("data-state", "known")
    page.click("#tray [data-token^=RRN_]")
    expect(page.locator(".reveal-value")).to_have_text(VALUES["rrn"])
    page.get_by_role("button", name="This value is right").click()
    expect(page.locator("#tray [data-token^=RRN_]")).to_have_attribute("data-state", "known")

    page.click("#new")
    expect(page.locator("#tray .doc")).to_have_count(0)
    wait_until(lambda: not unsent(conversation), "the hub has dropped it")

    conversation = begin()
    page.click("#sign-out")
    page.wait_for_url("**/sign-in")
    assert not unsent(conversation)
    sign_in(page, system)
    expect(page.locator("#welcome")).to_be_visible()
    assert (page.locator(".doc").count(), model.requests) == (0, [])
