from collections.abc import Mapping

from tool_pods.hr.staff.dto import LABELS, Department, DirectoryPage, DirectoryQuery, Employee
from tool_pods.hr.staff.legacy import HRM00000002_I, HRM00000002_O, DepartmentCode, EmployeeRow

_DEPARTMENTS: Mapping[DepartmentCode, Department] = {
    "100": "SERVICE",
    "200": "CLAIMS",
    "300": "SALES",
    "400": "HR",
    "500": "IT",
}
_CODES = {department: code for code, department in _DEPARTMENTS.items()}


def to_directory_request(query: DirectoryQuery) -> HRM00000002_I:
    code = _CODES[query.department] if query.department else None
    return HRM00000002_I(emp_nm=query.name, dept_cd=code, page_no=query.page)


def to_directory_page(reply: HRM00000002_O) -> DirectoryPage:
    return DirectoryPage(staff=list(map(_to_employee, reply.emp_list)), has_more=reply.has_more)


def _to_employee(row: EmployeeRow) -> Employee:
    department = _DEPARTMENTS[row.dept_cd]
    return Employee(
        name=row.emp_nm,
        department=department,
        department_label=LABELS[department],
        duty=row.duty_nm,
        extension=row.ext_no,
    )
