"""Lets a server stop quietly while it is still starting."""

import os
import signal
from collections.abc import Callable

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def exit_on_signal(clean_up: Callable[[], None] = lambda: None) -> None:
    """Holds until the running server installs handlers that drain it.

    Raising KeyboardInterrupt would not do: a library that is being imported may swallow it, or
    turn it into an error of its own.
    """

    def leave(*_: object) -> None:
        clean_up()
        os._exit(0)

    for number in STOP_SIGNALS:
        signal.signal(number, leave)
