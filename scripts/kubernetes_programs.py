"""`make test`: installs kube-apiserver, etcd and kubectl from conda-forge into `.tools`."""

import shutil
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).parent.parent / ".tools" / "kubernetes"
PROGRAMS = FOLDER / "bin"
_NAMES = ("kube-apiserver", "etcd", "kubectl")
_PACKAGES = ("kubernetes-server=1.34", "kubernetes-client=1.34", "etcd")


def missing(folder: Path) -> list[str]:
    return [n for n in _NAMES if not (shutil.which(n, path=folder / "bin") or shutil.which(n))]


def main(folder: Path = FOLDER) -> None:
    if missing(folder) and (micromamba := shutil.which("micromamba")):
        sys.stderr.write(f"Installing for the tests: {' '.join(_NAMES)}\n")
        options = ["--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]
        subprocess.call([micromamba, "create", "--prefix", str(folder), *options, *_PACKAGES])  # noqa: S603
    if names := missing(folder):
        sys.stderr.write(
            f"Not installed, so their tests will skip: {' '.join(names)} (micromamba adds them)\n"
        )
