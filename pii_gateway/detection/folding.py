"""Folds the many ways to type a character into one, keeping a map back to the original."""

import html
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from hub_core.tokens import TokenGrammar
from pii_gateway.detection.scanning import Guarded, scan
from pii_gateway.detection.spelled import spelled_digits

BLANK = "\ufffc"
"""Stands in for each character of an existing token, so that no pattern matches inside one."""

Edit = tuple[int, int, str]

_INVISIBLE = (
    "\u00ad\u034f\u061c\u115f\u1160\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069"
    "\ufe00-\ufe0f\ufeff\u20e3"
)
_JAMO = f"[\u1100-\u1112][{_INVISIBLE}]?[\u1161-\u1175][\u11a8-\u11c2]?|[가-힣][\u11a8-\u11c2]"
# What is left of a URL, a JSON string or HTML when it is pasted as text.
_ESCAPED_HANGUL = re.compile(
    r"\\{1,2}u(?i:a[c-f]|[bc][0-9a-f]|d[0-7])[0-9A-Fa-f]{2}|%20(?=%[Ee][A-Da-d]|\d)"
    r"|(?i:%e(?:a%b|[bc]%[89ab]|d%[89])[0-9a-f]%[89ab][0-9a-f])"
    r"|&#(?:(?:4[4-9]\d|5[0-4]\d|55[0-2])\d\d|(?i:x(?:a[c-f]|[bc][0-9a-f]|d[0-7])[0-9a-f]{2}));"
)
_ESCAPE = rf"{_ESCAPED_HANGUL.pattern}|%(?:2[BbDdEe]|40)|\\[nrt](?=\d)"
_ODD = Guarded(
    f"{_ESCAPE}|{_JAMO}|[A-Za-z][\u0300-\u0333]{{1,3}}|[^\t\n\r -~가-힣{BLANK}]",
    # An odd character, or one of the three that open an escape.
    needs=rf"[^\t\n\r -$'-\[\]-~가-힣{BLANK}]",
)
_INVISIBLES = re.compile(f"[{_INVISIBLE}]")
_LOOK_ALIKES = {
    **dict.fromkeys("−ㅡー─━⁃˗➖", "-"),
    **dict.fromkeys("\u3164\uffa0\u2800", " "),
    **dict.fromkeys("\u2028\u2029\x85\x0b\x0c", "\n"),
    **dict.fromkeys("ㆍ・‧∙", "·"),
    **dict.fromkeys("●○◯■□★☆∗✱•×", "*"),
    **dict.fromkeys("‘’", "'"),
    **dict.fromkeys("“”", '"'),
    "。": ".",
    "ㅇ": "ㅇ",  # Typed for 0, and kept from NFKC so that it can be read as one.
}


def with_plain_hangul(text: str) -> str:
    """A model reads escaped Hangul as well as the syllables that it stands for."""
    if "%" not in text and "\\" not in text and "&" not in text:
        return text
    return _ESCAPED_HANGUL.sub(lambda escape: _unescaped(escape[0]), text)


def _unescaped(escape: str) -> str:
    if escape[0] == "%":
        return unquote(escape)
    if escape[0] == "&":
        return html.unescape(escape)
    return chr(int(escape[-4:], 16)) if "u" in escape else "\n"


def _fold_cluster(cluster: str) -> str:
    if cluster[0] in "%\\&":
        return _unescaped(cluster)
    cluster = _INVISIBLES.sub("", cluster)
    if len(cluster) != 1:
        return unicodedata.normalize("NFC", cluster)
    if cluster in _LOOK_ALIKES:
        return _LOOK_ALIKES[cluster]
    category = unicodedata.category(cluster)
    if category == "Pd":
        return "-"
    if category in ("Cf", "Cc"):
        return ""
    if cluster.isdigit():
        return str(unicodedata.digit(cluster))
    plain = unicodedata.normalize("NFKC", cluster)
    return plain if len(plain) == 1 else cluster


def _character_edits(text: str) -> Iterator[Edit]:
    for odd in _ODD.scan(text):
        if (plain := _fold_cluster(odd[0])) != odd[0]:
            yield odd.start(), odd.end(), plain


class Folded:
    """A text with some stretches rewritten, each to at most one character or to equal length."""

    def __init__(self, source: "str | Folded", edits: Iterable[Edit]) -> None:
        self._parent = source if isinstance(source, Folded) else None
        text = source.text if isinstance(source, Folded) else source
        # From each folded offset in `_marks` on, offsets run in step with the source again.
        self._marks, self._origins = [0], [0]
        self._cluster_ends: dict[int, int] = {}
        pieces: list[str] = []
        position = length = 0
        for start, end, replacement in edits:
            pieces += (text[position:start], replacement)
            length += start - position + len(replacement)
            position = end
            if len(replacement) != end - start:
                self._marks.append(length)
                self._origins.append(end)
                if replacement:
                    self._cluster_ends[length] = end
        self.text: str = "".join(pieces) + text[position:]

    def origin(self, start: int, end: int) -> tuple[int, int]:
        """Where a non-empty range of the folded text lies in the original."""
        if len(self._marks) > 1:
            start = self._source(start)
            end = self._cluster_ends.get(end) or self._source(end - 1) + 1
        return self._parent.origin(start, end) if self._parent else (start, end)

    def _source(self, offset: int) -> int:
        index = bisect_right(self._marks, offset) - 1
        return self._origins[index] + offset - self._marks[index]


def fold_characters(text: str) -> Folded:
    """Fold full-width, decomposed, invisible and look-alike characters."""
    return Folded(text, _character_edits(text))


def fold_digits(folded: Folded) -> Folded:
    """Also write as digits the numbers that were spelled out, or typed with O for 0."""
    return Folded(folded, spelled_digits(folded.text))


def blank_tokens(text: str, grammar: TokenGrammar) -> str:
    if "_" not in text:
        return text
    tokens = scan(grammar.regex, text)
    return Folded(text, ((t.start(), t.end(), BLANK * len(t[0])) for t in tokens)).text
