"""Chooses the tools to offer when the caller has more than a model should be given."""

from collections.abc import Sequence

from gateway.tools import Tool
from orchestrator.history import History
from orchestrator.model.interface import OfferedTool
from orchestrator.model.relevance import relevance

_EARLIER_WEIGHT = 0.3


def offered(tool: Tool) -> OfferedTool:
    manifest = tool.manifest
    return OfferedTool(
        alias=tool.alias,
        title=manifest.title,
        description=manifest.description,
        examples=manifest.examples,
        parameters=tool.plain_input_schema,
        output_schema=tool.plain_output_schema,
    )


def most_relevant(tools: Sequence[Tool], history: History, limit: int) -> list[Tool]:
    """By the newest message, then the two before it. The tools that were just used stay."""
    if len(tools) <= limit:
        return list(tools)
    earlier, newest = " ".join(history.typed[-3:-1]), "".join(history.typed[-1:])
    described = [offered(tool) for tool in tools]
    now, before = relevance(newest, described), relevance(earlier, described)
    used = history.recent_aliases(limit // 4)
    ranked = sorted(
        range(len(tools)),
        key=lambda at: (tools[at].alias not in used, -now[at] - _EARLIER_WEIGHT * before[at]),
    )
    # In their usual order, so that a provider's prompt cache holds from turn to turn.
    return [tools[at] for at in sorted(ranked[:limit])]
