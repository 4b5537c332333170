"""From a data folder and the generator to a model file."""

from collections.abc import Callable
from pathlib import Path

from threadpoolctl import threadpool_limits

from pii_gateway.detection.names.features import Describer
from pii_gateway.detection.names.morphemes import Analyser
from pii_gateway.detection.names.network import save_model
from pii_gateway.training.examples import read_examples
from pii_gateway.training.fitting import Sample, fit
from pii_gateway.training.generator import Generator
from pii_gateway.training.word_classes import build_lexicon


def train(
    data: Path, output: Path, generated: int, passes: int, seed: int, report: Callable[[str], None]
) -> None:
    labelled = read_examples(data)
    analyser = Analyser()
    generator = Generator(analyser.kiwi, seed)
    lexicon = build_lexicon(analyser.kiwi, generator.rules)
    describer = Describer(analyser, lexicon)
    samples = []
    for example in (*generator.vary(labelled), *generator.invent(generated)):
        text, labels = example.labelled()
        if text:
            samples.append(Sample(describer.describe(text, example.cue), labels))
    report(f"{len(samples):,} texts, {sum(len(sample.labels) for sample in samples):,} characters")
    with threadpool_limits(1, user_api="blas"):
        save_model(output, fit(samples, passes, seed, report), lexicon)
