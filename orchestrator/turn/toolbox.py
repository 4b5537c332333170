"""One turn's tools: which of them the model is offered, and who runs each call."""

import asyncio
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile

from gateway.approvals.service import ApprovalService
from gateway.call.pipeline import Gateway
from gateway.call.tool_call import Authorization, ToolCall
from gateway.registry.tools import Tool
from hub_core.errors import BadRequestError
from hub_core.limits import Limits
from hub_core.wire import JsonObject
from orchestrator.model.documents import attached_to
from orchestrator.model.interface import (
    FIND_TOOLS,
    HUB_ALIASES,
    READ_ATTACHMENT,
    WITHDRAW,
    AssistantMessage,
    Message,
    ModelError,
    ModelRequest,
    OfferedTool,
    RequestedCall,
    UserMessage,
)
from orchestrator.model.options import ReplyOptions
from orchestrator.model.window import Sizes, Window, fit
from orchestrator.turn.approvals import pending_in, requests_in
from orchestrator.turn.client_tools import (
    ClientTool,
    HandBack,
    OfferedClientTool,
    ScannedTool,
    ToolScanner,
)
from orchestrator.turn.context import TurnContext
from orchestrator.turn.find_tools import Found, Searches
from orchestrator.turn.offers import Offers
from orchestrator.turn.read_attachment import Readings
from orchestrator.turn.tool_ranking import ToolRanker, after_a_search
from orchestrator.turn.tool_step import Call
from orchestrator.turn.withdrawal import withdrawal
from pii_gateway.masking.masker import ConversationMasker
from pii_gateway.masking.model_json import twice_if_it_learns
from prompts.notes import about_attachments, tools_left_out


