"""Loads a model, and gives its inputs their shapes."""

import graphlib
from pathlib import Path

import onnx
import onnx.inliner
from google.protobuf.message import DecodeError

from ..graph import static_shape
from ..node import ModelError, Shape, names_read_by, subgraphs_of


def load_model(path: Path) -> onnx.ModelProto:
    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
    except DecodeError as error:
        raise ModelError("it is not an ONNX model, or it is cut short") from error
    if not model.graph.node:
        raise ModelError("it holds no operators")
    model = onnx.inliner.inline_local_functions(model) if model.functions else model
    sort_nodes(model.graph)
    return model


def sort_nodes(graph: onnx.GraphProto) -> None:
    """ONNX Runtime's own converters put nodes before those that they read from."""
    places = {name: place for place, node in enumerate(graph.node) for name in node.output if name}
    sources = [{places[name] for name in names_read_by(node) if name in places} for node in graph.node]
    if all(source < place for place, own in enumerate(sources) for source in own):
        return
    try:
        order = list(graphlib.TopologicalSorter(dict(enumerate(sources))).static_order())
    except graphlib.CycleError:
        raise ModelError("its nodes form a cycle") from None
    nodes = [graph.node[place] for place in order]
    graph.node.extend(nodes)
    del graph.node[: len(nodes)]


def data_files(model: onnx.ModelProto, folder: Path) -> set[Path]:
    entries = (entry for tensor in model.graph.initializer for entry in tensor.external_data)
    return {folder / entry.value for entry in entries if entry.key == "location"}


def true_inputs(model: onnx.ModelProto) -> dict[str, onnx.TypeProto]:
    """Old models list their weights among the inputs."""
    stored = {each.name for each in model.graph.initializer}
    return {each.name: each.type for each in model.graph.input if each.name not in stored}


def check_names(kind: str, given: set[str], known: set[str]) -> None:
    if unknown := sorted(given - known):
        raise ModelError(f'it has no {kind} "{unknown[0]}"; it has: {", ".join(sorted(known)) or "none"}')


def forget_shapes(graph: onnx.GraphProto) -> None:
    for each in [*graph.value_info, *graph.output]:
        if each.type.HasField("tensor_type"):
            each.type.tensor_type.ClearField("shape")
    for node in graph.node:
        for inner in subgraphs_of(node.attribute):
            forget_shapes(inner)


def set_shapes(model: onnx.ModelProto, dimensions: dict[str, int], shapes: dict[str, Shape]) -> bool:
    """Says whether a fixed extent changed. The shapes that the exporter noted are stale then, and are dropped."""
    inputs = true_inputs(model)
    named = {extent.dim_param for each in inputs.values() for extent in each.tensor_type.shape.dim} - {""}
    check_names("dynamic dimension", set(dimensions), named)
    check_names("input", set(shapes), set(inputs))
    implied: dict[str, int] = {}
    is_stale = changes_fixed = False
    for name, shape in shapes.items():
        extents = inputs[name].tensor_type.shape.dim
        if extents and len(extents) != len(shape):
            raise ModelError(f'input "{name}" has {len(extents)} dimensions, not {len(shape)}')
        for extent, size in zip(extents, shape, strict=False):
            if extent.dim_param:
                is_stale |= dimensions.get(extent.dim_param, implied.setdefault(extent.dim_param, size)) != size
            else:
                changes_fixed |= extent.dim_value > 0 and extent.dim_value != size
                is_stale |= extent.dim_value != size
        inputs[name].CopyFrom(onnx.helper.make_tensor_type_proto(inputs[name].tensor_type.elem_type, shape))
    sizes = implied | dimensions
    for each in [*model.graph.input, *model.graph.value_info, *model.graph.output]:
        for extent in each.type.tensor_type.shape.dim:
            if extent.dim_param in sizes:
                extent.dim_value = sizes[extent.dim_param]
    if is_stale:
        forget_shapes(model.graph)
    demand_static(inputs)
    return changes_fixed


def demand_static(inputs: dict[str, onnx.TypeProto]) -> None:
    wanted: dict[str, None] = {}
    for name, declared in inputs.items():
        if declared.HasField("tensor_type") and static_shape(declared) is None:
            flags = [f"--dim {each.dim_param}=N" for each in declared.tensor_type.shape.dim if each.dim_param]
            wanted.update(dict.fromkeys(flags or [f"--shape {name}=NxNx..."]))
    if wanted:
        raise ModelError(f"its inputs have dynamic dimensions; give {' '.join(wanted)}")
