"""Reading a user's message: its tokens, its quoted part, its language."""

import re
import unicodedata
from collections.abc import Sequence

from hub_core.tokens import TokenGrammar
from orchestrator.model.relevance import terms
from prompts.planner_data import VOCABULARY

PATTERNS = {
    name: re.compile(pattern, re.IGNORECASE | re.DOTALL)
    for name, pattern in VOCABULARY["patterns"].items()
}
_VALUE_NAMES = re.compile("|".join(VOCABULARY["value_names"]), re.IGNORECASE)
_DIRECT_SPEECH = [
    (re.compile(unicodedata.normalize("NFD", ending)), polite)
    for ending, polite in VOCABULARY["direct_speech"].items()
]
# Past this, a message is a pasted document, and looking for dictated text in it is slow.
_LONGEST_DICTATION = 4000


def split_dictation(text: str) -> tuple[str, str | None]:
    """The request, and what it dictates: in quotes, after a colon or as reported speech."""
    if len(text) > _LONGEST_DICTATION:
        return text, None
    for name in ("quoted", "introduced"):
        if match := PATTERNS[name].search(text):
            start, end = match.span(match.lastindex or 0)
            return f"{text[:start]} {text[end:]}", text[start:end].strip()
    if endings := list(PATTERNS["reported"].finditer(text)):
        last = endings[-1]
        start = after_addressee(text[: last.start()])
        said = _as_direct_speech(text[start : last.start()].strip())
        return f"{text[:start]} {text[last.end() :]}", said or None
    return text, None


def after_addressee(text: str) -> int:
    """Where a message's own words start: after "to this number", "to the customer" or both."""
    at, match = 0, PATTERNS["addressee"].search(text)
    while match:
        at = match.end()
        match = PATTERNS["addressee"].match(text, at)
    return at


def _as_direct_speech(reported: str) -> str:
    letters = unicodedata.normalize("NFD", reported)
    for ending, polite in _DIRECT_SPEECH:
        if ending.search(letters):
            return unicodedata.normalize("NFC", ending.sub(polite, letters, count=1))
    return reported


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
