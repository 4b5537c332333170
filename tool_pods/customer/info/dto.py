from pydantic import Field

from tool_pods.sdk import Dto, PersonName, Phone, Rrn


class ProfileQuery(Dto):
    rrn: Rrn = Field(description="The customer's resident registration number (주민등록번호).")


class Profile(Dto):
    name: PersonName = Field(title="이름", description="The customer's name.")
    phone: Phone | None = Field(title="연락처", description="Null if no number is on record.")
    age: int = Field(title="만 나이", description="Whole years of age today, in Korean time.")
    insurance_age: int = Field(
        title="보험나이", description="Age rounded up from six months past the last birthday."
    )
