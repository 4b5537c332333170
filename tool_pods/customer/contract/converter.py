from tool_pods.contracts import heading_of
from tool_pods.customer.contract.dto import Contract, ContractPage, Coverage
from tool_pods.customer.contract.legacy import CNT00000001_I, CNT00000001_O, ContractRow
from tool_pods.fields import PagedByRrn, to_day, to_optional_day


def to_contract_request(query: PagedByRrn) -> CNT00000001_I:
    return CNT00000001_I(rrno=query.rrn, page_no=query.page)


def to_contract_page(reply: CNT00000001_O) -> ContractPage:
    return ContractPage(contracts=list(map(_to_contract, reply.cntr_list)), has_more=reply.has_more)


def _to_contract(row: ContractRow) -> Contract:
    return Contract(
        **heading_of(row),
        started_on=to_day(row.cntr_dt),
        lapsed_on=to_optional_day(row.laps_dt),
        monthly_premium=row.mm_prem,
        coverages=[Coverage(benefit=one.cov_nm, amount=one.cov_amt) for one in row.cov_list],
    )
