"""Teaches the screen what the installed name model finds, and what it nearly finds."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from pii_gateway.detection.names.cues import Cue
from pii_gateway.detection.names.features import Description, Features
from pii_gateway.detection.names.network import MODEL_FILE, Floats, Label, Network, rows_of
from pii_gateway.detection.names.recognizer import NameRecognizer
from pii_gateway.detection.names.screen import ngrams, save_screen
from pii_gateway.training.examples import Example, read_diagnoses, read_examples
from pii_gateway.training.fitting import UNSCORED, Design, Labels, Sample, fit
from pii_gateway.training.generator import Generator
from pii_gateway.training.trainer import Rules, given_names

_HANGUL = re.compile("[가-힣]")
# Softened odds show how near the teacher came to a finding, which plain labels cannot.
_TEMPERATURE, _SHIFT = 2.5, 1
_LEAST_FOR_A_VALUE = 0.95
# What the teacher's doubt counts for where the label says that there is no value.
_DOUBT = 0.4
# Scoring too low can lose a name, and scoring too high only costs time.
_MISS_WEIGHT = np.float32(3)
# One text of corrections, and one of keywords, for this many of the generator's usual ones.
_EXTRA = 4
# Classes are numbered from past the last code point, so that none is taken for a character.
_FIRST_CLASS = 0x110000


def lopsided_loss(scores: Floats, targets: Labels) -> tuple[Floats, Floats]:
    """Each character's divergence from its target odds, and the slope, steeper from below."""
    wanted = targets.astype(np.float32)[:, None].clip(1e-6, 1 - 1e-6)
    odds = (1 / (1 + np.exp(-scores.clip(-15, 15)))).clip(1e-6, 1 - 1e-6)
    losses = wanted * np.log(wanted / odds) + (1 - wanted) * np.log((1 - wanted) / (1 - odds))
    return losses[:, 0], (odds - wanted) * np.where(odds < wanted, _MISS_WEIGHT, np.float32(1))


_DESIGN = Design(
    width=32,
    layers=4,
    outputs=1,
    loss=lopsided_loss,
    # The character, the pair, the triple, and the classes of the last two.
    hidden=(0.01, 0.2, 0.3, 0.03, 0.03),
    dropout=0,
    least_count=10,
    rate=0.004,
    batch_characters=2400,
    revisit=0.3,
)


class _Classes:
    """What the dictionaries say of each pair and triple of syllables."""

    def __init__(self, rules: Rules) -> None:
        facts = _dictionary_facts(rules)
        numbers = {fact: at for at, fact in enumerate(sorted(set(facts.values())), _FIRST_CLASS)}
        keyed = {int(ngrams(gram)[len(gram) - 1, 1]): numbers[fact] for gram, fact in facts.items()}
        self.ngrams = np.array(sorted(keyed), np.uint32)
        self._numbers = np.array([0, *map(keyed.__getitem__, sorted(keyed))], np.uint32)

    def of(self, features: Features) -> Features:
        return self._numbers[rows_of(self.ngrams, features)]


def train(
    data: Path, output: Path, generated: int, passes: int, seed: int, report: Callable[[str], None]
) -> None:
    labelled, teacher = read_examples(data), NameRecognizer(MODEL_FILE)
    # Other texts than the teacher learnt from, so that its doubts show.
    generator = Generator(teacher.analyser.kiwi, seed + 100, read_diagnoses(data))
    classes = _Classes(generator.rules)
    usual = [*generator.vary(labelled), *generator.vary(labelled), *generator.invent(generated)]
    corrections = generator.corrections(seed + 100, generated // _EXTRA)
    samples = [
        *_samples(chain(usual, corrections), teacher, classes, _DOUBT),
        *_samples(generator.keywords(generated // _EXTRA), teacher, classes, doubt=0),
    ]
    report(f"{len(samples):,} texts, {sum(len(sample.labels) for sample in samples):,} characters")
    network = fit(_DESIGN, samples, np.zeros((1, 1), np.float32), passes, seed, report)
    layers = network.kernels, network.biases
    save_screen(output, *_with_classes(network, classes), layers, network.output[:, 0])


def _samples(
    examples: Iterable[Example], teacher: NameRecognizer, classes: _Classes, doubt: float
) -> Iterator[Sample]:
    texts = [one.folded() for one in examples if _HANGUL.search(one.marked)]
    every_odds = teacher.odds([(text, Cue.NONE) for text, _ in texts])
    for (text, labels), odds in zip(texts, every_odds, strict=True):
        personal = odds[:, Label.OUTSIDE + 1 :].sum(axis=1).clip(1e-7, 0.999)
        softened = 1 / (1 + np.exp(-(np.log(personal / (1 - personal)) + _SHIFT) / _TEMPERATURE))
        targets = np.select(
            [labels == Label.OUTSIDE, labels == UNSCORED],
            [softened * doubt, softened],
            softened.clip(min=_LEAST_FOR_A_VALUE),
        )
        features = ngrams(text)
        table = np.vstack((features, classes.of(features[1:]))).T
        yield Sample(Description(table, np.zeros(len(text), np.int32)), targets)


def _with_classes(network: Network, classes: _Classes) -> tuple[Features, Floats]:
    """Adds each class's vector to those of its members, so that a scan looks up no class."""
    vocabulary = np.union1d(network.vocabulary, classes.ngrams)
    own = network.vectors[rows_of(network.vocabulary, vocabulary)]
    shared = network.vectors[rows_of(network.vocabulary, classes.of(vocabulary))]
    return vocabulary, np.vstack((network.vectors[:1], own + shared))


def _dictionary_facts(rules: Rules) -> dict[str, tuple[int, ...]]:
    """Its length, and how usual it is as a word, in foreign names, as a title and a given name."""
    frequent = [*rules["frequent_noun"], *rules["adverb"]]
    word = dict.fromkeys(_pieces([*rules["common_noun"], *frequent]), 1)
    for level, words in enumerate((rules["rare_noun"], rules["common_noun"], frequent), 2):
        word |= dict.fromkeys(words, level)
    counts = Counter(_pieces(" ".join(rules["listed_foreigner"]).split()))
    foreign = {gram: 1 + (n > 9) + (n > 60) for gram, n in counts.items() if n >= len(gram)}
    tables = word, foreign, dict.fromkeys(rules["listed_proper_noun"], 1), given_names(rules)
    return {
        gram: (len(gram), *(table.get(gram, 0) for table in tables))
        for gram in chain(*tables)
        if len(gram) in (2, 3)
    }


def _pieces(words: Iterable[str]) -> Iterator[str]:
    return (word[at : at + n] for word in words for n in (2, 3) for at in range(len(word) - n + 1))
