"""Gets an allowed call to its pod: a grant for each try, a deadline, and retries where safe."""

import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import TypeVar

import stamina

from gateway.auth.directory import Delegate
from gateway.call.tool_call import Authorization
from gateway.policy.rules import Policy
from gateway.registry.catalogue import OutsideHost, Upstream
from gateway.upstream.outside.calls import TOOL_ERROR, OutsideCalls
from gateway.upstream.pod_client import PodClient, PodError
from gateway.upstream.routing import Breakers
from hub_core.errors import UnavailableError
from hub_core.limits import Limits
from hub_core.pod_protocol import (
    CHECK_FEATURE,
    Actor,
    CheckReply,
    PodCall,
    PodCheck,
    PodReply,
    Purpose,
)
from hub_core.principal import Principal
from pii_gateway.vault.grants import Grant, Grants

_ATTEMPTS = 3
_TRANSIENT_FAULTS = ("TOOL_UNAVAILABLE", "TOOL_FAILED")
_SHORTEST_TRY_SECONDS = 0.05

T = TypeVar("T")


class _TryAgainError(Exception):
    """Carries nothing, because the retry library logs its exceptions."""


class Sender:
    def __init__(
        self,
        client: PodClient,
        outside: OutsideCalls,
        grants: Grants,
        breakers: Breakers,
        policy: Callable[[], Policy],
        limits: Limits,
    ) -> None:
        self._client = client
        self._outside = outside
        self._grants = grants
        self._breakers = breakers
        self._policy = policy
        self._default_timeout = limits.tool_timeout_seconds

    def timeout_for(self, upstream: Upstream) -> float:
        """The seconds that all attempts of one call may take together."""
        own = upstream.pod.timeout_seconds if isinstance(upstream.pod, OutsideHost) else None
        return self._policy().timeout_for(upstream.tool.name) or own or self._default_timeout

    async def send(self, authorization: Authorization, upstream: Upstream) -> PodReply | PodError:
        name, hints = upstream.tool.name, upstream.tool.manifest.hints
        may_repeat = (hints.read_only or hints.idempotent) and authorization.call.approval is None
        timeout = self.timeout_for(upstream)
        deadline = time.monotonic() + timeout
        self._breakers.trying(name)
        send_once = partial(
            _on_any_replica, upstream, partial(self._send_to, authorization, upstream, deadline)
        )
        answers = [await send_once()]
        if may_repeat and _is_transient(answers[0]):
            try:
                await self._retry(send_once, deadline, answers)
            except UnavailableError:
                if hints.read_only or not any(map(may_have_run, answers)):
                    raise
        last = answers[-1]
        self._breakers.tried(name, failed=_counts_for_breaker(last))
        if isinstance(last, PodReply) and last.result is not None:
            return last
        # If any try may have taken effect, a later refusal does not make the outcome known.
        return last if hints.read_only else next(filter(may_have_run, answers), last)

    async def check(
        self, authorization: Authorization, upstream: Upstream
    ) -> CheckReply | PodError | None:
        """Asks the pod whether the call could run. None if it has no way to say."""
        return await _on_any_replica(upstream, partial(self._check_at, authorization, upstream))

    async def _retry(
        self,
        send_once: Callable[[], Awaitable[PodReply | PodError]],
        deadline: float,
        answers: list[PodReply | PodError],
    ) -> None:
        """Only retries go through stamina, whose set-up is too slow for every call."""
        with suppress(_TryAgainError):
            async for attempt in stamina.retry_context(
                _TryAgainError,
                attempts=_ATTEMPTS,
                timeout=max(deadline - time.monotonic(), _SHORTEST_TRY_SECONDS),
                wait_initial=0.05,
                wait_jitter=0.05,
            ):
                with attempt:
                    if attempt.num > 1:
                        answers.append(await send_once())
                    if _is_transient(answers[-1]):
                        raise _TryAgainError

    async def _send_to(
        self, authorization: Authorization, upstream: Upstream, deadline: float, origin: str
    ) -> PodReply:
        seconds = max(deadline - time.monotonic(), _SHORTEST_TRY_SECONDS)
        async with self._granted(authorization, upstream, Purpose.CALL) as call:
            if isinstance(upstream.pod, OutsideHost):
                return await self._outside.call(upstream, call, seconds)
            return await self._client.call(
                upstream.pod,
                origin,
                upstream.tool.name,
                call,
                authorization.call.caller.trace,
                seconds,
            )

    async def _check_at(
        self, authorization: Authorization, upstream: Upstream, origin: str
    ) -> CheckReply | None:
        pod, trace = upstream.pod, authorization.call.caller.trace
        if isinstance(pod, OutsideHost):
            return None
        # A pod without the check feature might run the call instead, so it is not asked.
        if CHECK_FEATURE not in await self._client.features(pod, origin, trace):
            return None
        async with self._granted(authorization, upstream, Purpose.CHECK) as call:
            check = PodCheck(tool=upstream.tool.name, proposed=call)
            return await self._client.check(pod, origin, check, trace, self.timeout_for(upstream))

    @asynccontextmanager
    async def _granted(
        self, authorization: Authorization, upstream: Upstream, purpose: Purpose
    ) -> AsyncIterator[PodCall]:
        grant = await self._grant(authorization, upstream, purpose)
        try:
            yield PodCall(
                call_id=authorization.call.id,
                manifest_hash=upstream.tool.digest,
                arguments=authorization.arguments.sent,
                grant=grant,
                actor=_actor(authorization.call.caller.principal),
            )
        except PodError:
            # A pod that wakes up late must not act on a call that we have reported as failed.
            if grant:
                with suppress(UnavailableError):
                    await self._grants.withdraw(grant)
            raise

    async def _grant(
        self, authorization: Authorization, upstream: Upstream, purpose: Purpose
    ) -> str | None:
        if not authorization.arguments.tokens:
            return None
        return await self._grants.issue(
            Grant(
                who=authorization.call.caller.attribution,
                conversation=authorization.call.scope.conversation,
                pod=upstream.pod.name,
                tool=upstream.tool.name,
                call_id=authorization.call.id,
                tokens=authorization.arguments.tokens,
                as_typed=authorization.arguments.as_typed,
                purpose=purpose,
                subjects=authorization.ownership.released_of(authorization.subjects),
                items=authorization.items,
            )
        )


