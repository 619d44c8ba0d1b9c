"""The backends `onnxruntime` and `onnxruntime:<execution provider>`."""

# ruff: noqa: E402
import os
from collections.abc import Callable
from typing import Any

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

from ..kernels.case import Case, prepared
from ..kernels.problem import KernelError
from .onnx_layers import LAYERS
from .onnx_layers.graph import Graph
from .onnx_layers.session import bound_run, find_provider, open_session

SELECTOR: str = globals()["SELECTOR"]
SETTINGS: dict[str, str] = globals()["SETTINGS"]

ARRAYS = "ml_dtypes"
PROVIDER = find_provider(SELECTOR or "cpu", SETTINGS.get("onnxruntime.provider_options", ""))
VERSION = f"ONNX Runtime {onnxruntime.__version__}, {PROVIDER.name}"

if SETTINGS.get("onnxruntime.accuracy_level", "4") not in ("1", "4"):
    raise KernelError("onnxruntime.accuracy_level must be 1 (f32) or 4 (int8)")


@prepared
def any_layer(case: Case, **given: Any) -> Callable[..., None]:
    graph = Graph(case, SETTINGS, given, on_cpu=PROVIDER.is_cpu)
    graph.finish(LAYERS[case.layer](graph))
    return bound_run(graph, open_session(graph, PROVIDER))


globals().update(dict.fromkeys(LAYERS, any_layer))
