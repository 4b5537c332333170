"""Made-up staff, their leave, and the company's code tables."""

from dataclasses import dataclass

from hub_core.pod_protocol import Actor
from hub_core.principal import PrincipalKind
from hub_core.wire import JsonObject, StrictModel
from tool_pods.mci_mock.catalogue import CODES
from tool_pods.mci_mock.exchange import Interfaces, Paged, RefusedError, Today, only
from tool_pods.mci_mock.systems.customers import same_name


@dataclass(frozen=True, slots=True)
class _Employee:
    principal: str
    name: str
    department: str
    duty: str
    extension: str
    leave_granted: float
    leave_used: float


_STAFF = (
    _Employee("employee", "한지우", "400", "급여와 복리후생", "4101", 17, 9.5),
    _Employee("counselor", "오수빈", "100", "계약 상담", "1101", 15, 4),
    _Employee("counselor2", "장민재", "100", "보험금 상담", "1102", 16, 12),
    _Employee("approver", "윤태호", "200", "지급 승인", "2101", 21, 6),
    _Employee("reviewer", "서예린", "200", "내부 통제", "2102", 18, 18),
    _Employee("admin", "임도현", "500", "시스템 운영", "5101", 15, 2.5),
    _Employee("sales", "강나래", "300", "상품 안내", "3101", 19, 7),
)


class _StaffSearch(Paged):
    emp_nm: str | None = None
    dept_cd: str | None = None


class _CodeSearch(Paged):
    grp_cd: str | None = None
    cd: str | None = None


class OfficeSystem:
    def __init__(self, today: Today) -> None:
        self._today = today
        self.interfaces: Interfaces = {
            "HRM00000001": self._leave,
            "HRM00000002": _directory,
            "COD00000001": _codes,
        }

    def _leave(self, body: JsonObject, actor: Actor) -> JsonObject:
        StrictModel.model_validate(body)
        is_staff = actor.kind is PrincipalKind.STAFF
        employee = only([one for one in _STAFF if is_staff and one.principal == actor.id])
        return {
            "baseYy": self._today().year,
            "grntDays": employee.leave_granted,
            "useDays": employee.leave_used,
        }


def _directory(body: JsonObject, actor: Actor) -> JsonObject:
    search = _StaffSearch.model_validate(body)
    if actor.kind is PrincipalKind.CUSTOMER:
        raise RefusedError("E403", "임직원만 조회할 수 있습니다.")
    rows = [
        {"empNm": one.name, "deptCd": one.department, "dutyNm": one.duty, "extNo": one.extension}
        for one in sorted(_STAFF, key=lambda one: one.extension)
        if search.dept_cd in (None, one.department)
        and (search.emp_nm is None or same_name(one.name, search.emp_nm))
    ]
    return search.page("empList", rows)


def _codes(body: JsonObject, _actor: Actor) -> JsonObject:
    search = _CodeSearch.model_validate(body)
    rows = [
        {"grpCd": table, "cd": code, "cdNm": label, "cdDesc": meaning}
        for table, codes in CODES.items()
        for code, (label, meaning) in sorted(codes.items())
        if search.grp_cd in (None, table) and search.cd in (None, code)
    ]
    return search.page("cdList", rows)
