"""Casts, quantization, and the integer products of dynamic quantization."""

import math
from dataclasses import replace

import numpy as np

from ..graph import Graph, spread_over
from ..node import Array, Node, require
from .images import convolution
from .layer import BYTES, FLOATS, FP8, Converter, Layer, Operand, Quantization, Recognizer, operand, within_rank
from .pattern import enclosed
from .products import matmul

# The tool's range. A smaller scale belongs to a channel that has died, whose values are 0 to all purposes.
SCALE_RANGE = (2e-15, 5e14)
RANGES = {"qasymm8": (0, 255), "qasymm8_signed": (-128, 127)}
MOVED = "its weights have a zero point for each channel, which the tool lacks; they were moved to a common one"


def parameters(graph: Graph, node: Node) -> tuple[Array, Array] | None:
    """Those of a QuantizeLinear or DequantizeLinear, spread over its input. None if they depend on unknown data."""
    if not all(map(graph.is_known, filter(None, node.inputs[1:]))):
        return None
    shape = graph.shape(node.inputs[0])
    zero_points = graph.value(node.input(2)).astype(np.float32) if node.input(2) else np.zeros(())
    return spread_over(shape, graph.value(node.inputs[1]).astype(np.float32), node), spread_over(
        shape, zero_points, node
    )


def in_layer_order(graph: Graph, raw: Operand, parameter: Array) -> Array:
    return raw.laid_out(np.broadcast_to(parameter, graph.shape(raw.value)))


def by_channel(graph: Graph, raw: Operand, parameter: Array, axis: int | None) -> Array:
    """One number, or one for each index along `axis` of the operand."""
    if (parameter == parameter.flat[0]).all():
        return parameter.ravel()[:1]
    require(axis is not None, "it has a scale for each channel")
    rows = np.moveaxis(in_layer_order(graph, raw, parameter), axis or 0, 0).reshape(raw.shape[axis or 0], -1)
    require((rows == rows[:, :1]).all(), "its scales vary within a channel")
    return rows[:, 0].copy()


def quantized(graph: Graph, raw: Operand, given: tuple[Array, Array] | None, axis: int | None = None) -> Operand:
    """A raw operand with its scales. Constants that have several zero points are moved to one, and may saturate."""
    if given is None:
        return raw
    scales, zero_points = (by_channel(graph, raw, each, axis) for each in given)
    require(((scales >= 0) & (scales < SCALE_RANGE[1])).all(), "a scale is out of range")
    common = int(np.median(zero_points))
    result = replace(raw, quantization=Quantization(np.maximum(scales, np.float32(SCALE_RANGE[0])), common, axis or 0))
    if len(zero_points) == 1:
        return result
    require(raw.is_constant and raw.format in BYTES, "it has a zero point for each channel")
    shifts = (common - zero_points).reshape(-1, *[1] * (len(raw.shape) - 1 - (axis or 0)))
    return result.computed(lambda: np.clip(raw.read() + shifts, *RANGES[raw.format]), note=MOVED)


def convert(src: Operand, dst: Operand) -> Layer:
    return Layer("convert", {"shape": src.shape}, {"src": src, "dst": dst})


def cast(graph: Graph, node: Node) -> Layer:
    """A byte's number is its value at scale 1. A cast to an integer truncates, which no layer does."""
    shape, unit = within_rank(graph.shape(node.inputs[0])), Quantization(np.ones(1, np.float32), 0)
    src, dst = (
        operand(graph, node.inputs[0], shape, FLOATS + BYTES + FP8),
        operand(graph, node.output(), shape, FLOATS + FP8),
    )
    require(dst.format in FLOATS or node.get("saturate", 1), "it does not saturate")
    return convert(replace(src, quantization=unit) if src.format in BYTES else src, dst)


