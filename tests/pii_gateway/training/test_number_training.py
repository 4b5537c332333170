import json
import re
from random import Random

from typer.testing import CliRunner

from axhub.cli import build_cli
from pii_gateway.detection.detector import Detector
from pii_gateway.detection.numbers.model import CLASSES, load_model
from pii_gateway.detection.operator_rules import AllowList
from pii_gateway.detection.rules.recognizer import RuleRecognizer
from pii_gateway.training.numbers.generator import Generator
from pii_gateway.training.numbers.trainer import samples_of, unmarked


def test_the_grammar_leaves_no_notation_behind_and_a_seed_repeats_it():
    made = list(Generator(["안녕"], 3).invent(1500))
    assert made[:50] == list(Generator(["안녕"], 3).invent(1500))[:50]
    texts = [cue + unmarked(marked)[0] for cue, marked in made]
    assert [text for text in texts if re.search(r"[⟦⟧<>§⇒]|\{\w+\}|\^[이은을으+]", text)] == []


def test_a_candidate_is_its_kind_only_if_it_is_the_whole_value():
    samples = samples_of(*unmarked("⟦ACCOUNT|110234 567891⟧, 잔액 7654321"), "", Random(1))
    labels = sorted(CLASSES[sample.label] for sample in samples)
    assert labels == ["ACCOUNT", "HARMLESS", "MISCUT", "MISCUT"]


def test_one_command_trains_a_model_that_reads_a_label(tmp_path):
    (tmp_path / "a-train.jsonl").write_text(
        json.dumps({"text": "안녕하세요 반가워요", "spans": []})
    )
    (tmp_path / "a-dev.jsonl").write_text("never read")
    model = tmp_path / "small.npz"
    options = ["--model", "numbers", "--output", str(model), "--generated", "1500"]
    result = CliRunner().invoke(build_cli(), ["pii", "train", str(tmp_path), *options])
    assert result.exit_code == 0, result.output
    detector = Detector([RuleRecognizer(load_model(model))], AllowList([]))
    assert detector.redact("계좌번호 356482913574") == "계좌번호 [ACCOUNT]"
    assert detector.detect("증권번호 356482913574") == []
