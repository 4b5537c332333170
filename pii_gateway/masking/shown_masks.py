"""For clients that show plain text: masks in place of tokens, and tokens again on return."""

import json
import re
from collections import Counter
from collections.abc import Collection, Mapping
from functools import cached_property

from hub_core.tokens import TokenGrammar, kind_of
from pii_gateway.masking.documents import Field, Leaf, rewrite
from pii_gateway.masking.service import display_masks
from pii_gateway.vault.entries import Entries

UNKNOWN = "[HIDDEN]"
"""Stands for a mask whose value cannot be told for sure."""

_LETTER = r"[^\W\d_가-힣]"
_NO_ASCII_BEFORE = r"(?<![0-9A-Za-z])"
# Each form may stand inside Markdown's own stars, which alone are no mask.
_ANY_MASK = re.compile(
    "|".join(
        [
            r"(?:[!-)+-?A-~]{2})?\*{3}@[A-Za-z0-9.-]*[A-Za-z0-9]",
            r"(?<![가-힣])[가-힣]{1,9}[시도군구](?: [가-힣]{1,9}[시군구])? \*{4}",
            r"(?<=\*\*)[가-힣](?:\*{2,}[가-힣]|\*)(?=\*\*)",
            r"(?<![가-힣])[가-힣]\*[가-힣]",
            r"(?<!\w)(?<!\*)[가-힣](?:\*{2,}[가-힣]|\*(?!\*))",
            rf"{_NO_ASCII_BEFORE}{_LETTER}\*+(?:(?: \*)? {_LETTER}\*+)+",
            r"\d{4}-\*\*-\*\*|\d{6}-\d\*+",
            rf"{_NO_ASCII_BEFORE}[\d+][\d-]{{0,12}}\*{{3,}}(?:-[*-]*\d+|\d+|[*-]*)",
            rf"{_NO_ASCII_BEFORE}(?:(?<!\*)[A-Za-z]\*{{3,}}|[0-9A-Za-z]{{1,3}}\*{{4,}})",
            r"(?<![가-힣])[가-힣]{1,2}\*{4,}",
        ]
    )
)


class DisplayMaskStream:
    """Holds back just as much text as may turn out to be the start of a token."""

    def __init__(self, grammar: TokenGrammar) -> None:
        self.masks: dict[str, str] = {}
        self.tokens: list[str] = []
        """Those that the text has held, in order."""
        self._grammar = grammar
        self._held_back = ""

    def add(self, text: str) -> str:
        text = self._held_back + text
        unfinished = self._grammar.unfinished.search(text)
        end = unfinished.start() if unfinished else len(text)
        self._held_back = text[end:]
        return self._shown(text[:end])

    def finish(self) -> str:
        text, self._held_back = self._held_back, ""
        return self._shown(text)

    def in_json(self, document: str) -> str:
        """For a whole JSON text. A mask may hold a quote, and two keys may have one mask."""
        if not (self.masks and self._grammar.find(document)):
            return self._shown(document)

        def shown(leaf: Leaf) -> object:
            return self._shown(leaf.value) if isinstance(leaf.value, str) else leaf.value

        return json.dumps(rewrite(json.loads(document), Field.of({}), shown), ensure_ascii=False)

    def _shown(self, text: str) -> str:
        def mask(token: re.Match[str]) -> str:
            self.tokens.append(token[0])
            return self.masks.get(token[0], token[0])

        return self._grammar.regex.sub(mask, text)


class ShownMasks:
    """The masks that one conversation has shown."""

    def __init__(
        self, shown: Collection[str], held: Entries, replies: str = "", foreign: str = ""
    ) -> None:
        """`replies` is all that the client says it was shown, and `foreign` the part of that
        which came from some other conversation."""
        self._shown, self._held = set(shown), held
        self._replies, self._foreign = replies, foreign

    # Most messages hold no mask, so the tables below are built only when one does.

    @cached_property
    def _masks(self) -> dict[str, str]:
        return display_masks(self._held) if self._shown else {}

    @cached_property
    def _tokens(self) -> Mapping[str, str]:
        masks, held = self._masks, self._held
        # Any value may have been shown, in a reply that was stopped or has been edited since.
        owners = Counter(masks.values())
        # A value that has expired may have had the same mask as one that is still held.
        expired_kinds = {kind_of(token) for token in self._shown if token not in held}
        elsewhere = _masks_in(self._foreign)

        def is_sure(token: str) -> bool:
            is_unique = owners[masks[token]] == 1 and not _masks_in(masks[token]) & elsewhere
            return is_unique and held[token].kind not in expired_kinds

        return {
            masks[token]: token if is_sure(token) else UNKNOWN
            for token in self._shown & masks.keys()
            if masks[token].strip("*")
        }

    @cached_property
    def _seen(self) -> set[str]:
        return _masks_in("\n".join([self._replies, *self._masks.values()]))

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        known = "|".join(map(_alone, sorted(self._tokens, key=len, reverse=True))) or "(?!)"
        return re.compile(rf"(?P<bold>(?<!\*)\*\*)?(?P<mask>{known})")

    def to_tokens(self, text: str) -> str:
        """For what a user wrote, who may also type a partly hidden number of their own."""
        if "*" not in text:
            return text
        return _ANY_MASK.sub(
            lambda mask: UNKNOWN if _legible(mask[0]) in self._seen else mask[0], self._known(text)
        )

    def to_tokens_or_unknown(self, text: str) -> str:
        return _ANY_MASK.sub(UNKNOWN, self._known(text)) if "*" in text else text

    def _known(self, text: str) -> str:
        def token(found: re.Match[str]) -> str:
            following = found.string[found.end() : found.end() + 1]
            gap = " " * (following.isascii() and following.isalnum())
            return (found["bold"] or "") + self._tokens[found["mask"]] + gap

        return self._pattern.sub(token, _without_escapes(text))


def _alone(mask: str) -> str:
    """Not as part of a longer name, number or address."""
    before, after = rf"{_NO_ASCII_BEFORE}(?<![0-9*]-)", r"(?![0-9])"
    if re.match("[가-힣]", mask):
        before += "(?<![가-힣])"
    if "@" in mask:
        before, after = before + r"(?<![0-9A-Za-z][._+-])", r"(?![.-]?[A-Za-z0-9])"
    elif re.fullmatch(r"[^\W\d]\*+(?: [^\W\d]?\*+)*", mask):
        # The stars count a name's letters, so one more star is another name.
        before += r"(?<![A-Za-z*]\* )" if mask.isascii() else ""
        after += rf"(?=(?(bold)(?:\*\*)?)(?!\*| {_LETTER}\*))"
        if re.fullmatch(r"[가-힣]\*", mask):
            after += "(?![가-힣])"
    return before + re.escape(mask) + after


def _masks_in(text: str) -> set[str]:
    return set(map(_legible, _ANY_MASK.findall(_without_escapes(text))))


def _legible(mask: str) -> str:
    return "".join(filter(str.isalnum, mask))


def _without_escapes(text: str) -> str:
    """Markdown editors write a mask's stars with backslashes."""

    def line(escaped: str) -> str:
        plain = escaped.replace("\\*", "*")
        return plain if plain == escaped or _ANY_MASK.search(plain) else escaped

    return "\n".join(map(line, text.split("\n")))
