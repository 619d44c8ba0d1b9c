"""Tells what a chain of copies does by running it on numbered elements, since exporters spell each in many ways."""

import numpy as np

from ..graph import Graph, evaluate
from ..node import Array, Node
from .copies import VIEWS

MOVES = (*VIEWS, "Transpose", "Expand", "Tile", "Slice", "Concat", "Neg")


def numbered(graph: Graph, name: str) -> Array:
    return np.arange(1, graph.size(name) + 1, dtype=np.int32).reshape(graph.shape(name))


def trace(graph: Graph, value: str, source: str, depth: int = 8) -> tuple[Array, list[Node]] | None:
    """What `value` holds if `source` holds its `numbered` elements, and the nodes between. None if those do more."""
    if value == source:
        return numbered(graph, source), []
    node = graph.producer(value)
    if node is None or node.op not in MOVES or graph.is_constant(value) or depth == 0:
        return None
    feeds, nodes = {}, [node]
    for name in filter(None, node.inputs):
        if name != node.inputs[0] and node.op != "Concat":
            if not graph.is_constant(name):
                return None
            feeds[name] = graph.value(name)
        elif traced := trace(graph, name, source, depth - 1):
            feeds[name], nodes = traced[0], nodes + traced[1]
        else:
            return None
    return feeds[node.inputs[0]].reshape(graph.shape(value)) if node.op in VIEWS else evaluate(node, feeds)[0], nodes
