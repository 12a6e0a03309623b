"""The wheel's entry points for the C++ programs, which lie in this package's `bin` folder."""

from __future__ import annotations

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def start(name: str) -> NoReturn:
    # Python ignores these, and a program would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    # The program looks for this environment's cuDNN first, and fetches other builds with its pip.
    variables = os.environ | {"DNNFUZZ_PYTHON": sys.executable}
    os.execve(Path(__file__).parent / "bin" / name, sys.argv, variables)


def dnnfuzz() -> NoReturn:
    start("dnnfuzz")


def conformance() -> NoReturn:
    start("dnnfuzz-conformance")
