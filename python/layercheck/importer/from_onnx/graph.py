"""The nodes of a model that depend on its inputs, with the type of every value and the contents of the known ones."""

import math
from collections import defaultdict
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto
from onnx.reference import ReferenceEvaluator

from .node import Array, LeftOut, ModelError, Node, Shape

FLOAT_TYPES = (TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.BFLOAT16, TensorProto.DOUBLE)
# Larger constants are read or computed again when needed, so that a model need not fit in memory.
LARGEST_KEPT_CONSTANT = 1 << 16


def static_shape(declared: onnx.TypeProto) -> Shape | None:
    extents = declared.tensor_type.shape.dim
    is_known = declared.tensor_type.HasField("shape") and all(
        each.HasField("dim_value") and each.dim_value >= 0 for each in extents
    )
    return [each.dim_value for each in extents] if is_known else None


class Graph:
    def __init__(self, folder: Path, recorded: dict[str, Array]) -> None:
        """`recorded` holds the values of a real run, if there was one."""
        self.nodes: list[Node] = []
        self.inputs: list[str] = []
        self.outputs: set[str] = set()
        self.has_run = bool(recorded)
        self.types: dict[str, onnx.TypeProto] = {}
        self.values = dict(recorded)
        self.constants: set[str] = set()
        self._folder = folder
        self._shapes: dict[str, Shape | None] = {}
        self._stored: dict[str, TensorProto] = {}
        self._producers: dict[str, Node] = {}
        self._readers: dict[str, list[Node]] = defaultdict(list)

    def declare(self, name: str, declared: onnx.TypeProto) -> None:
        self.types[name], self._shapes[name] = declared, static_shape(declared)

    def declare_tensor(self, name: str, element_type: int, shape: Shape) -> None:
        self.declare(name, onnx.helper.make_tensor_type_proto(element_type, shape))

    def declare_like(self, name: str, array: Array) -> None:
        self.declare_tensor(name, onnx.helper.np_dtype_to_tensor_dtype(array.dtype), list(array.shape))

    def add_stored(self, name: str, tensor: TensorProto) -> None:
        self._stored[name] = tensor
        self.constants.add(name)
        self.declare_tensor(name, tensor.data_type, list(tensor.dims))

    def add_constant(self, name: str, array: Array) -> None:
        self.values[name] = array
        self.constants.add(name)
        self.declare_like(name, array)

    def add_node(self, node: Node, is_constant: bool) -> None:
        self._producers.update(dict.fromkeys(filter(None, node.outputs), node))
        if is_constant:
            self.constants.update(filter(None, node.outputs))
        else:
            self.nodes.append(node)

    def link_readers(self) -> None:
        for node in self.nodes:
            for name in node.values_read():
                self._readers[name].append(node)

    def producer(self, name: str) -> Node | None:
        return self._producers.get(name)

    def readers(self, name: str) -> list[Node]:
        return self._readers[name]

    def is_used(self, name: str) -> bool:
        return name in self.outputs or bool(self._readers[name])

    def is_read_only_by(self, name: str, nodes: list[Node]) -> bool:
        return name not in self.outputs and all(reader in nodes for reader in self._readers[name])

    def has_shape(self, name: str) -> bool:
        return self._shapes.get(name) is not None

    def shape(self, name: str) -> Shape:
        shape = self._shapes.get(name)
        if shape is None:
            raise LeftOut("its shapes are unknown" + ("" if self.has_run else " without --activations"))
        return list(shape)

    def size(self, name: str) -> int:
        return math.prod(self.shape(name))

    def element_type(self, name: str) -> int:
        return int(self.types[name].tensor_type.elem_type) if name in self.types else TensorProto.UNDEFINED

    def is_float(self, name: str) -> bool:
        return self.element_type(name) in FLOAT_TYPES

    def is_constant(self, name: str) -> bool:
        return name in self.constants

    def is_known(self, name: str) -> bool:
        return self.has_run or name in self.constants

    def scalar(self, name: str) -> float | None:
        is_scalar = self.is_constant(name) and self.has_shape(name) and self.size(name) == 1
        return float(self.value(name).astype(np.float64).item()) if is_scalar else None

    def integers(self, name: str) -> list[int]:
        return [int(each) for each in self.value(name).ravel()]

    def value(self, name: str) -> Array:
        """Computes what is not at hand, without recursion, since chains of nodes can be long."""
        if not self.is_known(name):
            raise LeftOut("a setting of it depends on the data, which --activations gives")
        at_hand: dict[str, Array] = {}
        wanted = [name]
        while wanted:
            last = wanted[-1]
            if last in at_hand:
                wanted.pop()
            elif last in self.values:
                at_hand[last] = self.values[last]
            elif last in self._stored:
                self._keep(last, self._read(self._stored[last]), at_hand)
            elif (node := self.producer(last)) is None:
                raise LeftOut(f'nothing gives its input "{last}"')
            elif missing := [each for each in node.inputs if each and each not in at_hand]:
                wanted += missing
            else:
                results = evaluate(node, {each: self._as_declared(each, at_hand[each]) for each in node.inputs if each})
                for output, array in zip(filter(None, node.outputs), results, strict=True):
                    self._keep(output, array, at_hand)
        return at_hand[name]

    def _as_declared(self, name: str, array: Array) -> Array:
        return array.astype(np.float32, copy=False) if self.element_type(name) == TensorProto.FLOAT else array

    def _keep(self, name: str, array: Array, at_hand: dict[str, Array]) -> None:
        at_hand[name] = array
        if not self.is_constant(name) or array.size <= LARGEST_KEPT_CONSTANT:
            self.values.setdefault(name, array)

    def _read(self, tensor: TensorProto) -> Array:
        if tensor.data_location == TensorProto.EXTERNAL:
            original, tensor = tensor, TensorProto()  # Reading fills the message, which must not stay in the model.
            tensor.CopyFrom(original)
        try:
            return np.asarray(onnx.numpy_helper.to_array(tensor, str(self._folder)))
        except (onnx.checker.ValidationError, OSError, TypeError, ValueError) as error:
            raise ModelError(f'the data of "{tensor.name}" cannot be read: {error}') from error


