"""The processes that `axhub up` starts, and stops again."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress

from hub_core.errors import StartupError

_STOP_SECONDS = 8


class Children:
    def __init__(self) -> None:
        self._processes: dict[str, subprocess.Popen[str]] = {}

    def start(self, label: str, arguments: list[str], settings: Mapping[str, str]) -> None:
        """A child gets its own settings, and none of the hub's keys or store addresses."""
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.upper().startswith(("AXHUB_", "OPENROUTER_"))
        }
        self._processes[label] = subprocess.Popen(  # noqa: S603
            [sys.executable, "-P", "-m", "axhub.local.child", *arguments],
            env=inherited | dict(settings),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE if arguments[0] == "mock" else None,
            text=True,
        )

    def first_line(self, label: str) -> str:
        output = self._processes[label].stdout
        line: str = output.readline().strip() if output else ""
        if not line:
            raise StartupError(f"The {label} did not start.")
        return line

    def require_running(self) -> None:
        for label, process in self._processes.items():
            if process.poll() is not None:
                raise StartupError(f"The {label} stopped while starting.")

    def close(self) -> None:
        # A child stops when its standard input closes, which also covers our being killed.
        for process in self._processes.values():
            if process.stdin:
                process.stdin.close()
        deadline = time.monotonic() + _STOP_SECONDS
        for process in self._processes.values():
            with suppress(subprocess.TimeoutExpired):
                process.wait(max(0, deadline - time.monotonic()))
            process.kill()
            process.wait()
