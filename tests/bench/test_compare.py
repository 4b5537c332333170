"""The benchmark measures a real hub, and refuses a wrong answer. No time is asserted."""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import psutil
import pytest

from bench.compare import people
from bench.compare.clients import Answer
from bench.compare.payloads import Hides, Payloads, WrongAnswerError, answer_chunks
from bench.compare.processes import ROOT, cpu_seconds
from bench.compare.publish import publish
from bench.compare.result import Result
from bench.compare.rows.calls import measure_calls, to_pod
from bench.compare.rows.chat import measure_chunks
from bench.compare.rows.fairness import measure_fairness
from bench.compare.rows.results import check_rows, measure_look_ups, measure_results
from bench.compare.rows.streams import LEVEL_SECONDS, measure_streams
from bench.compare.servers.model import Script
from bench.compare.stage import open_stage
from bench.compare.systems.floor import start_floor
from bench.compare.systems.hub import start_hub
from bench.compare.systems.hub_tools import PHONE_TOOL
from bench.compare.targets import verdicts
from hub_core.limits import Limits
from tests.support.programs import require


@pytest.mark.slow
async def test_it_measures_the_hub_and_fails_on_a_wrong_answer(tmp_path, monkeypatch):
    require("redis-server")
    result = Result.begin("SQLite", 1)
    async with open_stage(tmp_path, rounds=1, round_seconds=0) as stage:
        hub, floor = await start_hub(stage, "axhub", 20, postgres=False), await start_floor(stage)
        callers = {"axhub-pod": to_pod(hub), "axhub-server": hub, "floor": floor}
        result.add("calls", await measure_calls(stage, callers))
        result.add("chunk", await measure_chunks(stage, {"axhub": hub, "floor": floor}))
        result.add("streams", await measure_streams(stage, hub, streams=3, seconds=1))
        monkeypatch.setattr("bench.compare.rows.fairness._CHATS_ALONE", 1)
        monkeypatch.setattr("bench.compare.rows.fairness._HEAD_START_SECONDS", 0)
        monkeypatch.setattr("bench.compare.rows.fairness.LONG_TEXTS", 2)
        monkeypatch.setattr("bench.compare.rows.results._LOOK_UPS", 1)
        result.add("fairness", await measure_fairness(stage, hub, chars=1500))
        result.add("result", await measure_results(stage, [hub], count=5))
        result.add("look-up", await measure_look_ups(stage, hub, count=5))

        with pytest.raises(WrongAnswerError, match="the model saw a planted value"):
            await measure_chunks(stage, {"floor": replace(floor, hides=Hides.ALL)})
        restoring = replace(floor, hides=Hides.RRN_AND_EMAIL, restores=True)
        with pytest.raises(WrongAnswerError, match="the model saw a planted value"):
            await measure_chunks(stage, {"floor": restoring})
        with pytest.raises(WrongAnswerError, match="the call failed"):
            await measure_calls(stage, {"axhub": replace(hub, echo_tool=PHONE_TOOL)})
        monkeypatch.setattr("bench.compare.rows.streams.proof_of", lambda phone: -1)
        crossed = (await measure_streams(stage, hub, streams=1, seconds=0.5))["axhub"]
        assert crossed["wrong"] == crossed["turns"] != [0]
        # The hub reads this text as JSON, so what comes back is not what was sent.
        monkeypatch.setattr(stage.payloads, "words", lambda: "[1]")
        with pytest.raises(WrongAnswerError, match="the echo differs"):
            await measure_calls(stage, {"axhub": hub})

    for lane in ("axhub-pod x1", "axhub-server x16"):
        assert result.median("calls", lane) > result.median("calls", lane, "helpersCpuMs") > 0
    assert result.median("fairness", "axhub", "missed") == 0
    assert result.median("fairness", "axhub", "values") > 0
    streams = result.figures["streams"]["axhub"]
    assert streams["errors"] == streams["wrong"] == [0] != streams["turns"]
    judged = {verdict.against for verdict in verdicts(result) if verdict.is_met is not None}
    counted = {"Values not masked", "Values that are no token of their kind"}
    assert judged == {"The chat alone", "One in a new conversation", *counted}

    (tmp_path / "images").mkdir()
    shutil.copy(ROOT / "docs" / "performance.md", tmp_path)
    publish(result, tmp_path)
    page = (tmp_path / "performance.md").read_text("utf-8")
    assert "| ContextForge | not measured |" in page
    assert "## Method" in page
    chart = ElementTree.parse(tmp_path / "images" / "performance.svg")
    assert {"AX Hub, to a pod", "Beside ten long texts"} <= set(chart.getroot().itertext())


