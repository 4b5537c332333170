import asyncio
import io
import os
import re
import signal
import subprocess
from contextlib import suppress

import pytest
from aiohttp import ClientSession, web
from aiohttp.test_utils import TestServer as Relay
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from axhub.cli.chat_view import TerminalView
from axhub.hub_client import ChatClient
from tests.support import scripted_model as script
from tests.support.programs import free_port, wait_until
from tests.support.system import AXHUB, System, clean_environment, model_settings

RRN = "900315-2234567"
CTRL_C = "\x03"


@pytest.fixture(scope="module")
def system(tmp_path_factory, model):
    with System(tmp_path_factory.mktemp("up"), **model_settings(model)) as running:
        yield running


def chat(system, *arguments, stdin="", **settings):
    command = [*AXHUB, "chat", "--data-dir", system.data_dir, *arguments]
    environment = clean_environment(PYTHONUTF8="1", **settings)
    return subprocess.run(
        command, input=stdin, env=environment, capture_output=True, encoding="utf-8", timeout=120
    )


def test_one_turn_shows_the_call_and_masks(system, model, tmp_path):
    model.play(
        script.call("customer.info.profile.search", rrn=script.token("RRN")),
        script.say(lambda request: script.token("PERSON", "tool")(request) + " 님입니다."),
    )
    (file := tmp_path / "memo.txt").write_text("위임장", "cp949")
    result = chat(system, f"{RRN} 조회", "--attach", file)
    assert (result.returncode, result.stderr) == (0, "")
    attached, _, call, verdict, whose, answer = result.stdout.splitlines()
    assert re.fullmatch(r"Attached: att_\w{8} \(text, 3 characters\)", attached)
    assert "\n> 위임장\n" in script.newest(model.requests[0], "user")
    assert call == 'Tool: customer.info.profile.search {"rrn": "900315-2******"}'
    assert verdict.startswith("ALLOW")
    assert re.fullmatch(r"Customer: 김\*연 900315-2\*+ 010-\*+-6789 #[0-9a-f]{6}", whose)
    assert answer == "김*연 님입니다."


@pytest.mark.parametrize(
    ("arguments", "sent"), [((), ["하나", "둘"]), (("-",), ["하나\r\n\r\n둘\r\n"])]
)
def test_piped_text_is_one_conversation(system, model, arguments, sent):
    model.play()
    key = system.demo["keys"]["claims-agent"]
    piped = "\ufeff하나\r\n\r\n둘\r\n"
    result = chat(system, "--url", system.url + "/", *arguments, stdin=piped, AXHUB_API_KEY=key)
    assert result.returncode == 0
    assert [m["content"] for m in model.requests[-1]["messages"] if m["role"] == "user"] == sent


@pytest.mark.parametrize(
    ("arguments", "key", "cause"),
    [
        (["hi", "--as", "nobody"], "", "counselor2"),
        (["hi", "--data-dir", "missing"], "", "axhub up"),
        (["hi", "--url", "{hub}"], "", "AXHUB_API_KEY"),
        (["hi", "--url", "{hub}"], "wrong", "UNAUTHENTICATED"),
        (["hi", "--url", "{closed}"], "any", "No hub answers"),
        (["hi", "--url", "no-scheme"], "any", "http://host:port"),
        ([], "", "no message"),
        (["hi"], "", "MODEL_"),
    ],
)
def test_a_failure_is_one_line(system, model, arguments, key, cause):
    model.play(script.raw(script.chunk(content="Half"), script.error_chunk()))
    places = {"hub": system.url, "closed": f"http://127.0.0.1:{free_port()}"}
    result = chat(system, *(word.format(**places) for word in arguments), AXHUB_API_KEY=key)
    [line] = result.stderr.splitlines()
    assert result.returncode == 1
    assert cause in line


