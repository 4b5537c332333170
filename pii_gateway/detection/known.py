"""Finds values that the vault already holds, wherever they appear again."""

import re
from collections.abc import Container, Iterable, Iterator
from copy import copy
from functools import lru_cache

from hub_core.tokens import HEALTH_KINDS, Kind, TokenGrammar
from pii_gateway.detection.folding import blank_tokens, fold_characters, fold_digits
from pii_gateway.detection.known_numbers import KnownNumbers, Value
from pii_gateway.detection.layered import LayeredMap
from pii_gateway.detection.names.given import NAME_ENDING, GivenNames, NameJudge
from pii_gateway.detection.scanning import scan
from pii_gateway.detection.spans import SECRET, Claims, Span
from pii_gateway.detection.values import canonical, identity

_SKIPPED = " \t\r\n-.,'·_()"
_SIGNIFICANT = re.compile(f"[^{re.escape(_SKIPPED)}]")
_WIDEST_GAP = 4


class KnownWords:
    def __init__(self, values: Iterable[Value] = (), earlier: "KnownWords | None" = None) -> None:
        """An index of these values and those of `earlier`, which stays as it is."""
        self._values: LayeredMap[str, tuple[Value, ...]] = LayeredMap()
        """Those that are spelled alike, the preferred one first."""
        self._lengths: LayeredMap[str, frozenset[int]] = LayeredMap()
        if earlier is not None:
            self._values, self._lengths = LayeredMap(earlier._values), LayeredMap(earlier._lengths)
        added: dict[str, tuple[Value, ...]] = {}
        for pair in values:
            for spelling in _word_spellings(*pair):
                if len(key := _key(_SIGNIFICANT.findall(fold_characters(spelling).text))) > 1:
                    alike = added.get(key) or self._values.get(key, ())
                    added[key] = (pair, *alike) if spelling is pair[1] else (*alike, pair)
        lengths: dict[str, frozenset[int]] = {}
        for opening, length in {(key[:2], len(key)) for key in added}:
            others = lengths.get(opening) or self._lengths.get(opening, frozenset())
            lengths[opening] = others | {length}
        self._values.update(added)
        self._lengths.update(lengths)

    def find(self, text: str, given: Container[str]) -> Iterator[Span]:
        """Appearances in a folded text, but for those of `given` names. They may overlap."""
        if not self._values:
            return
        offsets = [match.start() for match in scan(_SIGNIFICANT, text)]
        squeezed = _key([text[offset] for offset in offsets])
        for first in range(len(squeezed) - 1):
            for length in self._lengths.get(squeezed[first : first + 2], ()):
                key = squeezed[first : first + length]
                for kind, value in self._values.get(key, ()) if len(key) == length else ():
                    if kind == Kind.PERSON and value in given:
                        continue
                    start, end = offsets[first], offsets[first + length - 1] + 1
                    end += value.endswith(")") and text.startswith(")", end)
                    if _stands_alone(text, start, end, kind, value):
                        yield Span(start, end, kind, value)
                    break


def _word_spellings(kind: str, value: str) -> list[str]:
    if kind == Kind.PERSON and value.isascii() and len(words := value.split()) > 1:
        # The family name goes first or last.
        return [value, *(" ".join(words[cut:] + words[:cut]) for cut in (1, -1))]
    return [value]


def _key(characters: list[str]) -> str:
    joined = "".join(characters)
    if (lowered := joined.lower()) == joined or joined.isascii():
        return lowered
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
    if kind in HEALTH_KINDS:
        # Two syllables form by chance inside a word or across a space: 영화상, 이 명의.
        is_chance = len(value) < 3 and (_is_hangul(before) or len(typed) > len(value))
        goes_on = typed[-1].isdigit() and re.match(r"[.,]\d", text[end : end + 2])
        return not (is_chance or goes_on) and identity(kind, typed) == identity(kind, value)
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
    return (starts_word or is_titled) and NAME_ENDING.match(text, end) is not None


def _continues(neighbour: str, edge: str) -> bool:
    """Whether the word or number goes on beyond this edge."""
    if edge.isdigit():
        return neighbour.isascii() and neighbour.isalnum()
    return _is_latin(edge) and _is_latin(neighbour)


def _is_latin(character: str) -> bool:
    return character.isalpha() and character < "\u1100"


def _is_hangul(character: str) -> bool:
    return "가" <= character <= "힣"


_NUMBER = re.compile(r"\+?[0-9*]{6,20}")
_SMALLEST_GROUP, _GROUP_RATIO = 16, 4


