"""Operators that move elements and compute nothing new."""

import math
from dataclasses import replace

import numpy as np

from ..graph import Graph
from ..node import Node, Shape, require
from .arithmetic import fewest_axes
from .layer import (
    BYTES,
    FLOATS,
    FORMATS,
    MAX_RANK,
    Converter,
    Layer,
    Operand,
    operand,
    setting,
    strides_repeating,
    within_rank,
)

# These only rename a tensor's axes, so no kernel runs for them.
VIEWS = ("Reshape", "Flatten", "Squeeze", "Unsqueeze")
MAX_INPUTS = 1024


def copied(graph: Graph, name: str, shape: Shape | None = None) -> Operand:
    return operand(graph, name, shape, FLOATS + BYTES)


def copy(kind: str, graph: Graph, node: Node, **fields: object) -> Layer:
    src = copied(graph, node.inputs[0])
    return Layer(kind, {"shape": src.shape, **fields}, {"src": src, "dst": copied(graph, node.output())})


def view(graph: Graph, node: Node) -> Layer | list[Layer]:
    """It stays only if it turns out to change the quantization."""
    source = node.inputs[0]
    has_shapes = graph.has_shape(source) and graph.has_shape(node.output())
    if not has_shapes or FORMATS.get(graph.element_type(source)) not in FLOATS:
        return []
    shape = within_rank(graph.shape(source))
    operands = {"src": copied(graph, source, shape), "dst": copied(graph, node.output(), shape)}
    return Layer("view", {"shape": shape}, operands)


def concatenate(graph: Graph, node: Node) -> Layer | list[Layer]:
    parts = [copied(graph, name) for name in node.inputs if graph.size(name)]
    if len(parts) < 2:
        return []
    require(len(parts) <= MAX_INPUTS, f"it has more than {MAX_INPUTS} inputs")
    operands = {f"src{i}": part for i, part in enumerate(parts)} | {"dst": copied(graph, node.output())}
    fields = {"shapes": [part.shape for part in parts], "axis": node.get("axis", 1) % len(parts[0].shape)}
    return Layer("concatenate", fields, operands)


def permute(graph: Graph, node: Node) -> Layer | list[Layer]:
    shape = graph.shape(node.inputs[0])
    order = node.get("perm", list(reversed(range(len(shape)))))
    require(sorted(order) == list(range(len(shape))), "its order does not name each axis once")
    if len(shape) > MAX_RANK:
        kept = [axis for axis, size in enumerate(shape) if size > 1]
        shape, order = [shape[axis] for axis in kept], [kept.index(axis) for axis in order if axis in kept]
    if len(shape) < 2:
        return []
    dst = copied(graph, node.output(), [shape[axis] for axis in order])
    return Layer("permute", {"shape": shape, "order": order}, {"src": copied(graph, node.inputs[0], shape), "dst": dst})


def slice_ranges(graph: Graph, node: Node) -> dict[str, list[int]]:
    names = ("starts", "ends", "axes", "steps")
    given = {name: graph.integers(value) for name, value in zip(names, node.inputs[1:], strict=False) if value}
    return node.settings(*names) | given


def slice_of(graph: Graph, node: Node) -> Layer:
    return copy("slice", graph, node, **slice_ranges(graph, node))


def pad(graph: Graph, node: Node) -> Layer | list[Layer]:
    pads = graph.integers(node.input(1)) if node.input(1) else node.get("pads", node.get("paddings"))
    if not any(pads):
        return []
    layer = copy("pad", graph, node, pads=pads, mode=node.get("mode", "constant"))
    require(layer.fields["mode"] == "constant" or min(pads) >= 0, "it both crops and repeats")
    if node.input(3):
        layer.fields["axes"] = graph.integers(node.input(3))
    if layer.fields["mode"] == "constant":
        require(layer.dst.format in FLOATS, "it pads with a stored number, and its scale is unknown")
        value = float(graph.value(node.input(2)).item()) if node.input(2) else node.get("value", 0.0)
        layer.fields["constant_value"] = (
            str(value) if math.isinf(value) else setting(value, "constant", -math.inf, math.inf)
        )
    return layer


def repeat(graph: Graph, node: Node) -> Layer | list[Layer]:
    """Expand and Tile are copies from a tensor with strides of 0."""
    own, whole = graph.shape(node.inputs[0]), graph.shape(node.output())
    if math.prod(own) == math.prod(whole):
        return []
    if node.op == "Tile":
        whole = [size for part, total in zip(own, whole, strict=True) for size in (total // part, part)]
        own = [size for part in own for size in (1, part)]
    own, whole = fewest_axes([own, whole])
    src = replace(
        copied(graph, node.inputs[0]),
        shape=whole,
        arrange=lambda array: np.broadcast_to(array.reshape(own), whole),
        strides=strides_repeating(own, whole),
    )
    return Layer("reshape", {"shape": whole, "to": whole}, {"src": src, "dst": copied(graph, node.output(), whole)})


def gather_from(graph: Graph, node: Node, src: Operand, axis: int) -> Layer:
    indices = operand(graph, node.inputs[1], formats=())
    axis %= len(src.shape)
    has_negative = indices.is_known and bool((indices.read() < 0).any())
    if indices.is_known:
        require(
            -src.shape[axis] <= indices.read().min() <= indices.read().max() < src.shape[axis],
            "an index is out of range",
        )
    dst = copied(graph, node.output(), src.shape[:axis] + indices.shape + src.shape[axis + 1 :])
    fields = {"shape": src.shape, "indices_shape": indices.shape, "axis": axis, "negative_indices": has_negative}
    return Layer("gather", fields, {"src": src, "indices": indices, "dst": dst})


def gather(graph: Graph, node: Node) -> Layer:
    return gather_from(graph, node, copied(graph, node.inputs[0]), node.get("axis", 0))


CONVERTERS: dict[str, Converter] = {
    **dict.fromkeys(VIEWS, view),
    "Concat": concatenate,
    "Transpose": permute,
    "Slice": slice_of,
    "Pad": pad,
    "Expand": repeat,
    "Tile": repeat,
    "Gather": gather,
}
