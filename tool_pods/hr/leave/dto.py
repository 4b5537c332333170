from pydantic import Field

from tool_pods.sdk import Dto


class BalanceQuery(Dto):
    """It names nobody, so only the caller's own balance can be asked for."""


class Balance(Dto):
    year: int = Field(title="기준 연도")
    granted_days: float = Field(title="부여 일수")
    used_days: float = Field(title="사용 일수")
    remaining_days: float = Field(title="남은 일수")
