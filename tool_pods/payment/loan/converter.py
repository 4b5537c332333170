from tool_pods.contracts import heading_of
from tool_pods.fields import PagedByRrn
from tool_pods.payment.loan.dto import ContractLimit, LoanLimit
from tool_pods.payment.loan.legacy import LON00000001_I, LON00000001_O, LoanRow


def to_limit_request(query: PagedByRrn) -> LON00000001_I:
    return LON00000001_I(rrno=query.rrn, page_no=query.page)


def to_limit(reply: LON00000001_O) -> LoanLimit:
    return LoanLimit(
        total_available=reply.tot_psbl_amt,
        annual_rate_percent=reply.int_rt,
        contracts=[_to_contract_limit(row) for row in reply.loan_list],
        has_more=reply.has_more,
    )


def _to_contract_limit(row: LoanRow) -> ContractLimit:
    return ContractLimit(
        **heading_of(row),
        surrender_value=row.srnd_amt,
        loan_balance=row.loan_bal,
        available=row.loan_psbl_amt,
    )
