"""The keyword planner's phrases and vocabulary, read once."""

import tomllib
from importlib.resources import files
from typing import Any


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads((files("prompts") / "planner" / name).read_text("utf-8"))


PHRASES = _read("phrases.toml")
VOCABULARY = _read("vocabulary.toml")
