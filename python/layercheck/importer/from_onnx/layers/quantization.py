"""Turns a float layer between DequantizeLinear and QuantizeLinear into a quantized one, as runtimes do."""

import functools
from dataclasses import replace

import numpy as np

from ..graph import Graph
from ..node import Array, Node, if_possible
from . import low_bit
from .conversions import in_layer_order, parameters, quantized
from .copies import VIEWS
from .layer import BYTES, FIXED, FLOAT_ONLY, FLOATS, FP8, Layer, Operand, Quantization, format_of
from .requantizing import in_bytes

REQUANTIZED = "a convolution of bytes gives bytes here, where the model's gives floats"
WEIGHTED = ("convolution", "transposed_convolution", "fully_connected")
# The operands of float layers that may keep a low-bit format. The first must, for any to.
MIXED = {
    "fully_connected": ("weights", "src"),
    "gemm": ("b", "a"),
    "gather": ("src",),
}
COPIES = (
    *VIEWS,
    "Transpose",
    "Slice",
    "Concat",
    "Gather",
    "MaxPool",
    "Resize",
    "Expand",
    "Tile",
    "ReduceMax",
    "ReduceMin",
)


def dequantizer_of(graph: Graph, real: Operand) -> tuple[Node, Operand] | None:
    """Also gives the operand as a view of that node's input. Constants may be rearranged in between."""
    node = graph.producer(real.value)
    if node is None or node.obstacle or not graph.has_shape(node.input(0)):
        return None
    if node.op != "DequantizeLinear" and not real.is_constant:
        return None
    source, shape = node.input(0), graph.shape(real.value)
    raw = replace(real, value=source, source=lambda: graph.value(source))
    if node.op == "Transpose":
        return dequantizer_of(graph, replace(raw, arrange=lambda x: real.arrange(x.transpose(node.get("perm")))))
    if node.op in VIEWS:
        return dequantizer_of(graph, replace(raw, arrange=lambda x: real.arrange(x.reshape(shape))))
    return (node, raw) if node.op == "DequantizeLinear" else None


def channel_axis(layer: Layer, role: str) -> int | None:
    if role == "weights" and layer.kind == "transposed_convolution":
        return 1 if layer.fields["groups"] == 1 else None
    return 0 if role == "weights" else None


def stored_form(graph: Graph, layer: Layer, role: str, is_mixed: bool) -> tuple[Node, Operand] | None:
    if not (found := dequantizer_of(graph, layer.operands[role])):
        return None
    node, raw = found
    is_table = is_mixed and (layer.kind, role) in (("gather", "src"), ("fully_connected", "weights"))
    with if_possible():
        given = parameters(graph, node)
        if graph.element_type(raw.value) in low_bit.CODE_OFFSETS and is_table and given:
            scales, zero_points = (in_layer_order(graph, raw, each) for each in given)
            blocks = low_bit.from_dequantize(graph, raw, scales, zero_points, node.get("block_size", 0))
            return (node, blocks) if blocks else None
        raw = replace(raw, format=format_of(graph, raw.value, BYTES + FP8 if is_mixed else BYTES))
        return node, quantized(graph, raw, given, 0 if is_table else channel_axis(layer, role))
    return None


def stored_result(graph: Graph, layer: Layer) -> tuple[list[Node], Operand] | None:
    """The result as the QuantizeLinear nodes give it, if they alone read it and all do the same."""
    dst, readers = layer.dst, graph.readers(layer.dst.value)
    if dst.value in graph.outputs or any(
        node.op != "QuantizeLinear" or node.inputs[0] != dst.value for node in readers
    ):
        return None
    with if_possible():
        results = []
        for node in readers:
            name = node.output()
            raw = replace(
                dst, value=name, source=functools.partial(graph.value, name), format=format_of(graph, name, BYTES)
            )
            results.append(quantized(graph, raw, parameters(graph, node)))
        if results and all(is_stored_alike(results[0], each) for each in results[1:]):
            return readers, results[0]
    return None


def is_stored_alike(a: Operand, b: Operand) -> bool:
    return a.format == b.format and a.quantization is not None and a.quantization.is_like(b.quantization)


