"""Known names, addresses, emails and codes, found again in any case and spacing."""

import re
from collections import defaultdict
from collections.abc import Iterator

from hub_core.tokens import Kind
from pii_gateway.detection.folding import fold_characters
from pii_gateway.detection.scanning import scan
from pii_gateway.detection.spans import Span

_SKIPPED = " \t\r\n-.,'·_()"
_SIGNIFICANT = re.compile(f"[^{re.escape(_SKIPPED)}]")
_WIDEST_GAP = 4
_TITLE = "님|씨|고객|계약자|피보험자|수익자|선생|설계사|과장|대리|부장|차장|팀장|사원|군|양"
_PARTICLE = (
    "은|는|이|가|을|를|의|도|만|과|와|랑|아|야|요|께|한테|에게|에|로|으로|하고|보다|처럼|부터|까지"
    "|서|나|라고|라는|란|고|며|입니다|입니까|인데|인가|예요|였|임|네|건|꺼|거|명의|앞"
)
_NAME_ENDING = re.compile(f"{_TITLE}|(?:{_PARTICLE}){{0,4}}(?![가-힣])|이?[었였]")


class KnownWords:
    def __init__(self) -> None:
        self._values: dict[str, tuple[str, str]] = {}
        self._lengths: defaultdict[str, set[int]] = defaultdict(set)

    def add(self, kind: str, value: str) -> None:
        spellings = [value]
        if kind == Kind.PERSON and value.isascii() and len(words := value.split()) > 1:
            # The family name goes first or last.
            spellings += [" ".join(words[cut:] + words[:cut]) for cut in (1, -1)]
        for spelling in spellings:
            key = _key(_SIGNIFICANT.findall(fold_characters(spelling).text))
            if len(key) > 1 and (spelling is value or key not in self._values):
                self._values[key] = (kind, value)
                self._lengths[key[:2]].add(len(key))

    def find(self, text: str) -> Iterator[Span]:
        """Appearances in a folded text. They may overlap."""
        if not self._values:
            return
        offsets = [match.start() for match in scan(_SIGNIFICANT, text)]
        squeezed = _key([text[offset] for offset in offsets])
        for first in range(len(squeezed) - 1):
            for length in self._lengths.get(squeezed[first : first + 2], ()):
                key = squeezed[first : first + length]
                if len(key) == length and key in self._values:
                    kind, value = self._values[key]
                    start, end = offsets[first], offsets[first + length - 1] + 1
                    end += value.endswith(")") and text.startswith(")", end)
                    if _stands_alone(text, start, end, kind, value):
                        yield Span(start, end, kind, value)


def _key(characters: list[str]) -> str:
    if (joined := "".join(characters)).isascii():
        return joined.lower()
    # One character for one, so that offsets hold: "İ" lower-cases to two.
    return "".join([character.lower()[0] for character in characters])


def _stands_alone(text: str, start: int, end: int, kind: str, value: str) -> bool:
    typed, before, after = text[start:end], text[max(0, start - 1) : start], text[end : end + 1]
    if len(typed) > len(value) * _WIDEST_GAP or _continues(before, typed[0]):
        return False
    if _continues(after, typed[-1]):
        return False
    if kind == Kind.EMAIL:
        is_longer = before in tuple("._-+") and text[start - 2 : start - 1].isalnum()
        is_longer |= re.match(r"\.[A-Za-z]", text[end : end + 2]) is not None
        return not is_longer and typed.replace(" ", "").lower() == value.lower()
    if kind == Kind.ADDRESS or not any(map(str.isalpha, value)):
        # Lot 12-3 is not lot 123, nor the start of lot 12-34.
        goes_on = typed[-1].isdigit() and re.match(r"[-.,]\d", text[end : end + 2])
        return not goes_on and re.findall(r"\d+", typed) == re.findall(r"\d+", value)
    if kind == Kind.PERSON and _is_hangul(typed[0]):
        return _is_korean_name(text, start, end, value)
    return True


def _is_korean_name(text: str, start: int, end: int, name: str) -> bool:
    """Korean has no edge after a name, so a short one must be followed by a particle or title."""
    typed = text[start:end]
    if len(name) >= 3 and typed == name:
        return True
    if re.search("[.,()\n]", typed) and typed != name:
        return False
    starts_word = not _is_hangul(text[max(0, start - 1) : start])
    is_titled = text.startswith(("님", "씨"), end)
    return (starts_word or is_titled) and _NAME_ENDING.match(text, end) is not None


def _continues(neighbour: str, edge: str) -> bool:
    """Whether the word or number goes on beyond this edge."""
    if edge.isdigit():
        return neighbour.isascii() and neighbour.isalnum()
    return _is_latin(edge) and _is_latin(neighbour)


def _is_latin(character: str) -> bool:
    return character.isalpha() and character < "\u1100"


def _is_hangul(character: str) -> bool:
    return "가" <= character <= "힣"
