"""Display masks: enough of a value for a person to recognise it, never all of it."""

import re

from hub_core.tokens import HEALTH_KINDS, Kind
from pii_gateway.detection.values import is_plausible

_FULLY_HIDDEN = "****"
# For each kind, the usual forms of its canonical value and what is shown of each.
_FORMS: dict[str, tuple[tuple[str, str], ...]] = {
    Kind.RRN: ((r"([\d*]{6})([\d*])[\d*]{6}", "{1}-{2}******"), (r"([\d*])[\d*]{6}", "{1}******")),
    Kind.PHONE: (
        (r"(02|050\d(?=.{8})|0\d\d)[\d*]{4}([\d*]{4})", "{1}-****-{2}"),
        (r"(02|0\d\d)[\d*]{3}([\d*]{4})", "{1}-***-{2}"),
        (r"(\+\d\d)[\d*]{4,}([\d*]{4})", "{1}****{2}"),
    ),
    Kind.CARD: ((r"([\d*]{4})[\d*]{6,11}([\d*]{4})", "{1}-****-****-{2}"),),
    Kind.ACCOUNT: ((r"([\d*]{3})[\d*]{4,}([\d*]{3})", "{1}-******-{2}"),),
    Kind.DRIVER_LICENSE: ((r"(\d\d)(\d\d)[\d*]{8}", "{1}-{2}-******-**"),),
    Kind.PASSPORT: ((r"([A-Z]\w\w)[\w*]{5,6}", "{1}******"),),
    Kind.BIRTHDATE: ((r"(\d{4})\d{4}", "{1}-**-**"),),
    Kind.EMAIL: ((r"([^@]{2})[^@]{3,}(@[^@]+)", "{1}***{2}"), (r"[^@]+(@[^@]+)", "***{1}")),
    Kind.ADDRESS: (
        (r"([가-힣]+ [가-힣]+[시군구]) .*\w.*", "{1} ****"),
        (r"([가-힣]+[시도군구]) .*\w.*", "{1} ****"),
    ),
}


def is_shown_whole(kind: str, value: str) -> bool:
    """Whether the person in a conversation sees the value itself, and not its mask."""
    return kind in HEALTH_KINDS and is_plausible(kind, value)


def display_mask(kind: str, value: str) -> str:
    """Mask a canonical value, as in `김*연`, `900315-1******` and `010-****-6789`."""
    if kind in HEALTH_KINDS:
        return _FULLY_HIDDEN  # One syllable gives most conditions away.
    mask = _name_mask(value) if kind == Kind.PERSON else _usual_mask(kind, value)
    # A value that was typed half hidden may have nothing left to hide but what the mask shows.
    if _legible(mask) == _legible(value):
        mask = _opening(value)
    if _legible(mask) == _legible(value):
        mask = _FULLY_HIDDEN
    return mask + "*" if mask == value else mask


def _usual_mask(kind: str, value: str) -> str:
    for form, shown in _FORMS.get(kind, ()):
        if match := re.fullmatch(form, value[:320]):
            return shown.format(None, *match.groups())
    return _opening(value)


def _name_mask(name: str) -> str:
    if re.fullmatch("[가-힣]{3,}", name):
        return name[0] + "*" * (len(name) - 2) + name[-1]
    return " ".join(
        word[0] + "*" * (len(word) - 1) if len(word) > 1 else "*" for word in name.split()
    )


def _opening(value: str) -> str:
    return value[: min(2, len(value) // 3)] + _FULLY_HIDDEN


def _legible(text: str) -> str:
    return "".join(filter(str.isalnum, text))
