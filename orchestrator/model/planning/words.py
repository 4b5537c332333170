"""Reading a user's message: its tokens, its quoted part, its language."""

import re
from collections.abc import Sequence

from hub_core.tokens import TokenGrammar
from orchestrator.model.relevance import terms
from prompts.planner_data import VOCABULARY

PATTERNS = {
    name: re.compile(pattern, re.IGNORECASE | re.DOTALL)
    for name, pattern in VOCABULARY["patterns"].items()
}
_VALUE_NAMES = re.compile("|".join(VOCABULARY["value_names"]), re.IGNORECASE)
# Past this, a message is a pasted document, and looking for dictated text in it is slow.
_LONGEST_DICTATION = 4000


def split_dictation(text: str) -> tuple[str, str | None]:
    """The request, and the text that it dictates: in quotes, after a colon or before 라고."""
    for name in ("quoted", "introduced", "reported"):
        if len(text) <= _LONGEST_DICTATION and (match := PATTERNS[name].search(text)):
            start, end = match.span(match.lastindex or 0)
            return f"{text[:start]} {text[end:]}", text[start:end].strip()
    return text, None


def meant_tokens(text: str, grammar: TokenGrammar) -> list[str]:
    """The tokens in order, without those that the user takes back, as in "A 말고 B"."""
    kept = (
        match[0]
        for match in grammar.regex.finditer(text)
        if not PATTERNS["retracted_after"].match(text, match.end())
        and not PATTERNS["retracted_before"].search(text, max(0, match.start() - 20), match.start())
    )
    return list(dict.fromkeys(kept))


def is_only_values(text: str, grammar: TokenGrammar) -> bool:
    words, count = grammar.regex.subn(" ", text)
    return count > 0 and not terms(_VALUE_NAMES.sub(" ", words))


def language(texts: Sequence[str], grammar: TokenGrammar) -> str:
    """That of the newest message with words in it. A bare value or code has no language."""
    for text in reversed(texts):
        words = grammar.regex.sub(" ", text).replace("[REMOVED]", " ")
        for part in (split_dictation(words)[0], words):
            if re.search("[가-힣ㄱ-ㅣ\\u1100-\\u11ff]", part):
                return "ko"
            if re.search(r"\b[A-Za-z][a-z]+\b", part):
                return "en"
    return "ko"
