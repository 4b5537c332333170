"""From a data folder and the generator to a model file."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from threadpoolctl import threadpool_limits

from pii_gateway.detection.folding import fold_characters
from pii_gateway.detection.names.features import SPELLED_WORD, Describer
from pii_gateway.detection.names.lexicon import Latin, Lexicon, Shelf, digest, plain
from pii_gateway.detection.names.morphemes import Analyser
from pii_gateway.detection.names.network import load_model, save_model
from pii_gateway.training.examples import Example, read_diagnoses, read_examples
from pii_gateway.training.fitting import Sample, fit, refit
from pii_gateway.training.generator import Generator
from pii_gateway.training.kiwi_words import meanings

Rules = Mapping[str, list[str]]

# The second round has one new text, and sees one again, for this many in the first.
_SECOND_ROUND = 4
_GIVEN_NAMES = ("usual_given", "modern_given", "old_given", "native_given")
_PLACES = ("listed_dong", "listed_town", "dong", "city", "borough")
_LATIN_BITS = {
    Latin.GIVEN: ("any_given", "eastern_given", "short_given"),
    Latin.SURNAME: ("any_surname", "eastern_surname", "roman_surname"),
    Latin.ENGLISH: ("en_frequent", "en_noun", "en_verb", "en_adjective", "en_adverb", "en_job",
                    "en_plain", "en_term", "en_tech", "en_calendar", "en_brand", "en_colour"),
    Latin.PLACE: ("en_country", "en_state", "en_city"),
}  # fmt: skip


def build_lexicon(rules: Rules) -> Lexicon:
    shelves = {
        Shelf.TITLE: dict.fromkeys(rules["listed_proper_noun"], 1),
        Shelf.GIVEN: _given_names(rules),
        Shelf.PLACE: _places(rules),
        Shelf.FOREIGN: _foreign_words(rules),
        Shelf.LATIN: _latin_words(rules),
    }
    return Lexicon(
        {
            digest(shelf + word): value
            for shelf, words in shelves.items()
            for word, value in words.items()
        }
    )


def _words(rules: Rules, names: Iterable[str]) -> Iterator[str]:
    return (word for name in names for entry in rules[name] for word in entry.split())


def _given_names(rules: Rules) -> dict[str, int]:
    counts = Counter(rules["listed_given"])
    counts.update(dict.fromkeys(_words(rules, _GIVEN_NAMES), 3))
    # A name seen once is left out, so that training meets names that the lexicon lacks.
    return {name: 1 + (count > 2) + (count > 5) for name, count in counts.items() if count > 1}


def _places(rules: Rules) -> dict[str, int]:
    stems = {word[:-1]: 1 for word in _words(rules, _PLACES) if len(word) == 3}
    return stems | dict.fromkeys(rules["area"], 2)


def _foreign_words(rules: Rules) -> dict[str, int]:
    counts = Counter(_words(rules, ["listed_foreigner"]))
    others = Counter(_words(rules, ["listed_work", "listed_firm", "listed_thing", "listed_team"]))
    return {
        word: 1 + (count > 3) + (count > 9) + (count > 49) + 4 * (2 * others[word] > count)
        for word, count in counts.items()
        if count > 1
    }


def _latin_words(rules: Rules) -> dict[str, int]:
    bits: dict[str, int] = {}
    for bit, names in _LATIN_BITS.items():
        for entry in _words(rules, names):
            for word in map(plain, SPELLED_WORD.findall(entry)):
                for form in _inflections(word) if bit == Latin.ENGLISH else [word]:
                    bits[form] = bits.get(form, 0) | bit
    for entry in (*rules["diagnosis_en"], *rules["en_manual"]):
        for word in re.findall(r"\b[a-z]{4,}\b", entry):
            bits[word] = bits.get(word, 0) | Latin.ENGLISH
    return bits


def _inflections(word: str) -> list[str]:
    if len(word) < 4:
        return [word]
    stem, soft = word.removesuffix("e"), re.sub("(?<![aeiou])y$", "ie", word)
    return [word, soft + "s", soft.removesuffix("e") + "ed", stem + "ing", word + "ly"]


def train(
    data: Path, output: Path, generated: int, passes: int, seed: int, report: Callable[[str], None]
) -> None:
    labelled = read_examples(data)
    analyser = Analyser()
    generator = Generator(analyser.kiwi, seed, read_diagnoses(data))
    lexicon = build_lexicon(generator.rules)
    describer = Describer(analyser, lexicon)
    examples = (*generator.vary(labelled), *generator.invent(generated))
    samples = _samples(describer, examples)
    report(f"{len(samples):,} texts, {sum(len(sample.labels) for sample in samples):,} characters")
    with threadpool_limits(1, user_api="blas"):
        save_model(output, fit(samples, meanings(analyser.kiwi), passes, seed, report), lexicon)
        report("corrections")
        corrections = _samples(describer, generator.corrections(seed, generated // _SECOND_ROUND))
        # Starting from the file lets the second round make up for the file's rounding.
        network, _ = load_model(output)
        refit(network, [*samples[::_SECOND_ROUND], *corrections], seed, report)
        save_model(output, network, lexicon)


def _samples(describer: Describer, examples: Iterable[Example]) -> list[Sample]:
    return [_sample(describer, example) for example in examples if example.marked.strip()]


def _sample(describer: Describer, example: Example) -> Sample:
    """The example as the detector will show it to the model: folded."""
    text, labels = Example(fold_characters(example.marked).text or " ").labelled()
    return Sample(describer.describe(text, example.cue), labels)
