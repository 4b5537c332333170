from typing import Literal

from pydantic import Field

from tool_pods.fields import ByRrn
from tool_pods.sdk import Address, Dto, Email, Phone


class ContactChange(ByRrn):
    """Its schema is the file under `tool-schemas/`, which requires at least one new value."""

    phone: Phone | None = None
    email: Email | None = None
    address: Address | None = None


class ContactReceipt(Dto):
    status: Literal["UPDATED", "UNCHANGED"] = Field(
        title="상태 코드", description="UNCHANGED if the record already held these values."
    )
    status_label: Literal["변경 완료", "기존 연락처와 같음"] = Field(
        title="상태", description="The status, in Korean."
    )
