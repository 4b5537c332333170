"""Files that must never be half written, or readable by others."""

import os
import tempfile
from pathlib import Path


def write_privately(path: Path, content: bytes) -> None:
    # A temporary file is private from the start, and the rename is all or nothing.
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    Path(file.name).replace(path)
