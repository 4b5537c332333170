from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from tool_pods.fields import HasMore, Page, legend
from tool_pods.sdk import Dto, PersonName

Department = Literal["SERVICE", "CLAIMS", "SALES", "HR", "IT"]
DepartmentLabel = Literal["고객상담팀", "보험금심사팀", "영업팀", "인사팀", "정보시스템팀"]
LABELS: Mapping[Department, DepartmentLabel] = {
    "SERVICE": "고객상담팀",
    "CLAIMS": "보험금심사팀",
    "SALES": "영업팀",
    "HR": "인사팀",
    "IT": "정보시스템팀",
}


class DirectoryQuery(Dto):
    name: PersonName | None = Field(default=None, description="An employee's full name.")
    department: Department | None = Field(
        default=None, title="부서", description=legend(LABELS.items())
    )
    page: Page = 1


class Employee(Dto):
    name: PersonName = Field(title="이름")
    department: Department = Field(title="부서 코드")
    department_label: DepartmentLabel = Field(
        title="부서", description="The department, in Korean."
    )
    duty: str = Field(title="담당 업무")
    extension: str = Field(title="내선", pattern="^[0-9]{4}$")


class DirectoryPage(Dto):
    staff: list[Employee] = Field(title="직원", description="By extension. Empty if none match.")
    has_more: HasMore
