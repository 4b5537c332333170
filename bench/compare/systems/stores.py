"""A real Redis and a real PostgreSQL for one hub."""

import asyncio
import os
import shutil
import tempfile
from pathlib import Path

import psutil
import psycopg
import stamina

from bench.compare.processes import HOST, NotMeasuredError, Processes


def _program(name: str) -> str:
    debian = map(str, Path("/usr/lib/postgresql").glob("*/bin"))
    if found := shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *debian])):
        return found
    raise NotMeasuredError(f"{name} is not installed: run `make programs`")


async def start_redis(processes: Processes, name: str) -> tuple[str, psutil.Process]:
    port = processes.free_port()
    command = [_program("redis-server"), "--port", port, "--bind", HOST, "--save", ""]
    return f"redis://{HOST}:{port}", await processes.serve(f"{name}-redis", command, port)


async def start_postgres(processes: Processes, name: str) -> tuple[str, psutil.Process]:
    folder = processes.enter_context(tempfile.TemporaryDirectory())
    # PostgreSQL refuses to run as root.
    user = "postgres" if os.geteuid() == 0 else None
    if user:
        shutil.chown(folder, user)
    options = ["-D", folder, "-U", "axhub", "-A", "trust", "-E", "UTF8", "--no-locale"]
    initdb = await asyncio.create_subprocess_exec(
        _program("initdb"), *options, user=user, cwd=folder, stdout=asyncio.subprocess.DEVNULL
    )
    await initdb.wait()
    port = processes.free_port()
    command = [_program("postgres"), "-D", folder, "-p", port, "-h", HOST, "-k", folder]
    process = await processes.serve(f"{name}-postgres", command, port, user=user)
    url = f"postgresql://axhub@{HOST}:{port}/postgres"
    async for attempt in stamina.retry_context(psycopg.OperationalError):
        with attempt:
            psycopg.connect(url).close()
    return url, process
