"""The attention layer, from its operands and whatever masks the model applies."""

import functools
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..graph import Graph
from ..node import ATTENTION, Array, Node, Shape, require
from .layer import FIXED, Converter, Layer, Operand, operand, setting, strides_repeating

# A score with this added has no weight left, even in double.
HIDDEN = -1e4


@dataclass(frozen=True)
class Mask:
    value: str
    shape: Shape  # It broadcasts to [batch, heads, queries, keys].
    filler: float | None = None  # Of a mask of flags: what the scores of hidden keys gain.
    shows: bool = True  # The flag of a visible key.
    spread: Shape | None = None  # What it is broadcast to before it takes `shape`.

    def read(self, graph: Graph) -> Array:
        values = graph.value(self.value)
        added = values if self.filler is None else np.where(values == self.shows, 0, self.filler)
        return np.broadcast_to(added.astype(np.float32), self.spread or added.shape).reshape(self.shape)


def total_of(graph: Graph, masks: list[Mask]) -> Array:
    return functools.reduce(np.add, (mask.read(graph) for mask in masks))


def causal_fields(added: Array, queries: int, keys: int) -> dict[str, Any] | None:
    """The fields that do what a constant mask does, if any do."""
    visible = added == 0
    if not np.all(visible | (added <= HIDDEN)):
        return None
    if visible.all():
        return {}
    window = int(visible.sum(-1).max())
    for causal, offset in (("top_left", 0), ("bottom_right", keys - queries)):
        age = np.arange(queries)[:, None] + offset - np.arange(keys)
        if offset >= 0 and window > 0 and np.all(visible == ((age >= 0) & (age < window))):
            return {"causal": causal} | ({"window": window} if age.max() >= window else {})
    return None


def add_masks(graph: Graph, layer: Layer, masks: list[Mask]) -> None:
    whole = [layer.fields[name] for name in ("batch", "heads", "queries", "keys")]
    for mask in list(masks):
        is_plain = "causal" not in layer.fields and "window" not in layer.fields
        fields = causal_fields(mask.read(graph), *whole[2:]) if graph.is_constant(mask.value) else None
        if fields == {} or (fields and is_plain):
            layer.fields |= fields
            masks.remove(mask)
    if not masks:
        return
    own = list(np.broadcast_shapes(*(tuple(mask.shape) for mask in masks)))
    require(list(np.broadcast_shapes(tuple(own), tuple(whole))) == whole, "its mask does not fit its scores")
    is_boolean = all(mask.filler == -math.inf for mask in masks)
    layer.fields["mask"] = "boolean" if is_boolean else "additive"
    formats = {operand(graph, mask.value).format for mask in masks if graph.is_float(mask.value)}
    layer.operands["mask"] = Operand(
        whole,
        FIXED if is_boolean else "f32" if "f32" in formats else layer.first.format,
        lambda: np.broadcast_to(total_of(graph, masks) == 0 if is_boolean else total_of(graph, masks), whole),
        is_known=all(graph.is_known(mask.value) for mask in masks),
        strides=None if math.prod(own) == math.prod(whole) else strides_repeating(own, whole),
    )


def attention(graph: Graph, operands: dict[str, Operand], masks: list[Mask], fields: dict[str, Any]) -> Layer:
    (batch, heads, queries, size), k, v = (operands[name].shape for name in "qkv")
    require(k[:3] == v[:3] and [k[0], k[3]] == [batch, size] and heads % k[1] == 0, "its q, k and v do not fit")
    sizes = {"batch": batch, "heads": heads, "kv_heads": k[1], "queries": queries, "keys": k[2], "head_size": size}
    fields = {name: value for name, value in fields.items() if value and value != "none"}
    if math.isclose(fields.get("scale", 0), size**-0.5, rel_tol=3e-7):
        del fields["scale"]
    fields |= {name: setting(fields[name], name, 1e-10, 1e10) for name in ("scale", "softcap") if name in fields}
    layer = Layer("attention", sizes | {"value_size": v[3]} | fields, operands)
    add_masks(graph, layer, masks)
    return layer


def by_heads(graph: Graph, name: str, heads: int) -> Operand:
    """A tensor of three dimensions has its heads inside its positions."""
    whole = operand(graph, name)
    if len(whole.shape) == 4:
        return whole
    batch, length, width = whole.shape
    return replace(
        whole,
        shape=[batch, heads, length, width // heads],
        arrange=lambda array: array.reshape(batch, length, heads, -1).swapaxes(1, 2),
        strides=[length * width, width // heads, width, 1] if length > 1 and heads > 1 else None,
    )


def operator(graph: Graph, node: Node) -> Layer:
    heads, kv_heads = node.get("heads"), node.get("kv_heads")
    values = zip(
        ("q", "k", "v", "dst"), [*node.inputs[:3], node.output()], (heads, kv_heads, kv_heads, heads), strict=True
    )
    operands = {role: by_heads(graph, name, count) for role, name, count in values}
    masks = [Mask(name, graph.shape(name), None if graph.is_float(name) else -math.inf) for name in node.inputs[3:]]
    return attention(graph, operands, masks, node.settings("scale", "causal", "window", "softcap"))


CONVERTERS: dict[str, Converter] = {ATTENTION: operator}
