"""Lets a lowering write the standard nodes that an operator stands for."""

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

import numpy as np
import onnx

from ..graph import Graph
from ..node import Node, Shape

OPSET = 23


class Sink(Protocol):
    graph: Graph

    def fresh_name(self) -> str: ...

    def add(self, node: Node) -> None: ...

    def resolve(self, name: str) -> str: ...


class Builder:
    def __init__(self, sink: Sink, node: Node) -> None:
        self.graph = sink.graph
        self._sink, self._node = sink, node

    def __call__(self, op: str, *inputs: str | Shape, **attributes: Any) -> str:
        """Adds a node, and gives its output. A list among the inputs becomes a constant."""
        return self.several(op, 1, *inputs, **attributes)[0]

    def several(self, op: str, count: int, *inputs: str | Shape, **attributes: Any) -> list[str]:
        outputs = [self._sink.fresh_name() for _ in range(count)]
        names = [each if isinstance(each, str) else self.constant(np.array(each, np.int64)) for each in inputs]
        while names and not names[-1]:
            names.pop()
        settings = [onnx.helper.make_attribute(name, value) for name, value in attributes.items()]
        self._sink.add(Node(op, names, outputs, settings, OPSET, self._node.origin))
        return [self._sink.resolve(name) for name in outputs]

    def constant(self, value: Any, like: str = "") -> str:
        name = self._sink.fresh_name()
        dtype = onnx.helper.tensor_dtype_to_np_dtype(self.graph.element_type(like)) if like else None
        self.graph.add_constant(name, np.asarray(value, dtype))
        return name

    def plus(self, value: str, optional: str) -> str:
        return self("Add", value, optional) if optional else value

    def part(self, value: str, axis: int, start: int, end: int) -> str:
        return self("Slice", value, [start], [end], [axis])

    def parts(self, value: str, axis: int, sizes: Shape) -> list[str]:
        return [self.part(value, axis, sum(sizes[:i]), sum(sizes[: i + 1])) for i in range(len(sizes))]


# Gives the values that stand for the node's outputs, with "" for those that it cannot give.
Lowering: TypeAlias = Callable[[Builder, Node], list[str]]
