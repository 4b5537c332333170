from collections.abc import Mapping

from tool_pods.payment.claim.dto import PAGE_SIZE, Case, CasePage, CaseQuery, Status, StatusLabel
from tool_pods.payment.claim.legacy import CLM00000001_I, CLM00000001_O, ClaimRow, StatusCode

_STATUSES: Mapping[StatusCode, tuple[Status, StatusLabel]] = {
    "10": ("RECEIVED", "접수"),
    "20": ("IN_REVIEW", "심사 중"),
    "30": ("PAID", "지급 완료"),
    "90": ("DENIED", "부지급"),
}


def to_case_request(query: CaseQuery) -> CLM00000001_I:
    return CLM00000001_I(rrno=query.rrn, page_no=query.page, page_size=PAGE_SIZE)


def to_case_page(reply: CLM00000001_O) -> CasePage:
    return CasePage(claims=[_to_case(row) for row in reply.clm_list], has_more=reply.next_yn == "Y")


def _to_case(row: ClaimRow) -> Case:
    status, label = _STATUSES[row.clm_stat_cd]
    return Case(claim_no=row.clm_no, status=status, status_label=label, memo=row.memo_cn or None)
