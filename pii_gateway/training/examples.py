"""Labelled texts, and the files that hold them."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hub_core.errors import StartupError
from pii_gateway.detection.names.cues import Cue
from pii_gateway.detection.names.network import Label
from pii_gateway.training.fitting import UNSCORED

MARK = re.compile(r"⟦([A-Z_]+)\|(.*?)⟧", re.DOTALL)
_LABELS = {
    "PERSON": (Label.PERSON_START, Label.PERSON),
    "ADDRESS": (Label.ADDRESS_START, Label.ADDRESS),
    "EITHER": (UNSCORED, UNSCORED),
}
# Public sets file places under OTHER, whether or not someone lives there.
_PLACE = re.compile(r".+ \S+[구동읍면리로길군시]|\S{2,4}[동읍면]")


@dataclass(frozen=True)
class Example:
    marked: str
    """Text with `⟦KIND|value⟧` marks. `EITHER` marks what may be masked or not."""
    cue: Cue = Cue.NONE

    def labelled(self) -> tuple[str, NDArray[np.int8]]:
        text, *parts = MARK.split(self.marked)
        labels = [0] * len(text)
        for kind, value, rest in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            first, inner = _LABELS.get(kind, (Label.OUTSIDE, Label.OUTSIDE))
            labels += [first, *[inner] * len(value)][: len(value)] + [0] * len(rest)
            text += value + rest
        return text, np.array(labels, dtype=np.int8)


def read_examples(folder: Path) -> list[Example]:
    """Reads every `*-train.jsonl`, so that a scored file beside them is never trained on."""
    paths = sorted(folder.glob("*-train.jsonl"))
    if not paths:
        raise StartupError(f"{folder} holds no *-train.jsonl file")
    examples = []
    for path in paths:
        for number, line in enumerate(path.read_bytes().splitlines(), 1):
            try:
                examples += [_example(line)] if line.strip() else []
            except (ValueError, KeyError, TypeError):
                raise StartupError(
                    f'{path.name} line {number} is not UTF-8 JSON with a "text" and its "spans"'
                ) from None
    return examples


def read_diagnoses(folder: Path) -> list[tuple[str, str]]:
    """The Korean and English titles in `kcd.tsv`, if the folder has it. They name nobody."""
    path = folder / "kcd.tsv"
    try:
        lines = path.read_text("utf-8-sig").splitlines()[1:] if path.exists() else []
        return [(ko, en) for _, ko, en in (line.split("\t") for line in lines if line.strip())]
    except ValueError:
        raise StartupError(
            f"{path.name} is not UTF-8 with three columns: code, Korean title and English title"
        ) from None


def _example(line: bytes) -> Example:
    record = json.loads(line.decode("utf-8-sig"))
    text, marked, position = record["text"], "", 0
    for span in sorted(record["spans"], key=lambda span: span["start"]):
        start, end, kind = span["start"], span["end"], span["type"]
        if not 0 <= start < end <= len(text):
            raise ValueError("a span lies outside its text")
        if kind == "OTHER" and _PLACE.fullmatch(text[start:end]):
            kind = "EITHER"
        if kind in _LABELS and start >= position:
            marked += f"{text[position:start]}⟦{kind}|{text[start:end]}⟧"
            position = end
    return Example(marked + text[position:])
