"""Standard operators that are several layers, or an older spelling of one."""

import functools
import math

import numpy as np

from ..node import Node, require
from .builder import Builder, Lowering

# What comes before and after the sum.
REDUCTIONS = {
    "ReduceL1": ("Abs", "Identity"),
    "ReduceL2": ("Pow", "Sqrt"),
    "ReduceSumSquare": ("Pow", "Identity"),
    "ReduceLogSum": ("Identity", "Log"),
    "ReduceLogSumExp": ("Exp", "Log"),
}


def dropout(build: Builder, node: Node) -> list[str]:
    require(not node.input(2) or build.graph.scalar(node.input(2)) == 0, "it is in training mode")
    return [node.inputs[0]]


def cast_like(build: Builder, node: Node) -> list[str]:
    return [build("Cast", node.inputs[0], to=build.graph.element_type(node.inputs[1]), **node.settings("saturate"))]


def clip(build: Builder, node: Node) -> list[str]:
    x = node.inputs[0]
    if node.opset < 11:
        return [build("Clip", x, *(build.constant(node.get(*each), x) for each in [("min", -np.inf), ("max", np.inf)]))]
    if all(map(build.graph.is_constant, filter(None, node.inputs[1:]))):
        return []
    x = build("Max", x, node.input(1)) if node.input(1) else x
    return [build("Min", x, node.input(2)) if node.input(2) else x]


def variadic(build: Builder, node: Node) -> list[str]:
    op = node.op if node.op in ("Min", "Max") else "Add"
    if op == node.op and len(node.inputs) == 2:
        return []
    result = functools.reduce(lambda a, b: build(op, a, b), node.inputs)
    return [build("Div", result, build.constant(len(node.inputs), result)) if node.op == "Mean" else result]


def legacy_broadcast(build: Builder, node: Node) -> list[str]:
    """Before opset 7, an attribute said where the second input lines up with the first."""
    if node.opset >= 7 or node.get("axis") is None:
        return []
    a, b = (build.graph.shape(name) for name in node.inputs)
    ones = [1] * (len(a) - len(b) - node.get("axis") % len(a))
    return [build(node.op, node.inputs[0], build("Reshape", node.inputs[1], b + ones))]


def gemm(build: Builder, node: Node) -> list[str]:
    is_batched = any(build.graph.has_shape(name) and len(build.graph.shape(name)) != 2 for name in node.inputs[:2])
    require(not is_batched, "its factors are not matrices")
    return []


def batch_normalization(build: Builder, node: Node) -> list[str]:
    require(not node.get("training_mode") and not any(node.outputs[1:]), "it is in training mode")
    x, gamma, beta, mean, variance = node.inputs
    graph = build.graph
    column = graph.shape(gamma) + [1] * (len(graph.shape(x)) - 1 - len(graph.shape(gamma)))
    gamma, beta, mean, variance = (build("CastLike", name, x) for name in (gamma, beta, mean, variance))
    deviation = build("Sqrt", build("Add", variance, build.constant(node.get("epsilon", 1e-5), x)))
    factor = build("Div", gamma, deviation)
    offset = build("Sub", beta, build("Mul", mean, factor))
    return [build("Add", build("Mul", x, build("Reshape", factor, column)), build("Reshape", offset, column))]


