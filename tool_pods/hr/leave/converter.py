from tool_pods.hr.leave.dto import Balance
from tool_pods.hr.leave.legacy import HRM00000001_O


def to_balance(reply: HRM00000001_O) -> Balance:
    return Balance(
        year=reply.base_yy,
        granted_days=reply.grnt_days,
        used_days=reply.use_days,
        remaining_days=round(reply.grnt_days - reply.use_days, 3),
    )
