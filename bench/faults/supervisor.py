"""Starts a program again on the same port, as a cluster would."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from bench.compare.processes import Processes, url_of


@dataclass
class Supervised:
    processes: Processes
    name: str
    command: Sequence[object]
    port: int
    settings: Callable[[], Mapping[str, str]] = dict
    """Read at each start."""
    user: str | None = None
    process: psutil.Process | None = None
    starts: int = 0

    @property
    def url(self) -> str:
        return url_of(self.port)

    @property
    def log(self) -> Path:
        return self.processes.folder / f"{self.name}-{self.starts}.log"

    async def start(self) -> None:
        self.starts += 1
        self.process = await self.processes.serve(
            self.log.stem, self.command, self.port, self.settings(), self.user
        )

    async def kill(self) -> None:
        """SIGKILL, for its children too."""
        if self.process:
            self.process.suspend()
            for one in (*self.process.children(recursive=True), self.process):
                with suppress(psutil.NoSuchProcess):
                    one.kill()
            await asyncio.to_thread(self.process.wait, 30)

    async def stop(self) -> None:
        if self.process:
            with suppress(psutil.NoSuchProcess):
                self.process.terminate()
            await asyncio.to_thread(self.process.wait, 60)
