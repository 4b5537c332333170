# ruff: noqa: N801
from collections.abc import Mapping
from typing import ClassVar

from tool_pods.sdk import LegacyCode, LegacyDto


class HRM00000001_I(LegacyDto):
    """The employee is the envelope's acting user."""

    read_only = True
    errors: ClassVar[Mapping[str, LegacyCode]] = {
        "E404": LegacyCode("EMPLOYEE_NOT_FOUND", "The user has no staff record. Tell them so.")
    }


class HRM00000001_O(LegacyDto):
    base_yy: int
    grnt_days: float
    use_days: float
