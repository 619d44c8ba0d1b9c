"""Weights with a scale for each block: MatMulNBits, GatherBlockQuantized and a blocked DequantizeLinear."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from onnx import TensorProto

from ..graph import Graph
from ..node import Array, Node, Shape, require
from .copies import gather_from
from .layer import Blocks, Converter, Layer, Operand, format_of, operand
from .products import fully_connected

BLOCK_SIZES = (16, 32, 64, 128, 256)
# What turns a stored number of the type into a code from 0 to 15.
CODE_OFFSETS = {TensorProto.INT4: 8, TensorProto.UINT4: 0}
DECODED = "its weights are in a format that the tool lacks, so they were decoded to floats"
UNROUNDED = "its accuracy_level lets a runtime quantize its input; a kernel that does must declare int8_activations"


def packed(codes: Array, multiple: int = 2) -> Array:
    """Two to a byte, in rows that are padded to a multiple of so many codes."""
    padded = np.pad(codes.astype(np.uint8), [(0, 0), (0, -codes.shape[1] % multiple)])
    return np.asarray(padded[:, 0::2] | padded[:, 1::2] << 4)


def unpacked(stored: Array, bits: int) -> Array:
    shifts = np.arange(0, 8, bits, dtype=np.uint8)
    return np.asarray((stored[..., None] >> shifts & (1 << bits) - 1).reshape(len(stored), -1))


def int4_operand(shape: Shape, block: int, has_zero_points: bool, blocks: Callable[[], Blocks]) -> Operand:
    name = f"int4:{block}:zp" if has_zero_points else f"int4:{block}"
    return Operand(shape, name, lambda: np.empty(0), is_constant=True, is_known=True, blocks=blocks)


def from_codes(shape: Shape, block: int, codes: Callable[[], Array], scales: Array, zero_points: Array) -> Operand:
    """`scales` and `zero_points` have a row for each row of codes, and a column for each block."""
    stored = packed(zero_points) if (zero_points != 8).any() else None
    return int4_operand(shape, block, stored is not None, lambda: Blocks(packed(codes(), block), scales, stored))


def from_dequantize(graph: Graph, raw: Operand, scales: Array, zero_points: Array, block: int) -> Operand | None:
    """`scales` and `zero_points` have the shape of `raw`."""
    block, offset = block or 32, CODE_OFFSETS[graph.element_type(raw.value)]
    if block not in BLOCK_SIZES or len(raw.shape) != 2 or not raw.is_constant:
        return None
    for each in (scales, zero_points):
        if not np.array_equal(each, each[:, ::block].repeat(block, 1)[:, : raw.shape[1]]):
            return None
    own = scales[:, ::block].copy(), zero_points[:, ::block] + offset
    return from_codes(raw.shape, block, lambda: raw.read().astype(np.int8) + offset, *own)


def from_bytes(graph: Graph, shape: Shape, bits: int, block: int, names: list[str], groups: str = "") -> Operand:
    """ONNX Runtime's packing. `names` are those of the codes, the scales and the zero points."""
    codes, scales, zero_points = names
    require(all(map(graph.is_constant, filter(None, [*names, groups]))), "its weights are not constants")
    require(bits in (2, 4, 8), f"its weights have {bits} bits")
    rows, count = math.prod(shape[:-1]), math.ceil(shape[-1] / block)
    are_packed = not zero_points or not graph.is_float(zero_points)

    def part(name: str) -> Array:
        return graph.value(name).reshape(rows, -1)

    def blocks() -> Blocks:
        whole = np.pad(part(codes), [(0, 0), (0, count * block // 2 - part(codes).shape[1])])
        return Blocks(whole, part(scales).reshape(*shape[:-1], count), part(zero_points) if zero_points else None)

    def decoded() -> Array:
        middle = np.full((rows, count), 1 << bits - 1)
        offsets = middle if not zero_points else unpacked(part(zero_points), bits) if are_packed else part(zero_points)
        of = graph.value(groups)[: shape[-1]] if groups else np.arange(shape[-1]) // block
        return np.asarray(
            (unpacked(part(codes), bits)[:, : shape[-1]] - offsets[:, of].astype(np.float32)) * part(scales)[:, of]
        )

    if bits == 4 and block in BLOCK_SIZES and are_packed and not groups:
        return int4_operand(shape, block, bool(zero_points), blocks)
    return Operand(shape, format_of(graph, scales), decoded, is_constant=True, is_known=True, note=DECODED)


def product(graph: Graph, node: Node) -> Layer:
    require(not node.get("weight_prepacked"), "its weights are packed for one device")
    shape, names = [node.get("N"), node.get("K")], [node.input(i) for i in (1, 2, 3)]
    weights = from_bytes(graph, shape, node.get("bits", 4), node.get("block_size"), names, node.input(4))
    layer = fully_connected(graph, node.inputs[0], weights, node.output())
    if node.get("accuracy_level") == 4:
        layer.operands["src"] = replace(layer.first, note=UNROUNDED)
    if node.input(5):
        layer.operands["bias"] = operand(graph, node.input(5))
    return layer


def gather(graph: Graph, node: Node) -> Layer:
    table, _, scales, zero_points = map(node.input, range(4))
    shape, bits, block = graph.shape(table), node.get("bits", 4), node.get("block_size", 128)
    require(node.get("quantize_axis", 1) % len(shape) == len(shape) - 1, "its blocks do not lie along the last axis")
    if graph.element_type(table) == TensorProto.UINT8:
        src = from_bytes(graph, [*shape[:-1], shape[-1] * 8 // bits], bits, block, [table, scales, zero_points])
    else:
        require(block in BLOCK_SIZES and len(shape) == 2, "its blocks have no format")
        offset = CODE_OFFSETS[graph.element_type(table)]
        middles = graph.value(zero_points).astype(np.int8) if zero_points else np.zeros(graph.shape(scales), np.int8)
        src = from_codes(
            shape, block, lambda: graph.value(table).astype(np.int8) + offset, graph.value(scales), middles + offset
        )
    return gather_from(graph, node, src, node.get("gather_axis", 0))


CONVERTERS: dict[str, Converter] = {"com.microsoft.MatMulNBits": product, "com.microsoft.GatherBlockQuantized": gather}
