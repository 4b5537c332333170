# ruff: noqa: N801
from typing import Literal

from tool_pods.sdk import LegacyDto, Subject

StatusCode = Literal["10", "20", "30", "90"]


class CLM00000001_I(LegacyDto):
    read_only = True

    rrno: Subject
    page_no: int
    page_size: int


class ClaimRow(LegacyDto):
    clm_no: str
    clm_stat_cd: StatusCode
    memo_cn: str | None = None


class CLM00000001_O(LegacyDto):
    rrno: Subject
    clm_list: list[ClaimRow]
    next_yn: Literal["Y", "N"]
