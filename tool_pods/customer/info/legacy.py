# ruff: noqa: N801
from tool_pods.fields import CustomerReply
from tool_pods.sdk import LegacyDto, Personal, Subject, SubjectName, SubjectPhone


class CUS00000001_I(LegacyDto):
    read_only = True

    rrno: Subject


class CUS00000001_O(LegacyDto):
    rrno: Subject
    cust_nm: SubjectName
    tel_no: SubjectPhone | None = None
    eml_addr: Personal | None = None
    addr: Personal | None = None
    brth_dt: Personal
    """YYYYMMDD."""


class CUS00000002_I(LegacyDto):
    read_only = True

    cust_nm: Personal
    brth_dt: Personal
    tel_no: Personal | None


class CUS00000002_O(LegacyDto):
    cust: CUS00000001_O | None = None
    """None if several customers match."""


class CUS00000004_I(LegacyDto):
    """The customer is the one in the message's header."""

    read_only = True


class CUS00000004_O(CustomerReply):
    pass
