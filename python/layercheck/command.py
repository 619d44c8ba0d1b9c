"""The program `layercheck`, as a wheel holds it."""

import os
import shutil
import signal
import sys
from pathlib import Path


def program() -> str:
    """The wheel's own, or else the one on the PATH."""
    found = shutil.which(Path(__file__).parent / "bin" / "layercheck") or shutil.which("layercheck")
    if found is None:
        raise FileNotFoundError("the program layercheck is not on the PATH")
    return str(found)


def main() -> None:
    os.environ["LAYERCHECK_PYTHON"] = os.environ.get("LAYERCHECK_PYTHON") or sys.executable
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)  # Python ignores it, and so would the program.
    os.execv(program(), ["layercheck", *sys.argv[1:]])
