"""Email addresses, also spelled out, mistyped or cut short."""

import re
from collections.abc import Iterator
from string import ascii_lowercase

from hub_core.tokens import Kind
from pii_gateway.detection.context import Context, Cue, Hit
from pii_gateway.detection.scanning import Guarded
from pii_gateway.detection.spelled import KOREAN_DIGIT, read_digits
from pii_gateway.detection.values import canonical
from pii_gateway.detection.words import Word, any_of, listed

_LETTER = "A-Za-zÀ-ɏ"
_DOT = r"(?:\.|\.\.(?=com|net|co\.)| ?[(\[]dot[)\]] ?| dot )"
_DOMAIN = rf"(?:[{_LETTER}\d*-]{{1,63}}{_DOT}){{1,6}}[A-Za-z*]{{2,24}}"
_KNOWN_DOMAIN = (
    r"[A-Za-z\d-]{2,40}(?: ?[.,닷쩜점] ?| dot )(?:com|net|org|co ?\. ?kr|kr)(?![A-Za-z])"
    r"|[A-Za-z\d-]{2,40} ?[닷쩜점] ?[컴콤넷]"
    r"|(?:naver|gmail|daum|hanmail|nate|kakao)(?![A-Za-z])"
    r"|(?:네이버|지메일|한메일|다음|네이트)(?:\.com|\.net| ?[닷쩜점] ?[컴넷])?"
)
_AT = Guarded(
    rf"(?: ?@| ?(?:골뱅이|앳) ?| ?[(\[]at[)\]] ?)(?:{_DOMAIN}|\s?(?:{_KNOWN_DOMAIN}))"
    r"|@[가-힣]{1,20}\.(?:(?:co|or)\.kr|kr|com|net|한국)"
    r"| at [a-z\d-]{2,40}(?: dot [a-z]{2,10}){1,3}"
    r"| at (?:naver|gmail|daum|hanmail|hotmail|outlook|yahoo|icloud)\.(?:com|net)",
    re.IGNORECASE,
    needs="@|골뱅이|앳|a[Tt]|A[Tt]",
    opens=r"[ @골앳(\[]",
)
# This pattern runs on reversed text, from the at sign backwards, so `tod` is "dot".
_LOCAL_PART = re.compile(
    rf"(?:tod (?=\w)| tod |[{_LETTER}\d._%+*-]|(?<=[A-Za-z])'(?=[A-Za-z](?![A-Za-z]))){{1,64}}"
    r"|[가-힣]{1,12}"
)
_LETTERS = dict(zip(listed("spelled_out"), ascii_lowercase + "_-.", strict=True))
_LETTER_NAME = re.compile(any_of("spelled_out"))
# It opens with a letter's name, or a word before digits. Any one syllable may be a surname.
_SPELLED_OUT = re.compile(
    rf"(?<![가-힣A-Za-z\d])(?:{_LETTER_NAME.pattern}|[A-Za-z]+"
    rf"|[가-힣]{{2,4}}(?<![은는요가고])(?= (?:\d|{KOREAN_DIGIT})))"
    rf"(?> ?(?:{_LETTER_NAME.pattern}|{KOREAN_DIGIT}|[A-Za-z\d])| [가-힣](?= )){{1,40}}$"
)
# Without its domain, or the end of it, an address needs a word that says what it is.
_CUT_SHORT = Guarded(
    r"(?:메일|이멜|mail)(?:[^\n@A-Za-z\d]{1,10}([\w.+-]{2,64}@[A-Za-z][A-Za-z\d-]{1,40})"
    r"| ?아이디[는가 :]{1,3}([A-Za-z][\w.-]{2,40}\w))(?![\w@-]|\.\w)",
    re.ASCII | re.IGNORECASE,
    needs="@|아이디",
    opens="[메이mM]",
)
_NO_AT = Guarded(
    r"(?<![\w.+@-])[A-Za-z][\w.-]{2,40}\w[ /](?:(?:naver|gmail|daum|hanmail|nate)(?:\.com|\.net)?"
    r"|네이버|지메일|한메일|네이트)(?![\w@.-]*[\w@])",
    re.ASCII,
    opens="[A-Za-z]",
)
_AT_A_SITE = re.compile(r" at \w+\.\w+")
# Asked for an address, people give the part before the at sign, or mistype the rest.
_ANSWER = re.compile(
    r"(?:네[ ,.]{1,2})?((?=[a-z]|.*@)[A-Za-z](?=[\w.-]*[\d@#])[\w.-]{3,40}(?:[@#][\w.-]{2,40})?)"
    r"(?<!\.) ?(?:이?[에예]?요|입니다)?\.?",
    re.ASCII,
)
_ANY_SIGN = re.compile("[A-Za-z@골앳]")


def find_emails(context: Context) -> Iterator[Hit]:
    if len(context.text) >= 5 and _ANY_SIGN.search(context.text):
        yield from _with_an_at_sign(context)
        yield from _named_as_one(context)


def _with_an_at_sign(context: Context) -> Iterator[Hit]:
    text, previous_end = context.text, 0
    for domain in _AT.scan(text):
        before = text[max(previous_end, domain.start() - 80) : domain.start()]
        if not (local := _LOCAL_PART.match(before[::-1])):
            continue
        name = local[0].rstrip(".*-+ ")
        if spelled := _SPELLED_OUT.search(before) if not name.isascii() or name.isdigit() else None:
            name = max(name, spelled[0], key=len)
        is_mention = domain[0].startswith(" @") and not name.isascii()
        is_prose = name.isalpha() and _AT_A_SITE.fullmatch(domain[0])  # "log in at gmail.com"
        if name and not is_mention and (not is_prose or _is_asked(context, domain.start())):
            previous_end = domain.end()
            end = domain.start() + len(domain[0].rstrip("*"))
            start = domain.start() - len(name)
            yield Hit(start, end, Kind.EMAIL, _in_letters(name, text[domain.start() : end]))


def _named_as_one(context: Context) -> Iterator[Hit]:
    text = context.text
    for short in _CUT_SHORT.scan(text):
        yield Hit(*short.span(short.lastindex or 0), Kind.EMAIL)
    for loose in _NO_AT.scan(text):
        start, end = loose.span()
        near = {found.word for found in context.mentions_in(start - 10, end + 4)}
        if Word.EMAIL in near or _is_asked(context, start):
            yield Hit(start, end, Kind.EMAIL)
    for start, end in ((0, len(text)), *((part.start, part.end) for part in context.layout.parts)):
        if (answer := _ANSWER.fullmatch(text, start, end)) and _is_asked(context, start):
            yield Hit(*answer.span(1), Kind.EMAIL)


def _in_letters(name: str, domain: str) -> str | None:
    """The address, if its first part was spelled out letter by letter."""
    if name.isascii():
        return None
    # 이 and 오 are digits among digits, and letters elsewhere.
    words = (read_digits(w) if len(w) > 1 and read_digits(w).isdigit() else w for w in name.split())
    letters = _LETTER_NAME.sub(lambda letter: _LETTERS[letter[0]], "".join(words))
    return canonical(Kind.EMAIL, letters + domain) if letters.isascii() else None


def _is_asked(context: Context, offset: int) -> bool:
    part = context.layout.part_at(offset)
    cue = Cue(part.cue) if part else context.cue
    is_id = cue.is_key and cue.mentions and cue.mentions[-1].end < len(cue.text)
    return not is_id and any(
        m.word is Word.EMAIL for m in cue.mentions if m.start >= cue.asked_from
    )
