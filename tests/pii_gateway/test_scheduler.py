"""The order in which work runs. Nothing here is timed, and no process starts."""

import asyncio
import itertools
import os
import random
import threading
from concurrent.futures import Future
from contextlib import closing

import pytest

from pii_gateway.masking import scheduler as scheduler_module
from pii_gateway.masking.scheduler import Scheduler
from pii_gateway.masking.scheduling.capacity import default_process_count
from pii_gateway.masking.scheduling.fair_queue import FairQueue, Request

LONG = "가" * 32_000


class Line:
    """A queue, and the requests that it has let begin."""

    def __init__(self, places):
        self.queue, self.begun, self.running = FairQueue(places), [], []

    def join(self, caller, cost, times=1):
        for _ in range(times):
            self.queue.join(request := Request(caller, cost, cost < 8000, self._begin))
        return request

    def _begin(self, request):
        self.begun.append(request)
        self.running.append(request)

    def finish(self, count=1):
        for _ in range(count):
            self.queue.leave(self.running.pop(0))

    @property
    def order(self):
        return "".join(request.caller for request in self.begun)


@pytest.mark.parametrize("caller", ["a", "b"])
def test_a_small_request_begins_while_large_ones_hold_their_places(caller):
    line = Line(2)
    line.join("a", 32_000, 10)
    small = line.join(caller, 2000)
    assert (line.running[2:], line.queue.waiting) == ([small], 8)


def test_a_caller_who_comes_late_takes_turns_and_has_saved_no_credit():
    line = Line(1)
    line.join("a", 32_000, 50)
    line.finish(4)
    line.join("b", 32_000, 3)
    line.finish(6)
    assert line.order == "aaaaa" + "ababab"


def test_callers_get_equal_shares_of_characters_and_not_of_requests():
    line = Line(1)
    line.join("a", 32_000, 10)
    line.join("b", 8000, 40)
    line.finish(25)
    assert (line.order[1:].count("a"), line.order.count("b")) == (5, 20)


def test_a_stream_of_new_callers_does_not_starve_a_large_request():
    line = Line(1)
    line.join("x", 2000, 2)
    large = line.join("a", 32_000)
    for newcomer in range(17):
        line.join(str(newcomer), 2000)
        line.finish()
    assert large in line.begun


def test_waiting_while_small_requests_pass_earns_a_backlog_no_credit():
    line = Line(1)
    line.join("a", 32_000, 10)
    for _ in range(100):
        line.queue.leave(line.join("x", 4000))
        line.running.pop()
    line.join("b", 32_000)
    line.finish(3)
    assert "b" in line.order


def test_each_request_begins_once_within_the_places_unless_withdrawn():
    for seed in range(30):
        chance, line, wanted = random.Random(seed), Line(3), []
        for _ in range(100):
            request = line.join(chance.choice("abcd"), chance.choice([200, 4000, 32_000]))
            if not (chance.random() < 0.2 and request.outcome.cancel()):
                wanted.append(request)
            assert len(line.running) <= 4
            assert sum(not request.is_small for request in line.running) <= 3
            assert len(line.running) >= 3 or not line.queue.waiting
            line.finish(chance.random() < 0.6 and bool(line.running))
        while line.running:
            line.finish()
        assert sorted(map(id, line.begun)) == sorted(map(id, wanted))
        assert line.queue.waiting == 0


class HeldPool:
    """Stands in for the processes. The test decides when a scan ends."""

    def __init__(self):
        self.is_ready, self.has_started, self.scans = False, False, []

    @property
    def is_busy(self):
        return any(not outcome.done() for *_, outcome in self.scans)

    def submit(self, caller, job, size, *, is_small):
        self.scans.append((caller, job, outcome := Future()))
        return outcome

    def warm_up(self):
        self.has_started = True

    def stop(self):
        for *_, outcome in self.scans:
            outcome.cancel()

    close = stop


