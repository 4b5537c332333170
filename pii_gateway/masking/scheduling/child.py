"""The program of a scanning process. It gets the detection settings, and then one job at a time."""

import gc
import os
import pickle
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from hub_core.logs import outline
from pii_gateway.detection.build import build_detector
from pii_gateway.detection.detector import Detector

# The lowest priority would stall long texts on a machine that other programs keep busy.
_NICENESS = 10


def main() -> None:
    # A signal for the whole service must not end the scans that the hub is still draining.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    _forbid_core_dumps()
    requests, replies = os.dup(0), os.dup(1)
    # Whatever a library prints goes where standard error goes, which is nowhere.
    os.dup2(2, 0)
    os.dup2(2, 1)
    if sys.argv[1] == "fork":
        _fork_on_request(socket.socket(fileno=requests))
    else:
        _scan(requests, replies)


def _fork_on_request(hub: socket.socket) -> None:
    """Loads the models once. It never sees a text, and neither does it load a plug-in, whose
    threads and connections would not survive a fork."""
    build_detector()
    # A collection writes to each object that it visits, which would copy the shared pages.
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        while True:
            request, pipes, _, _ = socket.recv_fds(hub, 1, 2)
            if not request:
                break
            # Short of processes or descriptors, it refuses one more and keeps those that it has.
            with suppress(OSError):
                if len(pipes) == 2 and os.fork() == 0:
                    hub.close()
                    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                    _scan(*pipes)
            for pipe in pipes:
                os.close(pipe)
    finally:
        # The hub has ended, perhaps by SIGKILL. This group holds only the scanning processes.
        os.killpg(os.getpid(), signal.SIGKILL)


def _scan(requests: int, replies: int) -> None:
    """Ends the process when the hub closes its pipe."""
    try:
        _give_way()
        with open(requests, "rb") as source, open(replies, "wb") as sink:
            _send(sink, os.getpid())
            detector = build_detector(pickle.load(source))  # noqa: S301
            while True:
                _send(sink, _outcome(pickle.load(source), detector))  # noqa: S301
    finally:
        os._exit(0)


def _outcome(job: Callable[[Detector], object], detector: Detector) -> tuple[object, object]:
    """What the job found, or else where it failed."""
    try:
        return job(detector), None
    except Exception as error:  # noqa: BLE001
        return None, outline(error)


def _send(sink: BinaryIO, message: object) -> None:
    sink.write(pickle.dumps(message))
    sink.flush()


def _forbid_core_dumps() -> None:
    """One would hold the text. Linux ignores 0 where it pipes dumps to a program, but not 1."""
    if sys.platform != "win32":
        import resource

        cap = 1 if sys.platform == "linux" else 0
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_CORE, (cap, cap))


def _give_way() -> None:
    """Short of memory or of cores, the machine should favour the hub."""
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("900")
    if sys.platform != "win32":
        os.nice(_NICENESS)


if __name__ == "__main__":
    main()