def spread_over(shape: Shape, parameter: Array, node: Node) -> Array:
    """The scales or zero points of a QuantizeLinear or DequantizeLinear, in a form that broadcasts to `shape`."""
    if parameter.size == 1:
        return parameter.reshape(())
    axis = node.get("axis", 1) % len(shape)
    if block := node.get("block_size"):
        return parameter.take(np.arange(shape[axis]) // block, axis)
    return parameter.reshape([-1] + [1] * (len(shape) - 1 - axis))


def dequantize(node: Node, raw: Array, scale: Array, zero_point: Array | None = None) -> Array:
    wide = np.float64 if raw.dtype == np.int32 else np.float32  # A bias must give back its 32 bits.
    offset = 0 if zero_point is None else spread_over(list(raw.shape), zero_point.astype(wide), node)
    real = np.asarray((raw.astype(wide) - offset) * spread_over(list(raw.shape), scale.astype(wide), node))
    return real if raw.dtype == np.int32 and scale.dtype == np.float32 else real.astype(scale.dtype)


def evaluate(node: Node, feeds: dict[str, Array]) -> list[Array]:
    if node.op == "DequantizeLinear":
        return [dequantize(node, *(feeds[name] for name in node.inputs if name))]
    inputs, outputs = ([onnx.ValueInfoProto(name=name) for name in names if name] for names in (feeds, node.outputs))
    lone = onnx.helper.make_graph([node.to_proto()], "node", inputs, outputs)
    return [np.asarray(each) for each in ReferenceEvaluator(lone, opsets={"": node.opset}).run(None, feeds)]
