"""`axhub pii train`: retrain the name and address model."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from hub_core.errors import StartupError


def train(
    data: Annotated[Path, typer.Argument(help="A folder of labelled *-train.jsonl files.")],
    output: Annotated[
        Path | None, typer.Option(help="Write the model here, and leave the installed one alone.")
    ] = None,
    generated: Annotated[int, typer.Option(min=100, help="How many texts to generate.")] = 140_000,
    passes: Annotated[int, typer.Option(min=1, help="How often to go over the texts.")] = 5,
    seed: Annotated[int, typer.Option(min=0, help="Seeds every random choice.")] = 1,
) -> None:
    """Retrain the name and address model from a data folder and generated text."""
    if not (find_spec("faker") and find_spec("scipy")):
        raise StartupError("training needs two extras: axhub[hub,train]")
    from pii_gateway.detection.names.network import MODEL_FILE
    from pii_gateway.training import trainer

    output = output or MODEL_FILE
    if output.is_dir() or not os.access(output.parent, os.W_OK):
        raise StartupError(f"cannot write the model to {output}")
    # A run that is cut short must leave the old model whole.
    draft = output.with_name(f"{output.name}.part")
    trainer.train(data, draft, generated, passes, seed, typer.echo)
    draft.replace(output)
    typer.echo(f"Wrote {output} ({output.stat().st_size / 1e6:.1f} MB).")