def test_the_texts_differ_and_fit_the_default_limits():
    payloads, limits = Payloads(), Limits()
    one, other = (payloads.long_message(limits.max_message_chars) for _ in range(2))
    assert len(one.text) == len(other.text) == limits.max_message_chars
    assert all(value in one.text for value in one.planted(Hides.ALL))
    sentences = re.split(r"\.\s", one.text + other.text)
    assert len(set(sentences)) > 0.97 * len(sentences)

    for message in (payloads.message() for _ in range(50)):
        assert len(message.text) == 200
        assert len(message.ending.split()[-1]) > len("문.")

    first, second = (answer_chunks(199, message.text) for message in (one, other))
    assert first != second
    assert sorted(first) == sorted(second)

    rows = people.rows(1, 5000)
    body = json.dumps({"result": {"rows": rows}}, ensure_ascii=False, separators=(",", ":"))
    assert len(body.encode()) < limits.max_result_bytes
    assert len({value for row in rows for value in row.values()}) == 9950


def test_one_false_alarm_leaves_an_answer_right_and_a_second_does_not():
    payloads, script = Payloads(), Script(chunks=20)
    message = payloads.message()
    last, *others = reversed(dict.fromkeys(message.ending.removesuffix(".").split()))

    def check(received):
        Answer(text="".join(script.words(received)) + received).check(script, message, Hides.ALL)

    check(message.ending)
    check(masked := message.ending.replace(last, "PERSON_aaaaaaaa"))
    for wrong in (masked.replace(others[0], "PERSON_bbbbbbbb"), payloads.message().ending):
        with pytest.raises(WrongAnswerError, match="another message"):
            check(wrong)


def test_a_result_with_a_leak_or_a_shared_token_is_noticed():
    name = people.rows(1, 2)[1]["name"]
    first = {"name": "PERSON_aaaaaaaa", "phone": "PHONE_aaaaaaaa"}
    second = {"name": "PERSON_bbbbbbbb", "phone": "PHONE_bbbbbbbb"}

    def check(*rows, **more):
        return check_rows({"result": {"rows": rows}, **more}, seed=1, count=2)

    assert check(first, second) == []
    assert check(first, second | {"name": name}) == [name]
    with pytest.raises(WrongAnswerError, match="rows are missing"):
        check(first)
    with pytest.raises(WrongAnswerError, match="do not pair up"):
        check(first, first)
    with pytest.raises(WrongAnswerError, match="leaked"):
        check(first, second, warning=name)


@pytest.mark.parametrize(
    ("run_seconds", "grows_until", "is_met"),
    [(LEVEL_SECONDS, 180, True), (LEVEL_SECONDS, LEVEL_SECONDS, False), (300, 60, None)],
)
def test_memory_must_level_off_in_a_run_long_enough_to_show_it(run_seconds, grows_until, is_met):
    seconds = list(range(0, run_seconds, 2))
    memory = [900 + 3 * min(second, grows_until) / 60 for second in seconds]
    series = {"seconds": seconds, "memoryMb": memory, "hubMemoryMb": memory}
    counts = {"open": [500] * len(seconds), "errors": [0], "wrong": [0], "turns": [9000]}
    result = Result.begin("SQLite", 1)
    result.add("streams", {"axhub": series | counts})
    [level] = [one for one in verdicts(result) if one.against == "Memory in the second half"]
    assert level.is_met is is_met


_FORKS_A_WORKER = """
import multiprocessing, time

def burn():
    while time.process_time() < 0.3:
        pass

if __name__ == "__main__":
    worker = multiprocessing.get_context("forkserver").Process(target=burn)
    worker.start()
    worker.join()
    print(time.process_time(), flush=True)
    input()
"""


def test_cpu_includes_a_forkservers_worker_that_has_ended(tmp_path):
    (script := tmp_path / "parent.py").write_text(_FORKS_A_WORKER)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with psutil.Popen([sys.executable, script], **pipes) as parent:
        own = float(parent.stdout.readline())
        counted = cpu_seconds([parent])
        parent.communicate(b"\n")
    assert counted - own > 0.27
