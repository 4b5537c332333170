"""A logistic model that tells from its spelling alone whether a word is a health term."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from zlib import crc32

import numpy as np

MODEL_FILE = Path(__file__).with_name("model.npz")
BUCKETS = 1 << 17


def features_of(word: str) -> list[int]:
    is_hangul = word >= "가"
    marked = f"^{word.lower()}$"
    grams = [f"{min(len(word), 6)} syllables" if is_hangul else "spelled"]
    for size in (1, 2, 3) if is_hangul else (3, 4, 5):
        grams += [marked[at : at + size] for at in range(len(marked) - size + 1)]
    return [crc32(gram.encode()) % BUCKETS for gram in grams]


@dataclass(frozen=True)
class Spelling:
    weights: memoryview

    def odds(self, word: str) -> float:
        """The log-odds."""
        return sum(map(self.weights.__getitem__, features_of(word)))


def save_model(path: Path, weights: list[float], derived: Mapping[int, int]) -> None:
    """Writes plain arrays, so loading a model runs no code."""
    keys = sorted(derived)
    with path.open("wb") as file:
        np.savez_compressed(
            file,
            weights=np.round(np.array(weights) * 16).clip(-127, 127).astype(np.int8),
            steps=np.diff(np.array(keys, dtype=np.int64), prepend=0),
            roles=np.array([derived[key] for key in keys], dtype=np.int64),
        )


def load_model(path: Path) -> tuple[Spelling, dict[int, int]]:
    with np.load(path) as arrays:
        # Equal roles share one object, which saves megabytes.
        roles, which = np.unique(arrays["roles"], return_inverse=True)
        shared = map(roles.tolist().__getitem__, which.tolist())
        derived = dict(zip(arrays["steps"].cumsum().tolist(), shared, strict=True))
        return Spelling((arrays["weights"] / np.float32(16)).data), derived
