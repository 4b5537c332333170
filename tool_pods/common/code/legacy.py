# ruff: noqa: N801
from tool_pods.common.code.dto import Table
from tool_pods.fields import PagedReply, PagedRequest
from tool_pods.sdk import LegacyDto


class COD00000001_I(PagedRequest):
    grp_cd: Table | None
    cd: str | None


class CodeRow(LegacyDto):
    grp_cd: Table
    cd: str
    cd_nm: str
    cd_desc: str


class COD00000001_O(PagedReply):
    cd_list: list[CodeRow]
