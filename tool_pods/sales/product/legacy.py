# ruff: noqa: N801
from typing import Literal

from tool_pods.fields import PagedReply, PagedRequest
from tool_pods.sales.product_types import TypeCode
from tool_pods.sdk import LegacyDto


class PRD00000001_I(PagedRequest):
    prd_typ_cd: TypeCode | None


class ProductRow(LegacyDto):
    prd_cd: str
    prd_nm: str
    prd_typ_cd: TypeCode
    prd_desc: str
    min_age: int
    max_age: int


class PRD00000001_O(PagedReply):
    prd_list: list[ProductRow]


class PRD00000002_I(LegacyDto):
    read_only = True

    prd_typ_cd: TypeCode
    ins_age: int
    sex_cd: Literal["1", "2"]
    ins_amt: int


class QuoteRow(ProductRow):
    mm_prem: int | None = None


class PRD00000002_O(LegacyDto):
    prd_list: list[QuoteRow]
