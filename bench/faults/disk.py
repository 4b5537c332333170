"""A disk of the run's own, which can be filled without harm to the machine."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

_DISK_BYTES = 2 * 2**30
_SLACK_BYTES = 32 * 2**20


class NoDiskError(Exception):
    """This machine or user cannot mount one. The message says why."""


@dataclass(frozen=True)
class Disk:
    """A tmpfs within the run's folder."""

    path: Path

    @classmethod
    def mounted(cls, path: Path) -> Self:
        if sys.platform != "linux" or os.geteuid() != 0:
            raise NoDiskError("mounting a tmpfs needs root, on Linux")
        try:
            _run("mount", "-t", "tmpfs", "-o", f"size={_DISK_BYTES},mode=711", "tmpfs", path)
        except subprocess.CalledProcessError as error:
            raise NoDiskError(f"mount said: {' '.join(error.stderr.split())}") from None
        return cls(path)

    def shrink(self) -> None:
        """To little more than it holds, so that filling it takes no time or memory."""
        self._resize(shutil.disk_usage(self.path).used + _SLACK_BYTES)

    def fill(self) -> None:
        with suppress(OSError), (self.path / "ballast").open("ab", buffering=0) as ballast:
            for _ in range(2 * _SLACK_BYTES // 2**20):
                ballast.write(bytes(2**20))

    def make_room(self) -> None:
        (self.path / "ballast").unlink(missing_ok=True)
        self._resize(_DISK_BYTES)

    def close(self) -> None:
        _run("umount", "--lazy", self.path)

    def _resize(self, size: int) -> None:
        _run("mount", "-o", f"remount,size={size}", self.path)


def _run(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True)  # noqa: S603
