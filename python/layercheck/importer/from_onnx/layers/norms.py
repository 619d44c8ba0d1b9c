"""Norms. A spelled-out one may be found without its scale and bias, which `fusion` then folds in."""

import math
from dataclasses import replace

from ..graph import Graph
from ..node import Node, Shape, require
from .arithmetic import reduced_axes
from .layer import Converter, Layer, Operand, Recognizer, broadcast, filled, operand, setting
from .pattern import Match, Number, Op, Pattern, Value, matches_at


def norm(kind: str, graph: Graph, source: str, result: str, epsilon: float, axes: list[int], **fields: int) -> Layer:
    src = operand(graph, source)
    scale = filled([src.shape[axis] for axis in axes], src.format, 1)
    operands = {"src": src, "scale": scale, "dst": operand(graph, result, src.shape)}
    if kind == "group_norm":
        require(src.shape[1] % fields["groups"] == 0, "its groups do not divide its channels")
        operands["bias"] = filled(scale.shape, src.format, 0)
    settings = {"shape": src.shape, **fields, "epsilon": setting(epsilon, "epsilon", 0, 1e10)}
    return Layer(kind, settings, operands, channel_axes=axes)


def row_norm(kind: str, graph: Graph, source: str, result: str, epsilon: float, axis: int) -> Layer:
    rank = len(graph.shape(source))
    return norm(kind, graph, source, result, epsilon, list(range(axis % rank, rank)), axis=axis % rank - rank)


def row_operand(graph: Graph, name: str, row: Shape) -> Operand:
    return operand(graph, name, row) if graph.size(name) == math.prod(row) else broadcast(graph, name, row)


def row_operator(graph: Graph, node: Node) -> Layer:
    kind = "layer_norm" if node.op == "LayerNormalization" else "rms_norm"
    layer = row_norm(kind, graph, node.inputs[0], node.output(), node.get("epsilon", 1e-5), node.get("axis", -1))
    row = layer.operands["scale"].shape
    layer.operands |= {
        role: row_operand(graph, name, row)
        for role, name in zip(("scale", "bias"), node.inputs[1:], strict=False)
        if name
    }
    return layer


def with_residual(graph: Graph, root: Node) -> Layer | None:
    """Only where one node of the model both adds and normalizes."""
    addition = graph.producer(root.input(0)) if root.op in ("LayerNormalization", "RMSNormalization") else None
    if addition is None or addition.op != "Add" or addition.origin != root.origin:
        return None
    layer = row_operator(graph, root)
    src, residual = (operand(graph, name) for name in addition.inputs)
    if src.shape != residual.shape:
        return None
    layer.operands |= {"src": src, "residual": residual, "sum": layer.operands["src"]}
    return replace(layer, fields=layer.fields | {"residual": True}, nodes=[root, addition])


def group_operator(graph: Graph, node: Node) -> Layer:
    channels = graph.shape(node.inputs[0])[1]
    groups = node.get("num_groups", channels)
    layer = norm("group_norm", graph, node.inputs[0], node.output(), node.get("epsilon", 1e-5), [1], groups=groups)
    for role, name in zip(("scale", "bias"), node.inputs[1:], strict=True):  # Opset 18 has one for each group.
        layer.operands[role] = operand(graph, name, [channels], arrange=lambda each: each.repeat(channels // each.size))
    return layer


def mean(inner: Pattern) -> Pattern:
    return Op("ReduceMean", inner)


x, epsilon, scale = Value("x"), Number("epsilon"), Value("scale")
CENTRED = x - mean(x)
BY_DEVIATION = ((mean(CENTRED**2) | mean(x**2) - mean(x) ** 2) + epsilon) ** -0.5
STANDARDIZED, BY_RMS = CENTRED * BY_DEVIATION, x * (mean(x**2) + epsilon) ** -0.5
AS_IN_TENSORFLOW = x * BY_DEVIATION * scale + (Value("bias") - mean(x) * BY_DEVIATION * scale)
FORMULAS = {"layer_norm": STANDARDIZED | STANDARDIZED * scale | AS_IN_TENSORFLOW, "rms_norm": BY_RMS | BY_RMS * scale}
# PyTorch writes a group norm as an instance norm between two reshapes.
GROUPED = Op("Reshape", Op("InstanceNormalization", x) | STANDARDIZED)


def first_axis_of_means(graph: Graph, found: Match) -> int | None:
    """None unless they all run from that axis to the last."""
    rank = len(graph.shape(found.values["x"]))
    means = found.nodes_of("ReduceMean")
    axes = reduced_axes(graph, means[0])
    are_alike = all(
        node.get("keepdims", 1) and reduced_axes(graph, node) == axes and len(graph.shape(node.inputs[0])) == rank
        for node in means
    )
    return axes[0] if are_alike and axes and axes == list(range(axes[0], rank)) else None


def formula(graph: Graph, root: Node) -> Layer | None:
    for kind, pattern in FORMULAS.items() if root.op in ("Mul", "Div", "Add", "Cast") else []:
        for found in matches_at(graph, root, pattern):
            source, axis = found.values["x"], first_axis_of_means(graph, found)
            if axis is None:
                continue
            require(graph.shape(source) == graph.shape(root.output()), "it broadcasts")
            shape, sides = graph.shape(source), (graph, source, root.output(), found.numbers["epsilon"])
            is_instance = kind == "layer_norm" and axis == 2 and len(shape) > 3
            layer = norm("group_norm", *sides, [1], groups=shape[1]) if is_instance else row_norm(kind, *sides, axis)
            for role in [role for role in ("scale", "bias") if role in found.values]:
                require(graph.is_constant(found.values[role]), "its scale or bias is no constant")
                channels = [size if i in layer.channel_axes else 1 for i, size in enumerate(shape)]
                row = [shape[i] for i in layer.channel_axes]
                layer.operands[role] = replace(broadcast(graph, found.values[role], channels), shape=row)
            return replace(layer, nodes=list(found.nodes))
    return None


def is_all(graph: Graph, name: str, number: float) -> bool:
    return graph.is_constant(name) and bool((graph.value(name) == number).all())


def grouped(graph: Graph, root: Node) -> Layer | None:
    for found in matches_at(graph, root, GROUPED) if root.op == "Reshape" else []:
        split, nodes = graph.producer(found.values["x"]), list(found.nodes)
        if split is None or split.op != "Reshape" or not graph.is_read_only_by(split.output(), nodes):
            continue
        shape, (batch, groups, *_) = graph.shape(split.inputs[0]), graph.shape(split.output())
        if operators := found.nodes_of("InstanceNormalization"):
            _, scale, bias = operators[0].inputs
            fits, added = is_all(graph, scale, 1) and is_all(graph, bias, 0), operators[0].get("epsilon", 1e-5)
        else:
            fits, added = first_axis_of_means(graph, found) == 2, found.numbers["epsilon"]
        if fits and shape == graph.shape(root.output()) and shape[0] == batch and shape[1] % groups == 0:
            layer = norm("group_norm", graph, split.inputs[0], root.output(), added, [1], groups=groups)
            return replace(layer, nodes=[*nodes, split])
    return None


CONVERTERS: dict[str, Converter] = {
    "LayerNormalization": row_operator,
    "RMSNormalization": row_operator,
    "GroupNormalization": group_operator,
    "InstanceNormalization": group_operator,
}
RECOGNIZERS: list[Recognizer] = [with_residual, grouped, formula]