SMS = script.call("notification.message.sms.send", to=script.token("PHONE"), text="접수")
PAYOUT = script.call(
    "payment.payout.account.update", rrn=script.token("RRN"), account=script.token("ACCOUNT")
)


def times_sent(system, digits):
    return sum(digits in str(request["body"]) for request in system.mci_requests())


def approval_route(output):
    return re.search(r"/api/approvals/\w+/approve", output)[0]


@pytest.fixture
def terminal(system):
    """Starts a chat on a pseudo-terminal, and gives `type_in` and `read_until`."""
    ours, theirs = pytest.importorskip("pty").openpty()
    os.set_blocking(ours, False)
    seen, processes = bytearray(), []

    def has_shown(text):
        with suppress(BlockingIOError):
            seen.extend(os.read(ours, 65536))
        return text.encode() in seen

    def read_until(text):
        wait_until(lambda: has_shown(text), f"the terminal shows {text}")
        return seen.decode(errors="replace")

    def type_in(text):
        if text == CTRL_C:
            # It is not the process's controlling terminal, so the key alone sends no signal.
            processes[-1].send_signal(signal.SIGINT)
        else:
            os.write(ours, text.encode())

    def start(*message):
        command = [*AXHUB, "chat", "--data-dir", system.data_dir, *message]
        environment = clean_environment(PYTHONUTF8="1")
        processes.append(subprocess.Popen(command, stdin=theirs, stdout=theirs, env=environment))
        return type_in, read_until

    yield start
    for process in processes:
        process.kill()
        process.wait()
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize(
    ("answer", "phone", "verdict", "sent"),
    [("y", "01077770001", "ALLOW for", 1), ("", "01077770002", "REJECTED for", 0)],
)
def test_a_terminal_asks_before_a_write(system, model, terminal, answer, phone, verdict, sent):
    model.play(SMS, script.say("Finished."))
    type_in, read_until = terminal(f"{phone}로 문자")
    asked = read_until("Approve?")
    assert f"010-****-{phone[-4:]}" in asked
    assert asked.count("Customer: not known") == 1
    assert times_sent(system, phone) == 0
    type_in(answer + "\n")
    assert verdict in read_until("Finished.")
    assert times_sent(system, phone) == sent


def test_a_terminal_waits_for_a_second_person(system, model, terminal):
    model.play(PAYOUT, script.say("Finished."))
    _, read_until = terminal("781202-2567890 지급 계좌를 신한 110777700003로 변경")
    asked = read_until("Waiting")
    assert 'Changes account: "110-******-321" when requested -> "110-******-003"' in asked
    assert "Customer: 김*연 781202-2******" in asked
    assert system.request("approver", "POST", approval_route(asked)).is_success
    assert "Approve?" not in read_until("Finished.")
    assert times_sent(system, "110777700003") == 1


def test_piped_input_approves_nothing_and_says_where_to(system, model):
    model.play(SMS, script.say("It still waits."))
    result = chat(system, stdin="01077770004로 문자\ny\n")
    assert (result.returncode, times_sent(system, "01077770004")) == (0, 0)
    assert system.request("counselor", "POST", approval_route(result.stdout)).is_success
    assert times_sent(system, "01077770004") == 1


def test_ctrl_c_stops_the_turn_and_frees_the_conversation(model, terminal):
    model.play(script.raw(script.chunk(content="Wait. "), script.Pause(60)), script.say("Next."))
    type_in, read_until = terminal()
    read_until("> ")
    type_in("one\n")
    read_until("Wait.")
    type_in(CTRL_C)
    read_until("Stopped.")
    type_in("two\n")
    assert "BUSY" not in read_until("Next.")
    sent = [m["content"] for m in model.requests[-1]["messages"] if m["role"] == "user"]
    assert sent == ["one", "two"]