def with_integer_bias(layer: Layer) -> Layer:
    """In 8 bits a bias is whole numbers at scale(src) * scale(weights)."""
    if layer.kind not in WEIGHTED or "bias" not in layer.operands:
        return layer
    bias, src, weights = layer.operands["bias"], layer.first.quantization, layer.operands["weights"].quantization

    def whole_numbers() -> Array:
        assert src and weights
        steps = np.rint(bias.read().astype(np.float64) / (src.scales * weights.scales))
        return np.asarray(np.clip(steps, -(2**31), 2**31 - 1).astype(np.int32))

    is_known = bias.is_known and src is not None and weights is not None
    return replace(
        layer, operands=layer.operands | {"bias": bias.computed(whole_numbers, format=FIXED, is_known=is_known)}
    )


def has_8_bit_form(layer: Layer) -> bool:
    factors = [abs(layer.fields.get(name, 0)) for name in ("alpha", "beta")]
    has_type = layer.kind not in (*FLOAT_ONLY, "convert", "roi_align")
    return has_type and all(each == 0 or 1e-6 <= each <= 1e6 for each in factors)


def with_forms(layer: Layer, forms: dict[str, tuple[Node, Operand] | None]) -> Layer:
    found = {role: form for role, form in forms.items() if form}
    nodes = [node for node, raw in found.values() if not raw.is_constant]
    return replace(
        layer, operands=layer.operands | {role: raw for role, (_, raw) in found.items()}, nodes=layer.nodes + nodes
    )


def quantize(graph: Graph, layer: Layer) -> Layer:
    roles = [role for role, each in layer.inputs.items() if each.format != FIXED and role != "bias"]
    if layer.kind != "convert" and layer.dst.format in (*BYTES, FIXED) and layer.first.format in BYTES:
        return with_neighbouring_scales(graph, layer)
    if layer.kind == "convolution" and layer.first.format in BYTES:
        dst = in_bytes(layer.dst, layer.first.format, layer.dst.is_known)
        return with_integer_bias(replace(layer, operands=layer.operands | {"dst": replace(dst, note=REQUANTIZED)}))
    if has_8_bit_form(layer) and layer.dst.format in FLOATS and (result := stored_result(graph, layer)):
        forms = {role: stored_form(graph, layer, role, is_mixed=False) for role in roles}
        if all(forms.values()):
            layer = with_forms(
                replace(layer, operands=layer.operands | {"dst": result[1]}, nodes=layer.nodes + result[0]), forms
            )
            return with_integer_bias(layer)
    forms = {role: stored_form(graph, layer, role, is_mixed=True) for role in MIXED.get(layer.kind, ())}
    return with_forms(layer, forms) if next(iter(forms.values()), None) else layer


def with_neighbouring_scales(graph: Graph, layer: Layer) -> Layer:
    """A copy or a maximum of bytes needs no scale. It gets that of the nearest node which names one."""
    before, after = graph.producer(layer.first.value), next(iter(graph.readers(layer.dst.value)), None)
    while before and before.op in COPIES:
        before = graph.producer(before.inputs[0])
    while after and after.op in COPIES:
        after = next(iter(graph.readers(after.output())), None)
    quantization = Quantization(np.ones(1, np.float32), 0)
    for node in (before, after):
        if node and node.op in ("QuantizeLinear", "DequantizeLinear"):
            with if_possible():
                quantization = quantized(graph, layer.dst, parameters(graph, node)).quantization or quantization
    raw = {
        role: replace(each, quantization=quantization) for role, each in layer.operands.items() if each.format in BYTES
    }
    return replace(layer, operands=layer.operands | raw)


def quantize_all(graph: Graph, layers: list[Layer]) -> list[Layer]:
    """A conversion stays a layer only if some reader of its result has not taken it in."""
    layers = [quantize(graph, layer) for layer in layers]
    takers: dict[Node, list[Node]] = {}
    for layer in layers:
        for node in layer.nodes[1:]:
            takers.setdefault(node, []).extend(layer.nodes)

    def is_taken(node: Node) -> bool:
        return node in takers and (node.op == "QuantizeLinear" or graph.is_read_only_by(node.output(), takers[node]))

    kept = [layer for layer in layers if layer.kind != "convert" or not is_taken(layer.nodes[0])]
    return [
        replace(layer, kind="convert") if layer.kind == "view" else layer
        for layer in kept
        if layer.kind != "view" or (layer.dst.format in BYTES and not is_stored_alike(layer.first, layer.dst))
    ]
