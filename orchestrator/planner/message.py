"""What a user's message holds, whichever tool it is for: values, dictated text and other words."""

import datetime
import re
from collections.abc import Sequence
from typing import NamedTuple

from hub_core.tokens import TokenGrammar, kind_of
from orchestrator.planner.customer import SOMEBODY_ELSE, Value
from orchestrator.planner.fields import InputField
from orchestrator.planner.literals import Literals
from orchestrator.planner.words import PATTERNS

# Past this, a message is a pasted document rather than a request.
LONGEST_REQUEST = 4000


class Said(NamedTuple):
    text: str
    values: list[Value]
    rest: str


def parse(
    text: str, grammar: TokenGrammar, records: Sequence[InputField], today: datetime.date
) -> Said:
    text = PATTERNS["retracted"].sub(" ", text[:LONGEST_REQUEST])
    values = [Value(kind_of(token), token) for token in grammar.find(text)]
    literals = Literals(grammar.regex.sub(" ", PATTERNS["bank"].sub(" ", text)), today)
    for field in records:
        while "pattern" in field.schema and (number := literals.take(field)):
            values.append(Value(field.mark, str(number)))
    rest, count = PATTERNS["another_customer"].subn(" ", literals.rest)
    return Said(text, list(dict.fromkeys(values + [SOMEBODY_ELSE] * count)), rest)


def split_dictation(text: str) -> tuple[str, str | None]:
    """The request, and the text that it dictates if it is certain where that starts and ends."""
    if len(text) > LONGEST_REQUEST:
        return text, None
    quoted, colon = PATTERNS["quoted"].search(text), PATTERNS["introduced"].search(text)
    is_quote_first = quoted and colon and quoted.start() < colon.start()
    if colon and not is_quote_first and not PATTERNS["order"].search(text):
        return text[: colon.start()], unquoted(text[colon.end() :]) or None
    if quoted:
        request, count = PATTERNS["quoted"].subn(" ", text)
        return request, quoted[0][1:-1].strip() if count == 1 else None
    # Reported speech would have to be reworded, so only its tokens are kept.
    if reported := PATTERNS["reported"].match(text):
        return " ".join([*PATTERNS["token"].findall(reported[0]), text[reported.end() :]]), None
    return text, None


def unquoted(text: str) -> str:
    """The whole text, unless it is one quotation with at most a word such as "say" beside it."""
    quoted = PATTERNS["quoted"].search(text[:LONGEST_REQUEST])
    around = text.replace(quoted[0], " ", 1) if quoted else ""
    is_bare = quoted and len(around) < 50 and PATTERNS["lead_in"].fullmatch(around)
    return (quoted[0][1:-1] if quoted and is_bare else text).strip()


def language(texts: Sequence[str]) -> str:
    """The language of the newest message with words in it. A bare value or code has none."""
    for text in reversed(texts):
        words = PATTERNS["token"].sub(" ", text).replace("[REMOVED]", " ")
        for part in (split_dictation(words)[0], words):
            if re.search("[가-힣ㄱ-ㅣ\\u1100-\\u11ff]", part):
                return "ko"
            if re.search(r"\b[A-Za-z][a-z]+\b", part):
                return "en"
    return "ko"
