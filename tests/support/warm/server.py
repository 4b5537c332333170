"""Loads what the commands need, and forks once for each launcher. It ends when its input closes."""

import fcntl
import gc
import importlib
import marshal
import multiprocessing
import os
import runpy
import signal
import socket
import sys
import tempfile
import time
from contextlib import suppress
from multiprocessing.connection import wait
from pathlib import Path

ROOT = Path(__file__).parents[3]
# Leaving a module out costs only time.
PRELOADED = """
    axhub.cli axhub.cli.chat_session axhub.demo.routes axhub.demo.system axhub.wiring.process
    orchestrator.model.litellm_client tool_pods.mci_mock.server tool_pods.sdk.runner
    opentelemetry.exporter.otlp.proto.http.trace_exporter opentelemetry.sdk.trace.export
    psycopg sqlalchemy.dialects.postgresql sqlalchemy.dialects.sqlite
    uvicorn.lifespan.off uvicorn.protocols.http.auto
"""


def preload():
    """Returns the variables that the imports set, such as those that keep LiteLLM offline."""
    for name in [name for name in os.environ if not name.startswith(("PATH", "LANG", "LC_"))]:
        del os.environ[name]
    before = dict(os.environ)
    gc.disable()
    for name in PRELOADED.split():
        importlib.import_module(name)
    from pii_gateway.detection.build import build_detector
    from tool_pods.bundled import BUNDLED
    from tool_pods.sdk import load_pod

    # Kiwi's thread for batches is lost in a fork. The detector gives it one text at a time.
    build_detector()
    for name in BUNDLED:
        load_pod(name)
    # Otherwise a collection in a fork would touch, and so copy, every page.
    gc.freeze()
    gc.enable()
    return dict(os.environ.items() - before.items())


def die_with_launcher(lifeline):
    """The kernel kills this fork as the launcher ends, so a killed command answers nothing more."""
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    os.set_inheritable(lifeline, False)
    if wait([lifeline], 0):
        os._exit(1)


def take_over(streams, environment, folder):
    """Makes this fork what the launcher would have been."""
    os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None
    time.tzset()
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    sys.stdin = os.fdopen(0, encoding="utf-8", closefd=False)
    sys.stdout = os.fdopen(1, "w", encoding="utf-8", closefd=False)
    sys.stderr = os.fdopen(2, "w", 1, "utf-8", "backslashreplace", closefd=False)
    signal.signal(signal.SIGINT, signal.default_int_handler)


def run(launcher, others, streams, words, environment, folder):
    die_with_launcher(streams[3])
    take_over(streams[:3], environment, folder)
    launcher.sendall(b"%d\n" % os.getpid())
    for connection in (launcher, *others):
        connection.close()
    sys.path[:0] = filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))
    if words[0] != "-P":
        sys.path.insert(0, folder)
    module, *sys.argv[1:] = words[words.index("-m") + 1 :]
    # The command imports this one, and runpy warns of running a module that is loaded.
    sys.modules.pop("axhub.demo.child", None)
    runpy.run_module(module, run_name="__main__", alter_sys=True)


def start(launcher, others, set_by_imports):
    _, streams, _, _ = socket.recv_fds(launcher, 1, 4)
    try:
        with launcher.makefile("rb") as request:
            words, environment, folder = marshal.load(request)
        arguments = launcher, others, streams, words, environment | set_by_imports, folder
        fork = multiprocessing.get_context("fork").Process(target=run, args=arguments)
        fork.start()
        return fork
    finally:
        for stream in streams:
            os.close(stream)


def serve(listener):
    set_by_imports, forks = preload(), {}
    while True:
        ready = wait([sys.stdin, listener, *(fork.sentinel for fork in forks.values())])
        if sys.stdin in ready:
            break
        for launcher, fork in list(forks.items()):
            if fork.sentinel in ready:
                fork.join()
                with launcher, suppress(OSError):
                    launcher.sendall(b"%d\n" % fork.exitcode)
                forks.pop(launcher).close()
        if listener in ready:
            launcher, _ = listener.accept()
            with suppress(OSError, EOFError):
                forks[launcher] = start(launcher, [listener, *forks], set_by_imports)
    for fork in forks.values():
        fork.kill()


if __name__ == "__main__":
    # So that `axhub up` starts its children through the launcher too.
    sys.executable = sys.argv[2]
    sys.path.insert(0, str(ROOT))
    with socket.socket(fileno=int(sys.argv[1])) as listening:
        if sys.stdin not in wait([sys.stdin, listening]):
            serve(listening)
    os._exit(0)
