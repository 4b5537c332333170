"""The processes that `axhub up` starts, and stops again."""

import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress

from axhub.commands.stopping import STOP_SIGNALS, exit_on_signal, stop_deferred
from hub_core.errors import StartupError

_STOP_SECONDS = 8
# Ours, and what the hub's libraries read for themselves, such as OPENAI_API_KEY and PGPASSWORD.
_HUB_ONLY = re.compile("^AXHUB_|^OPENROUTER_|KEY|SECRET|TOKEN|PASSWORD", re.IGNORECASE)


class Children:
    def __init__(self) -> None:
        self._processes: dict[str, subprocess.Popen[str]] = {}
        exit_on_signal(self.close)

    @stop_deferred()
    def start(self, label: str, arguments: list[str], settings: Mapping[str, str]) -> None:
        """A child gets its own settings, and none of the hub's keys or store addresses."""
        inherited = {
            name: value for name, value in os.environ.items() if not _HUB_ONLY.search(name)
        }
        self._processes[label] = subprocess.Popen(  # noqa: S603
            [sys.executable, "-P", "-m", "axhub.local.child", *arguments],
            env=inherited | dict(settings),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE if arguments[0] == "mock" else None,
            text=True,
            # Ctrl+C reaches only the hub, which finishes its calls before it stops the children.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )

    def first_line(self, label: str) -> str:
        output = self._processes[label].stdout
        line: str = output.readline().strip() if output else ""
        if not line:
            raise StartupError(f"The {label} did not start.")
        return line

    # A poll holds the lock that `close` needs to wait for the child.
    @stop_deferred()
    def require_running(self) -> None:
        for label, process in self._processes.items():
            if process.poll() is not None:
                raise StartupError(f"The {label} stopped while starting.")

    def close(self) -> None:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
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
