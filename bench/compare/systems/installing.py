"""Installs each peer from PyPI into an environment of its own under `.tools`."""

import asyncio
from pathlib import Path

from bench.compare.processes import NotMeasuredError
from bench.compare.rounds import note
from scripts.setup_environment import TOOLS, find_uv

OUTPUT = TOOLS / "bench"
_ENVIRONMENTS = TOOLS / "peers"
REQUIREMENTS = {
    "py-spy": ("py-spy",),
}


async def _run(*command: object) -> bool:
    process = await asyncio.create_subprocess_exec(*map(str, command))
    return await process.wait() == 0


async def install(name: str) -> Path:
    """Returns the folder of its programs."""
    folder, wanted = _ENVIRONMENTS / name, REQUIREMENTS[name]
    receipt, uv = folder / "installed.txt", find_uv()
    if not (receipt.exists() and tuple(receipt.read_text().split()) == wanted):
        note(f"Installing {' '.join(wanted)}")
        if not (
            await _run(uv, "venv", "--quiet", "--allow-existing", folder)
            and await _run(uv, "pip", "install", "--quiet", "--python", folder, *wanted)
        ):
            raise NotMeasuredError(f"{wanted[0]} could not be installed")
        receipt.write_text("\n".join(wanted))
    return folder / "bin"
