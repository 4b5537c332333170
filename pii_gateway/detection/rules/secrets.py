"""Passwords, one-time codes, CVCs and API keys."""

import re
from collections.abc import Iterator

from pii_gateway.detection.context import Context, Hit
from pii_gateway.detection.folding import BLANK
from pii_gateway.detection.labels import SECRETS, Label, find_labels, label_pattern
from pii_gateway.detection.scanning import scan
from pii_gateway.detection.spans import SECRET
from pii_gateway.detection.spelled import read_digits

_SELF_EVIDENT = re.compile(
    r"(?<![\w-])(?:(?:sk|pk|rk)[-_](?=[\w-]{0,60}\d)[\w-]{16,}|gh[pousr]_\w{20,}|github_pat_\w{20,}"
    r"|glpat-[\w-]{16,}|xox[abprs]-[\w-]{10,}|A[KS]IA[A-Z\d]{16}|AIza[\w-]{30,}|hf_\w{30,}"
    r"|axh(?:ub)?_[\w-]{20,}|eyJ[\w-]{8,200}\.[\w.-]{8,})"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[A-Za-z\d+/=\s\\]*(?:-----END [A-Z ]{0,40}-----)?"
    r"|(?<=[Bb]earer )(?=[\w.~+/-]{0,60}\d)[\w.~+/=-]{12,}",
    re.ASCII,
)
_IN_URL = re.compile(rf"://[^\s:/@]{{0,64}}:([^\s/@{BLANK}]{{1,128}})@")
_NAMED = re.compile(
    "(?=[인보확핀오비패암시액acdoprsv2])(?:"
    + "|".join(f"(?P<{label}>{label_pattern(label)})" for label in sorted(SECRETS))
    + ")",
    re.IGNORECASE,
)
_FILLER = (
    r"(?:[\s:=\"'(),>-]|번호|코드|값|앞|뒤|[\d두네세] ?자리|[은는이가을를도요]|새로?|그냥|아마|원래"
    r"|(?:is|was|to|number|code|now|bearer|basic|should be|for \w{1,12} \w{1,12})(?![!-~])|is:)"
)
_WORD = r"[!#-&(-~][!-~]*"
_NEXT_WORD = re.compile(rf"({_FILLER}{{0,12}}+)({_WORD})", re.IGNORECASE)
_QUOTED = re.compile(
    rf"""["']?(?:[은는을를]| is)?\s{{0,3}}[:=]?\s{{0,3}}(?:"((?:[^"\\\n{BLANK}]|\\.){{1,200}})"|'([^'\n{BLANK}]{{1,200}})')"""
)
_HANGUL_WORD = re.compile(
    r"(?:\s?[:=]\s?|[은는] )([가-힣]{1,12}\d[!-~]*|[공영일이삼사오육칠팔구]{3,8}?(?=이?[에예요야고]|입니|\W|$))"
    r"|\s?[:=]\s?([가-힣]{2,20})(?=\s*$)"
)
_NOT_COUNTED = r"(?![-.,:/]?\d| ?(?:자리|글자|[자회번분초년월일원개시]|digits|char|times|min|sec)(?![가-힣]{3}))"
_DIGIT_CODE = re.compile(
    rf"(?<![\w.,/-])(?:\d{{3}}[- ]\d{{3}}|\d(?: \d){{2,7}}|\d{{3,8}}){_NOT_COUNTED}", re.ASCII
)
_WORDS = re.compile(_WORD)
_ASKS = re.compile(r"알려|입력|말씀|불러|보내|적어|[?]|enter|provide|tell|type|send", re.IGNORECASE)
_KEY_SUFFIX = re.compile(r"[ _-]?(?:code|no|number|value|hash|confirm|\d)?")
_PLACEHOLDERS = frozenset({"null", "none", "true", "false", "secret"})


def find_secrets(context: Context) -> Iterator[Hit]:
    text = context.text
    yield from _answers(context)
    if len(text) < 5:
        return
    for match in scan(_SELF_EVIDENT, text):
        yield Hit(*match.span(), SECRET)
    for match in scan(_IN_URL, text):
        yield Hit(*match.span(1), SECRET)
    done = 0
    for name in scan(_NAMED, text):
        if name.start() >= done and (found := _value(text, name.end(), Label(str(name.lastgroup)))):
            done = found[1]
            yield Hit(*found, SECRET)
    for start, end, label in context.columns.cells:
        if label in SECRETS and (word := _WORDS.search(text, start, end)):
            if label is not Label.CODE and _is_password_like(word[0]) or word[0].isdigit():
                yield Hit(*word.span(), SECRET)


