"""Joins neighbouring layers as an inference runtime does, provided that nothing else reads the value in between."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..graph import Graph
from ..node import Array
from .layer import FLOATS, Layer, Operand, filled
from .quantization import WEIGHTED, dequantizer_of

NORMS = ("layer_norm", "rms_norm", "group_norm")
GATES = ("swish", "gelu", "gelu_tanh", "sigmoid", "relu")
FUSED_ACTIVATIONS = (*GATES, "clip", "leaky_relu", "elu", "tanh", "softplus", "hard_swish", "hard_sigmoid", "abs")

# Joins a layer with one that reads its result as the named operand.
Rule = Callable[[Graph, Layer, Layer, str], Layer | None]


def joined(before: Layer, after: Layer, **operands: Operand) -> Layer:
    dst = replace(after.dst, shape=before.dst.shape)
    return replace(before, operands=before.operands | operands | {"dst": dst}, nodes=before.nodes + after.nodes)


def other_input(layer: Layer, role: str) -> Operand:
    return layer.operands["b" if role == "a" else "a"]


def channel_constant(graph: Graph, before: Layer, after: Layer, role: str) -> Operand | None:
    """The constant of an elementwise layer as one value for each channel of `before`, if it varies no further."""
    if after.kind != "elementwise" or not before.channel_axes or "activation" in before.fields:
        return None
    constant, shape = other_input(after, role), graph.shape(before.dst.value)
    own = [1] * (len(shape) - len(constant.shape)) + constant.shape
    channels = [size if axis in before.channel_axes else 1 for axis, size in enumerate(shape)]
    fits = after.dst.shape == shape and all(size in (1, most) for size, most in zip(own, channels, strict=True))
    if not fits or not constant.is_constant:
        return None
    row = [shape[axis] for axis in before.channel_axes]
    return constant.computed(lambda: np.broadcast_to(constant.read(), channels), shape=row)


def combined(operation: Callable[[Array, Array], Array], own: Operand, constant: Operand, ones: int = 0) -> Operand:
    def values() -> Array:
        return operation(own.read().astype(np.float64), constant.read().reshape(constant.shape + [1] * ones))

    return own.computed(values, format=constant.format)


def affine(graph: Graph, before: Layer, after: Layer, role: str) -> Layer | None:
    """Folds a bias, a batch normalization, or the scale of a norm."""
    constant, own = channel_constant(graph, before, after, role), before.operands
    if constant is None or not own.get("bias", constant).is_constant:
        return None
    is_free = before.kind != "fully_connected" or after.nodes[0].origin.op == "BatchNormalization"
    if after.fields["op"] == "add" and before.kind != "rms_norm" and (is_free or "bias" not in own):
        return joined(before, after, bias=combined(np.add, own.get("bias", filled(constant.shape, "", 0)), constant))
    name = "scale" if before.kind in NORMS else "weights"
    is_plain = own[name].is_constant and own[name].format in FLOATS and not dequantizer_of(graph, own[name])
    if after.fields["op"] != "mul" or not is_free or not is_plain:
        return None
    ones = len(own[name].shape) - len(constant.shape)
    if before.kind == "transposed_convolution":  # Its output channels are the second axis of its weights.
        if before.fields["groups"] > 1:
            return None
        ones -= 1
    scaled = {name: combined(np.multiply, own[name], constant, ones)}
    return joined(
        before, after, **scaled | ({"bias": combined(np.multiply, own["bias"], constant)} if "bias" in own else {})
    )


def cast_back(graph: Graph, before: Layer, after: Layer, role: str) -> Layer | None:
    """A pattern of a 16-bit model that works in f32."""
    is_cast = after.nodes[0].op == "Cast" and after.dst.format == before.first.format != before.dst.format
    return joined(before, after) if is_cast and after.dst.format in FLOATS and before.kind != "convert" else None


def gate(graph: Graph, before: Layer, after: Layer, role: str) -> Layer | None:
    if before.kind != "activation" or after.kind != "elementwise" or after.fields["op"] != "mul":
        return None
    up = other_input(after, role)
    is_gated = not up.is_constant and up.value not in (before.dst.value, before.first.value)
    if not is_gated or up.shape != before.dst.shape or before.fields["activation"].split(":")[0] not in GATES:
        return None
    return Layer("glu", before.fields, {"gate": before.first, "up": up, "dst": after.dst}, after.nodes + before.nodes)


def activation(graph: Graph, before: Layer, after: Layer, role: str) -> Layer | None:
    takes_one = before.kind in (*WEIGHTED, "elementwise", "group_norm") and "activation" not in before.fields
    if not takes_one or after.kind != "activation" or after.fields["activation"].split(":")[0] not in FUSED_ACTIVATIONS:
        return None
    return replace(joined(before, after), fields=before.fields | {"activation": after.fields["activation"]})


def apply(graph: Graph, layers: list[Layer], *rules: Rule) -> list[Layer]:
    kept: dict[Layer, None] = {}
    makers: dict[str, Layer] = {}
    for layer in layers:
        for role, operand in layer.inputs.items():
            before = makers.get(operand.value) if operand.value else None
            if before is None or not graph.is_read_only_by(operand.value, layer.nodes):
                continue
            if result := next(filter(None, (rule(graph, before, layer, role) for rule in rules)), None):
                del kept[before]
                layer = result
                break
        kept[layer], makers[layer.dst.value] = None, layer
    return list(kept)


def fuse(graph: Graph, layers: list[Layer]) -> list[Layer]:
    """A gate has the first claim on its activation."""
    return apply(graph, apply(graph, apply(graph, layers, affine, cast_back), gate), activation)
