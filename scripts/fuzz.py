"""`make fuzz`: runs the fuzz targets under atheris, which stays out of `.venv`."""

import os
import subprocess
import sys

from scripts.setup_environment import ROOT, TOOLS, find_uv

_ATHERIS = "atheris==3.0.0"


def main() -> None:
    folder = TOOLS / "atheris"
    install = [find_uv(), "pip", "install", "--quiet", "--python", sys.executable, "--target"]
    if subprocess.call([*install, folder, _ATHERIS]):  # noqa: S603
        sys.exit(f"{_ATHERIS} could not be installed. `make test` runs the same targets, seeded.")
    command = [sys.executable, "-m", "tests.fuzz.guided", *sys.argv[1:]]
    settings = os.environ | {"PYTHONPATH": str(folder)}
    sys.exit(subprocess.call(command, cwd=ROOT, env=settings))  # noqa: S603


if __name__ == "__main__":
    main()
