from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import Field

from tool_pods.fields import HasMore, Page, legend
from tool_pods.sdk import Dto, ReferenceText

Table = Literal["CLM_STAT", "CNTR_STAT", "DENY_RSN", "DOC"]
TableLabel = Literal["청구 상태", "계약 상태", "부지급 사유", "서류"]
LABELS: Mapping[Table, TableLabel] = {
    "CLM_STAT": "청구 상태",
    "CNTR_STAT": "계약 상태",
    "DENY_RSN": "부지급 사유",
    "DOC": "서류",
}
CodeValue = Annotated[str, Field(pattern="^([A-Z][0-9]{2}|[A-Z]{2,12}(_[A-Z]{2,12})?)$")]


class CodeQuery(Dto):
    table: Table | None = Field(default=None, title="코드표", description=legend(LABELS.items()))
    code: CodeValue | None = Field(default=None, title="코드", description="Such as D01.")
    page: Page = 1


class Code(Dto):
    table: Table = Field(title="코드표 코드")
    table_label: TableLabel = Field(title="코드표", description="The table, in Korean.")
    code: CodeValue = Field(title="코드")
    label: ReferenceText = Field(title="코드명")
    meaning: ReferenceText = Field(title="뜻")


class CodePage(Dto):
    codes: list[Code] = Field(title="코드", description="By table, then code. Empty if none match.")
    has_more: HasMore
