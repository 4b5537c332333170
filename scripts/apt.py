"""Installs Debian packages without starting their services."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

_POLICY = Path("/usr/sbin/policy-rc.d")


def can_install() -> bool:
    return shutil.which("apt-get") is not None and os.geteuid() == 0


def install(packages: Sequence[str]) -> bool:
    apt = ["apt-get", "-qq", "-o", "DPkg::Lock::Timeout=120"]
    environment = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
    # One broken source fails the update, and the install may still work.
    subprocess.call([*apt, "update"])  # noqa: S603
    with services_held(_POLICY):
        command = [*apt, "install", "-y", "--no-install-recommends", *packages]
        return subprocess.call(command, env=environment, stdout=subprocess.DEVNULL) == 0  # noqa: S603


@contextmanager
def services_held(policy: Path) -> Iterator[None]:
    """A package asks this script before it starts a service. The machine's own one stands."""
    if policy.exists():
        yield
        return
    policy.write_text("#!/bin/sh\nexit 101\n")
    try:
        policy.chmod(0o755)
        yield
    finally:
        policy.unlink()
