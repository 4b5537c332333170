"""A text in pieces, and what the pieces around a word say about it."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from operator import attrgetter

from presidio_analyzer import RecognizerResult

from hub_core.tokens import Kind
from pii_gateway.detection.health.lexicon import Lexicon, Role
from pii_gateway.detection.health.pieces import Gap, Piece, cut
from pii_gateway.detection.health.spelling import Spelling

_NAME, _OTHER = b"\1", b"\2"
_START = attrgetter("start")
MOST_EVIDENCE = 5
_NEARBY = 14
_MEDICAL = Role.TERM | Role.CUE | Role.DRUG_CUE | Role.TOPIC | Role.LABEL | Role.FACILITY
_BUSINESS = Role.RIDER | Role.BENEFIT | Role.COST
_AFTER_A_STEM = Role.GRAMMAR | Role.HINT | Role.CUE | Role.DRUG_CUE
_CARE = Role.FACILITY | Role.SPECIALTY | Role.PROVIDER
_NOT_IN_A_STEM = _BUSINESS | _CARE | Role.NUMBER | Role.LATIN | Role.LABEL
_VERB = Role.HINT | Role.CUE
_LISTED = Role.TERM | Role.WEAK | Role.MEASURE
_DOSE = re.compile(r" ?\d[\d./]* ?(?:mg|mcg|iu|밀리그램|밀리|미리|단위|알|정)(?![a-z])", re.I)
_FIELD_MARK = re.compile(r"[\"'\]]? ?[:=]? ?[\"'(]?")
_LIST_MARK = re.compile(r" ?(?:[,/·+&]|이?랑|[와과]|하고) ?")
_INFLECTED = re.compile(
    r"(?:[던는은한된운간온할갈될인른픈난서고면도로에게히니데가이를을의만요다려해와과께때째죠네지여며줘져까봐래냐쳐켜겨워돼]"
    r"|(?<![리비티피미니디])[어아]"  # A verb contracts 리어 to 려, and a brand does not.
    r"|(?<!사)랑|부터|까지|[됩합입]니|보러|하러|으러)$|[했됐었았였겠셨졌]"
)
_PARTICLES = "이가은는을를도의에로과인일만"
_LONGEST_STEM = 20
# Its letters say nothing, so only a plain cue makes an unlisted acronym a health detail.
_AN_ACRONYM = -3
# Below this, no evidence could make a word a health detail.
_HOPELESS = -10


class Reading:
    def __init__(
        self, text: str, lexicon: Lexicon, spelling: Spelling, people: Iterable[RecognizerResult]
    ) -> None:
        """`people` are the names and addresses that were found in the text."""
        self.text = text
        self._people = bytearray(len(text))
        for one in people:
            mark = _NAME if one.entity_type == Kind.PERSON else _OTHER
            self._people[one.start : one.end] = mark * (one.end - one.start)
        self._spelling = spelling
        self.pieces = self._with_guesses(cut(text, lexicon))
        self.roles = 0
        """Every role that some piece has."""
        for piece in self.pieces:
            self.roles |= piece.roles

    def is_personal(self, start: int, end: int) -> bool:
        """Whether the range touches a name or an address."""
        return any(self._people[max(start, 0) : end])

    def is_name(self, start: int, end: int) -> bool:
        return _NAME in self._people[start:end]

    def is_inflected(self, start: int, end: int) -> bool:
        """Whether a word ends as a verb, an adverb or a noun with its particle does."""
        return _INFLECTED.search(self.text, start, end) is not None

    def index_from(self, offset: int) -> int:
        """The first piece that starts at or after the offset."""
        return min(bisect_left(self.pieces, offset, 1, key=_START), len(self.pieces) - 1)

    def typed(self, piece: Piece) -> str:
        return self.text[piece.start : piece.end]

    def between(self, index: int) -> str:
        """What stands between a piece and the one before it."""
        start = self.pieces[index - 1].end
        return self.text[start : min(self.pieces[index].start, start + 20)]

    def evidence(self, first: int, last: int) -> int:
        """How strongly the surroundings of these pieces call for a health detail."""
        pieces = self.pieces
        around = pieces[max(first - _NEARBY, 0) : first] + pieces[last + 1 : last + 1 + _NEARBY]
        near = max(self._evidence_before(first), self._evidence_after(last))
        # The word that gave the evidence is not counted a second time.
        is_counted = near > 1 and not pieces[first - 1].roles & Role.LEAD
        signs = sum(bool(piece.roles & _MEDICAL) for piece in around) - is_counted
        has_term = any(piece.roles & Role.TERM for piece in around)
        # Beside a term, a listed word needs no second sign, as an unlisted one does.
        is_backed = signs > 1 or near == 1 or pieces[last].roles & (Role.WEAK | Role.ABBREVIATION)
        return near + (2 if has_term and signs and is_backed else signs > 0)

    def _evidence_before(self, first: int) -> int:
        before = self.pieces[first - 1]
        if before.roles & Role.GRAMMAR and before.gap == Gap.NONE:
            before = self.pieces[first - 2]
        if before.roles & Role.LABEL and _FIELD_MARK.fullmatch(self.between(first)):
            return 3
        if before.roles & Role.LEAD and self.pieces[first].gap == Gap.SPACE:
            return 2
        return int(bool(before.roles & Role.TERM) and self._are_listed(before, self.pieces[first]))

    def _evidence_after(self, last: int) -> int:
        if _DOSE.match(self.text, self.pieces[last].end):
            return 3
        for piece in self.pieces[last + 1 : last + 4]:
            if piece.roles & Role.TERM and self._are_listed(self.pieces[last], piece):
                return 1
            if piece.gap == Gap.MARK:
                break
            if piece.roles & Role.DRUG_CUE:
                return 3
            if piece.roles & Role.CUE:
                return 2
            if piece.roles & Role.HINT:
                return 1
            if not piece.roles & (Role.FILLER if piece.gap else Role.GRAMMAR):
                break
        return 0

    def _are_listed(self, one: Piece, other: Piece) -> bool:
        return _LIST_MARK.fullmatch(self.text, one.end, other.start) is not None

    def _with_guesses(self, pieces: list[Piece]) -> list[Piece]:
        read, opening = pieces[:1], 1
        for at in range(2, len(pieces)):
            if pieces[at].gap:
                word, opening = pieces[opening:at], at
                read += word if _is_listed(word) else self._guess(word)
        read.append(pieces[-1])
        return read

    def _guess(self, word: list[Piece]) -> Iterator[Piece]:
        """Makes one scored piece of each stem in the word that the lexicon does not know whole."""
        opening = 0
        for at, piece in enumerate(word):
            if piece.roles & _NOT_IN_A_STEM:
                yield from self._guess_stem(word[opening:at]) if at > opening else ()
                opening = at + 1
                is_unlisted = piece.roles & Role.LATIN and piece.roles & Role.UNKNOWN
                if is_unlisted and 4 < piece.end - piece.start <= 2 * _LONGEST_STEM:
                    odds = self._spelling.odds(self.typed(piece))
                    piece = piece._replace(roles=Role.LATIN | Role.GUESS, odds=odds)
                elif is_unlisted and piece.end - piece.start > 2 and self.typed(piece).isupper():
                    piece = piece._replace(roles=Role.LATIN | Role.GUESS, odds=_AN_ACRONYM)
                yield piece
        yield from self._guess_stem(word[opening:])

    def _guess_stem(self, word: list[Piece]) -> list[Piece]:
        size = len(word)
        while size > 1 and word[size - 1].roles & _AFTER_A_STEM:
            size -= 1
        if len(word) < 2 or word[size - 1].end - word[0].start > _LONGEST_STEM:
            return word
        is_long, roles = word[0].end - word[0].start > 1, word[0].roles
        is_known = size == 1 and (is_long or roles & (_LISTED | Role.SITE))
        is_verb = is_long and self.text[word[0].end] in "하해했한할함되돼됐된"
        if is_known or is_verb or roles & Role.INJURY or (is_long and roles & _VERB):
            return word
        start, size = word[0].start, max(size, 2)
        odds = self._spelling.odds(self.text[start : word[size - 1].end])
        if size < len(word):
            # What looks like a particle may be the stem's last syllable, as in 인베가.
            longer = self._spelling.odds(self.text[start : word[size].end])
            if longer > odds + 0.5 or word[size - 1].end - start < 3:
                odds, size = longer, size + 1
        for shorter in range(2, size - 1):
            # Past a particle, an ending that no list holds may go on: 갈색세포종이라잖아요.
            if word[shorter].roles & Role.GRAMMAR and word[shorter].start - start > 2:
                before = self._spelling.odds(self.text[start : word[shorter].start])
                odds, size = max((odds, size), (before, shorter)) if before > 1 else (odds, size)
        end = word[size - 1].end
        if self.text[end - 1] in _PARTICLES and word[size - 1].start < end - 1 > start + 2:
            # The last syllable and its particle may spell a noun, as 종이 does in 혈관내피종이.
            bare = self._spelling.odds(self.text[start : end - 1])
            if bare > max(odds + 2, 0):
                guess = Piece(start, end - 1, Role.GUESS, word[0].gap, bare)
                return [guess, Piece(end - 1, end, Role.GRAMMAR, Gap.NONE), *word[size:]]
        stem = self._as_one(word[:size], odds)
        return [stem, *word[size:]] if stem else word

    def _as_one(self, stem: list[Piece], odds: float) -> Piece | None:
        """None if the stem's listed parts say more than its spelling does."""
        first, last = stem[0], stem[-1]
        # A word that ends as a head does is one: 수근관 감압박리술.
        whole = Piece(first.start, last.end, Role.GUESS | last.roles & Role.HEAD, first.gap)
        long = [piece for piece in stem if piece.end - piece.start > 1]
        is_unread = any(piece.roles & Role.UNKNOWN for piece in stem)
        if last.roles & Role.PLAIN or (
            len(stem) == 2 and first.roles & Role.SITE and last.roles & Role.HEAD
        ):
            return None
        if any(piece.roles & (_LISTED | Role.SITE) for piece in long):
            if self.is_personal(first.start, last.end):
                return None
            if first.roles & Role.TERM:
                goes_on = is_unread and first.end - first.start > 3
                is_brand = goes_on and not self.is_inflected(first.start, last.end)
                return whole._replace(roles=first.roles) if is_brand else None
            holds_a_term = any(p.roles & Role.TERM and p.end - p.start > 2 for p in stem)
            if any(p.roles & (_LISTED | Role.HEAD) for p in stem[1:]) and (
                holds_a_term or not is_unread or odds < 0
            ):
                return None
            odds += 2
        elif len(long) == len(stem) and not last.roles & Role.HEAD:
            odds -= 2  # A compound of ordinary words.
        if last.roles & Role.FORM and last.end - first.start > 3:
            odds += 2
        return whole._replace(odds=odds) if odds > _HOPELESS else None


def _is_listed(word: list[Piece]) -> bool:
    """Whether the word is one entry, with or without a particle. Most are, and need no guess."""
    stem = word[0]
    if len(word) > 2 or stem.roles & Role.UNKNOWN:
        return False
    return len(word) == 1 or (stem.end - stem.start > 1 and bool(word[1].roles & Role.GRAMMAR))