async def test_a_dropped_connection_loses_nothing_and_repeats_nothing(system, model):
    model.play(script.say("하나 둘 셋 넷"))
    resumed_after = []

    async def relay(request):
        """Passes no event the first time, and then one and a half at a time."""
        resumed_after.append(request.headers.get("Last-Event-ID"))
        sent = {"data": await request.read(), "headers": request.headers}
        async with ClientSession() as http, http.post(system.url + request.path, **sent) as reply:
            frames = re.findall(rb"id: .*?\n\n", await reply.read(), re.DOTALL)
        response = web.StreamResponse()
        await response.prepare(request)
        if len(resumed_after) > 1:
            await response.write(frames[0] + b"".join(frames[1:2])[:-9])
            await asyncio.sleep(0.1)
        request.transport.close()
        return response

    app = web.Application()
    app.router.add_post("/api/chat", relay)
    async with Relay(app, host="127.0.0.1") as server:
        client = ChatClient(str(server.make_url("")), system.demo["keys"]["claims-agent"])
        events = [event async for event in client.turn("hi")]
    assert [name for name, _ in events].count("start") == len(model.requests) == 1
    assert "".join(data.get("text", "") for _, data in events) == "하나 둘 셋 넷"
    assert len(set(resumed_after) - {None}) == len(events)


def shown(deltas):
    console = Console(file=io.StringIO(), force_terminal=True, soft_wrap=True)
    view = TerminalView(console)
    view.show("masks", {"RRN_k3x7a2bd": "900315-2******", "PERSON_abcdefgh": "김*연"})
    for delta in deltas:
        view.show("delta", {"text": delta})
    view.end_line()
    return console.file.getvalue()


@given(st.sets(st.integers(0, 50)))
def test_masks_do_not_depend_on_where_the_text_is_split(cuts):
    text, edges = "PERSON_abcdefgh 님: RRRN_k3x7a2bd, RRN_k3", [0, *sorted(cuts), None]
    deltas = [text[edges[at] : edges[at + 1]] for at in range(len(edges) - 1)]
    assert shown(deltas) == "김*연 님: R900315-2******, RRN_k3\n"


def test_a_request_is_repeated_with_its_warning_if_another_customer_came_after_it():
    console = Console(file=io.StringIO(), soft_wrap=True)
    view = TerminalView(console)
    request = {"approvalId": "a", "title": "Change", "name": "x.update", "arguments": {"day": 2}}
    request |= {"before": {"day": None}, "warning": "ANOTHER_CUSTOMER"}
    request |= {"customers": [{"rrn": "RRN_aaaaaaaa", "tag": "3fa9c1"}]}
    other = [{"rrn": "RRN_bbbbbbbb", "tag": "77d0e2"}]
    view.show("approval_required", request)
    view.show("tool_result", {"decision": "ALLOW", "durationMs": 1, "customers": other})
    view.show_request(request)
    card = [
        'Needs approval: Change (x.update) {"day": 2}',
        "Changes day: nothing when requested -> 2",
        "Customer: RRN_aaaaaaaa #3fa9c1",
        "WARNING: This is not the customer who was looked at before.",
    ]
    between = ["ALLOW in 1 ms", "Customer: RRN_bbbbbbbb #77d0e2"]
    assert console.file.getvalue().splitlines() == [*card, *between, *card]


def test_text_cannot_drive_the_terminal():
    assert shown(["\x1b", "[2J\x9b\r\u202e[red]a[/] :smile:"]) == "[2J[red]a[/] :smile:\n"


@pytest.mark.parametrize("is_terminal", [True, False])
def test_thinking_shows_on_a_terminal_until_the_next_event_and_splits_no_text(is_terminal):
    console = Console(file=io.StringIO(), force_terminal=is_terminal, _environ={}, soft_wrap=True)
    view = TerminalView(console)
    for text in ("One, ", "two."):
        view.show("thinking", {})
        view.show("delta", {"text": text})
    view.end_line()
    before, _, after = console.file.getvalue().rpartition("\x1b[2K")
    assert ("is thinking" in before, after) == (is_terminal, "One, two.\n")
