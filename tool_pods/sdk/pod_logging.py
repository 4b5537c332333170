"""Keeps real values out of a pod's output, whatever its author logs or prints.

A pod has no detector, so it keeps only what cannot be data: text written in the source, and
small numbers.
"""

import io
import json
import logging
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from types import FrameType
from typing import Any, TextIO

import structlog
from structlog.typing import EventDict

from hub_core.logs import masked_logging
from hub_core.trace import ID_PATTERN

_WITHHELD = "<withheld>"
_SMALLEST_PERSONAL_NUMBER = 100_000
_TRACE_FIELDS = ("trace_id", "request_id")
_MACHINERY = ("structlog.", "traceback.", __name__ + ".")
_TRUSTED = ("tool_pods.sdk.", "hub_core.")


@contextmanager
def pod_logging(level: str) -> Iterator[None]:
    make_record = logging.getLogRecordFactory()
    with masked_logging(level):
        *first, render = structlog.get_config()["processors"]
        structlog.configure(processors=[*first, _keep_only_source_text, render])
        logging.setLogRecordFactory(_emptied(make_record))
        printed = _PrintGuard(sys.stderr)
        try:
            with redirect_stdout(printed), redirect_stderr(printed):
                yield
        finally:
            logging.setLogRecordFactory(make_record)


def _caller() -> FrameType:
    frame = sys._getframe()
    while frame.f_back and _module(frame).startswith(_MACHINERY):
        frame = frame.f_back
    return frame


def _module(frame: FrameType) -> str:
    return f"{frame.f_globals.get('__name__')}."


def _keep_only_source_text(_logger: Any, _method: str, event: EventDict) -> EventDict:
    frame, bound = _caller(), structlog.contextvars.get_contextvars()
    is_trusted = _module(frame).startswith(_TRUSTED)
    written = {constant for constant in frame.f_code.co_consts if isinstance(constant, str)}
    kept: EventDict = {}
    for key, value in event.items():
        if key == "exc_info":
            kept[key] = _stand_in(value[1] if isinstance(value, tuple) else value)
        elif _is_trace_id(key, value) or (is_trusted and key not in bound):
            kept[key] = value
        elif re.fullmatch("[a-z_]+[0-9]?", key):
            kept[key] = value if _is_harmless(value, written) else _WITHHELD
    return kept if is_trusted else {**kept, "at": f"{_module(frame)[:-1]}:{frame.f_lineno}"}


def _is_trace_id(key: str, value: object) -> bool:
    return key in _TRACE_FIELDS and re.fullmatch(ID_PATTERN, str(value)) is not None


def _is_harmless(value: object, written: set[str]) -> bool:
    if isinstance(value, int | float):
        return abs(value) < _SMALLEST_PERSONAL_NUMBER
    return value is None or (isinstance(value, str) and value in written)


def _stand_in(error: object, depth: int = 5) -> BaseException | None:
    """An exception with the same name, places and causes, but no text."""
    if not isinstance(error, BaseException) or not depth:
        return None
    blank: BaseException = type(type(error).__qualname__, (Exception,), {})()
    blank.__cause__ = _stand_in(error.__cause__ or error.__context__, depth - 1)
    return blank.with_traceback(error.__traceback__)


def _emptied(make_record: Callable[..., logging.LogRecord]) -> Callable[..., logging.LogRecord]:
    """Empties a record where it is made, so that an author's own handler gets no value either."""

    def make(*args: Any, **options: Any) -> logging.LogRecord:
        record = make_record(*args, **options)
        if _caller_of_logging().startswith("structlog."):
            return record
        record.msg, record.args = f"{record.module}:{record.lineno}", ()
        blank = _stand_in(record.exc_info[1]) if record.exc_info else None
        record.exc_info = (type(blank), blank, blank.__traceback__) if blank else None
        return record

    return make


def _caller_of_logging() -> str:
    frame = sys._getframe(2)
    while frame.f_back and _module(frame) == "logging.":
        frame = frame.f_back
    return _module(frame)


class _PrintGuard(io.TextIOBase):
    """Stands in for stdout and stderr, and notes once each place that wrote to them."""

    def __init__(self, log: TextIO) -> None:
        self._log = log
        self._noted: set[str] = set()

    @property
    def buffer(self) -> "_PrintGuard":
        return self

    def write(self, text: str | bytes) -> int:
        frame = _caller()
        place = f"{_module(frame)[:-1]}:{frame.f_lineno}"
        if place not in self._noted:
            self._noted.add(place)
            line = {"level": "warning", "event": "printed text is withheld", "at": place}
            self._log.write(json.dumps(line) + "\n")
        return len(text)