class KnownPeople:
    """Given names, in a few groups of falling size. Adding names rebuilds only the small ones."""

    def __init__(self, judge: NameJudge | None) -> None:
        self.judge = judge
        self._groups: tuple[tuple[list[str], GivenNames], ...] = ()

    def extended(self, names: list[str]) -> "KnownPeople":
        if not (names and self.judge):
            return self
        groups = list(self._groups)
        while groups and len(groups[-1][0]) <= _SMALLEST_GROUP + _GROUP_RATIO * len(names):
            names = groups.pop()[0] + names
        people = KnownPeople(self.judge)
        people._groups = (*groups, (names, GivenNames(names, self.judge)))
        return people

    def __contains__(self, name: object) -> bool:
        return any(str(name) in given for _, given in self._groups)

    def find(self, text: str) -> tuple[list[Span], list[Span]]:
        """The appearances that are sure, and those that the judge must pass first."""
        sure: list[Span] = []
        doubtful: list[Span] = []
        for _, given in reversed(self._groups):
            more_sure, more_doubtful = given.appearances(text)
            sure += more_sure
            doubtful += more_doubtful
        return sure, doubtful


@lru_cache
def _grammar_of(kinds: frozenset[str]) -> TokenGrammar:
    return TokenGrammar(kinds)


class KnownValues:
    """An index of (kind, canonical value) pairs. With a `judge`, it finds given names too.

    It never changes once it is made, so threads may share one.
    """

    def __init__(self, values: Iterable[Value], judge: NameJudge | None = None) -> None:
        self._numbers, self._words, self._people = KnownNumbers(), KnownWords(), KnownPeople(judge)
        self._kinds: frozenset[str] = frozenset()
        self._add(values)

    def extended(self, values: Iterable[Value]) -> "KnownValues":
        """An index of these values too. It shares what it can with this one."""
        index = copy(self)
        index._add(values)
        return index

    def _add(self, values: Iterable[Value]) -> None:
        """Replaces each part, and changes none."""
        values = [pair for pair in values if pair[0] != SECRET]
        numbers: list[Value] = []
        words: list[Value] = []
        for pair in values:
            (numbers if _NUMBER.fullmatch(pair[1]) else words).append(pair)
        if numbers:
            self._numbers = KnownNumbers(numbers, self._numbers)
        if words:
            self._words = KnownWords(words, self._words)
        self._people = self._people.extended([v for kind, v in values if kind == Kind.PERSON])
        self._kinds |= {kind for kind, _ in values}

    def find(self, text: str) -> list[Span]:
        """Every appearance, in order. Of two that overlap, the longer is kept."""
        if not self._kinds:
            return []
        letters = fold_characters(blank_tokens(text, _grammar_of(self._kinds)))
        sure, doubtful = self._people.find(letters.text)
        words = self._words.find(letters.text, self._people)
        # Each with its place in the text as it was given, and whether it is in doubt.
        found = [(letters.origin(s.start, s.end), s, False) for s in (*words, *sure)]
        found += [(letters.origin(s.start, s.end), s, True) for s in doubtful]
        if self._numbers:
            digits = fold_digits(letters)
            numbers = self._numbers.find(digits.text)
            found += [(digits.origin(s.start, s.end), s, False) for s in numbers]
        found.sort(key=lambda one: one[0][0] - one[0][1])
        judge = self._people.judge
        is_name = judge.name_test(letters.text) if judge and doubtful else bool
        claims, spans = Claims(len(text)), []
        for place, match, is_in_doubt in found:
            # The judge runs a model, so it is spared a place that a longer value has taken.
            if is_in_doubt and not (claims.free_parts(*place) == [place] and is_name(match)):
                continue
            if claims.take(*place):
                spans.append(Span(*place, match.kind, match.value))
        return sorted(spans, key=lambda span: span.start)


def appears_in(kind: str, value: str, text: str) -> bool:
    """Whether the text holds the whole of this value, in any usual spelling."""
    value = canonical(kind, value)
    wanted = identity(kind, value)
    if not wanted:
        return False
    if identity(kind, text) == wanted:
        return True
    typed = [text[span.start : span.end] for span in KnownValues([(kind, value)]).find(text)]
    if kind == Kind.RRN and len(value) == 13:
        # An RRN's back half is enough to mask it, but does not prove that the front was typed.
        halves = {canonical(kind, part) for part in typed}
        return value in halves or (value[6:] in halves and appears_in(kind, value[:6], text))
    if kind == Kind.PHONE:
        return any(len(canonical(kind, part)) >= min(len(value), 9) for part in typed)
    return bool(typed)