def _value(text: str, start: int, label: Label) -> tuple[int, int] | None:
    """The secret that a label ending at `start` introduces, if it does."""
    if quoted := _QUOTED.match(text, start):
        span = quoted.span(quoted.lastindex or 0)
        if text[span[0] : span[1]].strip(" ,:*"):
            return span
    if label is not Label.KEY and (hangul := _HANGUL_WORD.match(text, start)):
        if hangul[1] or label is Label.PASSWORD:
            return hangul.span(hangul.lastindex or 0)
    # Look no further than a word's length first, so that a run of labels stays linear.
    following = _NEXT_WORD.match(text, start, start + 200)
    if following and _is_secret(text, following, label):
        whole = _WORDS.match(text, following.start(2)) or following
        spaced = _DIGIT_CODE.match(text, following.start(2))
        end = following.start(2) + len(_trimmed(whole[0]))
        return following.start(2), max(end, spaced.end() if spaced else 0)
    if label is Label.KEY:
        return None
    # "인증번호 문자로 온 거 482913": the code may come a few words later.
    code = _DIGIT_CODE.search(text, start, start + 40)
    if code and code.start() - start <= 16:
        between = text[start : code.start()]
        in_sentence = not re.search(r"[\n?\ufffc]|\d{3}|오류|에러|error", between)
        if in_sentence and not find_labels(between) and (len(code[0]) > 3 or len(between) < 4):
            return code.span()
    return None


def _is_secret(text: str, following: re.Match[str], label: Label) -> bool:
    word = _trimmed(following[2])
    if word.lower() in _PLACEHOLDERS or not any(map(str.isalnum, word)) or word == "[SECRET]":
        return False
    if re.fullmatch(r"[-\d~.:/]+", word):
        if label is Label.PASSWORD and re.fullmatch(r"\d\d", word) and "자리" in following[1]:
            return True
        is_long = len(word) > 8 and word.isdigit()
        return is_long or (
            label is not Label.KEY and bool(_DIGIT_CODE.match(text, following.start(2)))
        )
    if label is Label.CODE:
        return word.isalnum() and 4 <= len(word) <= 10 and any(map(str.isdigit, word))
    if _is_password_like(word):
        return label is Label.PASSWORD or len(word) >= 8
    if label is Label.KEY:
        return len(word) >= 20 or (len(word) >= 8 and "=" in following[1])
    if re.search(r"[:=]|[은는] ?$", following[1]):
        return len(word) >= 3
    ends_sentence = not text[following.end(2) : following.end(2) + 2].strip()
    return "is" in following[1] and ends_sentence and not _is_state(word)


def _is_state(word: str) -> bool:
    """What follows "my password is" when it is not the password."""
    states = "wrong|incorrect|invalid|correct|lost|weak|missing|reset|gone|fine|ok|safe|secure|what"
    return re.fullmatch(rf"{states}|\w+(?:ed|ing|en)", word.lower()) is not None


def _is_password_like(word: str) -> bool:
    if len(word) < 4 or word.startswith(("http://", "https://")):
        return False
    return any(map(str.isalnum, word)) and bool(re.search(r"[\d!@#$%^&*].|.[\d@#$%^&*]", word))


def _trimmed(word: str) -> str:
    """Leave the sentence's own punctuation, and that of JSON, outside the secret."""
    return word.rstrip(".,;)}\"'?") or word


def _answers(context: Context) -> Iterator[Hit]:
    """The value of a key such as `password`, or a bare answer to a question about one."""
    text, hint = context.text, context.cue_hint
    if not SECRETS.intersection(hint.labels):
        return
    if context.cue_is_key:
        if _KEY_SUFFIX.fullmatch(find_labels(context.cue)[0][1]) and text.strip() != "[SECRET]":
            for part in re.finditer(rf"[^\s{BLANK}](?:[^{BLANK}]*[^\s{BLANK}])?", text):
                yield Hit(*part.span(), SECRET)
        return
    if len(text) > 80 or not _ASKS.search(context.cue) or find_labels(text):
        return
    only_secrets = SECRETS.issuperset(hint.labels) or hint.labels[0] in SECRETS
    for code in _DIGIT_CODE.finditer(text):
        if only_secrets or len(code[0]) <= 4:
            yield Hit(*code.span(), SECRET)
    if re.fullmatch(r"\d{3,8}", read_digits(text).replace(" ", "")) and only_secrets:
        yield Hit(0, len(text), SECRET)
    if only_secrets and hint.labels != (Label.CODE,):
        for word in _WORDS.finditer(text):
            alone = word[0] == text.strip() and len(word[0]) >= 6 and not _is_state(word[0])
            is_other_value = re.fullmatch(r"[-\d.,]+|.+@.+\..+|[A-Z]{3}\d{10,}", word[0])
            if (alone or _is_password_like(word[0])) and not is_other_value:
                yield Hit(*word.span(), SECRET)
