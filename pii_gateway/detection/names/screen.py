"""A small network that tells where the name model need not read, at a tenth of its cost."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pii_gateway.detection.names.features import MIX, SPELLED_WORD, Features
from pii_gateway.detection.names.network import Floats, Layers, rows_of

SCREEN_FILE = Path(__file__).with_name("screen.npz")
BAR = -3.5
"""A character whose score passes this is suspect. docs/detection.md says how it was chosen."""
# In a row of nouns, context says little for a name such as 신청아 or 첸. So a word of a name's
# length, with no particle, has a lower bar.
_BAR_FOR_A_BARE_WORD = -4.75
_BARE_WORD = re.compile(r"(?<![가-힣\d])(?:[가-힣]{3}(?<![에는을를요로])|[가-힣])(?![가-힣])")
_STEP = np.float32(1 / 48)
_DIGITS = str.maketrans("123456789", "0" * 9)
# The screen judges only Hangul, so other letters are suspect. An email address is the rules' job.
_UNJUDGED = re.compile(
    rf"[A-Za-z\d._+-]{{1,64}}@[a-z\d-]+(?:\.[a-z\d-]+)+|({SPELLED_WORD.pattern})"
)
_SUSPECT_RUN = re.compile(b"\1+")


def ngrams(text: str) -> Features:
    """Three rows: each character, the pair that it ends, and the triple around it."""
    padded = f" {text.translate(_DIGITS)} ".encode("utf-32-le", "surrogatepass")
    codes = np.frombuffer(padded, np.uint32)
    pairs = codes[:-2] * MIX + codes[1:-1]
    return np.array((codes[1:-1], pairs, pairs * MIX + codes[2:]))


class Screen:
    """Threads may share one."""

    def __init__(self, file: Path) -> None:
        with np.load(file) as arrays:
            self._vocabulary: Features = arrays["vocabulary"]
            self._vectors: NDArray[np.int8] = arrays["vectors"]
            self._layers = Layers(arrays["kernels"], arrays["biases"])
            self._output: Floats = arrays["output"]

    def scores(self, texts: Sequence[str]) -> Floats:
        """For the characters of the texts, end to end. The higher, the likelier a finding."""
        features = np.hstack([*map(ngrams, texts)]) if len(texts) > 1 else ngrams(texts[0])
        vectors = self._vectors.take(rows_of(self._vocabulary, features), axis=0)
        inputs = np.add.reduce(vectors, dtype=np.float32) * _STEP
        return np.asarray(self._layers.run(inputs, [*map(len, texts)]).dot(self._output))

    def suspects(self, texts: Sequence[str]) -> Iterator[list[tuple[int, int]]]:
        """For each text, where a name or an address may be, in order of the starts."""
        every = self.scores(texts)
        for text, end in zip(texts, accumulate(map(len, texts)), strict=True):
            scores = every[end - len(text) : end]
            spans = [run.span() for run in _SUSPECT_RUN.finditer((scores > BAR).tobytes())]
            bare = (word.span() for word in _BARE_WORD.finditer(text))
            spans += (span for span in bare if scores[slice(*span)].max() > _BAR_FOR_A_BARE_WORD)
            yield sorted(spans + [word.span() for word in _UNJUDGED.finditer(text) if word[1]])


def save_screen(
    path: Path,
    vocabulary: Features,
    vectors: Floats,
    layers: tuple[Floats, Floats],
    output: Floats,
) -> None:
    """Writes plain arrays, so loading the screen runs no code."""
    with path.open("wb") as file:
        np.savez_compressed(
            file,
            vocabulary=vocabulary,
            vectors=np.round(vectors / _STEP).clip(-127, 127).astype(np.int8),
            kernels=layers[0],
            biases=layers[1],
            output=output,
        )
