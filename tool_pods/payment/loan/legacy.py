# ruff: noqa: N801
from tool_pods.contracts import LegacyContract
from tool_pods.fields import CustomerReply, PagedReply, PagedRequest
from tool_pods.sdk import Subject


class LON00000001_I(PagedRequest):
    rrno: Subject


class LoanRow(LegacyContract):
    srnd_amt: int
    loan_bal: int
    loan_psbl_amt: int


class LON00000001_O(PagedReply, CustomerReply):
    tot_psbl_amt: int
    int_rt: float
    loan_list: list[LoanRow]
