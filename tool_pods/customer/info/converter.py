from datetime import date

from tool_pods.ages import age, insurance_age
from tool_pods.customer.info.dto import (
    FullProfile,
    IdentifiedProfile,
    Identity,
    IdentityQuery,
    Profile,
    ProfileQuery,
)
from tool_pods.customer.info.legacy import (
    CUS00000001_I,
    CUS00000001_O,
    CUS00000002_I,
    CUS00000002_O,
)


def to_profile_request(query: ProfileQuery) -> CUS00000001_I:
    return CUS00000001_I(rrno=query.rrn)


def to_full_profile(query: ProfileQuery, reply: CUS00000001_O, today: date) -> FullProfile:
    return FullProfile(
        **dict(_to_profile(reply, today)),
        email=reply.eml_addr if query.include == "EMAIL" else None,
        address=reply.addr if query.include == "ADDRESS" else None,
    )


def _to_profile(reply: CUS00000001_O, today: date) -> Profile:
    born = date.fromisoformat(reply.brth_dt.reveal())
    return Profile(
        name=reply.cust_nm,
        phone=reply.tel_no,
        age=age(born, today),
        insurance_age=insurance_age(born, today),
    )


def to_identity_request(query: IdentityQuery) -> CUS00000002_I:
    return CUS00000002_I(cust_nm=query.name, brth_dt=query.birth_date, tel_no=query.phone)


def to_identity(reply: CUS00000002_O, today: date) -> Identity:
    if reply.cust is None:
        return Identity(
            status="AMBIGUOUS",
            status_label="여러 명 일치 (전화번호나 주민등록번호 필요)",
            customer=None,
        )
    customer = IdentifiedProfile(rrn=reply.cust.rrno, **dict(_to_profile(reply.cust, today)))
    return Identity(status="FOUND", status_label="한 명 일치", customer=customer)
