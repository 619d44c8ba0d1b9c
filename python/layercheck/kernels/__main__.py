"""A worker that has become Python goes on here; see app/runner/python_worker.cpp."""

import ctypes
import faulthandler
import json
import os
import signal
import sys
from pathlib import Path
from typing import Any

from .case import Absent
from .neighbours import own_modules
from .plugin import OfOne, Plugin, Reply, explanation
from .source import Source, load_file, load_shipped


def load_source(request: dict[str, Any]) -> Source:
    if "file" in request:
        return load_file(Path(os.fsdecode(bytes(request["file"]))), request["layers"])
    presets = {"SELECTOR": request["selector"], "SETTINGS": request["settings"]}
    try:
        return load_shipped(request["backend"], request["module"], presets, request["layers"])
    except ImportError as error:
        raise Absent(f"{error}, in {sys.executable}; install it there, or choose another with --python") from None


def serve(library_path: str, *handed_over: str) -> None:
    for stream in (sys.stdout, sys.stderr):
        # What a kernel prints must survive its crash.
        stream.reconfigure(line_buffering=True, write_through=True, errors="backslashreplace")  # type: ignore[union-attr]
    # The worker's fault handler raises this signal to learn where the kernel was.
    faulthandler.register(signal.SIGURG, all_threads=False)

    try:
        library = ctypes.CDLL(library_path)
    except OSError as error:
        sys.exit(f"{sys.executable} cannot load layercheck's worker: {error}")
    describe = library.layercheck_describe
    describe.argtypes, describe.restype = [ctypes.c_void_p], ctypes.c_char_p
    plugins: list[Plugin] = []
    reply = Reply()

    def load(request: int) -> int:
        answer: dict[str, Any]
        try:
            plugins.append(Plugin(load_source(json.loads(ctypes.string_at(request))), describe))
            modules = [list(os.fsencode(file)) for file in own_modules()]  # A path need not be UTF-8.
            answer = {"table": ctypes.addressof(plugins[-1].table), "modules": modules}
        except Absent as error:
            answer = {"absent": str(error)}
        except BaseException as error:
            answer = {"error": explanation(error)}
            if isinstance(error, ImportError):
                answer["error"] += f"\nThe interpreter is {sys.executable}; --python chooses another."
        return reply(json.dumps({key: printable(value) for key, value in answer.items()}))

    words = [os.fsencode(word) for word in handed_over]
    sys.argv[1:] = []
    os._exit(library.layercheck_serve((ctypes.c_char_p * len(words))(*words), len(words), OfOne(load)))


def printable(value: Any) -> Any:
    """JSON has no place for half a surrogate pair."""
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value


if __name__ == "__main__":
    serve(*sys.argv[1:])
