"""Parses a model's Markdown into steps from which the page builds elements.

No HTML is made, so no text can turn into markup. Links, images and raw HTML are not parsed: they
stay on the page as the characters that the model wrote.
"""

import re
from collections.abc import Iterator, Sequence

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

Step = tuple[str, ...]
"""`("open", tag)`, `("open", tag, detail)`, `("text", text)` or `("close",)`."""

_CLOSE = ("close",)
_BOLD_BEFORE_PARTICLE = re.compile(r"(?<!\S)\*\*[^*\s][^*\n]*[^\w\s*\\]\*\*(?=[가-힣])")


def _bold_before_particle(state: StateInline, silent: bool) -> bool:
    """CommonMark leaves `**지급(완료)**입니다` unparsed, and Korean answers are full of it."""
    match = _BOLD_BEFORE_PARTICLE.match(state.src, state.pos, state.posMax)
    if match is None:
        return False
    if not silent:
        limit = state.posMax
        state.pos, state.posMax = match.start() + 2, match.end() - 2
        state.push("strong_open", "strong", 1)
        state.md.inline.tokenize(state)
        state.push("strong_close", "strong", -1)
        state.posMax = limit
    state.pos = match.end()
    return True


class Markdown:
    def __init__(self) -> None:
        self._parser = MarkdownIt("js-default").disable(["link", "image", "autolink", "reference"])
        self._parser.inline.ruler.before("emphasis", "bold_before_particle", _bold_before_particle)

    def steps(self, text: str) -> list[Step]:
        return list(_steps(self._parser.parse(text)))


def _steps(tokens: Sequence[Token]) -> Iterator[Step]:
    for token in tokens:
        if token.hidden:
            continue
        if token.type == "inline":
            yield from _steps(token.children or ())
        elif token.nesting == 1:
            # The first number of a list, or the alignment of a cell.
            details = (str(value).removeprefix("text-align:") for value in token.attrs.values())
            yield ("open", token.tag, *details)
        elif token.nesting == -1:
            yield _CLOSE
        elif token.tag in ("br", "hr"):
            yield from (("open", token.tag), _CLOSE)
        elif token.tag == "code":
            yield from (("open", "pre" if token.block else "code"), ("text", token.content), _CLOSE)
        elif token.content:
            yield ("text", token.content)
