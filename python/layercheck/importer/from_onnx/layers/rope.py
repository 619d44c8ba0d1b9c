"""Rotary position embedding. Its tables are always operands, so scaled frequencies need no special care."""

import math
from dataclasses import replace

import numpy as np

from ..graph import Graph
from ..node import Array, Node, Shape, require
from .copies import VIEWS, slice_ranges
from .layer import Converter, Layer, Recognizer, operand
from .pattern import Op, Value, enclosed, matches_at
from .tracing import numbered, trace

PER_ELEMENT = ("Cast", "Cos", "Sin", "Mul")


def rope(graph: Graph, source: str, result: str, shape: Shape, **fields: int) -> Layer:
    operands = {"src": operand(graph, source, shape), "dst": operand(graph, result, shape)}
    return Layer("rope", {"shape": shape, **fields}, operands)


def operator(graph: Graph, node: Node) -> Layer:
    shape, positions = graph.shape(node.inputs[0]), node.input(3)
    if len(shape) == 3:  # Heads lie inside positions, so each position is a sequence of one row.
        shape = [shape[0] * shape[1], node.get("num_heads"), 1, shape[2] // node.get("num_heads")]
    turned = node.get("rotary_embedding_dim") or shape[3]
    require(turned % 2 == 0 and turned <= shape[3], "its head does not fall into pairs")
    fields = {"rotary_size": turned, "interleaved": bool(node.get("interleaved")), "tables": True}
    layer = rope(graph, node.inputs[0], node.output(), shape, **fields)
    table = [graph.shape(node.inputs[1])[0], turned // 2] if positions else [shape[0], shape[2], turned // 2]
    layer.operands |= {"cos": operand(graph, node.inputs[1], table), "sin": operand(graph, node.inputs[2], table)}
    if positions:
        rows = layer.operands["positions"] = operand(graph, positions, [shape[0], shape[2]], formats=())
        require(
            not rows.is_known or 0 <= rows.read().min() <= rows.read().max() < table[0], "a position is out of range"
        )
        layer.fields["table_rows"] = table[0]
    return layer


def halves(size: int, is_interleaved: bool) -> tuple[slice, slice]:
    return (slice(0, None, 2), slice(1, None, 2)) if is_interleaved else (slice(size // 2), slice(size // 2, None))


def repeats_in_pairs(graph: Graph, table: str, is_interleaved: bool) -> bool:
    """Whether both elements of each pair get the same angle, whatever the model's inputs are."""
    size = graph.shape(table)[-1]
    while not graph.is_constant(table):
        node = graph.producer(table)
        if node is None:
            return False
        sources = [name for name in node.inputs if graph.scalar(name) is None]
        if node.op == "Concat" and not is_interleaved:
            is_last = node.get("axis") in (-1, len(graph.shape(table)) - 1)
            return is_last and len(node.inputs) == 2 and node.inputs[0] == node.inputs[1]
        table, rank = sources[0], len(graph.shape(sources[0]))
        if node.op == "Gather":
            keeps_rows = node.get("axis", 0) % rank != rank - 1
        elif node.op == "Slice":
            keeps_rows = min(slice_ranges(graph, node).get("steps", [1])) > 0
        else:
            keeps_rows = node.op in (*VIEWS, "Expand") or (node.op in PER_ELEMENT and len(sources) == 1)
        if not keeps_rows or graph.shape(table)[-1:] != [size]:
            return False
    return bool(np.array_equal(*(graph.value(table)[..., half] for half in halves(size, is_interleaved))))


def with_tables(graph: Graph, values: dict[str, str], result: str, is_interleaved: bool, kept: slice) -> Layer | None:
    """`kept` picks one angle for each pair from a table's row."""
    whole, table = graph.shape(values["x"]), graph.shape(values["cos"])
    if table != graph.shape(values["sin"]) or len(whole) < 2 or len(table) > len(whole):
        return None
    table = [1] * (len(whole) - len(table)) + table
    if len(whole) == 4 and table[1] == 1:
        shape, heads = whole, 1
    elif table[-2] == 1:
        shape, heads = [math.prod(whole[:-2]), whole[-2], 1, whole[-1]], len(whole) - 2
    else:
        shape, heads = [math.prod(whole[:-2]), 1, *whole[-2:]], -1
    spread = [1 if axis == heads else size for axis, size in enumerate(whole[:-1])] + [whole[-1] // 2]
    layer = rope(graph, values["x"], result, shape, interleaved=is_interleaved, tables=True)
    for name in ("cos", "sin"):
        layer.operands[name] = operand(
            graph,
            values[name],
            [shape[0], shape[2], shape[3] // 2],
            arrange=lambda t: np.broadcast_to(t[..., kept], spread),
        )
    return layer


cos, sin = Value("cos"), Value("sin")
ROTATION = Value("x") * cos + Value("turned") * sin
a, b = Value("a"), Value("b")
BY_HALVES = Op("Concat", a * cos - b * sin, b * cos + a * sin)


def is_quarter_turn(before: Array, after: Array, is_interleaved: bool) -> bool:
    first, second = ((..., half) for half in halves(before.shape[-1], is_interleaved))
    return bool(np.array_equal(after[first], -before[second]) and np.array_equal(after[second], before[first]))


def rotation(graph: Graph, root: Node) -> Layer | None:
    """x * cos + rotate_half(x) * sin"""
    for found in matches_at(graph, root, ROTATION) if root.op == "Add" else []:
        source, turned, *tables = (found.values[name] for name in ("x", "turned", "cos", "sin"))
        shape = graph.shape(root.output())
        if not shape == graph.shape(source) == graph.shape(turned) or not (traced := trace(graph, turned, source)):
            continue
        nodes = enclosed(graph, (*found.nodes, *traced[1]), root)
        if not nodes or any(graph.shape(table)[-1:] != shape[-1:] for table in tables):
            continue
        for is_interleaved in (False, True):
            turns = is_quarter_turn(numbered(graph, source), traced[0], is_interleaved)
            if turns and all(repeats_in_pairs(graph, table, is_interleaved) for table in tables):
                kept, _ = halves(shape[-1], is_interleaved)
                layer = with_tables(graph, found.values, root.output(), is_interleaved, kept)
                return layer and replace(layer, nodes=nodes)
    return None


def by_halves(graph: Graph, root: Node) -> Layer | None:
    """concat(a * cos - b * sin, b * cos + a * sin), where a and b are the halves of x"""
    for found in matches_at(graph, root, BY_HALVES) if root.op == "Concat" and len(root.inputs) == 2 else []:
        cut, shape = graph.producer(found.values["a"]), graph.shape(root.output())
        if cut is None or cut.op != "Slice" or graph.shape(cut.inputs[0]) != shape:
            continue
        source, nodes = cut.inputs[0], found.nodes
        for name, half in zip("ab", halves(shape[-1], False), strict=True):
            traced = trace(graph, found.values[name], source)
            if traced is None or not np.array_equal(traced[0], numbered(graph, source)[..., half]):
                break
            nodes += tuple(traced[1])
        else:
            inside = enclosed(graph, nodes, root)
            layer = with_tables(graph, found.values | {"x": source}, root.output(), False, slice(None))
            return replace(layer, nodes=inside) if layer and inside else None
    return None


CONVERTERS: dict[str, Converter] = {"RotaryEmbedding": operator}
RECOGNIZERS: list[Recognizer] = [rotation, by_halves]