def local_response_normalization(build: Builder, node: Node) -> list[str]:
    x, size = node.inputs[0], node.get("size")
    shape = build.graph.shape(x)
    squares = build("Reshape", build("Mul", x, x), [shape[0], 1, shape[1], math.prod(shape[2:])])
    pads = [(size - 1) // 2, 0, size // 2, 0]
    means = build(
        "Reshape", build("AveragePool", squares, kernel_shape=[size, 1], pads=pads, count_include_pad=1), shape
    )
    alpha, bias, beta = (build.constant(node.get(*each), x) for each in [("alpha", 1e-4), ("bias", 1), ("beta", 0.75)])
    return [build("Div", x, build("Pow", build("Add", build("Mul", means, alpha), bias), beta))]


def lp_normalization(build: Builder, node: Node) -> list[str]:
    x = node.inputs[0]
    norm = build("ReduceL1" if node.get("p", 2) == 1 else "ReduceL2", x, [node.get("axis", -1)])
    return [build("Div", x, build("Max", norm, build.constant(np.finfo(np.float32).tiny, x)))]


def reduction(build: Builder, node: Node) -> list[str]:
    x, axes = node.inputs[0], node.input(1) or node.get("axes", "")
    before, after = REDUCTIONS[node.op]
    terms = build("Pow", x, build.constant(2, x)) if before == "Pow" else build(before, x)
    return [build(after, build("ReduceSum", terms, axes, **node.settings("keepdims", "noop_with_empty_axes")))]


def softsign(build: Builder, node: Node) -> list[str]:
    x = node.inputs[0]
    return [build("Div", x, build("Add", build("Abs", x), build.constant(1, x)))]


def prelu(build: Builder, node: Node) -> list[str]:
    x, slope = node.inputs
    if (number := build.graph.scalar(slope)) is not None:
        return [build("LeakyRelu", x, alpha=number)]
    if node.opset < 7:
        slope = build("Reshape", slope, [-1] + [1] * (len(build.graph.shape(x)) - 2))
    return [build("Add", build("Relu", x), build("Mul", build("Clip", x, "", build.constant(0, x)), slope))]


def selu(build: Builder, node: Node) -> list[str]:
    x = node.inputs[0]
    gamma = build.constant(node.get("gamma", 1.05070102214813232421875), x)
    return [build("Mul", build("Elu", x, alpha=node.get("alpha", 1.67326319217681884765625)), gamma)]


def split(build: Builder, node: Node) -> list[str]:
    axis, count = node.get("axis", 0), len(node.outputs)
    even = [math.ceil(build.graph.shape(node.inputs[0])[axis] / count)] * count
    sizes = build.graph.integers(node.input(1)) if node.input(1) else node.get("split", even)
    return build.parts(node.inputs[0], axis, sizes)


def sequence_at(build: Builder, node: Node) -> list[str]:
    """PyTorch writes chunk and unbind as a sequence, from which it then takes each tensor."""
    graph = build.graph
    maker = graph.producer(node.inputs[0])
    if maker is None or maker.op != "SplitToSequence":
        return []
    axis, (index,) = maker.get("axis", 0), graph.integers(node.inputs[1])
    length = graph.shape(maker.inputs[0])[axis]
    sizes = graph.integers(maker.input(1)) if maker.input(1) else [1]
    if not maker.input(1) or not graph.shape(maker.input(1)):
        sizes *= math.ceil(length / sizes[0])
    start = sum(sizes[:index])
    part = build.part(maker.inputs[0], axis, start, start + sizes[index])
    return [part if maker.input(1) or maker.get("keepdims", 1) else build("Squeeze", part, [axis])]


def depth_to_space(build: Builder, node: Node) -> list[str]:
    (n, c, h, w), side = build.graph.shape(node.inputs[0]), node.get("blocksize")
    is_dcr = node.get("mode", "DCR") == "DCR"
    blocks = build("Reshape", node.inputs[0], [n, side, side, -1, h, w] if is_dcr else [n, -1, side, side, h, w])
    moved = build("Transpose", blocks, perm=[0, 3, 4, 1, 5, 2] if is_dcr else [0, 1, 4, 2, 5, 3])
    return [build("Reshape", moved, [n, c // side**2, h * side, w * side])]


def space_to_depth(build: Builder, node: Node) -> list[str]:
    (n, c, h, w), side = build.graph.shape(node.inputs[0]), node.get("blocksize")
    blocks = build("Reshape", node.inputs[0], [n, c, h // side, side, w // side, side])
    moved = build(
        "Transpose", blocks, perm=[0, 3, 5, 1, 2, 4] if node.get("mode", "DCR") == "DCR" else [0, 1, 3, 5, 2, 4]
    )
    return [build("Reshape", moved, [n, c * side**2, h // side, w // side])]


def einsum(build: Builder, node: Node) -> list[str]:
    """A product of two tensors, as transposes around a batched MatMul."""
    given, _, result = node.get("equation").replace(" ", "").partition("->")
    terms = given.split(",")
    is_plain = all(term.isalpha() and len(set(term)) == len(term) for term in [*terms, result])
    require(len(terms) == 2 and is_plain, "only a product of two tensors with every axis named is a layer")
    a, b = terms
    require(set(a) ^ set(b) <= set(result), "it sums an axis that only one tensor has")
    sizes = dict(zip(a + b, build.graph.shape(node.inputs[0]) + build.graph.shape(node.inputs[1]), strict=True))
    batch, summed = ("".join(c for c in a if c in b and (c in result) == kept) for kept in (True, False))
    rows, columns = "".join(c for c in a if c not in b), "".join(c for c in b if c not in a)

    def matrices(name: str, term: str, *groups: str) -> str:
        moved = build("Transpose", name, perm=[term.index(c) for c in batch + "".join(groups)])
        return build(
            "Reshape", moved, [sizes[c] for c in batch] + [math.prod(map(sizes.__getitem__, g)) for g in groups]
        )

    product = build("MatMul", matrices(node.inputs[0], a, rows, summed), matrices(node.inputs[1], b, summed, columns))
    order = batch + rows + columns
    return [build("Transpose", build("Reshape", product, [sizes[c] for c in order]), perm=[*map(order.index, result)])]


LOWERINGS: dict[str, Lowering] = {
    "Dropout": dropout,
    "CastLike": cast_like,
    "Clip": clip,
    **dict.fromkeys(["Sum", "Mean", "Min", "Max"], variadic),
    **dict.fromkeys(["Add", "Sub", "Mul", "Div", "Pow"], legacy_broadcast),
    "Gemm": gemm,
    "BatchNormalization": batch_normalization,
    "LRN": local_response_normalization,
    "LpNormalization": lp_normalization,
    **dict.fromkeys(REDUCTIONS, reduction),
    "Softsign": softsign,
    "PRelu": prelu,
    "Selu": selu,
    "Split": split,
    "SequenceAt": sequence_at,
    "DepthToSpace": depth_to_space,
    "SpaceToDepth": space_to_depth,
    "Einsum": einsum,
}
