"""A pytest-xdist worker in a fork. It runs the code that xdist gives after `-c`."""

import sys

if __name__ == "__main__":
    # A test that starts `sys.executable` means a new interpreter.
    sys.executable = sys.orig_argv[0]
    exec(sys.argv[-1], {})
