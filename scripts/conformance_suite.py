"""`make test`: installs the tests' pinned npm programs into `.tools`."""

import shutil
import subprocess
import sys
from pathlib import Path

_PINS = Path(__file__).parent / "conformance"
FOLDER = Path(__file__).parent.parent / ".tools" / "conformance"
PROGRAMS = FOLDER / "node_modules" / ".bin"


def install(folder: Path) -> bool:
    lock, done = (_PINS / "package-lock.json").read_bytes(), folder / "installed"
    if done.exists() and done.read_bytes() == lock:
        return True
    if not (npm := shutil.which("npm")):
        return False
    sys.stderr.write("Installing for the tests: MCP and AG-UI clients, solc, anvil\n")
    shutil.copytree(_PINS, folder, dirs_exist_ok=True)
    command = [npm, "ci", "--no-audit", "--no-fund", "--loglevel=error"]
    if subprocess.call(command, cwd=folder, stdout=subprocess.DEVNULL):  # noqa: S603
        return False
    done.write_bytes(lock)
    return True


def main() -> None:
    if not install(FOLDER):
        sys.stderr.write(
            "Not installed, so their tests will skip: MCP and AG-UI clients, solc, anvil\n"
        )
