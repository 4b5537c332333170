"""Ranks the caller's tools, for when a model cannot be given them all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from gateway.registry.tools import Tool
from hub_core.principal import Principal
from orchestrator.conversations.history import History
from orchestrator.model.interface import WITHDRAW, Message, OfferedTool, UserMessage
from orchestrator.model.relevance import relevance
from orchestrator.model.window import Window
from orchestrator.turn.approvals import pending_in, requests_in

_EARLIER_WEIGHT = 0.3
# A tool counts as asked for if its score is at least this share of the best one.
_ASKED_FOR_SHARE = 1 / 3


def offered(tool: Tool, caller: Principal | None = None) -> OfferedTool:
    manifest = tool.manifest
    return OfferedTool(
        alias=tool.alias,
        title=manifest.title,
        description=manifest.description,
        examples=manifest.examples,
        parameters=tool.schema_for(caller, is_plain=True) if caller else tool.plain_input_schema,
        output_schema=tool.plain_output_schema,
    )


@dataclass(frozen=True)
class RankedTools:
    """One turn's tools, the most useful first. They stay the same in all of its requests."""

    tools: Sequence[OfferedTool] = ()
    names: Mapping[str, str] = field(default_factory=dict)
    """The real name of each of the caller's tools, by its alias."""

    @classmethod
    def of(
        cls, tools: Sequence[Tool], caller: Principal, history: History, limit: int
    ) -> "RankedTools":
        own = [WITHDRAW] if _has_asked_for_approval(history.messages) else []
        others = [tool for tool in tools if tool.alias != WITHDRAW.alias]
        ranked = most_useful(others, history, max(limit - len(own), 1))
        listed = [offered(tool, caller) for tool in ranked]
        # A small context keeps only the first tool, and a waiting call must stay stoppable.
        place = 0 if pending_in(history.messages) else 1
        listed[place:place] = own
        return cls(listed, {tool.alias: tool.name for tool in ranked})

    def names_in(self, window: Window) -> list[str]:
        return sorted(self.names.get(tool.alias, tool.alias) for tool in window.request.tools)


def _has_asked_for_approval(messages: Sequence[Message]) -> bool:
    """Whether any call before the user's newest message needed approval, decided or not.

    Looking no further keeps the tools the same between a call and the resuming of its turn.
    """
    typed = (
        at for at, m in enumerate(messages) if isinstance(m, UserMessage) and not m.about_calls
    )
    return bool(requests_in(messages[: max(typed, default=0)]))


def most_useful(tools: Sequence[Tool], history: History, limit: int) -> list[Tool]:
    """In order: those that the newest messages ask for, those just used, and those last offered.

    Offering the same tools again keeps the provider's prompt cache and signed thinking valid.
    """
    earlier, newest = " ".join(history.typed[-3:-1]), "".join(history.typed[-1:])
    described = [offered(tool) for tool in tools]
    now, before = relevance(newest, described), relevance(earlier, described)
    scores = {tool.alias: now[at] + _EARLIER_WEIGHT * before[at] for at, tool in enumerate(tools)}
    least = _ASKED_FOR_SHARE * max(scores.values(), default=0)
    best = sorted(scores, key=lambda alias: -scores[alias])[: max(limit // 2, 1)]
    asked_for: set[str] = {alias for alias in best if scores[alias] > least}
    groups = (asked_for, history.recent_aliases(limit // 4), _last_offered(history))

    def rank(tool: Tool) -> tuple[int, float]:
        group = next((at for at, some in enumerate(groups) if tool.alias in some), len(groups))
        return group, -scores[tool.alias]

    return sorted(tools, key=rank)[:limit]


def _last_offered(history: History) -> set[str]:
    users = (said for said in reversed(history.messages) if isinstance(said, UserMessage))
    return next((set(said.offered) for said in users if said.offered), set())
