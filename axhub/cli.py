"""The `axhub` command. Commands import what they need when they run, so a pod stays light."""

import sys

import typer

from hub_core.errors import StartupError


def build_cli() -> typer.Typer:
    return typer.Typer(
        help="A chat agent for legacy systems whose LLM sees only tokens.",
        no_args_is_help=True,
        add_completion=False,
        # A pretty traceback would print local variables.
        pretty_exceptions_enable=False,
    )


def main() -> None:
    try:
        build_cli()()
    except StartupError as error:
        sys.exit(f"axhub: {error}")
