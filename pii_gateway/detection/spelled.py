"""Finds digits that were typed as letters: `공일공 이삼45`, `zero one zero`, `O1O`.

The Hangul digits are also everyday syllables (이 is "two", "this" and a particle), so the work is
in telling where the number stops and the sentence goes on.
"""

import re
from collections.abc import Iterator

from pii_gateway.detection import shapes
from pii_gateway.detection.scanning import LATIN, Guarded, Runs, gather

_DIGIT_WORDS = {
    word: str(digit)
    for digit, words in enumerate(
        (
            "공 영 빵 零 〇 zero oh o ㅇ",
            "일 一 하나 one l i",
            "이 二 둘 two",
            "삼 三 셋 three",
            "사 四 넷 four",
            "오 五 다섯 five",
            "육 六 륙 여섯 six",
            "칠 七 일곱 seven",
            "팔 八 여덟 eight",
            "구 九 아홉 nine",
        )
    )
    for word in words.split()
}
KOREAN_DIGIT = (
    "하나|다섯|여섯|일곱|여덟|아홉|[공영빵일이둘삼셋사넷오육륙칠팔구](?!픈)"
    "|[零〇一二三四五六七八九]"
)
KOREAN_OPENINGS = "하다여아공영빵일이둘삼셋사넷오육륙칠팔구零〇一二三四五六七八九"
"""The first character of each of those."""
_ENGLISH = r"(?<![a-z])(?:zero|oh|one|two|three|four|five|six|seven|eight|nine|double)(?![a-z])"
_AMONG_DIGITS = rf"(?<=[\d공영일이삼사오육칠팔구])[Ool](?=\d|{KOREAN_DIGIT})"
# After a digit, 일 and 이 that end the word are "day" and a particle.
_UNIT = (
    rf"(?!(?<=\d)[일이](?!\d|{KOREAN_DIGIT})|(?<=월 )일 \d)"
    rf"(?:\d|{KOREAN_DIGIT}|(?i:{_ENGLISH})|{_AMONG_DIGITS})"
)
_UNITS = re.compile(_UNIT)
SPOKEN_GAP = " ?에 ?| ?(?:다시|대시|하이픈|빼기) ?"
_RUNS = Runs(
    _UNIT, rf"[-. ,/)]{{1,3}}|{SPOKEN_GAP}", least=6, opens=rf"[\d{KOREAN_OPENINGS}{LATIN}]"
)
_LETTER_RUN = Guarded(
    r"(?<![A-Za-z\d_])[\dOolㅇ]"
    r"(?:(?:[-. ]| - |-\n)?[\dOolㅇ]|-?[ISBZ](?=[\dOo])){5,24}(?![A-Za-z\d_@])",
    opens=r"[\dOolㅇ]",
)
_ANY_WORD = re.compile("|".join(sorted(_DIGIT_WORDS, key=len, reverse=True)), re.IGNORECASE)
_DOUBLE = re.compile(rf"(?i)double ?({_ANY_WORD.pattern})")
# What OCR makes of a digit. At the start of a number these are more often a code's own letters.
_MISREAD = {"S": "5", "B": "8", "Z": "2"}
_SCANNED = re.compile(r"(?<=[\dOol])[SBZ](?=[\dOo])")
# A bar parts cells and an I opens words, so they are a 1 only where that makes a whole value.
_GLYPH = r"[\dOolI|]"
_SCANNED_VALUE = Guarded(
    rf"(?<![A-Za-z\d_])(?:{_GLYPH}{{6}} ?- ?{_GLYPH}{{7}}|[0O][1lI|][0O](?:-{_GLYPH}{{4}}){{2}}"
    r"|(?:[1lI]9|2[0O])?[\dOl]{2}(?:년 ?[\dOl]{1,2}월 ?[\dOl]{1,2}일|(?:[-./] ?[\dOl]{1,2}){2}))"
    r"(?![A-Za-z\d_@])",
    opens=_GLYPH,
)
_LOOK_ALIKE = re.compile("[OolㅇISBZ|]")
_OWN_LETTER = re.compile(r"O\d{5,7}|[-\d. ]+-[ISBZ][-\d. ]+|\d{5,7} ?[Oolㅇ]")
_PLAIN_CODE = re.compile(r"[A-NP-Z]{0,8}\d{0,32}")
_HAS_WORD = re.compile("[^-\\d. ,/)]")
_GLUED_PARTICLE = re.compile("이[가-힣]|일[까걸텐거것때]|구[요여나]|오[니늘전후]|사[용람이고]")

Unit = re.Match[str]


def read_digits(text: str) -> str:
    """Turn every digit word into its digit, in a text that is known to be a number."""
    if text.isdecimal():
        return text
    text = _SCANNED.sub(lambda letter: _MISREAD[letter[0]], _DOUBLE.sub(r"\1\1", text))
    return _ANY_WORD.sub(lambda word: _DIGIT_WORDS.get(word[0].lower(), word[0]), text)