def linear_conversion(graph: Graph, node: Node) -> Layer:
    require(node.get("saturate", 1), "it does not saturate")
    shape, given = graph.shape(node.inputs[0]), parameters(graph, node)
    if graph.size(node.inputs[1]) > 1:  # The layer's channels lie along its first axis.
        rows = math.prod(shape[: node.get("axis", 1) % len(shape) + 1])
        shape = [rows, math.prod(shape) // rows]
    is_in = node.op == "DequantizeLinear"
    real, raw = (node.output(), node.inputs[0]) if is_in else (node.inputs[0], node.output())
    floats = operand(graph, real, within_rank(shape))
    stored = quantized(graph, operand(graph, raw, floats.shape, BYTES + FP8), given, axis=0)
    return convert(stored, floats) if is_in else convert(floats, stored)


def dynamic_quantization(graph: Graph, node: Node) -> list[Layer]:
    """It finds the range of its input, and then quantizes to it."""
    src = operand(graph, node.inputs[0], within_rank(graph.shape(node.inputs[0])))
    given = (graph.value(node.outputs[1]), graph.value(node.outputs[2])) if graph.is_known(node.output()) else None
    flat = replace(src, shape=[math.prod(src.shape)])

    def extreme(op: str) -> Layer:
        dst = src.computed(lambda: np.asarray(getattr(np, op)(src.read())), shape=[1])
        return Layer("reduce", {"shape": flat.shape, "axes": [0], "op": op}, {"src": flat, "dst": dst})

    return [
        extreme("min"),
        extreme("max"),
        convert(src, quantized(graph, operand(graph, node.output(), src.shape, BYTES), given)),
    ]


def integer_product(graph: Graph, node: Node, scales: tuple[Array | None, Array] | None = None) -> Layer:
    """A float layer on two factors of bytes. Without scales it gives the whole numbers themselves."""
    is_convolution = node.op == "ConvInteger"
    layer = convolution(graph, node, BYTES) if is_convolution else matmul(graph, node, BYTES)
    for index, (role, raw) in enumerate(layer.inputs.items()):
        scale, name = scales[index] if scales else np.ones(()), node.input(2 + index)
        if scale is not None and (not name or graph.is_known(name)):
            given = [scale, graph.value(name).astype(np.float32) if name else np.zeros(())]
            if is_convolution or index == 0:
                given = [
                    each.reshape(-1, *[1] * (len(graph.shape(raw.value)) - 1)) if each.size > 1 else each.reshape(())
                    for each in given
                ]
            layer.operands[role] = quantized(graph, raw, (given[0], given[1]), 0 if role == "weights" else None)
    layer.operands["dst"] = replace(layer.dst, format="f32")
    return layer


def scaled_integer_product(graph: Graph, root: Node) -> Layer | None:
    """cast(a b) * (scale of a * scale of b)"""
    for cast_value, factor in (root.inputs, root.inputs[::-1]) if root.op == "Mul" else ():
        widening = graph.producer(cast_value)
        product = graph.producer(widening.inputs[0]) if widening and widening.op == "Cast" else None
        if widening is None or product is None or product.op not in ("MatMulInteger", "ConvInteger"):
            continue
        join = graph.producer(factor)
        own, of_weights, nodes = "", factor, [product, widening, root]
        if not graph.is_constant(factor) and join and join.op == "Mul":
            own, of_weights = sorted(join.inputs, key=graph.is_constant)
            nodes += [join] if graph.is_read_only_by(factor, [root]) else []
        inside, shape = enclosed(graph, tuple(nodes), root), graph.shape(product.output())
        channels = shape[1:2] + [1] * (len(shape) - 2) if product.op == "ConvInteger" else shape[-1:]
        fits = (
            graph.size(of_weights) == 1
            or graph.shape(of_weights)[-len(channels) :] == channels
            and graph.size(of_weights) == channels[0]
        )
        if (
            not inside
            or widening not in inside
            or not fits
            or not graph.is_constant(of_weights)
            or (own and graph.size(own) > 1)
        ):
            continue
        first = np.ones(()) if not own else graph.value(own) if graph.is_known(own) else None
        layer = integer_product(graph, product, (first, graph.value(of_weights).astype(np.float32).ravel()))
        layer.operands["dst"] = operand(graph, root.output(), layer.dst.shape)
        return replace(layer, nodes=[product, *(node for node in inside if node is not product)])
    return None


def cast_integer_product(graph: Graph, root: Node) -> Layer | None:
    product = graph.producer(root.input(0)) if root.op == "Cast" and graph.is_float(root.output()) else None
    if (
        product is None
        or product.op not in ("MatMulInteger", "ConvInteger")
        or not enclosed(graph, (product, root), root)
    ):
        return None
    layer = integer_product(graph, product)
    layer.operands["dst"] = operand(graph, root.output(), layer.dst.shape)
    return replace(layer, nodes=[product, root])


CONVERTERS: dict[str, Converter] = {
    "Cast": cast,
    "QuantizeLinear": linear_conversion,
    "DequantizeLinear": linear_conversion,
    "DynamicQuantizeLinear": dynamic_quantization,
    "MatMulInteger": integer_product,
    "ConvInteger": integer_product,
}
RECOGNIZERS: list[Recognizer] = [scaled_integer_product, cast_integer_product]
