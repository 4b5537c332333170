from tool_pods.fields import ByRrn
from tool_pods.payment.payout.dto import AccountChange, ChangeReceipt, PayoutAccount
from tool_pods.payment.payout.legacy import (
    PAY00000001_I,
    PAY00000001_O,
    PAY00000002_I,
    PAY00000002_O,
)


def to_account_request(query: ByRrn) -> PAY00000001_I:
    return PAY00000001_I(rrno=query.rrn)


def to_account(reply: PAY00000001_O) -> PayoutAccount:
    return PayoutAccount(account=reply.acct_no)


def to_change_request(change: AccountChange) -> PAY00000002_I:
    return PAY00000002_I(rrno=change.rrn, acct_no=change.account)


def to_receipt(reply: PAY00000002_O) -> ChangeReceipt:
    if reply.chg_yn == "Y":
        return ChangeReceipt(status="UPDATED", status_label="변경 완료")
    return ChangeReceipt(status="UNCHANGED", status_label="기존 계좌와 같음")
