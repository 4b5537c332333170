"""Secrets that need no judgement: keys with a known form, and whatever is set as a password."""

import re
from collections.abc import Iterator

from pii_gateway.detection.context import Context, Cue, Hit
from pii_gateway.detection.folding import BLANK
from pii_gateway.detection.scanning import Guarded
from pii_gateway.detection.spans import SECRET
from pii_gateway.detection.words import SECRETS, Word

_SELF_EVIDENT = Guarded(
    r"(?<![\w-])(?:(?:sk|pk|rk)[-_](?=[\w-]{0,60}\d)[\w-]{16,}|gh[pousr]_\w{20,}|github_pat_\w{20,}"
    r"|glpat-[\w-]{16,}|xox[abprs]-[\w-]{10,}|A[KS]IA[A-Z\d]{16}|AIza[\w-]{30,}|hf_\w{30,}"
    r"|axh_[\w-]{20,}|eyJ[\w-]{8,400}\.[\w.-]{8,})"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[A-Za-z\d+/=\s\\]*(?:-----END [A-Z ]{0,40}-----)?"
    r"|(?<=[Bb]earer )(?=[\w.~+/-]{0,60}\d)[\w.~+/=-]{12,}"
    r"|(?<=ion: Basic )[\w+/=]{8,}"
    rf"|://[^\s:/@]{{0,64}}:([^\s/@{BLANK}]{{1,128}})(?=@)",
    re.ASCII,
    needs="[A-Za-z:]",
    opens="[!-~]",
)
_SET_TO = re.compile(
    r"""["']?(?:[은는을를]| is)?\s{0,3}[:=]?\s{0,3}"""
    rf"""(?:"((?:[^"\\\n{BLANK}]|\\.){{1,200}})"|'([^'\n{BLANK}]{{1,200}})')"""
    r"""| ?= ?([!-~]{2,}[^\W_]|[!-~]{3,}(?<![.,;)}"']))"""
    # A password may look like an email address or a mobile number, and must not be stored as one.
    r"""|(?:[은는이가을를]| is)?[ :]{0,3}((?=[!-~]{0,64}(?:@|\d{10}))[!-~]{4,}(?<![.,;)}"'?]))"""
)
_PLACEHOLDERS = frozenset({"null", "none", "true", "false", "[secret]", "[removed]"})


def is_placeholder(word: str) -> bool:
    is_named = not _PLACEHOLDERS.isdisjoint((word.lower(), f"[{word.lower()}]"))
    return is_named or not any(map(str.isalnum, word))


def find_secrets(context: Context) -> Iterator[Hit]:
    text = context.text
    if _holds_a_secret(context.cue, text):
        yield Hit(0, len(text), SECRET)
    for column in context.layout.columns:
        heading = Cue(column.heading, is_heading=True)
        for start, end in column.cells if heading.labels else ():
            if _holds_a_secret(heading, text[start:end]):
                yield Hit(start, end, SECRET)
    if len(text) < 5:
        return
    for match in _SELF_EVIDENT.scan(text):
        yield Hit(*match.span(match.lastindex or 0), SECRET)
    done = 0
    for name in context.secret_names:
        value = name.start >= done and _SET_TO.match(text, name.end)
        if value and not is_placeholder(value[value.lastindex or 0]):
            done = value.end()
            yield Hit(*value.span(value.lastindex or 0), SECRET)


def _holds_a_secret(key: Cue, value: str) -> bool:
    """True for `userPassword`, but not for `passwordChangedAt` or `otp: "sent"`."""
    if not (key.is_key and key.labels and key.labels[0] in SECRETS):
        return False
    is_named = key.ends_in_label or key.text.lower().endswith(("hash", "confirm"))
    is_code = key.labels[0] is not Word.CODE or any(map(str.isdigit, value))
    return is_named and is_code and not is_placeholder(value.strip())
