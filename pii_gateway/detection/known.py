"""Finds values that the vault already holds, wherever they appear again."""

import re
from collections.abc import Container, Iterable, Iterator
from functools import lru_cache

import phonenumbers

from hub_core.tokens import HEALTH_KINDS, Kind, TokenGrammar
from pii_gateway.detection import shapes
from pii_gateway.detection.context import Context
from pii_gateway.detection.dates import find_dates
from pii_gateway.detection.folding import blank_tokens, fold_characters, fold_digits
from pii_gateway.detection.layered import LayeredMap
from pii_gateway.detection.names.given import NAME_ENDING, GivenNames, NameJudge
from pii_gateway.detection.rules import explained
from pii_gateway.detection.rules.digit_runs import MOST_DIGITS, Number
from pii_gateway.detection.scanning import scan
from pii_gateway.detection.spans import SECRET, Claims, Span
from pii_gateway.detection.spelled import SPOKEN_GAP
from pii_gateway.detection.values import canonical, identity

_GROUP = re.compile(r"\d+(?:\*{3,}|[xX]{3,})?|\*{3,}|[xX]{3,}")
_GAP = re.compile(r"[-\s.,/·_~()|:=]{0,5}|" + SPOKEN_GAP)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+")
_SURELY_NOT_CHANCE = 10
_OPENING_DIGITS = 4


class KnownNumbers:
    def __init__(self, earlier: "KnownNumbers | None" = None) -> None:
        self._spellings: LayeredMap[str, tuple[str, str]] = LayeredMap()
        self._longest: LayeredMap[str, int] = LayeredMap()
        """By its first digits, the length of the longest spelling."""
        self._birthdates: LayeredMap[str, str] = LayeredMap()
        if earlier is not None:
            self._spellings = LayeredMap(earlier._spellings)
            self._longest = LayeredMap(earlier._longest)
            self._birthdates = LayeredMap(earlier._birthdates)

    def settle(self) -> None:
        for table in (self._spellings, self._longest, self._birthdates):
            table.settle()

    def __bool__(self) -> bool:
        return bool(self._spellings or self._birthdates)

    def add(self, kind: str, value: str) -> None:
        if kind == Kind.BIRTHDATE and len(value) == 8:
            self._birthdates[value] = self._birthdates[value[2:]] = value
            return
        whole = value.removeprefix("+")
        for spelling in (whole, *_other_spellings(kind, value)):
            if spelling == whole or spelling not in self._spellings:
                self._spellings[spelling] = (kind, value)
                if len(spelling) > self._longest.get(opening := spelling[:_OPENING_DIGITS], 0):
                    self._longest[opening] = len(spelling)

    def find(self, text: str) -> Iterator[Span]:
        """Appearances in a folded text. They may overlap."""
        groups = list(scan(_GROUP, text))
        if not groups and not self._birthdates:
            return
        context = Context(text, "")
        if self._birthdates:
            yield from self._find_birthdates(context)
        for first in range(len(groups)):
            for number in self._matches(text, groups[first : first + MOST_DIGITS]):
                if not _is_chance(context, number):
                    kind, value = self._spellings[number.digits]
                    yield Span(_start(context, number, kind), number.end, kind, value)

    def _find_birthdates(self, context: Context) -> Iterator[Span]:
        for written in find_dates(context.text):
            digits = written.digits if written.has_century else written.digits[2:]
            if value := self._birthdates.get(digits):
                typed = context.text[written.start : written.end]
                number = Number(written.start, written.end, typed, digits, (len(digits),))
                if not (typed.isdigit() and _is_chance(context, number)):
                    yield Span(written.start, written.end, Kind.BIRTHDATE, value)

    def _matches(self, text: str, groups: list[re.Match[str]]) -> Iterator[Number]:
        digits, start, end = "", groups[0].start(), groups[0].start()
        for group in groups:
            digits += group[0].lower().replace("x", "*")
            if not self._may_be_spelled(digits) or not _GAP.fullmatch(text, end, group.start()):
                return
            end = group.end()
            if digits in self._spellings:
                yield Number(start, end, text[start:end], digits, (len(digits),))

    def _may_be_spelled(self, digits: str) -> bool:
        """False only if no spelling begins with these digits."""
        longest: int = self._longest.get(digits[:_OPENING_DIGITS], 0)
        return len(digits) < _OPENING_DIGITS or len(digits) <= longest


