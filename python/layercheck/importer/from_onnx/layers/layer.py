"""A layer with its operands. An operand's data is read only on request, since it can be large."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
from onnx import TensorProto

from ..graph import Graph
from ..node import Array, LeftOut, Node, Shape, require

MAX_RANK = 6
MAX_CASE_BYTES = 64 << 30
FLOATS = ("f32", "f16", "bf16")
BYTES = ("qasymm8", "qasymm8_signed")
FP8 = ("f8e4m3", "f8e5m2")
FORMATS: dict[int, str] = {
    TensorProto.FLOAT: "f32",
    TensorProto.FLOAT16: "f16",
    TensorProto.BFLOAT16: "bf16",
    TensorProto.UINT8: "qasymm8",
    TensorProto.INT8: "qasymm8_signed",
    TensorProto.FLOAT8E4M3FN: "f8e4m3",
    TensorProto.FLOAT8E5M2: "f8e5m2",
}
# The format of an operand for which the layer leaves no choice, such as indices.
FIXED = ""
FLOAT_ONLY = ("rms_norm", "layer_norm", "group_norm", "rope", "glu", "attention")
OUTPUTS = ("dst", "sum")


@dataclass(frozen=True)
class Quantization:
    scales: Array  # One, or one for each channel.
    zero_point: int
    axis: int = 0

    def is_like(self, other: "Quantization | None") -> bool:
        return other is not None and self.zero_point == other.zero_point and np.array_equal(self.scales, other.scales)


@dataclass(frozen=True)
class Blocks:
    """int4 weights, in the parts that docs/formats.md describes."""

    codes: Array
    scales: Array
    zero_points: Array | None


@dataclass(frozen=True)
class Operand:
    shape: Shape
    format: str
    source: Callable[[], Array]
    value: str = ""  # The graph's value that `source` gives, if any.
    arrange: Callable[[Array], Array] = np.asarray  # From the order of `source` to the layer's.
    is_constant: bool = False
    is_known: bool = False
    is_setting: bool = False  # Like an exponent, it says what the layer does, so a config always holds it.
    quantization: Quantization | None = None
    blocks: Callable[[], Blocks] | None = None
    strides: Shape | None = None
    note: str = ""  # How it differs from the model's, if it does.

    def laid_out(self, array: Array) -> Array:
        return self.arrange(array).reshape(self.shape)

    def read(self) -> Array:
        return self.laid_out(self.source())

    def computed(self, source: Callable[[], Array], **changes: Any) -> "Operand":
        """The same operand with other data, which is in the layer's order."""
        return replace(self, source=source, value="", arrange=np.asarray, **changes)


@dataclass(eq=False)
class Layer:
    kind: str
    fields: dict[str, Any]
    operands: dict[str, Operand]
    nodes: list[Node] = field(default_factory=list)  # The first one names it.
    channel_axes: list[int] = field(default_factory=list)  # Those of the graph's result along which a bias may vary.

    @property
    def dst(self) -> Operand:
        return self.operands["dst"]

    @property
    def inputs(self) -> dict[str, Operand]:
        return {name: operand for name, operand in self.operands.items() if name not in OUTPUTS}

    @property
    def first(self) -> Operand:
        return next(iter(self.operands.values()))

    def check_limits(self) -> None:
        for operand in self.operands.values():
            require(len(operand.shape) <= MAX_RANK, f"it has more than {MAX_RANK} dimensions")
            require(0 not in operand.shape, "an input is empty")
        require(sum(4 * math.prod(each.shape) for each in self.operands.values()) <= MAX_CASE_BYTES, "it is too large")


# Makes the layer of one node.
Converter: TypeAlias = Callable[[Graph, Node], Layer | list[Layer]]
# Makes the layer of a pattern that ends in this node, and lists its nodes.
Recognizer: TypeAlias = Callable[[Graph, Node], Layer | None]


def format_of(graph: Graph, name: str, allowed: tuple[str, ...] = FLOATS) -> str:
    graph.shape(name)
    found = FORMATS.get(graph.element_type(name))
    if found is None or found not in allowed:
        spelled = TensorProto.DataType.Name(graph.element_type(name)).lower()
        raise LeftOut(f"its layer has no type {spelled}")
    return found


def operand(
    graph: Graph, name: str, shape: Shape | None = None, formats: tuple[str, ...] = FLOATS, **settings: Any
) -> Operand:
    """A value of the graph, seen in `shape`."""
    shape = graph.shape(name) if shape is None else shape
    if "arrange" not in settings:
        require(math.prod(shape) == graph.size(name), "its layer would have another shape")
    return Operand(
        shape or [1],
        format_of(graph, name, formats) if formats else FIXED,
        lambda: graph.value(name),
        name,
        is_constant=graph.is_constant(name),
        is_known=graph.is_known(name),
        **settings,
    )


def broadcast(graph: Graph, name: str, shape: Shape, **settings: Any) -> Operand:
    require(list(np.broadcast_shapes(tuple(graph.shape(name)), tuple(shape))) == shape, "its shapes do not broadcast")
    return operand(graph, name, shape, arrange=lambda array: np.broadcast_to(array, shape), **settings)


def filled(shape: Shape, format_name: str, number: float, **settings: Any) -> Operand:
    return Operand(shape, format_name, lambda: np.full(shape, number), is_constant=True, is_known=True, **settings)


def strides_repeating(own: Shape, whole: Shape) -> Shape:
    """Those of a dense tensor of the shape `own` that is read as one of the shape `whole`."""
    own = [1] * (len(whole) - len(own)) + own
    return [math.prod(own[axis + 1 :]) if own[axis] == whole[axis] else 0 for axis in range(len(whole))]


def within_rank(shape: Shape) -> Shape:
    """Joins the first axes of a tensor that has too many."""
    extra = len(shape) - MAX_RANK
    return [math.prod(shape[: extra + 1]), *shape[extra + 1 :]] if extra > 0 else shape or [1]


def short_float(value: float) -> float:
    """The float32 with the fewest digits: 0.01, not 0.009999999776."""
    return float(str(np.float32(value)))


def setting(value: float, name: str, lowest: float = -3e38, highest: float = 3e38) -> float:
    require(lowest <= value <= highest, f"its {name} is out of range")
    return short_float(value)
