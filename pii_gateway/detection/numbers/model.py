"""The number model: a sum of feature vectors, and two small layers over it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hub_core.tokens import Kind
from pii_gateway.detection.spans import SECRET

MODEL_FILE = Path(__file__).with_name("model.npz")
HARMLESS = "HARMLESS"
MISCUT = "MISCUT"
"""Personal digits, but not one whole value: part of one, or one with a neighbour."""
KINDS = (
    *(Kind.RRN, Kind.PHONE, Kind.CARD, Kind.ACCOUNT, Kind.BIRTHDATE, Kind.PASSPORT),
    *(Kind.DRIVER_LICENSE, SECRET),
)
CLASSES = (HARMLESS, MISCUT, *KINDS)

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class NumberModel:
    rows: dict[str, int]
    """Each known feature's row of `vectors`."""
    vectors: Floats
    hidden: Floats
    """Its last row is the bias, as is that of `output`."""
    output: Floats

    def predict(self, described: Sequence[Sequence[str]]) -> Floats:
        """For each candidate, the probability of each of `CLASSES`."""
        rows = self.rows
        sums = [self.vectors[[rows[f] for f in one if f in rows]].sum(axis=0) for one in described]
        return self.layers(np.array(sums))[-1]

    def layers(self, sums: Floats) -> tuple[Floats, Floats, Floats]:
        first = np.maximum(sums, 0)
        second = np.maximum(first @ self.hidden[:-1] + self.hidden[-1], 0)
        scores = second @ self.output[:-1] + self.output[-1]
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return first, second, odds / odds.sum(axis=1, keepdims=True)

    def save(self, path: Path) -> None:
        scale = np.abs(self.vectors).max() / 127
        with path.open("wb") as file:
            np.savez_compressed(
                file,
                features=np.frombuffer("\0".join(self.rows).encode(), np.uint8),
                vectors=np.round(self.vectors / scale).astype(np.int8),
                scale=scale,
                hidden=self.hidden,
                output=self.output,
            )


def load_model(path: Path) -> NumberModel:
    with np.load(path, allow_pickle=False) as arrays:
        features = arrays["features"].tobytes().decode().split("\0")
        return NumberModel(
            {feature: row for row, feature in enumerate(features)},
            (arrays["vectors"] * arrays["scale"]).astype(np.float32),
            arrays["hidden"],
            arrays["output"],
        )


@cache
def shipped_model() -> NumberModel:
    """It never changes, so a process loads it once."""
    return load_model(MODEL_FILE)
