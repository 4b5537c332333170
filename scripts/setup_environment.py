"""`make setup`: finds or installs uv, then builds `.venv` from the lock file."""

import shutil
import subprocess
import sys
import tempfile
import venv
from importlib.util import find_spec
from pathlib import Path

from scripts import apt

ROOT = Path(__file__).resolve().parent.parent
TOOLS = ROOT / ".tools"
UV_REQUIREMENT = "uv==0.14.0"


def find_uv() -> str:
    """Empty if there is none."""
    return shutil.which("uv", path=TOOLS / "bin") or shutil.which("uv") or ""


def _python_with_pip(scratch: Path) -> str:
    if find_spec("pip"):
        return sys.executable
    # Debian ships Python without pip and ensurepip.
    if not find_spec("ensurepip") and not (apt.can_install() and apt.install(["python3-venv"])):
        sys.exit("This Python has no pip. Install uv, or run: sudo apt-get install python3-venv")
    venv.create(scratch, with_pip=True, symlinks=True)
    return str(scratch / "bin" / "python")


def _install_uv() -> str:
    sys.stderr.write(f"Installing uv into {TOOLS}\n")
    with tempfile.TemporaryDirectory() as scratch:
        pip = [_python_with_pip(Path(scratch)), "-m", "pip", "install", "--quiet", "--upgrade"]
        options = ["--only-binary", ":all:", "--target", str(TOOLS)]
        if subprocess.call([*pip, *options, UV_REQUIREMENT]):  # noqa: S603
            sys.exit("pip could not install uv. Check the connection to PyPI, or install uv.")
    return find_uv()


if __name__ == "__main__":
    sync = [find_uv() or _install_uv(), "sync", "--frozen", *sys.argv[1:]]
    sys.exit(subprocess.call(sync, cwd=ROOT))  # noqa: S603
