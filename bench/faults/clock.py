"""Runs `axhub` with a wall clock of its own, which a file in its working folder sets.

As when a real clock is set, the monotonic clock goes on unmoved. libfaketime 0.9.10 cannot do
that for Python 3.11, whose `time.sleep` then fails.
"""

import datetime
import mmap
import runpy
import struct
import sys
import time
from importlib import import_module
from pathlib import Path
from typing import Any

_FILE = "clock-ahead"
_SECONDS = struct.Struct("q")
_PACKAGES = ("axhub", "ui", "orchestrator", "gateway", "pii_gateway", "audit_log", "hub_core")


def set_ahead(folder: Path, seconds: int) -> None:
    (folder / _FILE).touch()
    # In place, since the hub has the file mapped.
    with (folder / _FILE).open("r+b") as file:
        file.write(_SECONDS.pack(seconds))


class _PassesForDatetime(type):
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, datetime.datetime)


class _Datetime(datetime.datetime, metaclass=_PassesForDatetime):
    """The real `now` asks the system, and not `time.time`."""

    def __new__(cls, *parts: Any, **named: Any) -> Any:
        return datetime.datetime(*parts, **named)  # noqa: DTZ001

    @classmethod
    def now(cls, tz: datetime.tzinfo | None = None) -> Any:
        return datetime.datetime.fromtimestamp(time.time(), tz)

    @classmethod
    def __get_pydantic_core_schema__(cls, _source: object, handler: Any) -> Any:
        return handler(datetime.datetime)


def main() -> None:
    with Path(_FILE).open("rb") as file:
        ahead = mmap.mmap(file.fileno(), _SECONDS.size, access=mmap.ACCESS_READ)
    real_ns = time.time_ns
    # Before the imports, since some functions take `time.time` as a default.
    time.time_ns = lambda: real_ns() + _SECONDS.unpack(ahead)[0] * 10**9
    time.time = lambda: time.time_ns() / 10**9
    import_module("axhub.wiring.process")
    for name, module in list(sys.modules.items()):
        if name.split(".")[0] in _PACKAGES and vars(module).get("datetime") is datetime.datetime:
            module.datetime = _Datetime
    runpy.run_module("axhub", run_name="__main__")


if __name__ == "__main__":
    main()
