"""Real scanning processes. Loading the models is dear, so the tests share one launcher."""

import ctypes
import os
import pickle
import signal
import sys
from contextlib import closing, contextmanager
from operator import methodcaller

import psutil
import pytest

from hub_core.errors import UnavailableError
from pii_gateway.detection.build import build_detector
from pii_gateway.detection.operator_config import DetectionConfig
from pii_gateway.masking.masker import ConversationMasker
from pii_gateway.masking.scheduler import Scheduler
from pii_gateway.masking.scheduling.pool import ScanPool
from pii_gateway.masking.scheduling.processes import Launcher, ScanError
from pii_gateway.masking.service import VaultlessMasker
from tests.support.programs import wait_until

pytestmark = [
    pytest.mark.xdist_group("scan-processes"),
    pytest.mark.skipif(sys.platform != "linux", reason="The processes are forks only on Linux"),
]

NOTE = (
    "김민준 고객(900315-2234567)은 위암 진단을 받았고, 민준이가 010-2345-6789로 연락했습니다. "
    "사번 EMP-12345, 출입증 B77881, 대표 번호 02-3456-7890, 과제명 푸른하늘. \ud800\n"
)


class SharedLauncher(Launcher):
    def close(self):
        """A pool that closes leaves the models loaded for the next test."""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("plug-in")


@pytest.fixture(scope="module")
def config(folder):
    plugin = {"class": "tests.support.moody_recognizer:Moody", "options": {"folder": str(folder)}}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BADGE_PATTERN", r"B\d{5}")
        patch.setenv("AXHUB_VAULT_KEYS", "made-up-key")
        yield DetectionConfig.model_validate(
            {
                "kinds": [{"name": "STAFF", "patterns": [r"EMP-\d{5}"]}],
                "allow": ["02-3456-7890"],
                "deny": {"STAFF": ["푸른하늘"]},
                "recognizers": [plugin],
            }
        )


@pytest.fixture(scope="module")
def launcher(config):
    yield (launcher := SharedLauncher(config))
    Launcher.close(launcher)


@contextmanager
def pool_of(launcher, **options):
    with closing(ScanPool(launcher, 2, **options)) as pool:
        yield pool


def scan(pool, text):
    return pool.submit("ann", methodcaller("detect", text), 0, is_small=True)


def kinds(pool):
    return [span.kind for span in scan(pool, "010-2345-6789").result()]


def fork_server():
    [found] = [c for c in psutil.Process().children() if not has_ended(c) and "fork" in c.cmdline()]
    return found


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def test_processes_find_what_the_hub_finds_with_the_operators_settings(config, launcher):
    def work(detector):
        masker = ConversationMasker(detector, lambda kind, value, _: f"{kind}_{hash(value)}", {})
        leaves = [(word, "memo") for word in NOTE.split()] * 6
        return masker.typed(NOTE * 2 + " " * 8000 + "민준 씨"), detector.detect_all(
            leaves, wary=True
        )

    detector, waits = build_detector(config), []
    pool = ScanPool(launcher, 2, waits.append)
    with closing(Scheduler(detector, pool)) as scheduler:
        assert kinds(pool) == ["PHONE"]
        masked, _ = found = await scheduler.run("ann", work, None)
    assert len(waits) >= 4
    assert found == work(detector)
    assert all(f"{kind}_" in masked for kind in ("PERSON", "RRN", "HEALTH", "STAFF", "BADGE"))
    assert "02-3456-7890" in masked
    assert "푸른하늘" not in masked


@pytest.mark.parametrize("mood", ["die", "raise"])
async def test_a_scan_that_fails_is_refused_and_quoted_nowhere(config, launcher, mood, capfd):
    pool = ScanPool(launcher, 2)
    with closing(Scheduler(detector := build_detector(config), pool)) as scheduler:
        with pytest.raises(UnavailableError) as refusal:
            await VaultlessMasker(detector, scheduler).mask(f"{mood} 900315-2234567".ljust(9000))
        assert refusal.value.code == "DETECTION_FAILED"
        assert kinds(pool) == ["PHONE"]
    assert "2234567" not in "".join(capfd.readouterr())


def test_a_process_that_hangs_is_ended_and_replaced(launcher):
    with pool_of(launcher, patience=0.2) as pool, pytest.raises(ScanError, match="in time"):
        scan(pool, "hang").result()
    wait_until(lambda: not fork_server().children(), "it has ended")
    with pool_of(launcher) as pool:
        assert kinds(pool) == ["PHONE"]


def test_processes_hold_no_key_give_way_and_outlast_a_stop_signal(launcher):
    with pool_of(launcher) as pool:
        wait_until(lambda: kinds(pool) and len(fork_server().children()) == 1, "one is left")
        [process] = fork_server().children()
        assert "AXHUB_VAULT_KEYS" not in process.environ()
        assert process.rlimit(psutil.RLIMIT_CORE) in ((0, 0), (1, 1))
        assert process.nice() == min(os.nice(0) + 10, 19)
        process.send_signal(signal.SIGTERM)
        process.send_signal(signal.SIGINT)
        assert kinds(pool) == ["PHONE"]
        assert fork_server().children() == [process]


@contextmanager
def adopting_orphans():
    """As a hub does that is the first process of its container."""
    set_child_subreaper, prctl = 36, ctypes.CDLL(None).prctl
    assert prctl(set_child_subreaper, 1, 0, 0, 0) == 0
    try:
        yield
    finally:
        prctl(set_child_subreaper, 0, 0, 0, 0)


def test_when_all_are_killed_the_next_scan_starts_them_again_and_leaves_no_zombie(launcher):
    with adopting_orphans(), pool_of(launcher) as pool:
        kinds(pool)
        killed = [fork_server(), *fork_server().children()]
        killed[0].kill()
        wait_until(lambda: has_ended(killed[0]), "its children are orphans")
        os.killpg(killed[0].pid, signal.SIGKILL)
        wait_until(lambda: all(map(has_ended, killed)), "they have ended")
        assert kinds(pool) == ["PHONE"]
    assert not [process for process in killed if process.is_running()]


def test_a_fork_that_fails_ends_no_other_process(launcher):
    with pool_of(launcher) as pool:
        kinds(pool)
        server = fork_server()
        allowed = server.rlimit(psutil.RLIMIT_NOFILE)
        # With no descriptor to spare, it cannot take a new process's pipes.
        server.rlimit(psutil.RLIMIT_NOFILE, (1, allowed[1]))
        with pytest.raises(ScanError):
            launcher.launch()
        server.rlimit(psutil.RLIMIT_NOFILE, allowed)
        assert fork_server() == server
        assert kinds(pool) == ["PHONE"]
        launcher.launch().close()


def test_even_a_busy_process_ends_with_a_hub_that_is_killed(launcher, folder):
    (note := folder / "hanging").unlink(missing_ok=True)
    process = launcher.launch()
    with closing(process):
        process.requests.write(pickle.dumps(methodcaller("detect", "hang")))
        process.requests.flush()
        busy = psutil.Process(int(wait_until(lambda: note.exists() and note.read_text(), "busy")))
        server = fork_server()
        # All that the processes can see of a SIGKILL is that the hub's descriptors close.
        launcher._fork_server.close()
        wait_until(lambda: has_ended(busy) and has_ended(server), "they have ended")
