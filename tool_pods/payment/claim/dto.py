from typing import Literal

from pydantic import Field

from tool_pods.sdk import Dto, Rrn

PAGE_SIZE = 20

Status = Literal["RECEIVED", "IN_REVIEW", "PAID", "DENIED"]
StatusLabel = Literal["접수", "심사 중", "지급 완료", "부지급"]


class CaseQuery(Dto):
    rrn: Rrn = Field(description="The customer's resident registration number (주민등록번호).")
    page: int = Field(
        default=1, ge=1, le=9999, description=f"Starts at 1. A page holds {PAGE_SIZE} claims."
    )


class Case(Dto):
    claim_no: str = Field(title="청구 번호", pattern="^CLM[0-9]{13}$")
    status: Status = Field(title="상태 코드")
    status_label: StatusLabel = Field(title="상태", description="The status, in Korean.")
    memo: str | None = Field(title="메모", description="The handler's note; null if there is none.")


class CasePage(Dto):
    claims: list[Case] = Field(
        title="보험금 청구", description="Newest first, by claim number. Empty if there are none."
    )
    has_more: bool = Field(title="다음 페이지", description="Whether the next page has claims.")