@pytest.fixture
def pool():
    return HeldPool()


@pytest.fixture
async def scheduler(detector, pool):
    with closing(Scheduler(detector, pool)) as scheduler:
        yield scheduler


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.002)


async def dropped(scheduler, tasks):
    for task in tasks:
        task.cancel()
    await until(lambda: not scheduler.unfinished)


def scan(scheduler, caller, text, size=None):
    return asyncio.create_task(scheduler.run(caller, lambda one: one.detect(text), size))


async def test_short_work_passes_fifty_long_texts_of_unknown_size(scheduler, pool):
    earlier = set(threading.enumerate())
    long_ones = [scan(scheduler, "ann", LONG) for _ in range(50)]
    for caller in ("ann", "bob"):
        assert [span.kind for span in await scan(scheduler, caller, "010-2345-6789")] == ["PHONE"]
    await until(lambda: len(pool.scans) == 50)
    assert scheduler.unfinished == 50
    for *_, outcome in pool.scans:
        outcome.set_result([])
    assert await asyncio.gather(*long_ones) == [[]] * 50
    assert (len(pool.scans), scheduler.unfinished) == (50, 0)
    await until(lambda: len(set(threading.enumerate()) - earlier) <= 8)


async def test_one_caller_has_only_so_many_threads_and_a_cancelled_scan_frees_one(scheduler, pool):
    long_ones = [scan(scheduler, "ann", LONG) for _ in range(70)]
    await until(lambda: len(pool.scans) == 64)
    assert await scan(scheduler, "bob", "안녕") == []
    assert len(pool.scans) == 64
    for task in long_ones[:64]:
        task.cancel()
    await until(lambda: len(pool.scans) == 70 and scheduler.unfinished == 6)
    assert [outcome.cancelled() for *_, outcome in pool.scans] == [True] * 64 + [False] * 6
    await dropped(scheduler, long_ones)


async def test_a_callers_own_large_texts_leave_it_threads_for_short_work(scheduler, pool):
    large = [scan(scheduler, "ann", LONG, len(LONG)) for _ in range(70)]
    await until(lambda: len(pool.scans) >= 32)
    short = scan(scheduler, "ann", "안녕")
    await until(lambda: short.done() or len(pool.scans) == 64)
    assert short.done()
    await dropped(scheduler, large)


@pytest.mark.parametrize(("size", "most"), [(len(LONG), 5), (None, 10 + 8)])
async def test_threads_are_bounded_however_many_users_an_agent_acts_for(
    detector, pool, monkeypatch, size, most
):
    monkeypatch.setattr(scheduler_module, "_LARGE", 5)
    monkeypatch.setattr(scheduler_module, "_LONG", 10)
    with closing(Scheduler(detector, pool)) as scheduler:
        tasks = [scan(scheduler, f"agent/{user}", LONG, size) for user in range(40)]
        for answered in range(40):
            expected = min(answered + most, 40)
            await until(lambda: len(pool.scans) >= expected)  # noqa: B023
            assert len(pool.scans) - answered <= most
            pool.scans[answered][2].set_result([])
        assert await asyncio.gather(*tasks) == [[]] * 40


async def test_a_flood_of_short_work_leaves_places_for_other_callers(scheduler):
    begun, go_on = [], threading.Event()

    def work(_):
        begun.append(True)
        go_on.wait(60)

    flood = asyncio.gather(*(scheduler.run("ann", work, 200) for _ in range(30)))
    await until(lambda: len(begun) == 2)
    assert await scheduler.run("bob", lambda _: len(begun), 200) == 2
    go_on.set()
    await flood
    assert len(begun) == 30