def _other_spellings(kind: str, value: str) -> list[str]:
    if kind == Kind.RRN and len(value) == 13 and value[6:].isdigit():
        return [value[6:]]
    if kind == Kind.DRIVER_LICENSE and len(value) == 12:
        return [value[2:]]
    if kind != Kind.PHONE or len(value) < 9:
        return []
    if value[0] == "0":
        abroad = [code + rest for code in ("82", "0082") for rest in (value, value[1:])]
        return [*abroad, value[1:], value[3:]] if value.startswith("010") else abroad
    for length in (1, 2, 3):
        if value[0] == "+" and value[1 : 1 + length].isdigit():
            code, national = value[1 : 1 + length], value[1 + length :]
            if int(code) in phonenumbers.COUNTRY_CODE_TO_REGION_CODE:
                return [national, f"0{national}", f"{code}0{national}", f"00{code}{national}"]
    return []


def _is_chance(context: Context, number: Number) -> bool:
    """The same digits, but as an amount or as part of some other number or code."""
    text, is_short = context.text, len(number.digits) < _SURELY_NOT_CHANCE
    if _THOUSANDS.fullmatch(number.typed):
        return True
    if number.typed.isdigit() and number.typed[0] != "0" and explained.is_quantity(context, number):
        return True
    if not is_short:
        return False
    if re.match(r"[-.,]\d", text[number.end : number.end + 2]):
        return True
    return bool(
        re.fullmatch(r"\d[-.]", context.before(number.start, 2))
        or explained.is_in_code(context, number)
        or explained.is_in_hex_id(context, number)
        or (number.typed.isdigit() and context.hint(number.start).not_personal)
    )


def _start(context: Context, number: Number, kind: str) -> int:
    """Take in the `+`, the bracket or the region's name that opens the number."""
    before = context.before(number.start, 5)
    opening = None
    if kind == Kind.PHONE:
        opening = re.search(r"\(?\+?$" if ")" in number.typed else r"\+$", before)
    elif kind == Kind.DRIVER_LICENSE and len(number.digits) == 10:
        opening = shapes.LICENCE_REGION_AT_END.search(before)
    return number.start - (len(opening[0]) if opening else 0)


_SKIPPED = " \t\r\n-.,'·_()"
_SIGNIFICANT = re.compile(f"[^{re.escape(_SKIPPED)}]")
_WIDEST_GAP = 4


class KnownWords:
    def __init__(self, earlier: "KnownWords | None" = None) -> None:
        self._values: LayeredMap[str, tuple[tuple[str, str], ...]] = LayeredMap()
        """The kinds and values that are spelled alike, the preferred one first."""
        self._lengths: LayeredMap[str, tuple[int, ...]] = LayeredMap()
        if earlier is not None:
            self._values, self._lengths = LayeredMap(earlier._values), LayeredMap(earlier._lengths)

    def settle(self) -> None:
        self._values.settle()
        self._lengths.settle()

    def add(self, kind: str, value: str) -> None:
        spellings = [value]
        if kind == Kind.PERSON and value.isascii() and len(words := value.split()) > 1:
            # The family name goes first or last.
            spellings += [" ".join(words[cut:] + words[:cut]) for cut in (1, -1)]
        for spelling in spellings:
            key = _key(_SIGNIFICANT.findall(fold_characters(spelling).text))
            if len(key) > 1:
                alike, ours = self._values.get(key, ()), (kind, value)
                self._values[key] = (ours, *alike) if spelling is value else (*alike, ours)
                if len(key) not in (lengths := self._lengths.get(key[:2], ())):
                    self._lengths[key[:2]] = (*lengths, len(key))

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

    def __init__(self, values: Iterable[tuple[str, str]], judge: NameJudge | None = None) -> None:
        self._numbers, self._words, self._people = KnownNumbers(), KnownWords(), KnownPeople(judge)
        self._kinds: frozenset[str] = frozenset()
        self._add(values)

    def extended(self, values: Iterable[tuple[str, str]]) -> "KnownValues":
        """An index of these values too. It shares what it can with this one."""
        index = KnownValues(())
        index._numbers, index._words = KnownNumbers(self._numbers), KnownWords(self._words)
        index._people, index._kinds = self._people, self._kinds
        index._add(values)
        return index

    def _add(self, values: Iterable[tuple[str, str]]) -> None:
        added = []
        for kind, value in values:
            if kind != SECRET:
                (self._numbers if _NUMBER.fullmatch(value) else self._words).add(kind, value)
                added.append((kind, value))
        self._numbers.settle()
        self._words.settle()
        self._people = self._people.extended([v for kind, v in added if kind == Kind.PERSON])
        self._kinds |= {kind for kind, _ in added}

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
