from collections.abc import Mapping

from tool_pods.notification.message.dto import Delivery, DeliveryQuery, Sms, Status, StatusLabel
from tool_pods.notification.message.legacy import (
    SMS00000001_I,
    SMS00000001_O,
    SMS00000002_I,
    StatusCode,
)

_STATUSES: Mapping[StatusCode, tuple[Status, StatusLabel]] = {
    "10": ("ACCEPTED", "발송 접수"),
    "20": ("DELIVERED", "수신 완료"),
}


def to_send_request(sms: Sms) -> SMS00000001_I:
    return SMS00000001_I(rcv_tel_no=sms.to, msg_cn=sms.text)


def to_delivery_request(query: DeliveryQuery) -> SMS00000002_I:
    return SMS00000002_I(msg_id=query.message_id)


def to_delivery(reply: SMS00000001_O) -> Delivery:
    status, label = _STATUSES[reply.snd_stat_cd]
    return Delivery(message_id=reply.msg_id, status=status, status_label=label)
