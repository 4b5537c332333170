"""Real servers for tests, started from the programs on this machine."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import redis


def require(program, *also_in):
    """The program's path, or a skip that names it."""
    search = os.pathsep.join([os.environ["PATH"], *map(str, also_in)])
    return shutil.which(program, path=search) or pytest.skip(f"{program} is not installed")


# Below the range from which the system hands out ports, so that no other server is given one
# between our choosing it and binding it. Each test process starts at a place of its own.
_PORTS = itertools.count(os.getpid() * 997)
# No two workers share a port, so one that a test leaves closed, or opens again, stays its own.
_WORKERS = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))
_LANE = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw")) % _WORKERS


def free_port():
    while True:
        port = 15_000 + next(_PORTS) % (15_000 // _WORKERS) * _WORKERS + _LANE
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def wait_until(condition, what, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"timed out waiting until {what}"
        time.sleep(0.03)
    return found


class RedisServer:
    def __init__(self, folder, *arguments):
        self.folder, self.port, self.arguments = folder, free_port(), arguments
        self.url = f"redis://127.0.0.1:{self.port}"
        self.client = redis.Redis(port=self.port, host="127.0.0.1", retry=None)
        self.start()

    def start(self):
        # Uncompressed, so that a search of a dump would find a plain value.
        options = ["--save", "", "--rdbcompression", "no", "--bind", "127.0.0.1"]
        place = ["--port", str(self.port), "--dir", self.folder]
        self._process = subprocess.Popen(
            [require("redis-server"), *self.arguments, *place, *options],
            stdout=subprocess.DEVNULL,
        )
        wait_until(self._answers, "Redis answers")

    def stop(self):
        self._process.kill()
        self._process.wait()

    def dump(self):
        self.client.save()
        path = self.folder / "dump.rdb"
        data = path.read_bytes()
        path.unlink()
        return data

    def _answers(self):
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False


@contextmanager
def postgres_server():
    """Yields the URL of a fresh server's `postgres` database."""
    programs = Path(require("initdb", *Path("/usr/lib/postgresql").glob("*/bin"))).parent
    # PostgreSQL refuses to run as root.
    user = "postgres" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

        port = free_port()
        run("initdb", "-U", "axhub", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        options = f"-p {port} -h 127.0.0.1 -k {folder}"
        run("pg_ctl", "-o", options, "-l", f"{folder}/log", "-w", "start")
        try:
            yield f"postgresql://axhub@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "-m", "immediate", "-w", "stop")
