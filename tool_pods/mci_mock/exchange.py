"""What the mock's systems share. Their messages are defined apart from the pods'."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from typing import Annotated, TypeVar

from pydantic import Field

from hub_core.pod_protocol import Actor
from hub_core.wire import JsonObject, StrictModel

T = TypeVar("T")

Interfaces = Mapping[str, Callable[[JsonObject, Actor], JsonObject]]
Today = Callable[[], date]
TelNo = Annotated[str, Field(pattern="^[0-9]{7,15}$")]
Ymd = Annotated[str, Field(pattern="^[0-9]{8}$")]


class RefusedError(Exception):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(code)
        self.code = code
        self.message = message


class ByRrno(StrictModel):
    rrno: Annotated[str, Field(pattern="^[0-9]{13}$")]


class Paged(StrictModel):
    page_no: Annotated[int, Field(ge=1)]
    page_size: Annotated[int, Field(ge=1, le=100)]

    def page(self, key: str, rows: Sequence[JsonObject]) -> JsonObject:
        end = self.page_no * self.page_size
        return {key: rows[end - self.page_size : end], "nextYn": yes_no(end < len(rows))}


class PagedByRrno(ByRrno, Paged):
    pass


def only(matches: Sequence[T]) -> T:
    if not matches:
        raise RefusedError("E404", "해당 자료가 없습니다.")
    if len(matches) > 1:
        raise RefusedError("E409", "같은 번호의 자료가 여러 건 있습니다.")
    return matches[0]


def yes_no(flag: bool) -> str:
    return "Y" if flag else "N"


def ymd(day: date | None) -> str | None:
    return day.isoformat().replace("-", "") if day else None
