"""Which tools a message asks for."""

from collections.abc import Sequence

from hub_core.tokens import TokenGrammar
from orchestrator.model.interface import OfferedTool
from orchestrator.model.planning.fit import fit
from orchestrator.model.planning.lookups import Lookups, changes
from orchestrator.model.planning.memory import Memory
from orchestrator.model.relevance import CHANGES, LOOK_UP, likeness, relevance, terms

_TIE = 0.97
_CLOSE_TO_AN_EXAMPLE = 0.6


class Chooser:
    def __init__(
        self, tools: Sequence[OfferedTool], grammar: TokenGrammar, memory: Memory, lookups: Lookups
    ) -> None:
        self._tools = tools
        self._grammar = grammar
        self._memory = memory
        self._lookups = lookups

    def best(self, text: str, tokens: list[str]) -> list[OfferedTool]:
        """More than one, if they tie."""
        words = self._grammar.regex.sub(" ", text)
        scored = [
            (score * fit(tool, words, tokens, self._memory, self._lookups), tool)
            for tool, score in zip(self._tools, relevance(text, self._tools), strict=True)
            if score and _is_meant(text, tool)
        ]
        top = max((score for score, _ in scored), default=0)
        return [tool for score, tool in scored if score >= top * _TIE]


def _is_meant(text: str, tool: OfferedTool) -> bool:
    """A change needs its verb: asking to see an account must not change it."""
    verbs, asked = changes(tool), terms(text)
    if not verbs or (verbs | (terms(" . ".join(tool.examples)) & CHANGES)) & asked:
        return True
    return LOOK_UP not in asked and is_like_an_example(text, tool)


def is_like_an_example(text: str, tool: OfferedTool, least: float = _CLOSE_TO_AN_EXAMPLE) -> bool:
    return likeness(text, (tool.title, *tool.examples)) >= least
