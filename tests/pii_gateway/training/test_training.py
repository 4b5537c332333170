import json
import re
from dataclasses import fields, replace

import numpy as np
import pytest
from typer.testing import CliRunner

from axhub.cli import build_cli
from hub_core.errors import StartupError
from pii_gateway.detection.names.features import Description
from pii_gateway.detection.names.morphemes import Analyser
from pii_gateway.detection.names.network import Label, Predictor, load_model, rows_of
from pii_gateway.detection.names.recognizer import NameRecognizer
from pii_gateway.training.examples import Example, read_diagnoses, read_examples
from pii_gateway.training.fitting import UNSCORED, Batch, gradients, new_network
from pii_gateway.training.generator import Generator
from pii_gateway.training.grammar import agree, read_aloud

RECORD = {"text": "김서연 고객", "spans": [{"start": 0, "end": 3, "type": "PERSON"}]}


@pytest.fixture(scope="module")
def kiwi():
    return Analyser().kiwi


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("⟦PERSON|서연⟧^+^이", "⟦PERSON|서연⟧이가"),
        ("⟦PERSON|민수⟧^+^이", "⟦PERSON|민수⟧가"),
        ("서울^으로 부산^으로", "서울로 부산으로"),
        ("민수^아 하늘^아", "민수야 하늘아"),
    ],
)
def test_a_particle_agrees_with_the_word_before_it(template, text):
    assert agree(template) == text


def test_an_address_is_read_aloud():
    assert read_aloud("동로 12-3, 101동 1200호") == "동로 십이 다시 삼 백일동 천이백호"


def test_marks_become_labels():
    text, labels = Example("⟦PERSON|서연⟧은 ⟦EITHER|역⟧⟦ADDRESS|우동⟧").labelled()
    assert text == "서연은 역우동"
    person, address = [Label.PERSON_START, Label.PERSON], [Label.ADDRESS_START, Label.ADDRESS]
    assert labels.tolist() == [*person, 0, 0, UNSCORED, *address]


def test_generated_text_is_repeatable_varied_and_free_of_notation(kiwi):
    examples = list(Generator(kiwi, 7).invent(5000))
    assert examples == list(Generator(kiwi, 7).invent(5000))
    texts = [example.labelled()[0] for example in examples]
    assert [text for text in texts if re.search(r"[⟦⟧§^]|\{\w+\}|<[^>]*\|", text)] == []
    assert len(set(texts)) > 4500


@pytest.fixture
def toy():
    random = np.random.default_rng(0)
    meanings = random.standard_normal((5, 4)).astype(np.float32)
    network = new_network(np.arange(1, 9, dtype=np.uint32), meanings, 6, random)
    features = random.integers(1, 9, (50, 3)).astype(np.uint32)
    ranks = random.integers(0, 8, 50).astype(np.int32)
    labels = random.integers(-1, len(Label), 50).astype(np.int8)
    texts = np.repeat([0, 1], [20, 30])
    return network, features, Batch(rows_of(network.vocabulary, features), ranks, labels, texts)


def test_training_sees_each_text_of_a_batch_as_prediction_sees_it_alone(toy):
    network, features, batch = toy
    texts = [Description(features[part], batch.ranks[part]) for part in (slice(20), slice(20, 50))]
    predictor = Predictor(network)
    odds = np.concatenate([predictor.predict([text])[0] for text in texts])
    assert np.concatenate(predictor.predict(texts)) == pytest.approx(odds, abs=1e-6)
    expected = -np.log(odds[np.arange(50), batch.labels]) * (batch.labels != UNSCORED)
    losses = gradients(network, batch, np.ones((50, 6), np.float32)).losses
    assert losses == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("part", ["vectors", "kernels", "biases", "output", "projection"])
def test_gradients_match_finite_differences(toy, part):
    network, _, batch = toy
    network = replace(
        network, **{f.name: getattr(network, f.name).astype(float) for f in fields(network)[1:]}
    )
    kept = np.ones((50, 6))
    slopes = gradients(network, batch, kept)
    named = dict(zip(("kernels", "biases", "output", "projection"), slopes.dense, strict=True))
    named["vectors"] = np.vstack([np.zeros(6), slopes.vectors])
    step = np.sign(named[part]) * 1e-4

    def loss(shift):
        moved = replace(network, **{part: getattr(network, part) + shift})
        return gradients(moved, batch, kept).losses.astype(float).mean()

    assert (loss(step) - loss(-step)) / 2 == pytest.approx((named[part] * step).sum(), rel=0.05)


def test_only_training_files_are_read(tmp_path):
    (tmp_path / "a-train.jsonl").write_text(json.dumps(RECORD) + "\r\n\r\n", "utf-8-sig")
    (tmp_path / "a-dev.jsonl").write_text(json.dumps(RECORD))
    assert read_examples(tmp_path) == [Example("⟦PERSON|김서연⟧ 고객")]


@pytest.mark.parametrize(
    "line", ["김서연", "[]", '{"text": "김서연"}', json.dumps(RECORD | {"text": "김"})]
)
def test_a_bad_line_is_named_but_not_quoted(tmp_path, line):
    (tmp_path / "a-train.jsonl").write_text(f"{json.dumps(RECORD)}\n{line}", "utf-8")
    with pytest.raises(StartupError, match=r"a-train\.jsonl line 2") as error:
        read_examples(tmp_path)
    assert "김" not in str(error.value)


def test_diagnoses_are_optional_and_a_bad_file_is_named(tmp_path):
    assert read_diagnoses(tmp_path) == []
    (tmp_path / "kcd.tsv").write_text("kcd\tko\ten\r\nA00\t콜레라\tCholera\r\n\r\n", "utf-8-sig")
    assert read_diagnoses(tmp_path) == [("콜레라", "Cholera")]
    (tmp_path / "kcd.tsv").write_text("kcd,ko,en\nA00,콜레라,Cholera\n", "utf-8")
    with pytest.raises(StartupError, match=r"kcd\.tsv"):
        read_diagnoses(tmp_path)


def test_a_folder_without_data_is_refused(tmp_path):
    with pytest.raises(StartupError, match="holds no"):
        read_examples(tmp_path)


@pytest.mark.slow
def test_one_command_trains_a_model_that_finds_a_name(tmp_path):
    (tmp_path / "a-train.jsonl").write_text(json.dumps(RECORD))
    model = tmp_path / "small.npz"
    options = ["--output", str(model), "--generated", "4000", "--passes", "2"]
    result = CliRunner().invoke(build_cli(), ["pii", "train", str(tmp_path), *options])
    assert result.exit_code == 0, result.output
    assert load_model(model)[1].classes
    results = NameRecognizer(model).analyze("저는 박지훈입니다", ["PERSON"])
    assert [(result.start, result.end) for result in results] == [(3, 6)]
