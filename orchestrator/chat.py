"""Starts turns, sees each to exactly one ending, and ends conversations."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import suppress

from audit_log.events import Action, AuditEvent
from gateway.tool_group import ToolGroup
from hub_core.caller import Caller
from hub_core.errors import BadRequestError, HubError, TooLargeError, UnavailableError
from hub_core.logs import get_logger
from hub_core.tasks import Tasks
from orchestrator import events
from orchestrator.conversations import ConversationStore
from orchestrator.history import History
from orchestrator.turn import Turn
from orchestrator.turn_context import Services, TurnContext
from orchestrator.turn_lock import TurnLocks
from pii_gateway.entries import Scope
from pii_gateway.vault import Vault, no_such_conversation

log = get_logger("chat")


def shutting_down() -> UnavailableError:
    return UnavailableError("SHUTTING_DOWN", "This hub is shutting down.")


class Chat:
    def __init__(
        self,
        services: Services,
        vault: Vault,
        store: ConversationStore,
        locks: TurnLocks,
        tasks: Tasks,
    ) -> None:
        self._services = services
        self._vault = vault
        self._store = store
        self._locks = locks
        self._tasks = tasks

    async def start(
        self, caller: Caller, group: ToolGroup, message: str | None, conversation: str | None
    ) -> AsyncGenerator[events.Event, None]:
        """With no message, it resumes. Raises if the turn cannot begin; closing it cancels it."""
        if self._tasks.is_draining:
            raise shutting_down()
        limit = self._services.limits.max_message_chars
        if len(message or "") > limit:
            raise TooLargeError("MESSAGE_TOO_LONG", f"A message may be at most {limit} characters.")
        if message is not None and not message.strip():
            raise BadRequestError("INVALID_REQUEST", "message: it is empty")
        scope = self._vault.scope(caller.principal.id, conversation)
        queue: asyncio.Queue[events.Event] = asyncio.Queue()
        begun: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        task = self._tasks.start(self._play(caller, scope, group, message, queue, begun))
        await asyncio.wait((begun, task), return_when=asyncio.FIRST_COMPLETED)
        if not begun.done():
            task.result()
        return _relay(queue, task)

    async def end(self, caller: Caller, conversation: str) -> None:
        scope = self._vault.scope(caller.principal.id, conversation)
        await self._vault.erase(scope)
        if not await self._store.end(scope):
            raise no_such_conversation()
        await self._services.approvals.cancel_all(scope)
        ended = AuditEvent(action=Action.CONVERSATION_ENDED, conversation_id=scope.conversation)
        await self._services.audit.record(caller.attribution, ended)

    async def _play(
        self,
        caller: Caller,
        scope: Scope,
        group: ToolGroup,
        message: str | None,
        queue: asyncio.Queue[events.Event],
        begun: asyncio.Future[None],
    ) -> None:
        async with self._locks.hold(scope):
            history = History(self._store, scope, await self._store.load(scope))
            turn = Turn(
                TurnContext(self._services, caller, scope, group, history, queue.put_nowait)
            )
            await turn.begin(message)
            begun.set_result(None)
            ending = await _ending_of(turn)
        # Only now is the conversation free for its next turn.
        queue.put_nowait(ending)


async def _ending_of(turn: Turn) -> events.Done | events.Failed:
    try:
        done = await turn.run()
        await turn.end(done.status)
        return done
    except HubError as error:
        failed = events.Failed(code=error.code, message=error.message, retryable=error.retryable)
    except asyncio.CancelledError:
        failed = events.Failed(code="CANCELLED", message="The turn was stopped.", retryable=True)
    except Exception:
        log.exception("the turn failed")
        failed = events.Failed(code="INTERNAL_ERROR", message="The turn failed.", retryable=False)
    with suppress(HubError):
        await turn.end(failed.code)
    return failed


async def _relay(
    queue: asyncio.Queue[events.Event], task: asyncio.Task[None]
) -> AsyncGenerator[events.Event, None]:
    try:
        while not isinstance(event := await queue.get(), events.Done | events.Failed):
            yield event
        yield event
    finally:
        task.cancel()
