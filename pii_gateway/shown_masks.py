"""For clients that show plain text: masks in place of tokens, and tokens again on return."""

import re
from collections import Counter
from collections.abc import Collection, Mapping

from hub_core.tokens import SUFFIX_LENGTH, TokenGrammar
from pii_gateway.entries import Entries
from pii_gateway.tokeniser import display_masks

UNKNOWN = "[HIDDEN]"
"""Stands for a mask whose value cannot be told for sure."""

_ANY_MASK = re.compile(
    r"(?<![가-힣])[가-힣](?:\*[가-힣]|(?<!\*.)\*{2,3}[가-힣]|(?<!\*.)\*(?!\*))"
    r"|(?<![가-힣])[가-힣]{1,9}[시도군구](?: [가-힣]{1,9}[시군구])? \*{4}"
    r"|\d{4}-\*\*-\*\*"
    r"|(?<![\w*+-])[\dA-Za-z+][\dA-Za-z-]{0,12}\*{3,}(?:[*-]*[\d@][\w.-]*|[*-]*)",
    re.ASCII,
)


class MaskingStream:
    """Holds back just as much text as may turn out to be the start of a token."""

    def __init__(self, grammar: TokenGrammar) -> None:
        self.masks: dict[str, str] = {}
        self.tokens: list[str] = []
        """Those that the text has held, in order."""
        self._grammar = grammar
        self._held_back = ""
        openings = {kind[:end] for kind in grammar.kinds for end in range(1, len(kind) + 1)}
        begun = f"(?:{'|'.join(grammar.kinds)})_[a-z2-7]{{0,{SUFFIX_LENGTH}}}"
        self._unfinished = re.compile(rf"(?:{begun}|{'|'.join(sorted(openings))})\Z")

    def add(self, text: str) -> str:
        text = self._held_back + text
        unfinished = self._unfinished.search(text)
        end = unfinished.start() if unfinished else len(text)
        self._held_back = text[end:]
        return self._shown(text[:end])

    def finish(self) -> str:
        text, self._held_back = self._held_back, ""
        return self._shown(text)

    def _shown(self, text: str) -> str:
        def mask(token: re.Match[str]) -> str:
            self.tokens.append(token[0])
            return self.masks.get(token[0], token[0])

        return self._grammar.regex.sub(mask, text)


class ShownMasks:
    """The masks that one conversation has shown."""

    def __init__(self, shown: Collection[str], held: Entries) -> None:
        masks = display_masks({token: held[token] for token in set(shown) if token in held})
        owners = Counter(masks.values())
        # A value that has expired may have had the same mask as one that is still held.
        expired_kinds = {token[: -SUFFIX_LENGTH - 1] for token in shown if token not in held}
        self._tokens: Mapping[str, str] = {
            mask: token if owners[mask] == 1 and held[token].kind not in expired_kinds else UNKNOWN
            for token, mask in masks.items()
            if mask.strip("*")
        }
        longest_first = sorted(self._tokens, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(_alone, longest_first)) or "(?!)")

    def to_tokens(self, text: str) -> str:
        """For what a user wrote, who may also type a partly hidden number of their own."""

        def token(mask: re.Match[str]) -> str:
            following = text[mask.end() : mask.end() + 1]
            return self._tokens[mask[0]] + " " * (following.isascii() and following.isalnum())

        return self._pattern.sub(token, text)

    def to_tokens_or_unknown(self, text: str) -> str:
        return _ANY_MASK.sub(UNKNOWN, self.to_tokens(text))


def _alone(mask: str) -> str:
    """Not as part of a longer name or number."""
    return rf"(?<![0-9A-Za-z가-힣]){re.escape(mask)}(?![0-9])" + (
        "(?![가-힣])" if re.fullmatch(r"[가-힣]\*", mask) else ""
    )
