# ruff: noqa: N801
from tool_pods.fields import PagedReply, PagedRequest, YesNo
from tool_pods.sales.product_types import TypeCode
from tool_pods.sdk import LegacyDto, Personal, Subject


class CSL00000001_I(LegacyDto):
    cust_nm: Personal
    tel_no: Personal
    prd_typ_cd: TypeCode | None
    hope_dt: str | None


class ConsultationRow(LegacyDto):
    cnsl_no: str
    rrno: Subject | None = None
    """None for someone who is not a customer yet."""
    prd_typ_cd: TypeCode | None = None
    hope_dt: str | None = None
    rcpt_dt: str


class CSL00000001_O(ConsultationRow):
    new_yn: YesNo


class CSL00000002_I(PagedRequest):
    tel_no: Personal


class CSL00000002_O(PagedReply):
    rrno: Subject | None = None
    """The caller, if they are a customer."""
    cnsl_list: list[ConsultationRow]
