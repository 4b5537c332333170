from tool_pods.contracts import heading_of
from tool_pods.fields import to_day
from tool_pods.payment.premium.dto import History, HistoryQuery, Premium
from tool_pods.payment.premium.legacy import PRM00000001_I, PRM00000001_O


def to_history_request(query: HistoryQuery) -> PRM00000001_I:
    return PRM00000001_I(cntr_no=query.contract_no, page_no=query.page)


def to_history(reply: PRM00000001_O) -> History:
    premiums = [
        Premium(due_on=to_day(row.due_dt), amount=row.prem_amt, paid=row.pay_yn == "Y")
        for row in reply.prem_list
    ]
    return History(
        **heading_of(reply),
        overdue_amount=reply.unpd_amt,
        premiums=premiums,
        has_more=reply.has_more,
    )
