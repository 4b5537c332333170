from tool_pods.customer.contact.dto import ContactChange, ContactReceipt
from tool_pods.customer.contact.legacy import CUS00000003_I, CUS00000003_O


def to_change_request(change: ContactChange) -> CUS00000003_I:
    return CUS00000003_I(
        rrno=change.rrn, tel_no=change.phone, eml_addr=change.email, addr=change.address
    )


def to_receipt(reply: CUS00000003_O) -> ContactReceipt:
    if reply.chg_yn == "Y":
        return ContactReceipt(status="UPDATED", status_label="변경 완료")
    return ContactReceipt(status="UNCHANGED", status_label="기존 연락처와 같음")
