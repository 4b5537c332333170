"""Starts scanning processes, and talks to one.

`multiprocessing` does not fit: its children inherit the hub's keys with its environment, and its
pools can neither end one process that hangs nor outlive one that dies.
"""

import io
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from pii_gateway.detection.names.recognizer import NameRecognizer, build_name_recognizer
from pii_gateway.detection.operator_config import DetectionConfig

CAN_FORK = sys.platform == "linux"
"""Elsewhere, system libraries are not safe to use after a fork."""

_CHILD = "pii_gateway.masking.scheduling.child"
_START_SECONDS = 180
# What it takes to find Python's libraries, read their paths and tell the date.
_INHERITED = (
    *("PATH", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONUTF8", "LANG", "LC_ALL", "LC_CTYPE", "TZ"),
    *("HOME", "TMPDIR", "SYSTEMROOT", "USERPROFILE", "TEMP"),
)
_HUB_SETTINGS = ("AXHUB_", "OPENROUTER_", "REDIS_PASSWORD", "POSTGRES_PASSWORD")


class ScanError(Exception):
    """Its text quotes no input."""


class ProcessDiedError(ScanError):
    pass


@dataclass
class ScanProcess:
    """One thread uses it at a time."""

    requests: IO[bytes]
    replies: IO[bytes]
    kill: Callable[[], None]

    def exchange(self, request: bytes, seconds: float) -> Any:
        """Whatever goes wrong, the process is of no further use."""
        overdue = threading.Event()

        def give_up() -> None:
            overdue.set()
            self.kill()

        try:
            with _after(seconds, give_up):
                self.requests.write(request)
                self.requests.flush()
                return pickle.load(self.replies)  # noqa: S301
        except (OSError, EOFError, pickle.UnpicklingError):
            self.close()
        if overdue.is_set():
            raise ScanError("a scanning process gave no answer in time")
        raise ProcessDiedError("a scanning process has ended")

    def close(self) -> None:
        for pipe in (self.requests, self.replies):
            with suppress(OSError):
                pipe.close()


@contextmanager
def _after(seconds: float, action: Callable[[], None]) -> Iterator[None]:
    timer = threading.Timer(seconds, action)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        """An index of known values refers to the name model, which each process has already."""
        return (build_name_recognizer, ()) if isinstance(value, NameRecognizer) else NotImplemented


def encoded(job: object) -> bytes:
    _Pickler(buffer := io.BytesIO()).dump(job)
    return buffer.getvalue()


class Launcher:
    """On Linux, the processes are forks of one that has loaded the models, and share its memory."""

    def __init__(self, config: DetectionConfig, *, forks: bool = CAN_FORK) -> None:
        self._config = config
        self._forks = forks
        self._launching, self._lock = threading.Lock(), threading.Lock()
        self._children: list[subprocess.Popen[bytes]] = []
        self._fork_server: socket.socket | None = None
        self._is_closed = False

    def launch(self) -> ScanProcess:
        with self._launching:
            if not self._forks:
                return self._spawn()
            if self._fork_server:
                try:
                    return self._fork(self._fork_server)
                except (OSError, ScanError):
                    if _is_listening(self._fork_server):
                        raise
                self._end_children()
            self._fork_server, theirs = socket.socketpair()
            with theirs:
                self._start("fork", theirs.fileno(), subprocess.DEVNULL)
            return self._fork(self._fork_server)

    def close(self) -> None:
        """Scans that are under way fail."""
        self._is_closed = True
        self._end_children()

    def _fork(self, server: socket.socket) -> ScanProcess:
        (their_requests, requests), (replies, their_replies) = os.pipe(), os.pipe()
        process = ScanProcess(
            os.fdopen(requests, "wb"), os.fdopen(replies, "rb"), self._end_children
        )
        with ExitStack() as theirs, suppress(OSError):
            theirs.callback(os.close, their_requests)
            theirs.callback(os.close, their_replies)
            socket.send_fds(server, [b"\0"], [their_requests, their_replies])
        pid = process.exchange(encoded(self._config), _START_SECONDS)

        def kill() -> None:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

        process.kill = kill
        return process

    def _spawn(self) -> ScanProcess:
        child = self._start("scan", subprocess.PIPE, subprocess.PIPE)
        assert child.stdin and child.stdout  # noqa: S101, PT018
        process = ScanProcess(child.stdin, child.stdout, child.kill)
        process.exchange(encoded(self._config), _START_SECONDS)
        return process

    def _start(self, role: str, stdin: int, stdout: int) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._is_closed:
                raise ScanError("the hub is stopping")
            child = subprocess.Popen(  # noqa: S603
                [sys.executable, "-B", "-P", "-m", _CHILD, role],
                stdin=stdin,
                stdout=stdout,
                # A library's warning or traceback may quote the text.
                stderr=subprocess.DEVNULL,
                env=_environment(has_plugins=bool(self._config.recognizers)),
                # Not a new session, since Linux compares priorities only within one.
                process_group=0 if self._forks else None,
            )
            self._children = [*(one for one in self._children if one.poll() is None), child]
            return child

    def _end_children(self) -> None:
        with self._lock:
            while self._children:
                child = self._children.pop()
                if self._forks:
                    with suppress(ProcessLookupError):
                        os.killpg(child.pid, signal.SIGKILL)
                child.kill()
                child.wait()
                if self._forks:
                    _reap_group(child.pid)
            if self._fork_server:
                self._fork_server.close()


def _is_listening(fork_server: socket.socket) -> bool:
    """It never writes, so there is something to read only once it has ended."""
    try:
        fork_server.recv(1, socket.MSG_DONTWAIT)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _reap_group(group: int) -> None:
    """A hub that is the first process of its container inherits the fork server's orphans."""
    with suppress(ChildProcessError):
        while True:
            os.waitpid(-group, 0)


def _environment(*, has_plugins: bool) -> dict[str, str]:
    """A plug-in may read variables of its own, so it gets all but the hub's."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name in _INHERITED or (has_plugins and not name.upper().startswith(_HUB_SETTINGS))
    }
    paths = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
    return inherited | {"PYTHONPATH": paths, "OPENBLAS_NUM_THREADS": "1"}