async def test_long_work_in_the_hub_runs_singly_and_is_dropped_with_its_caller(scheduler):
    begun, go_on = [], threading.Event()

    def start(name, size):
        work = lambda _: (begun.append(name), go_on.wait(60))  # noqa: E731
        return asyncio.create_task(scheduler.run("ann", work, size))

    first = start("first", 32_000)
    await until(lambda: begun)
    gone, last = start("gone", 32_000), start("last", 32_000)
    await until(lambda: scheduler.queue.waiting == 2)
    medium = start("medium", 2000)
    await until(lambda: len(begun) == 2)
    gone.cancel()
    await until(lambda: scheduler.unfinished == 3)
    go_on.set()
    await asyncio.gather(first, medium, last)
    assert begun == ["first", "medium", "last"]


async def test_long_work_that_never_ends_takes_turns_and_stops_when_cancelled(scheduler):
    begun = threading.Event()

    def endless(detector):
        begun.set()
        for _ in detector.paced(itertools.count()):
            pass

    first = asyncio.create_task(scheduler.run("ann", endless, 32_000))
    await until(begun.is_set)
    assert await scheduler.run("bob", lambda _: "done", 32_000) == "done"
    first.cancel()
    await until(lambda: not scheduler.unfinished)


async def test_many_leaves_are_scanned_side_by_side_and_come_back_in_order(
    scheduler, pool, detector
):
    pool.is_ready = True
    texts = [(f"010-2345-{n:04}", "phone") for n in range(150)]
    work = asyncio.create_task(scheduler.run("ann", lambda one: one.detect_all(texts), None))
    await until(lambda: len(pool.scans) == 3)
    for _, job, outcome in reversed(pool.scans):
        outcome.set_result(job(detector))
    assert [span.value for [span] in await work] == [f"0102345{n:04}" for n in range(150)]


async def test_medium_texts_start_the_processes_only_when_they_pile_up(scheduler, pool):
    text, go_on = "." * 700, threading.Event()
    assert await scan(scheduler, "ann", text) == []
    assert not pool.has_started
    holding = [scheduler.run("ann", lambda _: go_on.wait(60), 2000) for _ in range(4)]
    holding = asyncio.gather(*holding)
    await until(lambda: scheduler.queue.waiting == 2)
    flood = [scan(scheduler, "bob", text)]
    await until(lambda: scheduler.queue.waiting == 3)
    go_on.set()
    await asyncio.gather(holding, *flood)
    assert (pool.has_started, pool.scans) == (True, [])


async def test_an_ordinary_text_leaves_the_hub_only_when_that_is_busy(scheduler, pool):
    pool.is_ready, text = True, "." * 700
    assert (await scan(scheduler, "ann", text), pool.scans) == ([], [])
    tasks = [scan(scheduler, "ann", LONG)]
    await until(lambda: pool.scans)
    tasks.append(scan(scheduler, "bob", text))
    await until(lambda: len(pool.scans) == 2)
    for *_, outcome in pool.scans:
        outcome.set_result(["found elsewhere"])
    assert await asyncio.gather(*tasks) == [["found elsewhere"]] * 2


GIB = str(2**30)


@pytest.mark.parametrize(
    ("groups", "files", "count"),
    [
        ("", {}, 32),
        ("0::/", {"cpu.max": "max 100000", "memory.max": "max"}, 32),
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/a/b", {"a/cpu.max": "50000 100000", "a/b/cpu.max": "max 100000"}, 1),
        ("0::/", {"memory.max": str(2 * 2**30)}, 6),
        ("0::/", {"memory.max": GIB}, 0),
        ("1:cpu:/x", {"cpu/cpu.cfs_quota_us": "400000", "cpu/cpu.cfs_period_us": "100000"}, 4),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 32),
        ("4:memory:/x", {"memory/x/memory.limit_in_bytes": GIB}, 0),
    ],
)
def test_the_count_of_processes_keeps_within_a_containers_limits(
    tmp_path, monkeypatch, groups, files, count
):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(32), raising=False)
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert default_process_count(shares_models=True, root=tmp_path) == count
    assert default_process_count(shares_models=False, root=tmp_path) == min(count, 2)
