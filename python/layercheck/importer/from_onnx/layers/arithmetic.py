"""Elementwise operators, reductions and softmax."""

import math

from ..graph import Graph
from ..node import Node, Shape, require
from .activations import activation
from .layer import BYTES, FLOATS, MAX_RANK, Converter, Layer, filled, operand, within_rank

POWERS = {2: "square", 0.5: "sqrt", -0.5: "rsqrt"}
REDUCTIONS = {"ReduceSum": "sum", "ReduceMean": "mean", "ReduceMax": "max", "ReduceMin": "min", "ArgMax": "argmax"}


def fewest_axes(shapes: list[Shape]) -> list[Shape]:
    """Joins neighbouring axes along which the same tensors repeat. The last shape is the whole."""
    rank = len(shapes[-1])
    joined: list[Shape] = []
    for column in zip(*([1] * (rank - len(shape)) + shape for shape in shapes), strict=True):
        if joined and [size == 1 for size in joined[-1]] == [size == 1 for size in column]:
            joined[-1] = [a * b for a, b in zip(joined[-1], column, strict=True)]
        elif column[-1] != 1 or not joined:
            joined.append(list(column))
    return [list(shape) for shape in zip(*joined, strict=True)]


def elementwise(graph: Graph, node: Node) -> Layer:
    a, b = node.inputs
    exponent = graph.scalar(b) if node.op == "Pow" else None
    if exponent in POWERS:
        return activation(graph, POWERS[exponent], a, node.output())
    shapes = [graph.shape(name) for name in (a, b, node.output())]
    if len(shapes[2]) > MAX_RANK:
        shapes = fewest_axes(shapes)
    first, dst = operand(graph, a, shapes[0]), operand(graph, node.output(), shapes[2])
    second = operand(graph, b, shapes[1]) if exponent is None else filled([1], first.format, exponent, is_setting=True)
    fields = {"shapes": [first.shape, second.shape], "op": node.op.lower()}
    return Layer("elementwise", fields, {"a": first, "b": second, "dst": dst})


def reciprocal(graph: Graph, node: Node) -> Layer:
    b, dst = (operand(graph, name, within_rank(graph.shape(name))) for name in (node.inputs[0], node.output()))
    operands = {"a": filled([1], b.format, 1, is_setting=True), "b": b, "dst": dst}
    return Layer("elementwise", {"shapes": [[1], b.shape], "op": "div"}, operands)


def reduced_axes(graph: Graph, node: Node) -> list[int]:
    rank = len(graph.shape(node.inputs[0]))
    given = graph.integers(node.input(1)) if node.input(1) else node.get("axes", [])
    axes = [node.get("axis", 0)] if node.op == "ArgMax" else given
    return sorted({axis % rank for axis in axes}) or ([] if node.get("noop_with_empty_axes") else list(range(rank)))


def reduce(graph: Graph, node: Node) -> Layer | list[Layer]:
    require(not node.get("select_last_index"), "it takes the last of equal values")
    op, keeps = REDUCTIONS[node.op], bool(node.get("keepdims", 1))
    formats = FLOATS if op in ("sum", "mean") else FLOATS + BYTES
    src, axes = operand(graph, node.inputs[0], formats=formats), reduced_axes(graph, node)
    if not axes:
        return []
    shape = [1 if axis in axes else size for axis, size in enumerate(src.shape) if keeps or axis not in axes]
    dst = operand(graph, node.output(), shape, () if op == "argmax" else formats)
    return Layer("reduce", {"shape": src.shape, "axes": axes, "op": op, "keep_dims": keeps}, {"src": src, "dst": dst})


def softmax(graph: Graph, node: Node) -> Layer:
    shape = graph.shape(node.inputs[0])
    axis = node.get("axis", -1 if node.opset >= 13 else 1) % len(shape)
    if node.opset < 13:  # It used to run over all the axes from this one on.
        shape = [*shape[:axis], math.prod(shape[axis:])]
    operands = {"src": operand(graph, node.inputs[0], shape), "dst": operand(graph, node.output(), shape)}
    return Layer("softmax", {"shape": shape, "axis": axis, "log": node.op == "LogSoftmax"}, operands)


CONVERTERS: dict[str, Converter] = {
    **dict.fromkeys(["Add", "Sub", "Mul", "Div", "Pow", "Min", "Max"], elementwise),
    **dict.fromkeys(REDUCTIONS, reduce),
    "Reciprocal": reciprocal,
    "Softmax": softmax,
    "LogSoftmax": softmax,
}
