# ruff: noqa: N801
from tool_pods.contracts import LegacyContract
from tool_pods.fields import CustomerReply, PagedReply, PagedRequest
from tool_pods.sdk import LegacyDto, Subject


class CNT00000001_I(PagedRequest):
    rrno: Subject


class CoverageRow(LegacyDto):
    cov_nm: str
    cov_amt: int


class ContractRow(LegacyContract):
    cntr_dt: str
    laps_dt: str | None = None
    mm_prem: int
    cov_list: list[CoverageRow]


class CNT00000001_O(PagedReply, CustomerReply):
    cntr_list: list[ContractRow]
