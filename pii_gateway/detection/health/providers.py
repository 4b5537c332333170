"""Finds care providers: a word such as 병원 or Clinic, and the name that it ends."""

import re
from collections.abc import Iterator

from pii_gateway.detection.health.details import Detail
from pii_gateway.detection.health.lexicon import Role
from pii_gateway.detection.health.pieces import Gap, Piece
from pii_gateway.detection.health.reading import Reading
from pii_gateway.detection.scanning import scan

_ENDING = Role.FACILITY | Role.SPECIALTY
_NO_NAME = _ENDING | Role.GENERIC | Role.SITE | Role.TERM | Role.NUMBER | Role.CUE | Role.TOPIC
_NO_NAME |= Role.PLAIN | Role.WEAK | Role.LABEL | Role.RIDER | Role.BENEFIT | Role.COST
_BUSINESS = Role.RIDER | Role.BENEFIT | Role.COST
_LONGEST_NAME = 14
_MOST_WORDS = 4
_UNIVERSITY = re.compile(r".{2,}(?:대|대학|대학교)")
# These also stand for a member of parliament, or for any provider at all.
_BARE = ("의원", "병원", "약국")
_OWNER = re.compile(
    r"(?:(?:의료|학교|재단)법인 |\([의재]\) ?|[가-힣]{2,10}재단 ){1,2}$"
    r"|[가-힣]{2,10}대(?:학교?)? (?:의과대학 )?(?:부속|부설) $"
    r"|University of $|[A-Z][a-z]+ & $"
)
_QUESTION = re.compile(r"(?:어느|어떤|무슨) ?병원|병원 ?(?:이름|명)|병원[은이] 어디")
_QUESTION_LINE = re.compile(rf"(?:{_QUESTION.pattern})[^\n:]{{0,30}}\n")
_ANSWER = re.compile(
    r"(?:[^\n]{1,24}: ?)?(?:(?:어|음|그|저기|네|예),? ){0,3}([가-힣]{2,10}?)"
    r"(?:이?요|이에요|예요|입니다|이?라고.{0,12})?\.?$",
    re.MULTILINE,
)
_A_VERB = re.compile("[어아해라데나게고서까]$")
_BRANCH = re.compile(r" ?(?:[가-힣]{2,4}점|[본분]원)(?=[에의은이을]|\b)")


def find_providers(reading: Reading) -> Iterator[Detail]:
    if not reading.roles & (_ENDING | Role.PROVIDER):
        return
    pieces, done = reading.pieces, 0
    for at, piece in enumerate(pieces):
        if at <= done or not piece.roles & (_ENDING | Role.PROVIDER):
            continue
        last = at
        while last < at + _MOST_WORDS and _continues(pieces[last], pieces[last + 1]):
            last += 1
        if piece.roles & Role.LATIN:
            first = _english_name(reading, at, last, done)
        else:
            first = _korean_name(reading, at, last, done)
        if first:
            end = pieces[last].end
            branch = _BRANCH.match(reading.text, end)
            start = pieces[first].start
            owner = _OWNER.search(reading.text, max(start - 30, pieces[done].end), start)
            start, end = owner.start() if owner else start, branch.end() if branch else end
            yield Detail(start, end, is_sure=True)
            done = last


def find_answers(reading: Reading, cue: str) -> Iterator[Detail]:
    """The short answer to "which hospital?", asked in the cue or a line earlier."""
    text = reading.text
    starts = [question.end() for question in scan(_QUESTION_LINE, text)]
    for start in [0] * bool(_QUESTION.search(cue)) + starts:
        if answer := _ANSWER.match(text, start):
            first, after = map(reading.index_from, answer.span(1))
            if (
                first < after
                and _is_a_name(reading, first, after)
                and not _A_VERB.search(answer[1])
            ):
                yield Detail(*answer.span(1), is_sure=False)


def _continues(piece: Piece, following: Piece) -> bool:
    if not following.gap:
        return bool(following.roles & _ENDING)
    is_open = following.gap == Gap.SPACE and not piece.roles & Role.FACILITY
    return is_open and bool(following.roles & Role.FACILITY)


