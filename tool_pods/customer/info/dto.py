from typing import Literal

from pydantic import Field

from tool_pods.fields import ByRrn
from tool_pods.sdk import Address, BirthDate, Dto, Email, PersonName, Phone, Rrn


class ProfileQuery(ByRrn):
    include: Literal["EMAIL", "ADDRESS"] | None = Field(
        default=None,
        title="추가 항목",
        description=(
            "EMAIL: 이메일/메일/이메일 주소/메일 주소/email address, ADDRESS: 주소. "
            "Leave it out unless the user asks for it."
        ),
    )


class Profile(Dto):
    name: PersonName = Field(title="이름", description="The customer's name.")
    phone: Phone | None = Field(title="연락처", description="Null if no number is on record.")
    age: int = Field(title="만 나이", description="Whole years of age today, in Korean time.")
    insurance_age: int = Field(
        title="보험나이", description="Age rounded up from six months past the last birthday."
    )


class FullProfile(Profile):
    email: Email | None = Field(title="이메일", description="Null unless included and on record.")
    address: Address | None = Field(title="주소", description="Null unless included and on record.")


class IdentityQuery(Dto):
    name: PersonName = Field(description="The customer's full name.")
    birth_date: BirthDate = Field(description="The customer's date of birth (생년월일).")
    phone: Phone | None = Field(
        default=None, description="Tells apart customers with the same name and birth date."
    )


class IdentifiedProfile(Profile):
    rrn: Rrn = Field(title="주민등록번호", description="What the other tools take.")


class Identity(Dto):
    status: Literal["FOUND", "AMBIGUOUS"] = Field(
        title="상태 코드",
        description="AMBIGUOUS if several match: ask for a phone number or registration number.",
    )
    status_label: Literal["한 명 일치", "여러 명 일치 (전화번호나 주민등록번호 필요)"] = Field(
        title="검색 결과", description="The status, in Korean."
    )
    customer: IdentifiedProfile | None = Field(title="고객", description="Null if AMBIGUOUS.")


class SelfQuery(Dto):
    pass


class OwnRecord(Dto):
    rrn: Rrn = Field(title="주민등록번호")
