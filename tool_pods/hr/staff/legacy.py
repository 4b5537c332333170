# ruff: noqa: N801
from typing import Literal

from tool_pods.fields import PagedReply, PagedRequest
from tool_pods.sdk import LegacyDto, Personal

DepartmentCode = Literal["100", "200", "300", "400", "500"]


class HRM00000002_I(PagedRequest):
    emp_nm: Personal | None
    dept_cd: DepartmentCode | None


class EmployeeRow(LegacyDto):
    emp_nm: Personal
    dept_cd: DepartmentCode
    duty_nm: str
    ext_no: str


class HRM00000002_O(PagedReply):
    emp_list: list[EmployeeRow]