def _korean_name(reading: Reading, at: int, last: int, done: int) -> int:
    """The first piece of the provider's name, or 0 if it has none."""
    pieces, ending = reading.pieces, reading.pieces[at]
    after = pieces[last + 1]
    is_a_place = last > at or (not after.gap and bool(after.roles & Role.GRAMMAR))
    # 박지안과 may be a person and a particle.
    ends_a_person = reading.is_personal(ending.start, ending.start + 1) and not reading.is_personal(
        ending.end - 1, ending.end
    )
    if (ends_a_person and not is_a_place) or (not after.gap and after.roles & Role.UNKNOWN):
        return 0
    first = _word_start(reading, at, done)
    is_named = bool(ending.roles & Role.PROVIDER) or _is_a_name(reading, first, at)
    is_bare = last == at and reading.typed(ending) in _BARE and first == at
    for _ in range(2):
        if pieces[first].gap != Gap.SPACE or first - 1 <= done:
            break
        opening = _word_start(reading, first - 1, done)
        word = pieces[opening:first]
        typed = reading.text[word[0].start : word[-1].end]
        if word[-1].roles & (Role.TRADE_NAME | Role.PROVIDER) or _UNIVERSITY.fullmatch(typed):
            belongs = True
        elif not _is_a_name(reading, opening, first):
            belongs = False
        elif reading.is_name(word[0].start, word[-1].end):
            belongs = is_a_place and not is_bare and not is_named
        elif is_named:
            is_a_town = word[0].roles & Role.PROPER or reading.is_personal(
                word[0].start, word[0].end
            )
            belongs = len(word) == 1 and bool(is_a_town)
        else:
            rare = Role.UNKNOWN | Role.GUESS | Role.TRADE_NAME
            rare |= Role.PROPER | Role.NOUN if not is_bare else Role.PROPER * is_a_place
            belongs = any(piece.roles & rare for piece in word) and not reading.is_inflected(
                word[0].start, word[-1].end
            )
        if not belongs or (is_bare and reading.typed(ending) == "의원"):
            break
        first, is_named = opening, True
    return first if is_named else 0


def _word_start(reading: Reading, at: int, done: int) -> int:
    pieces, first = reading.pieces, at
    while not pieces[first].gap and first - 1 > done:
        if pieces[at].start - pieces[first - 1].start > _LONGEST_NAME:
            break
        # In text without spaces, the name opens after a date or a condition.
        before = pieces[first - 1]
        is_apart = before.roles & (Role.NUMBER | Role.TERM | Role.LABEL)
        if is_apart and not before.roles & Role.TRADE_NAME and before.end - before.start > 1:
            break
        first -= 1
    return first


def _is_a_name(reading: Reading, first: int, after: int) -> bool:
    word = reading.pieces[first:after]
    if any(piece.roles & (Role.TRADE_NAME | Role.PROVIDER) for piece in word):
        return True
    own = [piece for piece in word if not piece.roles & _NO_NAME]
    if not own or (all(piece.roles & Role.GRAMMAR for piece in own) and len(word) > len(own)):
        return False
    return not reading.text.endswith(("던", "는", "가까운"), 0, word[-1].end)


def _english_name(reading: Reading, at: int, last: int, done: int) -> int:
    pieces, first = reading.pieces, at
    is_titled = reading.typed(pieces[at])[0].isupper()
    if pieces[last + 1].gap == Gap.SPACE and pieces[last + 1].roles & _BUSINESS:
        return 0
    while first - 1 > done and at - first < _MOST_WORDS + 1:
        piece, between = pieces[first - 1], reading.between(first)
        typed = reading.typed(piece)
        is_joined = pieces[first].gap == Gap.SPACE or (between == ". " and len(typed) <= 4)
        if not is_joined or not piece.roles & Role.LATIN or piece.roles & Role.STOP:
            break
        is_rare = piece.roles & (Role.UNKNOWN | Role.GUESS) and len(typed) > 3
        if not (typed == "s" or (typed[0].isupper() if is_titled else is_rare)):
            break
        first -= 1
    is_named = any(not piece.roles & Role.GENERIC for piece in pieces[first:at])
    return first if is_named or pieces[at].roles & Role.PROVIDER else 0
