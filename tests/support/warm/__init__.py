"""Starts `axhub` commands by forking a process that has already loaded their libraries.

Imports take a hub ten seconds and a pod more than one, and the suite starts hundreds. `python()`
is a stand-in for the interpreter: `launcher.py` hands its arguments, environment, folder and
standard streams to `server.py`, passes signals on, and ends as the fork does.

The fork is no child of the launcher, so a test that walks its children starts from `pid_of`.
"""

import os
import shlex
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.programs import wait_until
from tests.support.warm.launcher import note_of

_HERE = Path(__file__).parent
_VARIABLE = "WARM_PYTHON"


def python():
    return os.environ.get(_VARIABLE) or sys.executable


def pid_of(process):
    """The id of the process that does the work of this `Popen`."""
    if process.args[0] != os.environ.get(_VARIABLE):
        return process.pid
    note = Path(note_of(Path(python()).parent, process.pid))
    return int(wait_until(lambda: note.exists() and note.read_text(), "the server forks", 240))


@contextmanager
def serving():
    """The server loads nothing until the first command comes. Workers share their controller's."""
    # Elsewhere, system libraries are not safe to use after a fork.
    if _VARIABLE in os.environ or sys.platform != "linux":
        yield
        return
    with tempfile.TemporaryDirectory(prefix="warm-") as folder:
        stand_in, address = Path(folder, "python"), f"{folder}/socket"
        launcher = [sys.executable, "-IS", str(_HERE / "launcher.py"), address]
        stand_in.write_text(f'#!/bin/sh\nexec {shlex.join(launcher)} "$@"\n')
        stand_in.chmod(0o700)
        with socket.create_server(address, family=socket.AF_UNIX) as listener:
            server = subprocess.Popen(
                [sys.executable, "-P", _HERE / "server.py", str(listener.fileno()), stand_in],
                stdin=subprocess.PIPE,
                pass_fds=[listener.fileno()],
                start_new_session=True,
            )
        os.environ[_VARIABLE] = str(stand_in)
        with server:
            yield
