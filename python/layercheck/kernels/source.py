"""A file of kernels."""

import platform
import re
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from .arrays import Arrays, NumPyArrays, TorchArrays
from .case import Absent
from .neighbours import open_folder
from .parameters import Parameters
from .problem import KernelError, Problem

LIBRARIES = {*sys.stdlib_module_names, "numpy", "scipy", "torch", "einops"}


def execute(path: Path, package: str, presets: dict[str, Any]) -> ModuleType:
    """From the text, since bytecode of an edit in the same second would be the wrong kernel."""
    module = ModuleType(f"layercheck_kernels_{len(sys.modules)}")
    while module.__name__ in sys.modules:
        module.__name__ += "_"
    module.__dict__.update(presets, __file__=str(path), __package__=package)
    sys.modules[module.__name__] = module
    try:
        text = path.read_bytes()
    except OSError as error:
        raise KernelError(f"cannot be read: {error.strerror}") from None
    exec(compile(text, path, "exec", dont_inherit=True), module.__dict__)
    return module


class Source:
    def __init__(self, module: ModuleType, name: str, layers: list[str]) -> None:
        self.module = module
        self.name = name
        self.functions = {layer: found for layer in layers if callable(found := getattr(module, layer, None))}
        if not self.functions:
            raise KernelError(f"it has no function that is named after a layer: {', '.join(layers)}")

        device = str(vars(module).get("DEVICE", "cpu"))
        if not re.fullmatch(r"cpu|cuda(:.+)?", device):
            raise KernelError(f'DEVICE is "{device}"; it must be "cpu", "cuda" or "cuda:N"')
        self.on_cuda = device != "cpu"
        self.device_selector = device.partition(":")[2]
        self.arrays = self.choose_arrays(vars(module).get("ARRAYS", "torch" if self.on_cuda else "numpy"))
        self.version = str(vars(module).get("VERSION", f"Python {platform.python_version()}, {self.arrays.version}"))

    def choose_arrays(self, library: Any) -> Arrays:
        if library == "torch":
            arrays = TorchArrays(self.on_cuda)
            if self.on_cuda and not arrays.torch.cuda.is_available():
                raise Absent(f"{arrays.version} finds no CUDA device")
            return arrays
        if self.on_cuda:
            raise KernelError('DEVICE = "cuda" needs ARRAYS = "torch"')
        if library not in ("numpy", "ml_dtypes"):
            raise KernelError(f'ARRAYS is {library!r}; it must be "numpy", "ml_dtypes" or "torch"')
        return NumPyArrays(library == "ml_dtypes")

    def function_for(self, problem: Problem) -> Callable[..., Any]:
        layer = problem.case.layer
        if layer not in self.functions:
            raise NotImplementedError(f"it has no function {layer}")
        function: Callable[..., Any] = self.functions[layer]
        # `from functools import reduce` defines no kernel, but `from mine import softmax` may.
        owner = str(getattr(function, "__module__", "")).partition(".")[0].lstrip("_")
        if owner in LIBRARIES:
            try:
                Parameters(function, problem)
            except KernelError as error:
                raise NotImplementedError(f"{owner}'s {error}") from None
        return function


def load_file(path: Path, layers: list[str]) -> Source:
    open_folder(str(path.resolve().parent))
    return Source(execute(path, "", {}), re.sub(r"[^a-z0-9_-]", "_", path.stem.lower()), layers)


def load_shipped(name: str, module: str, presets: dict[str, Any], layers: list[str]) -> Source:
    path = Path(__file__).parents[1] / "backends" / f"{module}.py"
    return Source(execute(path, "layercheck.backends", presets), name, layers)
