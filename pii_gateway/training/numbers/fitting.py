"""Fits the number model by backpropagation."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.sparse import csr_array

from pii_gateway.detection.numbers.features import is_wording
from pii_gateway.detection.numbers.model import CLASSES, Floats, NumberModel

_WIDTH = 40
# One network's mistakes depend on its seed. The mean of several has fewer, and steadier ones.
_MEMBERS = 3
_BATCH = 128
_LEAST_COUNT = 5
_RATE = 0.004
_VECTOR_RATE = 0.05
# Single features are hidden at random, so that no one word decides and unseen wording still reads.
_HIDDEN = 0.1
# Wording is also learnt slowly, and often hidden as a whole: the grammar has few sentences.
_WORDING_HIDDEN = 0.3
_WORDING_INERTIA = 1e-3
_INERTIA = 5e-5
_SMOOTHING = 0.01


class Sample(NamedTuple):
    features: list[str]
    label: int


def fit(
    samples: Sequence[Sample], passes: int, seed: int, report: Callable[[str], None]
) -> NumberModel:
    random = np.random.default_rng(seed)
    counts = Counter(feature for sample in samples for feature in sample.features)
    kept = sorted(feature for feature, count in counts.items() if count >= _LEAST_COUNT)
    rows = {feature: row for row, feature in enumerate(kept)}
    used = [[rows[f] for f in sample.features if f in rows] for sample in samples]
    starts = np.cumsum([0, *map(len, used)])
    columns = np.concatenate(used)
    table = csr_array((np.ones(len(columns), np.float32), columns, starts))
    labels = np.array([sample.label for sample in samples])
    members = [_fit_one(rows, table, labels, passes, random, report) for _ in range(_MEMBERS)]
    return _side_by_side(members)


def _side_by_side(members: list[NumberModel]) -> NumberModel:
    """One wider model, whose scores are the mean of theirs."""
    hidden = [block_diag(*(one.hidden[:-1] for one in members))]
    hidden.append(np.hstack([one.hidden[-1] for one in members]))
    output = [one.output[:-1] for one in members]
    output.append(np.sum([one.output[-1] for one in members], axis=0))
    vectors = np.hstack([one.vectors for one in members])
    return NumberModel(
        members[0].rows,
        vectors,
        np.vstack(hidden),
        (np.vstack(output) / len(members)).astype(np.float32),
    )


def _fit_one(
    rows: dict[str, int],
    table: csr_array,
    labels: np.ndarray,
    passes: int,
    random: np.random.Generator,
    report: Callable[[str], None],
) -> NumberModel:
    def noise(scale: float, *shape: int) -> Floats:
        return (random.standard_normal(shape) * scale).astype(np.float32)

    model = NumberModel(
        rows,
        noise(0.01, len(rows), _WIDTH),
        noise(0.15, _WIDTH + 1, _WIDTH),
        noise(0.1, _WIDTH + 1, len(CLASSES)),
    )
    wording = np.array([is_wording(feature) for feature in rows])
    optimiser = _Optimiser(model, np.where(wording, _WORDING_INERTIA, _INERTIA))
    for done in range(passes):
        order, losses = random.permutation(len(labels)), []
        for at in range(0, len(order), _BATCH):
            chosen = order[at : at + _BATCH]
            batch = table[chosen]
            # The last pass sees whole examples, as the model will at run time.
            hidden = _HIDDEN if done + 1 < passes else _HIDDEN / 3
            batch.data *= (random.random(batch.nnz) > hidden) / np.float32(1 - hidden)
            is_bare = np.repeat(random.random(len(chosen)) < _WORDING_HIDDEN, np.diff(batch.indptr))
            batch.data *= ~(is_bare & wording[batch.indices])
            pace = 1 - (done + at / len(order)) / passes
            losses.append(optimiser.step(batch, labels[chosen], pace))
        report(f"pass {done + 1} of {passes}: loss {np.mean(losses):.4f}")
    return model


class _Optimiser:
    """Adam for the layers. Adagrad for the vectors, so that a rare feature moves little."""

    def __init__(self, model: NumberModel, inertia: np.ndarray) -> None:
        self._model = model
        self._history = inertia.astype(np.float32)
        self._layers = [
            (w, np.zeros_like(w), np.zeros_like(w)) for w in (model.hidden, model.output)
        ]

    def step(self, batch: csr_array, labels: np.ndarray, pace: float) -> float:
        model, count = self._model, len(labels)
        rows, columns = np.unique(batch.indices, return_inverse=True)
        uses = csr_array((batch.data, columns, batch.indptr))
        first, second, error = model.layers(uses @ model.vectors[rows])
        loss = -np.log(error[np.arange(count), labels] + 1e-9).mean()
        error[np.arange(count), labels] -= 1 - _SMOOTHING
        error = (error - _SMOOTHING / len(CLASSES)) / np.float32(count)
        at_second = (error @ model.output[:-1].T) * (second > 0)
        at_first = (at_second @ model.hidden[:-1].T) * (first > 0)
        slopes = (
            np.vstack([first.T @ at_second, at_second.sum(axis=0)]),
            np.vstack([second.T @ error, error.sum(axis=0)]),
        )
        for (weights, mean, square), slope in zip(self._layers, slopes, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            weights -= _RATE * pace * mean / (np.sqrt(square) + 1e-6)
        slope = uses.T @ at_first
        self._history[rows] += np.square(slope).mean(axis=1)
        model.vectors[rows] -= (_VECTOR_RATE * pace / np.sqrt(self._history[rows]))[:, None] * slope
        return float(loss)
