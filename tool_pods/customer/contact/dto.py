import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field
from pydantic_core import PydanticCustomError

from tool_pods.fields import ByRrn
from tool_pods.sdk import Address, Dto, Email, Personal, Phone


def _fits_mci(email: Personal) -> Personal:
    if not re.fullmatch("[^@ ]+@[^@ ]+", email.reveal()):
        raise PydanticCustomError("string_pattern_mismatch", "MCI takes one @ and no space")
    return email


class ContactChange(ByRrn):
    """Its schema is the file under `tool-schemas/`, which requires at least one new value."""

    phone: Phone | None = None
    email: Annotated[Email, AfterValidator(_fits_mci)] | None = None
    address: Address | None = None


class Contact(Dto):
    phone: Phone | None
    email: Email | None
    address: Address | None


class ContactReceipt(Dto):
    status: Literal["UPDATED", "UNCHANGED"] = Field(
        title="상태 코드", description="UNCHANGED if the record already held these values."
    )
    status_label: Literal["변경 완료", "기존 연락처와 같음"] = Field(
        title="상태", description="The status, in Korean."
    )
