# ruff: noqa: N801
from collections.abc import Mapping
from typing import ClassVar, Literal

from tool_pods.sdk import LegacyCode, LegacyDto, Personal, Subject, SubjectName

StatusCode = Literal["10", "20"]


class SMS00000001_I(LegacyDto):
    rcv_tel_no: Personal
    msg_cn: str


class SMS00000001_O(LegacyDto):
    msg_id: str
    snd_stat_cd: StatusCode
    rrno: Subject | None = None
    """The recipient, if the number is one customer's."""
    cust_nm: SubjectName | None = None


class SMS00000002_I(LegacyDto):
    read_only = True
    errors: ClassVar[Mapping[str, LegacyCode]] = {
        "E404": LegacyCode(
            "MESSAGE_NOT_FOUND", "The user sent no message with this id. Ask them to check it."
        )
    }

    msg_id: str


class SMS00000002_O(SMS00000001_O):
    pass
