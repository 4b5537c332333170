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
# Made up. Scanning it builds the tables that the detector makes on first use.
_SAMPLE = "홍길동 고객(900315-2234567, 010-2345-6789, a@example.com)은 서울 중구 1번지, 당뇨 진단"


def main() -> None:
    # A signal for the whole service must not end the scans that the hub is still draining.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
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
    build_detector().detect(_SAMPLE)
    # A collection writes to each object that it visits, which would copy the shared pages.
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        while pipes := socket.recv_fds(hub, 1, 2)[1]:
            if os.fork() == 0:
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


def _give_way() -> None:
    """Short of memory or of cores, the machine should favour the hub."""
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("900")
    if sys.platform != "win32":
        os.nice(_NICENESS)


if __name__ == "__main__":
    main()
