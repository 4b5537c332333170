"""Fields whose schema pins them to a number or a code, which get less than a full scan."""

import re
from dataclasses import replace

from hub_core.tokens import Kind
from pii_gateway.detection.context import Context
from pii_gateway.detection.detector import Detector
from pii_gateway.detection.rules.unmistakable import find_unmistakable
from pii_gateway.detection.spans import Span
from pii_gateway.masking.documents import Leaf

_SOUGHT = (Kind.RRN, Kind.PHONE, Kind.CARD, Kind.ACCOUNT, Kind.EMAIL)


def needs_detection(leaf: Leaf, *, is_result: bool) -> bool:
    if is_result and leaf.field.is_reference:
        return False
    return not (leaf.field.is_constant(leaf.value) or leaf.field.pins(leaf.value))


def find_in_code(detector: Detector, leaf: Leaf, *, is_from_pod: bool) -> list[Span]:
    """The unmistakable values in a pinned field.

    A pod's word that its number is no such value stands where its schema asks for digits.
    """
    text = str(leaf.value)
    if leaf.field.is_constant(leaf.value) or (is_from_pod and leaf.field.is_reference):
        return []
    if "@" not in text:
        hits = list(find_unmistakable(Context(text, leaf.key)))
        if is_from_pod:
            hits = [hit for hit in hits if _takes_letters(leaf, hit.start, hit.end)]
        if not hits:
            return []
    found = (span for span in detector.detect(text, leaf.key) if span.kind in _SOUGHT)
    return [replace(span, unlabelled=span.kind != Kind.EMAIL) for span in found]


def _takes_letters(leaf: Leaf, start: int, end: int) -> bool:
    """Whether a pattern is as loose at this place as one for file names."""
    text = leaf.value
    return isinstance(text, str) and any(
        leaf.field.pins(text[:start] + re.sub(r"\d", letter, text[start:end]) + text[end:])
        for letter in "zZ"
    )
