"""How many scanning processes this machine, or this container, has room for."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

# The hub, and the process that holds the models for the others.
_RESERVED_BYTES = 1280 * 2**20
_BYTES_EACH = 128 * 2**20
# Where processes cannot share the models, each takes about 450 MB.
_MOST_UNSHARED = 2


def default_process_count(*, shares_models: bool, root: Path = Path("/")) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    counts = [cores or 1] if shares_models else [cores or 1, _MOST_UNSHARED]
    for group in _control_groups(root):
        for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            if len(quota := _numbers(group, *files)) == 2:
                counts.append(math.ceil(quota[0] / quota[1]))
        for limit in _numbers(group, "memory.max", "memory.limit_in_bytes"):
            counts.append(max(0, (limit - _RESERVED_BYTES) // _BYTES_EACH))
    return min(counts)


def _control_groups(root: Path) -> Iterator[Path]:
    """The folders of this process's groups and of those above them, in cgroup v1 or v2."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            own = PurePosixPath(path.lstrip("/"))
            for group in (own, *own.parents):
                yield root / "sys/fs/cgroup" / controllers / group


def _numbers(folder: Path, *files: str) -> list[int]:
    """No limit is written as `max` or -1, and gives no number."""
    words = []
    for name in files:
        with suppress(OSError):
            words += (folder / name).read_text().split()
    return [int(word) for word in words if word.isdigit()]
