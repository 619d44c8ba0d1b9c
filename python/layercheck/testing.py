"""Checks a function from inside a test."""

import inspect
import io
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from .command import program

# The worker is another process, so that a kernel which crashes fails one test and no more.
PLUGIN = """import pickle, sys
sys.path[:] = {path!r}
ARRAYS, DEVICE = {arrays!r}, {device!r}
globals()[{layer!r}] = pickle.loads({pickled!r})
"""


class CheckFailed(AssertionError):
    """The message is what `layercheck run` prints: the failures, their diagnoses and their replay lines."""

    def __init__(self, message: str, results: Sequence[dict[str, Any]] = ()) -> None:
        super().__init__(message)
        self.results = list(results)


def pickled(function: Callable[..., Any], test_module: ModuleType | None) -> bytes:
    """What the test's module defines goes by value, as it is now. The rest is imported again."""
    import cloudpickle

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, value: Any) -> Any:
            # What a decorator made of a function, such as a Triton kernel, may hold locks and compiled code.
            if callable(value) and not isinstance(value, FunctionType | type):
                name = getattr(value, "__name__", None)
                home = sys.modules.get(getattr(value, "__module__", None) or "")
                is_named = isinstance(name, str) and getattr(home, name, None) is value
                if is_named and hasattr(value, "__dict__") and home is not sys.modules["__main__"]:
                    return name
            return super().reducer_override(value)

    is_ours = test_module is not None and test_module.__name__ not in cloudpickle.list_registry_pickle_by_value()
    if is_ours:
        cloudpickle.register_pickle_by_value(test_module)
    try:
        stream = io.BytesIO()
        Pickler(stream).dump(function)
        return stream.getvalue()
    finally:
        if is_ours:
            cloudpickle.unregister_pickle_by_value(test_module)


def plain(value: Any) -> Any:
    """A field's value that JSON does not know."""
    return str(value.absolute()) if isinstance(value, Path) else value.tolist()


def check(
    function: Callable[..., Any],
    layer: str | None = None,
    /,
    *,
    arrays: str | None = None,
    device: str | None = None,
    allow_unsupported: bool = False,
    flags: Sequence[str] = (),
    **fields: Any,
) -> list[dict[str, Any]]:
    """Runs the cases that `fields` describe, as a config's test would, and returns the report's entries.

    `layer` is the function's name unless given. `arrays` and `device` are ARRAYS and DEVICE of the function's file
    unless given. `flags` go to `layercheck run`. Raises CheckFailed, or ValueError for cases that cannot be read.
    """
    __tracebackhide__ = True  # For pytest.
    layer = layer or getattr(function, "__name__", "")
    settings = getattr(inspect.unwrap(function), "__globals__", {})
    device = device or settings.get("DEVICE", "cpu")
    arrays = arrays or settings.get("ARRAYS", "numpy" if device == "cpu" else "torch")
    source = PLUGIN.format(
        path=[str(Path(entry).absolute()) for entry in sys.path],
        arrays=arrays,
        device=device,
        layer=layer,
        pickled=pickled(function, sys.modules.get(sys._getframe(1).f_globals.get("__name__", ""))),
    )
    config = json.dumps({"version": 1, "tests": [{"layer": layer, **fields}]}, default=plain)

    folder = Path(tempfile.mkdtemp(prefix="layercheck-"))
    plugin, cases, report = folder / "function.py", folder / "cases.json", folder / "report.json"
    plugin.write_text(source, encoding="utf-8")
    cases.write_text(config)
    command = [
        program(),
        "run",
        str(cases),
        "--plugin",
        str(plugin),
        "--python",
        sys.executable,
        "--report",
        str(report),
    ]
    command += [*flags] if allow_unsupported else [*flags, "--require-support"]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
    results: list[dict[str, Any]] = json.loads(report.read_bytes())["cases"] if report.exists() else []
    if done.returncode != 1:  # A failure's replay line names the plugin.
        shutil.rmtree(folder)
    if done.returncode == 2:
        raise ValueError(done.stdout.strip())
    if done.returncode != 0:
        raise CheckFailed(done.stdout.strip(), results)
    if not any(each["backend"] == plugin.stem and each["status"] != "unsupported" for each in results):
        raise CheckFailed(f"no case ran on the function:\n{done.stdout.strip()}", results)
    return results
