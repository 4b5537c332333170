import os
import shutil
import subprocess
import sysconfig
from contextlib import suppress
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


@pytest.fixture(scope="session")
def lend_bytecode():
    """Spares a new environment from compiling its libraries. Python ignores stale bytecode."""
    ours = Path(sysconfig.get_path("purelib"))

    def lend(environment):
        theirs = environment / ours.relative_to(sysconfig.get_path("data"))
        for folder, _, _ in list(os.walk(theirs)):
            compiled = Path(folder, "__pycache__")
            with suppress(OSError):
                shutil.copytree(
                    ours / compiled.relative_to(theirs), compiled, copy_function=os.link
                )

    return lend
