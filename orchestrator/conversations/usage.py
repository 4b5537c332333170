"""Counts each principal's use of the model by the Korean day, and holds them to a budget."""

from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from gateway.policy.rules import Budget, Policy
from hub_core.errors import RateLimitedError
from hub_core.stores.database import Database, insert_if_absent
from hub_core.wire import WireModel
from orchestrator.conversations.store import model_usage as table
from orchestrator.model.interface import Usage

_KOREA = ZoneInfo("Asia/Seoul")
_COUNTS = ("prompt_tokens", "completion_tokens", "total_tokens", "cached_tokens", "cost")
# Built once, as building a statement costs more than running it.
_ADD = (
    sa.update(table)
    .where(table.c.principal == sa.bindparam("who"), table.c.day == sa.bindparam("today"))
    .values({name: table.c[name] + sa.bindparam(f"more_{name}") for name in _COUNTS})
)


class Spending(WireModel):
    principal: str
    today: Usage = Usage()
    this_month: Usage = Usage()
    budget: Budget | None = None


class UsageLedger:
    def __init__(
        self,
        database: Database,
        policy: Callable[[], Policy],
        clock: Callable[[], datetime] = lambda: datetime.now(_KOREA),
    ) -> None:
        self._database = database
        self._policy = policy
        self._clock = clock

    def adding(self, principal: str, usage: Usage) -> Callable[[sa.Connection], None]:
        """The change that counts this usage, for a commit that may hold more."""
        today = self._clock().date()
        counts = {name: getattr(usage, name) or 0 for name in _COUNTS}
        more = {f"more_{name}": count for name, count in counts.items()}

        def write(db: sa.Connection) -> None:
            while not db.execute(_ADD, more | {"who": principal, "today": today}).rowcount:
                if insert_if_absent(db, table, counts | {"principal": principal, "day": today}):
                    return

        return write

    async def add(self, principal: str, usage: Usage) -> None:
        await self._database.write(self.adding(principal, usage))

    async def usual_cost(self, tokens: int) -> float | None:
        """The cost at the average price of the last 31 days. None if no cost was reported."""
        price = sa.select(sa.func.sum(table.c.cost) / sa.func.sum(table.c.total_tokens)).where(
            table.c.day > self._clock().date() - timedelta(days=31), table.c.cost > 0
        )
        found = await self._database.read(lambda db: db.scalar(price))
        return float(found) * tokens if found else None

    async def of(self, principal: str) -> Spending:
        nothing = Spending(principal=principal, budget=self._policy().budget_for(principal))
        return next(iter(await self.this_month(table.c.principal == principal)), nothing)

    async def this_month(self, *where: sa.ColumnElement[bool]) -> list[Spending]:
        today = self._clock().date()
        query = sa.select(table).where(table.c.day >= today.replace(day=1), *where)
        month: dict[str, Usage] = {}
        day: dict[str, Usage] = {}
        for row in await self._database.read(lambda db: db.execute(query).all()):
            usage = Usage(**{name: getattr(row, name) for name in _COUNTS})
            month[row.principal] = month.get(row.principal, Usage()) + usage
            if row.day == today:
                day[row.principal] = usage
        return [
            Spending(
                principal=principal,
                today=day.get(principal, Usage()),
                this_month=usage,
                budget=self._policy().budget_for(principal),
            )
            for principal, usage in sorted(month.items())
        ]

    async def require_within_budget(self, principal: str) -> None:
        if not (budget := self._policy().budget_for(principal)):
            return
        spent, now = await self.of(principal), self._clock()
        tomorrow = now.date() + timedelta(days=1)
        next_month = (now.date().replace(day=1) + timedelta(days=31)).replace(day=1)
        for name, limit, used, renewed in (
            ("costPerMonth", budget.cost_per_month, spent.this_month.cost, next_month),
            ("tokensPerMonth", budget.tokens_per_month, spent.this_month.total_tokens, next_month),
            ("costPerDay", budget.cost_per_day, spent.today.cost, tomorrow),
            ("tokensPerDay", budget.tokens_per_day, spent.today.total_tokens, tomorrow),
        ):
            if limit is not None and (used or 0) >= limit:
                raise _used_up(name, renewed, now)


def _used_up(limit: str, renewed: date, now: datetime) -> RateLimitedError:
    wait = datetime.combine(renewed, time(), _KOREA) - now
    error = RateLimitedError(
        "BUDGET_EXCEEDED",
        f"Your model budget ({limit}) is used up until {renewed}, Korean time.",
        retry_after=int(wait.total_seconds()) + 1,
    )
    error.retryable = False
    return error
