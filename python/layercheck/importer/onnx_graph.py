"""An ONNX graph with the shape of every tensor and the value of every constant."""

import math
from collections import defaultdict
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt
import onnx
from google.protobuf.message import DecodeError
from onnx.reference import ReferenceEvaluator

Array: TypeAlias = npt.NDArray[Any]
Shape = list[int]

# Constants up to this size may be shapes or axes, which shape inference needs to see.
LARGEST_SHAPE_CONSTANT = 64
STANDARD_DOMAINS = ("", "ai.onnx")


class ModelError(Exception):
    """The model, or what the user said about it, cannot be used."""


def attribute(node: onnx.NodeProto, name: str, default: Any = None) -> Any:
    for each in node.attribute:
        if each.name == name:
            value = onnx.helper.get_attribute_value(each)
            return value.decode() if isinstance(value, bytes) else value
    return default


def operator(node: onnx.NodeProto) -> str:
    return str(node.op_type) if node.domain in STANDARD_DOMAINS else f"{node.domain}.{node.op_type}"


def load_model(path: Path) -> onnx.ModelProto:
    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
    except DecodeError as error:
        raise ModelError("it is not an ONNX model, or it is cut short") from error
    if not model.graph.node:
        raise ModelError("it holds no operators")
    return model


class Graph:
    """Infers one node at a time and folds constants on the way, as exported graphs compute their own shapes."""

    def __init__(self, path: Path, dimensions: dict[str, int], input_shapes: dict[str, Shape]) -> None:
        self._folder = path.parent
        self._model = load_model(path)
        graph = self._model.graph
        self.nodes = list(graph.node)
        self.opset = max(
            (each.version for each in self._model.opset_import if each.domain in STANDARD_DOMAINS), default=1
        )
        self._outputs = {each.name for each in graph.output}
        self._initializers = {each.name: each for each in graph.initializer}
        self._types = {
            each.name: onnx.helper.make_tensor_type_proto(each.data_type, each.dims) for each in graph.initializer
        }
        self._constant_nodes: dict[str, onnx.NodeProto] = {}
        self._values: dict[str, Array] = {}
        self._readers: dict[str, list[onnx.NodeProto]] = defaultdict(list)
        self._set_inputs(dimensions, input_shapes)
        self._set_recorded_shapes(dimensions)
        for node in self.nodes:
            self._visit(node)

    def shape(self, name: str) -> Shape | None:
        if name not in self._types or not self._types[name].tensor_type.HasField("shape"):
            return None
        extents = self._types[name].tensor_type.shape.dim
        is_known = all(each.HasField("dim_value") and each.dim_value >= 0 for each in extents)
        return [each.dim_value for each in extents] if is_known else None

    def element_type(self, name: str) -> int:
        return int(self._types[name].tensor_type.elem_type)

    def is_constant(self, name: str) -> bool:
        return name in self._initializers or name in self._constant_nodes

    def readers(self, name: str) -> list[onnx.NodeProto]:
        """The nodes that read a tensor's values. Empty if the model outputs it, since nothing may fuse across that."""
        return [] if name in self._outputs else self._readers[name]

    def value(self, name: str) -> Array:
        if name in self._initializers:
            return onnx.numpy_helper.to_array(self._initializers[name], str(self._folder))
        if name not in self._values:
            node = self._constant_nodes[name]
            self._values.update(zip(node.output, map(np.asarray, self._evaluate(node)), strict=False))
        return self._values[name]

    def _evaluate(self, node: onnx.NodeProto) -> list[Any]:
        if node.op_type == "Shape":
            return [np.array(self.shape(node.input[0]), np.int64)[attribute(node, "start") : attribute(node, "end")]]
        feeds = {name: self.value(name) for name in node.input if name}
        inputs, outputs = ([onnx.ValueInfoProto(name=name) for name in names] for names in (feeds, node.output))
        evaluator = ReferenceEvaluator(
            onnx.helper.make_graph([node], "constant", inputs, outputs), opsets={"": self.opset}
        )
        return list(evaluator.run(None, feeds))

    def _set_inputs(self, dimensions: dict[str, int], input_shapes: dict[str, Shape]) -> None:
        inputs = {each.name: each.type for each in self._model.graph.input if each.name not in self._initializers}
        named = {extent.dim_param for each in inputs.values() for extent in each.tensor_type.shape.dim} - {""}
        for kind, given, known in (("dynamic dimension", dimensions, named), ("input", input_shapes, set(inputs))):
            if unknown := sorted(set(given) - known):
                raise ModelError(f'it has no {kind} "{unknown[0]}"; it has: {", ".join(sorted(known)) or "none"}')
        wanted: dict[str, None] = {}
        for name, declared in inputs.items():
            self._types[name] = with_dimensions(declared, dimensions)
            extents = self._types[name].tensor_type.shape.dim
            if name in input_shapes:
                if extents and len(extents) != len(input_shapes[name]):
                    raise ModelError(f'input "{name}" has {len(extents)} dimensions, not {len(input_shapes[name])}')
                self._types[name] = onnx.helper.make_tensor_type_proto(self.element_type(name), input_shapes[name])
            elif self.shape(name) is None:
                flags = [f"--dim {extent.dim_param}=N" for extent in extents if extent.dim_param]
                wanted.update(dict.fromkeys(flags or [f"--shape {name}=NxNx..."]))
        if wanted:
            raise ModelError(f"its inputs have dynamic dimensions; give {' '.join(wanted)}")

    def _set_recorded_shapes(self, dimensions: dict[str, int]) -> None:
        """What the exporter noted lets inference go on after an operator that the standard does not define."""
        for each in self._model.graph.value_info:
            self._types.setdefault(each.name, with_dimensions(each.type, dimensions))

    def _visit(self, node: onnx.NodeProto) -> None:
        inputs = [name for name in node.input if name]
        if node.op_type != "Shape":
            for name in dict.fromkeys(inputs):
                self._readers[name].append(node)
        if node.domain not in STANDARD_DOMAINS or not onnx.defs.has(node.op_type):
            return
        if not all(name in self._types for name in inputs):
            return
        self._types.update(self._infer(node, inputs))
        if self._is_foldable(node, inputs):
            self._constant_nodes.update(dict.fromkeys(node.output, node))

    def _is_foldable(self, node: onnx.NodeProto, inputs: list[str]) -> bool:
        if node.op_type == "Shape":
            return self.shape(inputs[0]) is not None
        has_subgraph = any(each.type == onnx.AttributeProto.GRAPH for each in node.attribute)
        return all(map(self.is_constant, inputs)) and not has_subgraph and not node.op_type.startswith("Random")

    def _infer(self, node: onnx.NodeProto, inputs: list[str]) -> dict[str, onnx.TypeProto]:
        if any(each.type == onnx.AttributeProto.GRAPH for each in node.attribute):
            return {}
        data = {
            name: onnx.numpy_helper.from_array(self.value(name)) for name in inputs if self._is_small_constant(name)
        }
        try:
            schema = onnx.defs.get_schema(node.op_type, self.opset)
            types = onnx.shape_inference.infer_node_outputs(
                schema, node, self._types, data, opset_imports=list(self._model.opset_import)
            )
        except onnx.defs.SchemaError:
            return {}
        except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError) as error:
            raise ModelError(f'{node.op_type} node "{node.name or node.output[0]}": {error}') from error
        return dict(types)

    def _is_small_constant(self, name: str) -> bool:
        shape = self.shape(name)
        return (
            self.is_constant(name)
            and shape is not None
            and len(shape) <= 1
            and math.prod(shape) <= LARGEST_SHAPE_CONSTANT
        )


def with_dimensions(declared: onnx.TypeProto, dimensions: dict[str, int]) -> onnx.TypeProto:
    result = onnx.TypeProto()
    result.CopyFrom(declared)
    for extent in result.tensor_type.shape.dim:
        if extent.dim_param in dimensions:
            extent.dim_value = dimensions[extent.dim_param]
    return result
