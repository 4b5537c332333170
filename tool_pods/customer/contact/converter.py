from tool_pods.customer.contact.dto import Contact, ContactChange, ContactReceipt
from tool_pods.customer.contact.legacy import CUS00000003_I, CUS00000003_O
from tool_pods.customer.info.legacy import CUS00000001_O


def to_change_request(change: ContactChange) -> CUS00000003_I:
    return CUS00000003_I(
        rrno=change.rrn, tel_no=change.phone, eml_addr=change.email, addr=change.address
    )


def to_contact(reply: CUS00000001_O) -> Contact:
    return Contact(phone=reply.tel_no, email=reply.eml_addr, address=reply.addr)


def to_receipt(reply: CUS00000003_O) -> ContactReceipt:
    if reply.chg_yn == "Y":
        return ContactReceipt(status="UPDATED", status_label="변경 완료")
    return ContactReceipt(status="UNCHANGED", status_label="기존 연락처와 같음")
