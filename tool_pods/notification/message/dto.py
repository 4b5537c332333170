from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from tool_pods.sdk import Dto, Embeds, Kind, Personal, Pii, Record, ToolError

Status = Literal["ACCEPTED", "DELIVERED"]
StatusLabel = Literal["발송 접수", "수신 완료"]


def _domestic(phone: Personal) -> Personal:
    """Sees the token first, and the real number once restored. Korea's never keep a +."""
    if phone.reveal().startswith("+"):
        raise ToolError(
            "FOREIGN_NUMBER",
            "`to` must be a Korean number, as text messages go to no other. Nothing was sent. "
            "Ask the user for a Korean number.",
        )
    return phone


Recipient = Annotated[
    Personal, Pii(Kind.PHONE, pattern=r"^\+?[0-9]{7,15}$"), AfterValidator(_domestic)
]
MessageId = Annotated[str, Field(title="문자 번호", pattern="^SMS[0-9]{8}$"), Record("message")]


class Sms(Dto):
    to: Recipient = Field(title="받는 번호", description="The recipient's Korean phone number.")
    text: Annotated[str, Field(min_length=1, max_length=1000), Embeds(Kind.PERSON)] = Field(
        title="문자 내용", description="The message, as the recipient will read it."
    )


class DeliveryQuery(Dto):
    message_id: MessageId = Field(description="Given when the message was sent.")


class Delivery(Dto):
    message_id: MessageId
    status: Status = Field(title="상태 코드")
    status_label: StatusLabel = Field(title="상태", description="The status, in Korean.")
