"""Stands in for `python`. It has the server run a module of ours, and runs the rest itself."""

import marshal
import os
import signal
import socket
import sys
from contextlib import suppress

PASSED_ON = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def note_of(folder, pid):
    """The file that holds the id of a launcher's fork. Ids recur, so the name has a time too."""
    with open(f"/proc/{pid}/stat") as status:
        started = status.read().rpartition(")")[2].split()[19]
    return f"{folder}/{pid}-{started}"


def run_in_fork(address, words):
    # Until the fork has an id, a signal has nowhere to go.
    signal.pthread_sigmask(signal.SIG_BLOCK, PASSED_ON)
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(address)
        # The other end stays open for as long as this process lives.
        lifeline, _ = os.pipe()
        socket.send_fds(server, [b"."], [0, 1, 2, lifeline])
        server.sendall(marshal.dumps((words, dict(os.environ), os.getcwd())))
        replies = server.makefile()
        pid = int(replies.readline())
        with open(note_of(os.path.dirname(address), os.getpid()), "w") as note:
            note.write(str(pid))

        def pass_on(number, _):
            with suppress(ProcessLookupError):
                os.kill(pid, number)

        for number in PASSED_ON:
            signal.signal(number, pass_on)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, PASSED_ON)
        return int(replies.readline())


def main(address, *words):
    is_ours = " ".join(words).removeprefix("-P ").startswith(("-m axhub", "-m tests."))
    # Redis's keeper loads nothing, and must share a process group with its server.
    is_keeper = words[2:4] == ("axhub.demo.child", "redis")
    if is_keeper or not is_ours:
        os.execv(sys.executable, [sys.executable, *words])
    code = run_in_fork(address, words)
    if code < 0:
        with suppress(OSError):
            signal.signal(-code, signal.SIG_DFL)
        signal.raise_signal(-code)
    os._exit(code)


if __name__ == "__main__":
    main(*sys.argv[1:])
