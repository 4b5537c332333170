# ruff: noqa: N801
from tool_pods.sdk import LegacyDto, Personal, Subject


class CUS00000001_I(LegacyDto):
    read_only = True

    rrno: Subject


class CUS00000001_O(LegacyDto):
    rrno: Subject
    cust_nm: Personal
    tel_no: Personal | None = None
    brth_dt: Personal
    """YYYYMMDD."""
