"""Builds a system prompt from the Markdown files in this folder, which are read once."""

import datetime
from collections.abc import Iterable, Sequence
from importlib.resources import files


def _read_folder(name: str) -> dict[str, str]:
    return {
        file.name.removesuffix(".md"): file.read_text("utf-8").strip()
        for file in (files("prompts") / name).iterdir()
        if file.name.endswith(".md")
    }


_BASE = (files("prompts") / "base.md").read_text("utf-8").strip()
_READABLE = (files("prompts") / "readable.md").read_text("utf-8").strip()
_AUDIENCES = _read_folder("audiences")
_CATEGORIES = _read_folder("categories")


def system_prompt(
    category_keys: Iterable[str], audience: str, today: datetime.date, readable: Sequence[str] = ()
) -> str:
    """`audience` is `staff`, `customer` or `agent`. A category without a file adds nothing.

    `readable` names the kinds that the model gets whole.
    """
    in_house = [_READABLE.format(kinds=" and ".join(readable))] if readable else []
    categories = [_CATEGORIES[key] for key in sorted(_CATEGORIES.keys() & set(category_keys))]
    # The order is fixed and the date is last, so that providers can cache what comes before it.
    date = f"Today is {today.isoformat()} in Korea."
    return "\n\n".join([_BASE, *in_house, _AUDIENCES[audience], *categories, date])
