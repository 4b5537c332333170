from datetime import date

from tool_pods.ages import age, insurance_age
from tool_pods.customer.info.dto import Profile, ProfileQuery
from tool_pods.customer.info.legacy import CUS00000001_I, CUS00000001_O


def to_profile_request(query: ProfileQuery) -> CUS00000001_I:
    return CUS00000001_I(rrno=query.rrn)


def to_profile(reply: CUS00000001_O, today: date) -> Profile:
    born = date.fromisoformat(reply.brth_dt.reveal())
    return Profile(
        name=reply.cust_nm,
        phone=reply.tel_no,
        age=age(born, today),
        insurance_age=insurance_age(born, today),
    )
