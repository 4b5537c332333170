# ruff: noqa: N801
from typing import Literal

from tool_pods.fields import CustomerReply
from tool_pods.sdk import LegacyDto, Personal, Subject


class PAY00000001_I(LegacyDto):
    read_only = True

    rrno: Subject


class PAY00000001_O(CustomerReply):
    acct_no: Personal | None = None


class PAY00000002_I(LegacyDto):
    rrno: Subject
    acct_no: Personal


class PAY00000002_O(CustomerReply):
    chg_yn: Literal["Y", "N"]
