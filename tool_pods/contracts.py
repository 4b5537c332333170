"""How a contract is named in a result, whichever pod gives it."""

from collections.abc import Mapping
from typing import Literal, TypedDict

from pydantic import Field

from tool_pods.fields import ContractNo
from tool_pods.sdk import Dto, LegacyDto, ReferenceText

_Status = Literal["IN_FORCE", "LAPSED"]
_StatusLabel = Literal["정상", "실효"]
_StatusCode = Literal["1", "2"]
_STATUSES: Mapping[_StatusCode, tuple[_Status, _StatusLabel]] = {
    "1": ("IN_FORCE", "정상"),
    "2": ("LAPSED", "실효"),
}


class LegacyContract(LegacyDto):
    cntr_no: str
    prd_nm: str
    cntr_stat_cd: _StatusCode


class ContractHeading(Dto):
    contract_no: ContractNo
    product_name: ReferenceText = Field(title="상품")
    status: _Status = Field(title="상태 코드", description="A LAPSED contract covers nothing.")
    status_label: _StatusLabel = Field(title="계약 상태", description="The status, in Korean.")


class _HeadingFields(TypedDict):
    contract_no: str
    product_name: str
    status: _Status
    status_label: _StatusLabel


def heading_of(row: LegacyContract) -> _HeadingFields:
    status, label = _STATUSES[row.cntr_stat_cd]
    return _HeadingFields(
        contract_no=row.cntr_no, product_name=row.prd_nm, status=status, status_label=label
    )
