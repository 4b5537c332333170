"""Files in the data folder that only their owner may read."""

import json
import os
import tempfile
from pathlib import Path
from typing import Any

from hub_core.errors import StartupError


def damaged(path: Path) -> StartupError:
    return StartupError(f"{path} is damaged. Restore it, or use another --data-dir.")


def read_json(path: Path) -> dict[str, Any]:
    """Empty if the file is not there yet."""
    try:
        document = json.loads(path.read_bytes())
    except FileNotFoundError:
        return {}
    except ValueError:
        document = None
    if not isinstance(document, dict):
        raise damaged(path)
    return document


def write_json(path: Path, document: dict[str, Any]) -> None:
    # A temporary file is private from the start, and the rename is all or nothing.
    try:
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
            file.write(json.dumps(document, indent=2).encode())
            file.flush()
            os.fsync(file.fileno())
        Path(file.name).replace(path)
    except OSError as error:
        raise StartupError(f"Cannot use the data folder {path.parent}: {error.strerror}.") from None
