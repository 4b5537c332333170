# ruff: noqa: N801
from collections.abc import Mapping
from typing import ClassVar

from tool_pods.contracts import LegacyContract
from tool_pods.fields import CustomerReply, PagedReply, PagedRequest, YesNo, record_errors
from tool_pods.sdk import LegacyCode, LegacyDto


class PRM00000001_I(PagedRequest):
    errors: ClassVar[Mapping[str, LegacyCode]] = record_errors("contract")

    cntr_no: str


class PremiumRow(LegacyDto):
    due_dt: str
    prem_amt: int
    pay_yn: YesNo


class PRM00000001_O(LegacyContract, PagedReply, CustomerReply):
    unpd_amt: int
    prem_list: list[PremiumRow]
