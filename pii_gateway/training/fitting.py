"""Fits the network by backpropagation, with Adam."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from pii_gateway.detection.names.features import Description, Features, Slot
from pii_gateway.detection.names.network import (
    DILATIONS,
    Floats,
    Label,
    Network,
    rows_of,
    softmax,
)

UNSCORED = -1
_WIDTH = 96
_BATCH_CHARACTERS = 1200
_LEAST_COUNT = 10
_RATE = 0.0016
_VECTOR_RATE = 0.03
_REFIT_SPEED, _REFIT_EPOCHS = 0.4, 2
_DROPOUT = 0.1
# A text that the network already gets right is seen again with only this chance.
_REVISIT = 0.15
# Training sometimes hides a word's identity, so that the network learns to judge unseen words by
# their shape and context.
_HIDDEN = {
    Slot.WORD: 0.4,
    Slot.PAIR: 0.45,
    Slot.CHARACTER: 0.05,
    Slot.TITLE: 0.15,
    Slot.FOREIGN: 0.15,
    Slot.FAMILIARITY: 0.15,
    Slot.LISTED: 0.1,
    Slot.GRAMMAR: 0.05,
}
_MEANING_HIDDEN = 0.1


class Sample(NamedTuple):
    description: Description
    labels: NDArray[np.int8]


@dataclass(frozen=True)
class Batch:
    """Texts laid end to end. `texts` says which one each character belongs to."""

    rows: NDArray[np.intp]
    ranks: NDArray[np.int32]
    labels: NDArray[np.int8]
    texts: NDArray[np.intp]


class Gradients(NamedTuple):
    losses: Floats
    """For each character."""
    rows: NDArray[np.intp]
    vectors: Floats
    dense: tuple[Floats, Floats, Floats, Floats]


def new_network(
    vocabulary: Features, meanings: Floats, width: int, random: np.random.Generator
) -> Network:
    def noise(scale: float, *shape: int) -> Floats:
        return (random.standard_normal(shape) * scale).astype(np.float32)

    vectors = noise(0.03, len(vocabulary) + 1, width)
    vectors[0] = 0
    return Network(
        vocabulary,
        vectors,
        noise(0.4 / np.sqrt(3 * width), len(DILATIONS), width, 3 * width),
        noise(0, len(DILATIONS), width),
        noise(0.05, width, len(Label)),
        meanings,
        noise(0.01, meanings.shape[1], width),
    )


def gradients(network: Network, batch: Batch, kept: Floats) -> Gradients:
    """The losses, and the slopes of their mean. `kept` scales the input, for dropout."""
    count, width = kept.shape
    rows, columns = np.unique(batch.rows.ravel(), return_inverse=True)
    starts = np.arange(0, batch.rows.size + 1, batch.rows.shape[1])
    uses = csr_array((np.ones(batch.rows.size, np.float32), columns, starts))
    meanings = network.meanings_of(batch.ranks)
    state = (uses @ network.vectors[rows] + meanings @ network.projection) * kept
    trail = []
    for step, kernel, bias in zip(DILATIONS, network.kernels, network.biases, strict=True):
        apart = np.flatnonzero(batch.texts[step:] != batch.texts[:-step])
        taps = state @ kernel
        taps[apart, :width] = taps[apart + step, -width:] = 0
        mixed = taps[:, width:-width] + bias
        mixed[step:] += taps[:-step, :width]
        mixed[:-step] += taps[step:, -width:]
        trail.append((state, mixed > 0, apart))
        state = state + np.maximum(mixed, 0, out=mixed)

    error = softmax(state @ network.output)
    truth = np.arange(count), batch.labels
    scored = batch.labels != UNSCORED
    losses = -np.log(error[truth] + 1e-9) * scored
    error[truth] -= 1
    error *= scored[:, None] / np.float32(count)
    # Subnormal numbers would slow every later product.
    error[np.abs(error) < 1e-12] = 0

    output, slope = state.T @ error, error @ network.output.T
    kernels, biases = np.empty_like(network.kernels), np.empty_like(network.biases)
    for layer in reversed(range(len(DILATIONS))):
        step, (state, active, apart) = DILATIONS[layer], trail[layer]
        mixed = slope * active
        taps[:, width:-width] = mixed
        taps[:-step, :width], taps[-step:, :width] = mixed[step:], 0
        taps[step:, -width:], taps[:step, -width:] = mixed[:-step], 0
        taps[apart, :width] = taps[apart + step, -width:] = 0
        kernels[layer], biases[layer] = state.T @ taps, mixed.sum(axis=0)
        slope += taps @ network.kernels[layer].T
    slope *= kept
    return Gradients(losses, rows, uses.T @ slope, (kernels, biases, output, meanings.T @ slope))


class _Optimiser:
    """Adam for the layers. Adagrad for the vectors, so that a rare feature moves little."""

    def __init__(self, network: Network, speed: float) -> None:
        self._speed = speed
        self._vectors = network.vectors
        self._history = np.full(len(network.vectors), 1e-7, np.float32)
        self._dense = [
            (weights, np.zeros_like(weights), np.zeros_like(weights))
            for weights in (network.kernels, network.biases, network.output, network.projection)
        ]
        self._steps = 0

    def step(self, slopes: Gradients, progress: float) -> None:
        self._steps += 1
        pace = self._speed * min(self._steps / 50, 1 - progress)
        for (weights, mean, square), slope in zip(self._dense, slopes.dense, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            weights *= 1 - 0.05 * _RATE * pace
            weights -= _RATE * pace * mean / (np.sqrt(square) + 1e-8)
        self._history[slopes.rows] += np.square(slopes.vectors).mean(axis=1) * 0.1
        rates = _VECTOR_RATE * pace / np.sqrt(self._history[slopes.rows])
        self._vectors[slopes.rows] -= rates[:, None] * slopes.vectors
        self._vectors[0] = 0


def _batches(
    order: NDArray[np.intp],
    rows: Sequence[NDArray[np.int32]],
    samples: Sequence[Sample],
    random: np.random.Generator,
) -> Iterator[Batch]:
    lengths = np.array([len(samples[index].labels) for index in order])
    cuts = np.flatnonzero(np.diff(lengths.cumsum() // _BATCH_CHARACTERS)) + 1
    chances = np.array([_HIDDEN.get(slot, 0) for slot in Slot])
    for chosen, sizes in zip(np.split(order, cuts), np.split(lengths, cuts), strict=True):
        texts = np.repeat(np.arange(len(chosen)), sizes)
        shown = random.random((len(chosen), len(Slot))) >= chances
        meant = random.random(len(chosen)) >= _MEANING_HIDDEN
        yield Batch(
            np.concatenate([rows[index] for index in chosen]) * shown[texts],
            np.concatenate([samples[index].description.ranks for index in chosen]) * meant[texts],
            np.concatenate([samples[index].labels for index in chosen]),
            chosen[texts],
        )


def fit(
    samples: Sequence[Sample],
    meanings: Floats,
    epochs: int,
    seed: int,
    report: Callable[[str], None],
) -> Network:
    random = np.random.default_rng(seed)
    seen, counts = np.unique(
        np.concatenate([np.unique(sample.description.features) for sample in samples]),
        return_counts=True,
    )
    network = new_network(seen[counts >= _LEAST_COUNT], meanings, _WIDTH, random)
    _descend(network, _Optimiser(network, 1), samples, epochs, random, report)
    return network


def refit(
    network: Network, samples: Sequence[Sample], seed: int, report: Callable[[str], None]
) -> None:
    """Trains a fitted network a little further, in place."""
    optimiser = _Optimiser(network, _REFIT_SPEED)
    _descend(network, optimiser, samples, _REFIT_EPOCHS, np.random.default_rng(seed), report)


def _descend(
    network: Network,
    optimiser: _Optimiser,
    samples: Sequence[Sample],
    epochs: int,
    random: np.random.Generator,
    report: Callable[[str], None],
) -> None:
    tables = (sample.description.features for sample in samples)
    rows = [rows_of(network.vocabulary, table).astype(np.int32) for table in tables]
    difficulty = np.ones(len(samples))
    for epoch in range(epochs):
        chances = _REVISIT + 5 * difficulty
        order = random.permutation(np.flatnonzero(random.random(len(samples)) < chances))
        difficulty[order] = 0
        done, losses = 0, []
        for batch in _batches(order, rows, samples, random):
            draws = random.random((len(batch.labels), _WIDTH), dtype=np.float32)
            kept = np.divide(draws > _DROPOUT, 1 - _DROPOUT, dtype=np.float32)
            slopes = gradients(network, batch, kept)
            optimiser.step(slopes, (epoch + done / len(order)) / epochs)
            np.maximum.at(difficulty, batch.texts, slopes.losses)
            done += len(np.unique(batch.texts))
            losses.append(slopes.losses.mean())
        report(f"pass {epoch + 1} of {epochs}: {len(order):,} texts, loss {np.mean(losses):.4f}")
