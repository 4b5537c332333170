"""Call transcripts and messenger exports: who says what, and in answer to which question."""

import re
from collections import Counter
from typing import NamedTuple

from pii_gateway.detection.scanning import Guarded
from pii_gateway.detection.structure.parts import Part, Range, trimmed
from pii_gateway.detection.structure.tables import heading_word
from pii_gateway.detection.words import TOPICS, Word, any_of, find_words

_DAY = r"(?:\d{1,4} ?[-./년] ?\d\d? ?[-./월] ?\d{1,4}[.일]?,?[ T])"
_CLOCK = r"(?:(?:오[전후]|[AP]M) ?)?\d\d?:\d\d(?::\d\d)?(?:[.,]\d{1,3})?(?: ?[APap][Mm])?(?![\d:])"
_TIME = rf"[\[(]?{_DAY}?{_CLOCK}(?: ?(?:-->|[-~]) ?{_CLOCK})?[\])]?"
_ROLE = rf"(?i:{any_of('speaker')})(?:[ _]?(?:\d\d?|[A-D]))?"
_WHO = r"[^\W\d_][^\n\t:\[\]\d,|]{0,23}?(?:[ _]?\d\d?)?"
_HEAD = Guarded(
    r"(?m)^[ >-]{0,4}(?:"
    rf"\[(?P<a>{_WHO})\] ?(?P<t>{_TIME})?:?"  # [민경] [오후 3:12]
    rf"|(?P<u>{_TIME})[ ,\t|-]{{0,3}}(?:\[?(?P<b>{_WHO})(?:\]:?| ?[:\t])|(?P<c>{_ROLE})[ )>])?"
    rf"|(?P<d>{_WHO}) {{0,2}}(?P<v>{_TIME})(?: ?:|\r?$)"  # 참석자 1 00:13
    rf"|(?P<e>{_WHO}) ?:(?!//)|\(?(?P<f>{_ROLE}) ?(?:[)>\t]|(?<=[QA])\. |(?<=[\dX]) )"
    # Line ends are often lost in pasting.
    rf")|(?<=[ /])(?=[^:]{{0,32}}+:)(?:(?P<w>{_TIME}) ?)?(?P<g>{_ROLE}) ?:",
    needs=r"[:\[)>\t\dXQA]",
)
_IS_ROLE = re.compile(_ROLE)
_FILLERS = re.compile(rf"(?i)(?<!\w){any_of('filler')}(?!\w)|[\W\d]")
_ASKS = re.compile(r"\?|(?:[나까가은는]요|[세시]요|시죠|니까)\W*$")
_LONGEST_CUE = 160
_LONGEST_WAIT = 12


class Transcript(NamedTuple):
    turns: list[Part]
    frames: list[Range]
    """The timestamp and speaker that open each turn."""
    names: list[Range]
    """The speakers that go by a name, and not by a role."""


def read_transcript(text: str) -> Transcript:
    found = [(head, _speaker(head)) for head in _HEAD.scan(text)]
    if not found:
        return Transcript([], [], [])
    counts = Counter(text[slice(*who)] for _, who in found)
    heads = [(head, who) for head, who in found if _opens_turn(head, text[slice(*who)], counts)]
    if len(heads) < 2 and not any(head["a"] and head["t"] for head, _ in heads):
        return Transcript([], [], [])
    turns, question = [], _Question()
    ends = [head.start() for head, _ in heads[1:]] + [len(text)]
    for (head, who), stop in zip(heads, ends, strict=True):
        start, end = trimmed(text, head.end(), stop)
        turns.append(Part(start, end, question.asked, speaker := text[slice(*who)]))
        question.hear(speaker, text[start:end])
    names = [who for _, who in heads if who[0] < who[1] and not _IS_ROLE.fullmatch(text, *who)]
    return Transcript(turns, [head.span() for head, _ in heads], names)


def _speaker(head: re.Match[str]) -> Range:
    return next((head.span(group) for group in "abcdefg" if head[group]), (0, 0))


def _opens_turn(head: re.Match[str], speaker: str, counts: Counter[str]) -> bool:
    """A form's lines also open with a word and a colon, but that word is a label or comes once."""
    if _IS_ROLE.fullmatch(speaker):
        return True
    if heading_word(speaker) not in (None, Word.ROLE):
        return False
    return any(head.group(*"tuvw")) or (counts[speaker] > 1 and len(counts) <= 4)


class _Question:
    """The question in force. It holds through fillers and read-backs, until the next one."""

    def __init__(self) -> None:
        self.asked = ""
        self._asker = ""
        self._is_answered = False
        self._age = 0

    def hear(self, speaker: str, said: str) -> None:
        said = said[-_LONGEST_CUE:]
        words = {found.word for found in find_words(said)}
        # 고객님 is how the caller is addressed, and no topic.
        topics = words & (TOPICS | {Word.WHEN, Word.HOW_MUCH, Word.MINE}) - {Word.ROLE}
        is_asker = speaker == self._asker or not (speaker and self.asked)
        has_content = len(_FILLERS.sub("", said)) > 2
        self._age += 1
        is_rest = topics <= {Word.HALF, Word.LAST} or (
            topics == {Word.WHEN} and "몇 월" in said and Word.EVENT not in words
        )
        if topics and (is_rest or not (is_asker or _ASKS.search(said))):
            # `뒷자리는요?` and `농협이고요` add to the question.
            self.asked, self._age = f"{self.asked} {said}"[-_LONGEST_CUE:].lstrip(), 0
        elif topics or (has_content and self._moves_on(said, words)):
            self.asked, self._asker, self._is_answered, self._age = said, speaker, False, 0
        elif self._age > _LONGEST_WAIT:
            self.asked = ""
        else:
            self._is_answered |= has_content and not (speaker and is_asker)

    def _moves_on(self, said: str, words: set[Word]) -> bool:
        is_open = bool(self.asked) and not self._is_answered
        return not is_open and bool(Word.ASK in words or _ASKS.search(said))
