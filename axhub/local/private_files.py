"""Files in the data folder that only their owner may read."""

import json
import tempfile
from pathlib import Path
from typing import Any

from hub_core.errors import StartupError


def read_json(path: Path) -> dict[str, Any]:
    """Empty if the file is not there yet."""
    try:
        document = json.loads(path.read_bytes())
    except FileNotFoundError:
        return {}
    except ValueError:
        document = None
    if not isinstance(document, dict):
        raise StartupError(f"{path} is damaged. Restore it, or use another --data-dir.")
    return document


def write_json(path: Path, document: dict[str, Any]) -> None:
    # A temporary file is private from the start, and the rename is all or nothing.
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as file:
        json.dump(document, file, indent=2)
    Path(file.name).replace(path)
