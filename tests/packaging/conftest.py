import subprocess
from pathlib import Path

import pytest

from tests.support.programs import require

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def uv():
    program = require("uv", ROOT / ".tools" / "bin")

    def run(*arguments):
        done = subprocess.run([program, *arguments], cwd=ROOT, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
