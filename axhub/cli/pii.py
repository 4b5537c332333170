"""`axhub pii`: shows what the detector would mask, and retrains its models."""

import json
import os
import sys
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from hub_core.errors import StartupError

if TYPE_CHECKING:
    from pii_gateway.detection.detector import Detector

app = typer.Typer(help="Work with the personal-data detector.", no_args_is_help=True)


@app.command()
def scan(
    text: Annotated[str | None, typer.Argument(help="The text. Without it, stdin is read.")] = None,
    file: Annotated[Path | None, typer.Option(help="Read this UTF-8 text file.")] = None,
    jsonl: Annotated[
        bool, typer.Option("--jsonl", help='Read {"text"} lines and write {"spans"} lines.')
    ] = False,
) -> None:
    """Show what would be masked in a text. Needs no server."""
    if (text is not None) + (file is not None) + jsonl > 1:
        _fail("give only one of TEXT, --file and --jsonl")
    if jsonl:
        _scan_lines(_detector())
    else:
        text = _read(file) if text is None else text
        _show(_detector(), text)


class Model(StrEnum):
    NAMES = "names"
    NUMBERS = "numbers"
    HEALTH = "health"


# How many texts were generated for each shipped model, and how often they were gone over.
_SHIPPED = {Model.NAMES: (170_000, 5), Model.NUMBERS: (50_000, 6)}


@app.command()
def train(
    data: Annotated[Path, typer.Argument(help="A folder of labelled *-train.jsonl files.")],
    model: Annotated[Model, typer.Option(help="Which model to train.")] = Model.NAMES,
    output: Annotated[
        Path | None, typer.Option(help="Write the model here, and leave the installed one alone.")
    ] = None,
    generated: Annotated[
        int | None, typer.Option(min=100, help="How many texts to generate.")
    ] = None,
    passes: Annotated[
        int | None, typer.Option(min=1, help="How often to go over the texts.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Seeds every random choice.")] = 1,
) -> None:
    """Retrain one of the detector's models from a data folder and generated text."""
    if not (find_spec("faker") and find_spec("scipy")):
        raise StartupError("training needs two extras: axhub[hub,train]")
    if model is Model.HEALTH and (generated or passes):
        _fail("the health model takes no --generated or --passes")
    from pii_gateway import detection
    from pii_gateway.training import health, trainer
    from pii_gateway.training.numbers import trainer as numbers

    output = output or Path(detection.__file__).parent / model / "model.npz"
    if output.is_dir() or not os.access(output.parent, os.W_OK):
        raise StartupError(f"cannot write the model to {output}")
    # A run that is cut short must leave the old model whole.
    draft = output.with_name(f"{output.name}.part")
    if model is Model.HEALTH:
        health.train_health(data, draft, typer.echo)
    else:
        fit = trainer.train if model is Model.NAMES else numbers.train
        texts, rounds = _SHIPPED[model]
        fit(data, draft, generated or texts, passes or rounds, seed, typer.echo)
    draft.replace(output)
    typer.echo(f"Wrote {output} ({output.stat().st_size / 1e6:.1f} MB).")


def _detector() -> "Detector":
    from axhub.config_file import load_config
    from axhub.settings import Settings, from_environment
    from pii_gateway.detection.build import build_detector

    return build_detector(load_config(from_environment(Settings).config).detection)


def _read(file: Path | None) -> str:
    try:
        return (file.read_bytes() if file else sys.stdin.buffer.read()).decode("utf-8-sig")
    except OSError as error:
        _fail(f"cannot read {file}: {error.strerror}")
    except UnicodeDecodeError:
        _fail(f"{file or 'the input'} is not UTF-8 text; save it as UTF-8")


def _scan_lines(detector: "Detector") -> None:
    for number, line in enumerate(sys.stdin.buffer, 1):
        if not line.strip():
            continue
        try:
            request = json.loads(line.decode("utf-8-sig"))
        except (ValueError, RecursionError):
            _fail(f"line {number} is not JSON in UTF-8")
        if not isinstance(request, dict) or not isinstance(request.get("text"), str):
            _fail(f'line {number} is not an object with a "text" string')
        spans = [
            {"start": span.start, "end": span.end, "type": span.kind}
            for span in detector.detect(request["text"])
        ]
        typer.echo(json.dumps({"spans": spans}))


def _show(detector: "Detector", text: str) -> None:
    from pii_gateway.detection.spans import SECRET
    from pii_gateway.masking.display import display_mask

    spans = detector.detect(text)
    if not spans:
        typer.echo("Nothing would be masked.")
        return
    typer.echo(detector.redact(text).rstrip("\r\n") + "\n")
    line, position = 1, 0
    for span in spans:
        line += text.count("\n", position, span.start)
        position = span.start
        shown = "dropped" if span.kind == SECRET else display_mask(span.kind, span.value)
        note = " (a guess)" if span.guessed else ""
        typer.echo(f"line {line:<4} {span.kind:<15} {shown}{note}")


def _fail(message: str) -> NoReturn:
    typer.echo(f"Error: {message}", err=True)
    raise typer.Exit(2)
