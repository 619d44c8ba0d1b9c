"""Runs a model once in ONNX Runtime, and keeps every value that depends on its inputs."""

import os
import zipfile
from pathlib import Path

import numpy as np
import onnx

from ..node import Array, ModelError, Shape, subgraphs_of
from .model import true_inputs


def source_of(text: str, inputs: set[str]) -> tuple[str, Path]:
    """The input that `NAME=FILE` names, if any, and the file. Either may hold "=" itself."""
    name = next((each for each in sorted(inputs, key=len, reverse=True) if text.startswith(f"{each}=")), "")
    if not name and "=" in text and not Path(text).exists():
        raise ModelError(f'it has no input "{text.partition("=")[0]}"; it has: {", ".join(sorted(inputs))}')
    return name, Path(text.removeprefix(f"{name}=") if name else text).expanduser()


def load_arrays(path: Path) -> Array | dict[str, Array]:
    try:
        loaded = np.load(path, allow_pickle=False)
        return loaded if isinstance(loaded, np.ndarray) else dict(loaded)
    except (EOFError, ValueError, zipfile.BadZipFile) as error:
        raise ModelError(f"{path} is not a whole .npy or .npz file of numbers") from error


def in_type_of(declared: onnx.TypeProto, array: Array, place: str) -> Array:
    wanted = onnx.helper.tensor_dtype_to_np_dtype(declared.tensor_type.elem_type)
    if array.dtype.kind not in "biuf":
        raise ModelError(f"{place} holds {array.dtype}, and not real numbers")
    converted = array.astype(wanted, order="C")
    if wanted.kind in "biu" and not np.array_equal(converted, array):
        raise ModelError(f"{place} holds values that are not {wanted}")
    return converted


def load_feeds(model: onnx.ModelProto, sources: list[str]) -> dict[str, Array]:
    inputs = true_inputs(model)
    feeds: dict[str, Array] = {}
    for name, path in (source_of(text, set(inputs)) for text in sources):
        arrays = load_arrays(path)
        if isinstance(arrays, dict) and len(arrays) == 1 and (name or len(inputs) == 1):
            (arrays,) = arrays.values()
        if not isinstance(arrays, dict):
            arrays = {name or next((each for each in inputs if each not in feeds), ""): arrays}
            if not name and len(inputs) != 1:
                raise ModelError(f"its inputs are {', '.join(inputs) or 'none'}; give each as --activations NAME=FILE")
        for each in arrays.keys() & inputs.keys():
            feeds[each] = in_type_of(inputs[each], arrays[each], f'{path}, for input "{each}",')
    if missing := [name for name in inputs if name not in feeds]:
        raise ModelError(f"--activations gives no array for these inputs: {', '.join(missing)}")
    return feeds


def shapes_of(
    feeds: dict[str, Array], model: onnx.ModelProto, dimensions: dict[str, int], given: dict[str, Shape]
) -> dict[str, Shape]:
    """The arrays set the dynamic extents. They must agree with the fixed ones, and with the flags."""
    for name, declared in true_inputs(model).items():
        extents = declared.tensor_type.shape.dim
        wanted = given.get(name) or [each.dim_value or dimensions.get(each.dim_param, -1) for each in extents]
        shape = feeds[name].shape
        fits = len(wanted) == len(shape) and all(size in (own, -1) for size, own in zip(wanted, shape, strict=True))
        if wanted and not fits:
            spelled = "x".join(str(size) if size >= 0 else "N" for size in wanted)
            raise ModelError(f'input "{name}" is {spelled}, but its array is {"x".join(map(str, shape)) or "a scalar"}')
    return given | {name: list(array.shape) for name, array in feeds.items()}


def varying_values(model: onnx.ModelProto) -> list[str]:
    varying = dict.fromkeys(true_inputs(model))
    for node in model.graph.node:
        if any(name in varying for name in node.input) or subgraphs_of(node.attribute) or "Random" in node.op_type:
            varying.update(dict.fromkeys(filter(None, node.output)))
    return list(varying)


def record(model: onnx.ModelProto, folder: Path, feeds: dict[str, Array]) -> dict[str, Array]:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        import onnxruntime
    except ImportError as missing:
        raise ModelError(f"--activations needs ONNX Runtime ({missing}): python3 -m pip install onnxruntime") from None
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(folder.absolute()))
    own_outputs = [each.name for each in model.graph.output]
    further = [name for name in varying_values(model) if name not in feeds and name not in own_outputs]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in further)
    try:
        onnxruntime.set_seed(1)
        session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
        results = session.run(own_outputs + further, feeds)
    except Exception as error:  # Its errors have no common base.
        raise ModelError(f"ONNX Runtime cannot run it: {' '.join(str(error).split())}") from error
    finally:
        del model.graph.output[len(own_outputs) :]
    named = zip(own_outputs + further, results, strict=True)
    return feeds | {name: array for name, array in named if isinstance(array, np.ndarray)}
