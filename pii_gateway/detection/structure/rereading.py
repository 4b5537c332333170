"""Shows a recognizer of words each part of a text alone, with the part's own cue."""

from collections.abc import Iterator

from presidio_analyzer import EntityRecognizer, RecognizerResult

from pii_gateway.detection.briefing import Briefing, analyze_all
from pii_gateway.detection.spans import Claims
from pii_gateway.detection.structure.layout import Layout
from pii_gateway.detection.structure.parts import Part
from pii_gateway.detection.words import WORDED, Word, find_words

_LONGEST_ANSWER = 200


def reread(
    recognizer: EntityRecognizer, text: str, briefing: Briefing, found: list[RecognizerResult]
) -> list[RecognizerResult]:
    """`found`, which it saw in the whole text, and what it sees in the parts still open."""
    layout = briefing.layout
    if not (layout and (layout.parts or layout.names) and (parts := list(_worded_parts(layout)))):
        return found
    claims, results = Claims(len(text)), list(found)
    for result in found:
        claims.take(result.start, result.end)
    still_open = [
        (part.start, (text[part.start : part.end], part.cue))
        for part in parts
        if any(
            any(map(str.isalpha, text[start:end]))
            for start, end in claims.free_parts(part.start, part.end)
        )
    ]
    distinct = dict.fromkeys(reading for _, reading in still_open)
    briefings = [Briefing(cue, wary=briefing.wary) for _, cue in distinct]
    answers = analyze_all(recognizer, [said for said, _ in distinct], briefings)
    seen = dict(zip(distinct, answers, strict=True))
    for start, reading in still_open:
        results += (_moved(result, start) for result in seen[reading])
    return _longest(results)


def _worded_parts(layout: Layout) -> Iterator[Part]:
    calls: dict[str, bool] = {}
    for part in (*layout.parts, *layout.names):
        if part.cue not in calls:
            # A role heads a column of names, but in a question it is only a form of address.
            wanted = WORDED if part.speaker is None else WORDED - {Word.ROLE}
            calls[part.cue] = any(found.word in wanted for found in find_words(part.cue))
        if calls[part.cue] and part.end - part.start <= _LONGEST_ANSWER:
            yield part


def _moved(result: RecognizerResult, by: int) -> RecognizerResult:
    return RecognizerResult(
        result.entity_type,
        result.start + by,
        result.end + by,
        result.score,
        recognition_metadata=result.recognition_metadata,
    )


def _longest(results: list[RecognizerResult]) -> list[RecognizerResult]:
    """Without those that lie within another, so that a name found twice is not cut in two."""
    kept: list[RecognizerResult] = []
    for result in sorted(results, key=lambda result: (result.start, -result.end)):
        if not kept or result.end > kept[-1].end:
            kept.append(result)
    return kept
