"""The words of the pages, from `locales/`."""

import re
import tomllib
from pathlib import Path

from fastapi import Request

LANGUAGES = ("ko", "en")


def load_messages() -> dict[str, dict[str, str]]:
    """By language, then by `section.key`."""
    return {language: _read(language) for language in LANGUAGES}


def language_of(request: Request) -> str:
    """The user's choice, else the first of the browser's languages that we have, else Korean."""
    accepted = re.findall(r"(?:^|,)\s*([a-z]+)", request.headers.get("accept-language", "").lower())
    wanted = (request.cookies.get("axhub-language", ""), *accepted)
    return next((language for language in wanted if language in LANGUAGES), LANGUAGES[0])


def _read(language: str) -> dict[str, str]:
    """From every `PAGE.{language}.toml`."""
    files = sorted(Path(__file__).with_name("locales").glob(f"*.{language}.toml"))
    return {
        f"{section}.{key}": text
        for file in files
        for section, texts in tomllib.loads(file.read_text("utf-8")).items()
        for key, text in texts.items()
    }
