"""A plug-in that misbehaves when a text tells it to."""

import os
import signal
import time
from pathlib import Path

from presidio_analyzer import Pattern, PatternRecognizer


class Moody(PatternRecognizer):
    def __init__(self, folder):
        self._folder = Path(folder)
        super().__init__("BADGE", patterns=[Pattern("badge", os.environ["BADGE_PATTERN"], 0.9)])

    def analyze(self, text, *rest):
        if text.startswith("die"):
            os.kill(os.getpid(), signal.SIGKILL)
        if text.startswith("hang"):
            (self._folder / "hanging").write_text(str(os.getpid()))
            time.sleep(200)
        if text.startswith("raise"):
            print(text, flush=True)  # noqa: T201
            raise ValueError(text)
        return super().analyze(text, *rest)
