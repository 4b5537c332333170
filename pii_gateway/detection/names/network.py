"""The model: summed feature vectors under a stack of dilated convolutions, and its file."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import accumulate
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pii_gateway.detection.names.features import Description, Features
from pii_gateway.detection.names.lexicon import Lexicon

Floats = NDArray[np.float32]

DILATIONS = (1, 2, 4, 8, 16, 2, 1)
REACH = sum(DILATIONS)
"""How many characters to each side a decision depends on."""
MEANING_STEP = 0.25
"""Meanings are whole multiples of this, so that the file holds them exactly."""
_USUAL_LENGTH = 512
MODEL_FILE = Path(__file__).with_name("model.npz")


class Label(IntEnum):
    OUTSIDE = 0
    PERSON_START = 1
    PERSON = 2
    ADDRESS_START = 3
    ADDRESS = 4


def softmax(scores: Floats) -> Floats:
    weights = np.exp(scores - np.maximum.reduce(scores, axis=1, keepdims=True))
    return np.asarray(weights / np.add.reduce(weights, axis=1, keepdims=True), dtype=np.float32)


def rows_of(vocabulary: Features, features: Features) -> NDArray[np.intp]:
    """Each feature's row of vectors. Row 0 is all zeros, and stands for any unknown feature."""
    places = vocabulary.searchsorted(features)
    return np.where(vocabulary.take(places, mode="clip") == features, places + 1, 0)


@dataclass(frozen=True)
class Network:
    vocabulary: Features
    vectors: Floats
    kernels: Floats
    """For each layer, the weights of the left, own and right character, side by side."""
    biases: Floats
    output: Floats
    meanings: Floats
    """Kiwi's own vector for each common morpheme, by rank. Training leaves these as they are."""
    projection: Floats
    """From a meaning to the network's state."""

    def meanings_of(self, ranks: NDArray[np.int32]) -> Floats:
        """Row 0 is all zeros, and stands for any rare or unknown morpheme."""
        return self.meanings.take(ranks * (ranks < len(self.meanings)), axis=0)


class Predictor:
    """A finished network, with its weights laid out for speed. Threads may share one."""

    def __init__(self, network: Network) -> None:
        self._vocabulary, self._biases = network.vocabulary, list(network.biases)
        # Once projected, a meaning is one more vector to add.
        self._vectors = np.vstack((network.vectors, network.meanings @ network.projection))
        self._first_meaning, self._meanings = len(network.vectors), len(network.meanings)
        # Each layer multiplies the left, own and right character's states, side by side, at once.
        self._kernels = [np.vstack(np.hsplit(kernel, 3)) for kernel in network.kernels]
        self._output = np.ascontiguousarray(network.output.T)
        self._of_one_text = _neighbours([_USUAL_LENGTH])

    def predict(self, texts: Sequence[Description]) -> list[Floats]:
        """For each character of each text, the probability of each `Label`.

        Short texts cost much less together than one at a time.
        """
        lengths = [len(text.ranks) for text in texts]
        if len(texts) == 1 and lengths[0] <= _USUAL_LENGTH:
            return [self._odds(texts[0], self._of_one_text[:, : lengths[0]])]
        features, ranks = map(np.concatenate, zip(*texts, strict=True))
        odds = self._odds(Description(features, ranks), _neighbours(lengths))
        ends = accumulate(lengths)
        return [odds[end - length : end] for end, length in zip(ends, lengths, strict=True)]

    def _odds(self, description: Description, neighbours: NDArray[np.intp]) -> Floats:
        features, ranks = description
        rows = np.empty((features.shape[1] + 1, len(ranks)), dtype=np.intp)
        rows[:-1] = rows_of(self._vocabulary, features.T)
        rows[-1] = self._first_meaning + ranks * (ranks < self._meanings)
        # The last row stays zero. It is read in place of any neighbour outside a text.
        padded = np.zeros((len(ranks) + 1, self._vectors.shape[1]), dtype=np.float32)
        state, zeros = padded[:-1], padded[:-1].copy()
        np.add.reduce(self._vectors.take(rows, axis=0), out=state)
        for read, kernel, bias in zip(neighbours, self._kernels, self._biases, strict=True):
            mixed = padded.take(read, axis=0, mode="clip").reshape(len(ranks), -1).dot(kernel)
            mixed += bias
            state += np.maximum(mixed, zeros, out=mixed)
        # A row for each label lets the softmax work on whole blocks of memory.
        return softmax(self._output.dot(state.T).T)


def _neighbours(lengths: list[int]) -> NDArray[np.intp]:
    """For each layer and each character of texts laid end to end, the three rows that it reads.

    A neighbour outside the character's own text is the row after the last text.
    """
    size, end = np.array((lengths, list(accumulate(lengths)))).repeat(lengths, axis=1)[:, :, None]
    rows = np.arange(len(size))[:, None] + np.outer(DILATIONS, (-1, 0, 1))[:, None, :]
    return np.where((rows < end - size) | (rows >= end), len(size), rows)


def save_model(path: Path, network: Network, lexicon: Lexicon) -> None:
    """Writes plain arrays, so loading a model runs no code. Vectors are rounded to 5 bits."""
    scales = np.abs(network.vectors).max(axis=1, keepdims=True).clip(min=1e-6) / 15
    words = sorted(lexicon.classes)
    with path.open("wb") as file:
        np.savez_compressed(
            file,
            vocabulary=network.vocabulary,
            vectors=np.round(network.vectors / scales).astype(np.int8),
            scales=scales.astype(np.float16),
            kernels=network.kernels.astype(np.float16),
            biases=network.biases,
            output=network.output,
            meanings=np.round(network.meanings / MEANING_STEP).astype(np.int8),
            projection=network.projection,
            words=np.array(words, dtype=np.uint32),
            classes=np.array([lexicon.classes[word] for word in words], dtype=np.uint8),
        )


def load_model(path: Path) -> tuple[Network, Lexicon]:
    with np.load(path) as arrays:
        network = Network(
            arrays["vocabulary"],
            arrays["vectors"] * arrays["scales"].astype(np.float32),
            arrays["kernels"].astype(np.float32),
            arrays["biases"],
            arrays["output"],
            arrays["meanings"] * np.float32(MEANING_STEP),
            arrays["projection"],
        )
        classes = zip(arrays["words"].tolist(), arrays["classes"].tolist(), strict=True)
        return network, Lexicon(dict(classes))
