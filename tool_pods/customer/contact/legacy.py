# ruff: noqa: N801
from tool_pods.fields import CustomerReply, YesNo
from tool_pods.sdk import LegacyDto, Personal, Subject


class CUS00000003_I(LegacyDto):
    rrno: Subject
    tel_no: Personal | None
    eml_addr: Personal | None
    addr: Personal | None


class CUS00000003_O(CustomerReply):
    chg_yn: YesNo