def spelled_digits(text: str) -> list[tuple[int, int, str]]:
    """The (start, end, digit) rewrites that make the text's spelled numbers plain."""
    if len(text) < 6 or not _HAS_WORD.search(text) or _PLAIN_CODE.fullmatch(text):
        return []
    edits = set(_spoken(text))
    if _LOOK_ALIKE.search(text):
        edits.update(_look_alike_letters(text), _misread_values(text))
    return sorted(edits)


def with_bars_as_ones(text: str) -> str:
    """For a text that is known to be one value."""
    return (
        text.replace("|", "1") if "|" in text and _SCANNED_VALUE.pattern.fullmatch(text) else text
    )


def _misread_values(text: str) -> Iterator[tuple[int, int, str]]:
    for value in _SCANNED_VALUE.scan(text):
        if sum(map(str.isdigit, value[0])) >= 3:
            for offset, glyph in enumerate(value[0], value.start()):
                if glyph in "OolI|":
                    yield offset, offset + 1, "0" if glyph in "Oo" else "1"


def _look_alike_letters(text: str) -> Iterator[tuple[int, int, str]]:
    for run in _LETTER_RUN.scan(text):
        typed = run[0].rstrip("ㅇ ") if run[0].endswith((" ㅇ", "ㅇㅇ")) else run[0]
        if sum(map(str.isdigit, typed)) >= 5 and not _OWN_LETTER.fullmatch(typed):
            for offset, character in enumerate(typed, run.start()):
                if character.isalpha():
                    yield offset, offset + 1, _MISREAD.get(character) or read_digits(character)


def _spoken(text: str) -> Iterator[tuple[int, int, str]]:
    for start, end in _RUNS.find(text):
        if not _HAS_WORD.search(text, start, end):
            continue
        units = _number_within(gather(_UNITS.finditer(text, start, end)), text)
        if len(units) >= 6:
            for unit, following in zip(units, [*units[1:], units[-1]], strict=True):
                digit = read_digits((following if unit[0].lower() == "double" else unit)[0])
                if digit.isdigit() and not unit[0].isdigit():
                    yield unit.start(), unit.end(), digit


def _number_within(units: list[Unit], text: str) -> list[Unit]:
    """Leave out the syllables at either end that belong to the words around the number."""
    if not units:
        return units
    first = _stray_count(units, text[units[0].start() - 1 : units[0].start()], at_start=True)
    stray = _stray_count(units[::-1], text[units[-1].end() : units[-1].end() + 1], at_start=False)
    if not stray and _GLUED_PARTICLE.match(text, units[-1].start()):
        # In 삼팔칠이 오오일구요 the 구 makes the two groups equal.
        groups = text[units[0].start() : units[-1].end()].split()[-2:]
        stray = int(len(groups) < 2 or not len(groups[0]) == len(groups[1]) == 4)
    last = len(units) - stray
    if all(unit[0].isdigit() for unit in units[first:last]):
        return []
    if not 2 <= len(units) <= 16:
        return units[first:last]
    # A reading that gives a whole identifier beats the likeliest one.
    opens_group = _touch(*units[:2]) and not text[units[0].start() - 1 : units[0].start()].isalpha()
    for start in dict.fromkeys((first, 0, first + (not opens_group))):
        for end in dict.fromkeys((last, len(units), last - 1)):
            digits = read_digits("".join(unit[0] for unit in units[start:end]))
            cut_short = digits.startswith("010") and len(digits) < 11
            if shapes.is_rrn(digits) or (shapes.is_phone(digits) and not cut_short):
                return units[start:end]
    return units[first:last]


def _stray_count(units: list[Unit], neighbour: str, *, at_start: bool) -> int:
    """How many of the first units are more likely a word, or part of one: 생일, 친구, 오일."""
    count = 0
    while count < len(units) and not units[count][0].isdigit():
        count += 1
        if count < len(units) and not _touch(units[count - 1], units[count]):
            break
    if not 0 < count <= 2 or count == len(units):
        return 0
    if "가" <= neighbour <= "힣":
        one_by_one = not at_start and not any(
            unit[0].isdigit() or _touch(unit, units[1]) for unit in (units[0], units[2])
        )
        inside_group = not at_start and _touch(units[count - 1], units[count]) and count == 2
        opens_number = at_start and count == 2 and units[0][0] in "공영"
        return 0 if one_by_one or inside_group or opens_number else count
    if _touch(units[count - 1], units[count]) or units[0][0] in "공영":
        return 0
    return count if units[count][0].isdigit() else 0


def _touch(one: Unit, other: Unit) -> bool:
    return one.end() == other.start() or other.end() == one.start()
