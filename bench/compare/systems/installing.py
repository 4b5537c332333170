"""Installs each peer, and release 0.1.0, into an environment of its own under `.tools`."""

import asyncio
import shutil
import sys
from pathlib import Path

from bench.compare.processes import ROOT, NotMeasuredError, note
from scripts.setup_environment import TOOLS, find_uv

OUTPUT = TOOLS / "bench"
_ENVIRONMENTS = TOOLS / "peers"
_FAST_SERVING = ("uvloop==0.24.0", "httptools==0.9.0")
REQUIREMENTS = {
    "fastmcp": ("fastmcp==4.2.12", "mcp==2.4.1", *_FAST_SERVING),
    "contextforge": ("mcp-contextforge-gateway==1.1.0", "mcp==2.4.1", *_FAST_SERVING),
    "litellm": ("litellm[proxy]==1.108.22", "mcp==2.4.1", *_FAST_SERVING),
    "shield": ("llm-shield-proxy==1.7.0", *_FAST_SERVING),
    "presidio": ("presidio-analyzer==2.2.366", "presidio-anonymizer==2.2.366", "aiohttp"),
    "py-spy": ("py-spy==0.4.4",),
}
RELEASE = "axhub-0.1.0"
_RELEASE_COMMIT = "cacc61b"
_PYTHONS = {"contextforge": "3.12"}
_FROM_CONDA_FORGE = ("--yes", "--quiet", "--override-channels", "--channel", "conda-forge")


async def _run(*command: object) -> bool:
    process = await asyncio.create_subprocess_exec(*map(str, command))
    return await process.wait() == 0


async def _python(version: str) -> str:
    """From conda-forge where micromamba is at hand. Otherwise uv finds or fetches that version."""
    folder = _ENVIRONMENTS / f"python{version}"
    if not folder.exists() and (micromamba := shutil.which("micromamba")):
        await _run(
            micromamba, "create", "--prefix", folder, *_FROM_CONDA_FORGE, f"python={version}"
        )
    return str(folder) if folder.exists() else version


async def install(name: str) -> Path:
    """Returns the folder of its programs."""
    folder, wanted = _ENVIRONMENTS / name, REQUIREMENTS[name]
    receipt, uv = folder / "installed.txt", find_uv()
    if not (receipt.exists() and tuple(receipt.read_text().split()) == wanted):
        note(f"Installing {' '.join(wanted)}")
        python = await _python(_PYTHONS[name]) if name in _PYTHONS else sys.executable
        if not (
            await _run(uv, "venv", "--quiet", "--allow-existing", "--python", python, folder)
            and await _run(uv, "pip", "install", "--quiet", "--python", folder, *wanted)
        ):
            raise NotMeasuredError(f"{wanted[0]} could not be installed")
        receipt.write_text("\n".join(wanted))
    return folder / "bin"


async def install_release() -> Path:
    """From the repository's history, with the versions that it locked. Returns its Python."""
    folder = _ENVIRONMENTS / RELEASE
    receipt, archive = folder / "installed.txt", folder / "source.tar"
    if not receipt.exists():
        note(f"Installing {RELEASE}")
        folder.mkdir(parents=True, exist_ok=True)
        git = shutil.which("git")
        if not (git and await _run(git, "-C", ROOT, "archive", "-o", archive, _RELEASE_COMMIT)):
            raise NotMeasuredError(f"git does not have commit {_RELEASE_COMMIT}")
        sync = ["sync", "--quiet", "--frozen", "--no-dev", "--no-compile-bytecode"]
        if not (
            await _run("tar", "-xf", archive, "-C", folder)
            and await _run(find_uv(), *sync, "--project", folder, "--python", sys.executable)
        ):
            raise NotMeasuredError(f"{RELEASE} could not be installed")
        archive.unlink()
        receipt.write_text(_RELEASE_COMMIT)
    return folder / ".venv" / "bin" / "python"