@dataclass
class Toolbox:
    """The offer changes only when the model searches, since a change loses the provider's prompt
    cache and the turn's signed thinking. It grants nothing: the gateway checks every call."""

    _gateway: Gateway
    _approvals: ApprovalService
    _ranker: ToolRanker
    _offers: Offers
    _scanner: ToolScanner
    _limits: Limits
    _turn: TurnContext

    def __post_init__(self) -> None:
        self._history = self._turn.history
        self._limit = self._limits.max_tools_offered
        """How many tools a request may hold, the hub's own among them and the client's aside."""
        self._clients: dict[str, OfferedClientTool] = {}
        self._forced: str | None = None
        self._calls_made: list[tuple[str, JsonObject | None]] = []
        self._steps, self._is_repeating = 0, False
        self._allowed: dict[str, Tool] = {}
        """The caller's tools, by alias."""
        self._order: list[str] = []
        """Those that are offered as far as there is room, the most useful first."""
        self._put_off_ranking: Callable[[], list[str]] | None = None
        self._fit = partial(fit, known=Sizes())
        self._withdraw_at: int | None = None
        self._last_request = ModelRequest("", (), ()), 0
        self._has_searched = False

    async def take(self, tools: Sequence[ClientTool], options: ReplyOptions) -> ReplyOptions:
        """Takes the client's tools and its choice among all. The options come back with aliases."""
        turn, forced, only = self._turn, options.forced_tool, options.allowed_tools
        if options.tool_choice == "none":
            only = ()
        places = {tool.name: place for place, tool in enumerate(tools)}
        hubs = await self._named(filter(None, {forced, *(only or ())} - places.keys()))
        if only is not None:
            turn.group = replace(turn.group, only_tools=frozenset(t.name for t in hubs.values()))
            places = {name: place for name, place in places.items() if name in only}
        by_name = await self._scan({place: tools[place] for place in places.values()})
        self._clients = {tool.alias: tool for tool in by_name.values()}
        if forced in hubs and hubs[forced].alias in _called_in_turn(self._history.messages):
            # Clients repeat their choice with each result, and the hub's call has been made.
            return replace(options, tool_choice="auto", forced_tool=None)
        if forced in hubs:
            self._forced = hubs[forced].alias
            return replace(options, forced_tool=self._forced)
        return replace(options, forced_tool=forced and by_name[forced].alias)

    @property
    def of_the_client(self) -> list[ScannedTool]:
        return [tool.scanned for tool in self._clients.values()]

    def is_clients(self, alias: str) -> bool:
        return alias in self._clients

    async def _named(self, names: Iterable[str]) -> dict[str, Tool]:
        if not (wanted := set(names)):
            return {}
        tools: dict[str, Tool] = {n: t for t in await self._list() for n in (t.name, t.alias)}
        if not wanted <= tools.keys():
            reason = "tool_choice: it names a tool that is neither in `tools` nor yours on the hub"
            raise BadRequestError("INVALID_REQUEST", reason)
        return {name: tools[name] for name in wanted}

    async def _scan(self, tools: Mapping[int, ClientTool]) -> dict[str, OfferedClientTool]:
        if not tools:
            return {}

        def scan(masker: ConversationMasker) -> dict[int, ScannedTool]:
            return {place: self._scanner.scan(tool, masker) for place, tool in tools.items()}

        scanned = await self._turn.mask(lambda one: twice_if_it_learns(one, partial(scan, one)))
        await self._turn.apply_to_history(scanned.held)
        return {
            tool.name: OfferedClientTool.of(place, tool, scanned.output[place])
            for place, tool in tools.items()
        }

    async def choose(self, *, is_resuming: bool) -> None:
        """The first choice, once the history ends with what the model is to answer."""
        history, tools = self._history, await self._list()
        if _has_asked_for_approval(history.messages):
            # A small context keeps only the first tool, and a waiting call must stay stoppable.
            self._withdraw_at = 0 if pending_in(history.messages) else 1
        self._order = list(self._allowed)
        self._put_off_ranking = partial(
            self._ranker.first_choice, tools, history.copy(), self._limit, is_resuming=is_resuming
        )

    async def window(self, request: ModelRequest, input_tokens: int) -> Window:
        """The request as it fits. The tools are ranked only once one has to be left out."""
        self._last_request = request, input_tokens
        if self._put_off_ranking and len(self._allowed) <= self._limit:
            with suppress(ModelError):
                window = self._fitted(request, input_tokens)
                if self._allowed.keys() <= {tool.alias for tool in window.request.tools}:
                    return window
        await self._rank()
        return self._fitted(request, input_tokens)

    async def _rank(self) -> None:
        if self._put_off_ranking:
            self._order = await asyncio.to_thread(self._put_off_ranking)
            self._put_off_ranking = None
            if self._forced in self._allowed:
                self._order = list(dict.fromkeys([self._forced, *self._order]))

    def _fitted(self, request: ModelRequest, input_tokens: int) -> Window:
        """With a tool to read attachments, unless the request holds them whole."""
        if not (attached := attached_to(request.messages)):
            return self._with_tools(request, input_tokens)
        listed = ", ".join(f"{name} ({one.parts} parts)" for name, one in attached.items())
        prompt = f"{request.system_prompt}\n\n{about_attachments(listed)}"
        request = replace(request, system_prompt=prompt)
        if all(one.parts_given == one.parts for one in attached.values()):
            window = self._with_tools(request, input_tokens)
            if attached_to(window.request.messages) == attached:
                return window
        return self._with_tools(request, input_tokens, READ_ATTACHMENT)

    def _with_tools(self, request: ModelRequest, input_tokens: int, *own: OfferedTool) -> Window:
        """As many tools as fit, and `find_tools` unless that is all."""
        clients = [tool.offered for tool in self._clients.values()]
        if clients and self._must_hand_back(request.options):
            return self._fit(request, input_tokens, clients)
        clients += own
        most = replace(request, tools=self._first(self._limit))
        plain = partial(self._fit, most, input_tokens, clients)
        total = len(self._allowed) + (self._withdraw_at is not None)
        if total <= self._limit and len((window := plain()).request.tools) == total + len(clients):
            return window
        prompt = f"{request.system_prompt}\n\n{tools_left_out(len(self._allowed))}"
        some = replace(request, system_prompt=prompt, tools=self._first(self._limit - 1))
        # In a very small context the search gives way, rather than the message or a result.
        try:
            window = self._fit(some, input_tokens, always=[FIND_TOOLS, *clients])
        except ModelError:
            return plain()
        if window.results_left_out:
            return min(window, plain(), key=lambda one: one.results_left_out)
        return window

    def _must_hand_back(self, options: ReplyOptions) -> bool:
        """A model that must call something, and is getting nowhere, keeps only the client's."""
        is_stuck = self._is_repeating or self._steps + 1 >= self._limits.max_model_steps
        return is_stuck and options.tool_choice == "required" and not options.forced_tool

    def begin_with(self, window: Window) -> int:
        """Notes the turn's first choice for later turns, and counts the tools left out."""
        history = self._history
        omitted = len(self._allowed.keys() - {tool.alias for tool in window.request.tools})
        if omitted and isinstance(asked := history.messages[-1], UserMessage):
            noted = asked.model_copy(update={"offered": tuple(self._order)})
            history.replace(len(history.messages) - 1, noted)
        return omitted

    def names_in(self, window: Window) -> list[str]:
        aliases = (tool.alias for tool in window.request.tools)
        return sorted(self._allowed[one].name if one in self._allowed else one for one in aliases)

    def schema_of(self, alias: str) -> JsonObject:
        tool = self._allowed.get(alias)
        return self._offers.to(self._turn.caller.principal, tool).parameters if tool else {}

    async def route(self, requested: Sequence[RequestedCall]) -> list[Call | HandBack]:
        """Hands each call of a reply to whoever runs it. Nothing runs yet."""
        searches = Searches(self._turn, self._search, is_repeated=self._has_searched)
        asked = [(call.alias, call.arguments) for call in requested]
        self._is_repeating = all(one in self._calls_made for one in asked)
        self._calls_made += asked
        self._steps += 1
        is_last_chance = self._steps + 1 >= self._limits.max_model_steps
        readings = Readings(self._turn, is_last_chance=is_last_chance)
        calls: list[Call | HandBack] = []
        for call in requested:
            if clients := self._clients.get(call.alias):
                calls.append(await clients.call(call, self._turn, self._limits))
            elif call.alias == WITHDRAW.alias:
                calls.append(withdrawal(call, self._turn, self._approvals))
            elif call.alias == FIND_TOOLS.alias:
                calls.append(await searches.add(call))
            elif call.alias == READ_ATTACHMENT.alias:
                calls.append(await readings.add(call))
            else:
                calls.append(await self._authorize(call))
        return calls

    async def _authorize(self, call: RequestedCall) -> Authorization:
        turn = self._turn
        return await self._gateway.authorize(
            ToolCall(
                call.id,
                turn.caller,
                turn.scope,
                turn.group,
                call.alias,
                call.arguments,
                turn.history.typed,
                instructions=turn.instructions,
            )
        )

    async def _search(self, queries: Sequence[str]) -> Found:
        await self._rank()
        # Listed anew, since a tool may have been revoked or switched off while the turn ran.
        tools, self._has_searched = await self._list(), True
        each = await asyncio.to_thread(self._ranker.search, tools, queries, self._limit)
        order = after_a_search(self._order, each, self._history.called, self._limit)
        self._order = list(filter(self._allowed.__contains__, order))[: self._limit]
        # The model is told only of those finds that there is room for.
        fitting = {tool.alias for tool in self._fitted(*self._last_request).request.tools}
        found = [[self._allowed[one] for one in some if one in fitting] for some in each]
        return found, tuple(self._order)

    async def _list(self) -> list[Tool]:
        tools = await self._gateway.tools(self._turn.group, with_unavailable=True)
        taken = HUB_ALIASES | self._clients.keys()
        self._allowed = {tool.alias: tool for tool in tools if tool.alias not in taken}
        return list(self._allowed.values())

    def _first(self, count: int) -> list[OfferedTool]:
        """At least one of the caller's tools is among them, however low the limit."""
        own = [] if self._withdraw_at is None else [WITHDRAW]
        aliases = self._order[: max(count - len(own), 1)]
        caller = self._turn.caller.principal
        tools = [self._offers.to(caller, self._allowed[one]) for one in aliases]
        tools[self._withdraw_at or 0 : self._withdraw_at or 0] = own
        return tools


def _called_in_turn(messages: Sequence[Message]) -> set[str]:
    turn = takewhile(lambda m: not isinstance(m, UserMessage) or m.about_calls, reversed(messages))
    return {c.alias for said in turn if isinstance(said, AssistantMessage) for c in said.calls}


def _has_asked_for_approval(messages: Sequence[Message]) -> bool:
    """Whether any call before the user's newest message needed approval, decided or not.

    Looking no further keeps the tools the same between a call and the resuming of its turn.
    """
    typed = (
        at for at, m in enumerate(messages) if isinstance(m, UserMessage) and not m.about_calls
    )
    return bool(requests_in(messages[: max(typed, default=0)]))
