"""Starts programs on loopback, and reads what they cost."""

import asyncio
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Awaitable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TypeVar

import psutil

ROOT = Path(__file__).parents[2]
HOST = "127.0.0.1"
_START_SECONDS = 300
_INHERITED = ("PATH", "LANG", "TMPDIR")

T = TypeVar("T")


class NotMeasuredError(Exception):
    """A system could not be installed or started."""


def note(text: str) -> None:
    sys.stderr.write(f"{text}\n")


async def until_terminated(work: Awaitable[T]) -> T:
    """So that SIGTERM lets a run clean up, as Ctrl-C does."""
    running = asyncio.ensure_future(work)
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, running.cancel)
    return await running


def url_of(port: int) -> str:
    return f"http://{HOST}:{port}"


def _with_children(roots: Iterable[psutil.Process]) -> list[psutil.Process]:
    return [one for root in roots for one in (root, *root.children(recursive=True))]


def cpu_seconds(roots: Iterable[psutil.Process]) -> float:
    """User and system time of all threads and descendants, and of those that they waited for."""
    total = 0.0
    for process in _with_children(roots):
        with suppress(psutil.NoSuchProcess, OSError):
            times = process.cpu_times()
            total += times.children_user + times.children_system
            if sys.platform == "linux":
                # The id that clock_getcpuclockid(3) gives. /proc counts only in ticks of 10 ms.
                total += time.clock_gettime(~process.pid << 3 | 2)
            else:
                total += times.user + times.system
    return total


def memory_mb(roots: Iterable[psutil.Process]) -> float:
    """With their children. A page that several share counts once, where the system can tell."""
    total = 0
    for process in _with_children(roots):
        with suppress(psutil.NoSuchProcess):
            try:
                total += process.memory_full_info().pss
            except (AttributeError, psutil.AccessDenied):
                total += process.memory_info().rss
    return total / 1e6


class Processes(ExitStack):
    """Each program logs into `folder`, and inherits no key or proxy setting."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder
        self._ports: set[int] = set()

    def free_port(self) -> int:
        """Never the same twice: a program that is still starting does not yet hold its own."""
        while True:
            with socket.create_server((HOST, 0)) as probe:
                port = int(probe.getsockname()[1])
            if port not in self._ports:
                self._ports.add(port)
                return port

    async def serve(
        self,
        name: str,
        command: Sequence[object],
        port: int,
        settings: Mapping[str, str] | None = None,
        user: str | None = None,
    ) -> psutil.Process:
        """Returns once the program listens on `port`."""
        log = self.folder / f"{name}.log"
        process = self._start(command, settings or {}, log, user)
        deadline = time.monotonic() + _START_SECONDS
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError):
                _, writer = await asyncio.open_connection(HOST, port)
                writer.close()
                return process
            await asyncio.sleep(0.1)
        sys.stderr.write(log.read_text(errors="replace")[-2000:])
        raise NotMeasuredError(f"{name} did not start")

    def _start(
        self, command: Sequence[object], settings: Mapping[str, str], log: Path, user: str | None
    ) -> psutil.Popen:
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        with log.open("wb") as output:
            process = psutil.Popen(
                [str(word) for word in command],
                env={**inherited, "HOME": str(self.folder), **settings},
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                user=user,
            )
        self.callback(_stop, process)
        return process


def _stop(process: psutil.Popen) -> None:
    with suppress(psutil.NoSuchProcess):
        family = _with_children([process])
        process.terminate()
        for survivor in psutil.wait_procs(family, timeout=10)[1]:
            survivor.kill()
