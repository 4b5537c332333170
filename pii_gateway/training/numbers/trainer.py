"""Turns marked texts into labelled candidates, and fits the number model to them."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random

from threadpoolctl import threadpool_limits

from hub_core.errors import StartupError
from hub_core.tokens import Kind
from pii_gateway.detection import shapes
from pii_gateway.detection.context import Context, Hit
from pii_gateway.detection.detector import folded_for_scanning
from pii_gateway.detection.numbers.candidates import Candidate, find_candidates
from pii_gateway.detection.numbers.features import Describer
from pii_gateway.detection.numbers.model import CLASSES, HARMLESS, KINDS, MISCUT
from pii_gateway.detection.rules.outright import apart, set_scene
from pii_gateway.training.numbers.fitting import Sample, fit
from pii_gateway.training.numbers.generator import MARK, Generator

Labelled = tuple[str, list[Hit]]


def train(
    data: Path, output: Path, generated: int, passes: int, seed: int, report: Callable[[str], None]
) -> None:
    public, random = list(_read(data)), Random(seed)  # noqa: S311  Repeatable on purpose.
    pieces = (piece.strip() for text, _ in public for piece in re.split(r"\n|\. ", text))
    plain = [piece for piece in pieces if len(piece) > 3 and not re.search(r"[\d@⟦⇒^]", piece)]
    samples = [one for text, spans in public for one in samples_of(text, spans, "", random)]
    for cue, marked in Generator(plain or ["안녕하세요"], seed).invent(generated):
        samples += samples_of(*unmarked(marked), cue, random)
    report(f"{len(samples):,} candidates")
    with threadpool_limits(1, user_api="blas"):
        fit(samples, passes, seed, report).save(output)


def _read(folder: Path) -> Iterator[Labelled]:
    """Only `*-train.jsonl`, so that a scored file beside them is never trained on."""
    if not (paths := sorted(folder.glob("*-train.jsonl"))):
        raise StartupError(f"{folder} holds no *-train.jsonl file")
    for path in paths:
        for number, line in enumerate(path.read_bytes().splitlines(), 1):
            try:
                if line.strip():
                    record = json.loads(line.decode("utf-8-sig"))
                    spans = [
                        Hit(int(s["start"]), int(s["end"]), s["type"]) for s in record["spans"]
                    ]
                    yield record["text"] + "", spans
            except (ValueError, KeyError, TypeError):
                raise StartupError(
                    f'{path.name} line {number} is not UTF-8 JSON with a "text" and its "spans"'
                ) from None


def unmarked(marked: str) -> Labelled:
    text, *parts = MARK.split(marked)
    spans = []
    for kind, value, rest in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        spans.append(Hit(len(text), len(text) + len(value), kind))
        text += value + rest
    return text, spans


def samples_of(text: str, spans: list[Hit], cue: str, random: Random) -> Iterator[Sample]:
    if not (spans or cue or re.search(r"[\dA-Za-z]", text)):
        return
    folded = folded_for_scanning(text)
    scene = set_scene(Context(folded.text, cue))
    # At run time the names are known only for a second look at the dates.
    if len(folded.text) == len(text) and random.random() < 0.4:
        names = (span for span in spans if span.kind == Kind.PERSON)
        scene.found = apart(text, [*scene.found, *names])
    describer = Describer(scene)
    for candidate in find_candidates(scene):
        places = [folded.origin(*place) for place in _places(candidate)]
        if label := _label(text, places, spans):
            yield Sample(describer.describe(candidate), CLASSES.index(label))


def _places(candidate: Candidate) -> list[tuple[int, int]]:
    return candidate.dictated.places if candidate.dictated else [(candidate.start, candidate.end)]


def _label(text: str, places: list[tuple[int, int]], spans: list[Hit]) -> str | None:
    """None where the marks do not say."""
    own = {at for start, end in places for at in range(start, end) if text[at].isalnum()}
    touched = [span for span in spans if any(span.start <= at < span.end for at in own)]
    values = [span for span in touched if span.kind in KINDS]
    if len(values) == 1 and shapes.is_service_line(re.sub(r"\D", "", text[slice(*places[0])])):
        return HARMLESS
    if not values:
        # Public sets file other people's long numbers under OTHER too.
        is_unclear = any(span.kind in ("OTHER", Kind.EMAIL) for span in touched) and len(own) > 9
        return None if is_unclear else HARMLESS
    marked = {at for span in values for at in range(span.start, span.end) if text[at].isalnum()}
    is_whole = own == marked and len(values) == len(places)
    return values[0].kind if is_whole else MISCUT
