"""`bundle_adapter.py FOLDER` packs this Python and its packages to run inside any Linux image.

FOLDER gets the interpreter, every shared library that it loads, and the loader itself. Mounted at
/axhub-adapter, it needs no Python, C library or shell around it, and no environment variable that
the server would inherit. Run this with the Python of a pod install; it needs ldd and patchelf.
"""

import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

_LIBRARIES = "/axhub-adapter/lib"
_UNUSED = ("site-packages", "test", "idlelib", "tkinter", "_tkinter*", "ensurepip", "config-3*")


def _run(*words: str | Path) -> str:
    return subprocess.check_output(words, text=True).strip()  # noqa: S603


def _search_our_libraries_first(binary: Path, *, always: bool) -> None:
    # A library with no search path of its own follows the interpreter's.
    if (had := _run("patchelf", "--print-rpath", binary)) or always:
        places = [_LIBRARIES, *(place for place in had.split(":") if place.startswith("$ORIGIN"))]
        _run("patchelf", "--force-rpath", "--set-rpath", ":".join(places), binary)


def bundle(folder: Path) -> None:
    interpreter, libraries = folder / "bin" / "python", folder / "lib"
    standard = libraries / f"python{sysconfig.get_python_version()}"
    unused = shutil.ignore_patterns(*_UNUSED, "*.opt-?.pyc")
    shutil.copytree(sysconfig.get_path("stdlib"), standard, ignore=unused)
    shutil.copytree(sysconfig.get_path("purelib"), standard / "site-packages")
    interpreter.parent.mkdir()
    shutil.copy(sys.executable, interpreter)
    # The originals, as they may find a library by a relative path. They go last, so theirs is kept.
    originals = [
        Path(sysconfig.get_path("stdlib"), module.relative_to(standard))
        for module in standard.glob("lib-dynload/*.so")
    ]
    packages = standard.glob("site-packages/**/*.so")
    needs = _run("ldd", *packages, Path(sys.executable).resolve(), *originals)
    for name, path in dict(re.findall(r"^\t(\S+) => (/\S+)", needs, re.MULTILINE)).items():
        if not Path(path).is_relative_to(folder):
            shutil.copy(path, libraries / Path(name).name)
    for library in (*standard.rglob("*.so"), *libraries.glob("*.so*")):
        _search_our_libraries_first(library, always=False)
    _search_our_libraries_first(interpreter, always=True)
    shutil.copy(_run("patchelf", "--print-interpreter", interpreter), libraries / "ld.so")
    _run("patchelf", "--set-interpreter", f"{_LIBRARIES}/ld.so", interpreter)


if __name__ == "__main__":
    bundle(Path(sys.argv[1]).resolve())
