from pydantic import Field

from tool_pods.fields import Day
from tool_pods.sdk import BirthDate, Dto


class AgeQuery(Dto):
    birth_date: BirthDate = Field(description="The date of birth (생년월일).")


class Ages(Dto):
    age: int = Field(title="만 나이", description="Whole years of age.")
    insurance_age: int = Field(
        title="보험나이", description="Age rounded up from six months past the last birthday."
    )
    as_of: Day = Field(title="기준일", description="Today, in Korean time.")