async def _on_any_replica(upstream: Upstream, ask: Callable[[str], Awaitable[T]]) -> T | PodError:
    """Moves on to another replica of the pod only when nothing has reached this one."""
    origins = upstream.origins.copy()
    random.shuffle(origins)
    while True:
        try:
            return await ask(origins.pop())
        except PodError as error:
            if error.code != "TOOL_UNAVAILABLE" or not origins:
                return error


def _actor(principal: Principal) -> Actor:
    number = principal.customer.number if principal.customer else None
    user = _actor(principal.user) if isinstance(principal, Delegate) else None
    return Actor(id=principal.id, kind=principal.kind, customer_number=number, on_behalf_of=user)


def _is_transient(answer: PodReply | PodError) -> bool:
    if isinstance(answer, PodError):
        return answer.code in _TRANSIENT_FAULTS
    return answer.error is not None and answer.error.retryable


def _counts_for_breaker(answer: PodReply | PodError) -> bool:
    """A refusal, or one caller's oversized result, says nothing about the tool's health."""
    if isinstance(answer, PodError):
        return answer.code in (*_TRANSIENT_FAULTS, "TOOL_TIMEOUT")
    if answer.error is None or answer.error.code == TOOL_ERROR:
        return False
    return answer.error.retryable or answer.error.outcome_unknown


def may_have_run(answer: PodReply | PodError) -> bool:
    if isinstance(answer, PodError):
        return answer.may_have_run
    return answer.error is None or answer.error.outcome_unknown
