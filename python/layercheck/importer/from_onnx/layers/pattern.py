"""Patterns are formulas, such as `x * Op("Sigmoid", x)`, that match the nodes that compute a value.

A product matches in any order and grouping, however it is spelled in Mul, Div, Neg, Pow, Sqrt and Reciprocal. Sums
match either way round, constants match by value, and casts between floats may stand anywhere.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from onnx import TensorProto

from ..graph import Graph
from ..node import Node

COMMUTATIVE = ("Add", "Max", "Min")
# A product is taken apart into at most this many nodes.
LONGEST_PRODUCT = 5
# How far a constant may be from a formula's: a step of its type, or for f32 what a programmer's six digits leave.
TOLERANCES = {TensorProto.FLOAT16: 2**-10, TensorProto.BFLOAT16: 2**-7}
F32_TOLERANCE = 1e-5


@dataclass(frozen=True)
class Match:
    values: dict[str, str] = field(default_factory=dict)
    numbers: dict[str, float] = field(default_factory=dict)
    nodes: tuple[Node, ...] = ()

    def through(self, *nodes: Node) -> Match:
        return replace(self, nodes=self.nodes + nodes)

    def nodes_of(self, op: str) -> list[Node]:
        return [node for node in self.nodes if node.op == op]


def is_float_cast(graph: Graph, node: Node | None) -> bool:
    return node is not None and node.op == "Cast" and graph.is_float(node.inputs[0]) and graph.is_float(node.output())


def is_exact_cast(graph: Graph, node: Node) -> bool:
    sides = [graph.element_type(name) for name in (node.inputs[0], node.output())]
    return sides[0] != TensorProto.DOUBLE and sides[1] in (TensorProto.FLOAT, TensorProto.DOUBLE)


def before_casts(graph: Graph, value: str, only_exact: bool = False) -> tuple[str, tuple[Node, ...]]:
    casts: tuple[Node, ...] = ()
    while not graph.is_constant(value) and (node := graph.producer(value)) and is_float_cast(graph, node):
        if only_exact and not is_exact_cast(graph, node):
            break
        value, casts = node.inputs[0], (*casts, node)
    return value, casts


class Pattern:
    def matches(self, graph: Graph, value: str, found: Match) -> Iterator[Match]:
        raise NotImplementedError

    def __or__(self, other: Pattern) -> Pattern:
        return Either(self, other)

    def __add__(self, other: Pattern | float) -> Pattern:
        return Op("Add", self, other)

    __radd__ = __add__

    def __sub__(self, other: Pattern | float) -> Pattern:
        return Op("Sub", self, other)

    def __mul__(self, other: Pattern | float) -> Pattern:
        a, b = Product.of(self), Product.of(other)
        return Product(a.coefficient * b.coefficient, a.factors + b.factors, a.number or b.number)

    __rmul__ = __mul__

    def __pow__(self, power: float) -> Pattern:
        return Product(1, ((self, power),))

    def __truediv__(self, other: Pattern | float) -> Pattern:
        return self * other**-1


@dataclass(frozen=True)
class Value(Pattern):
    """Any value, but the same one wherever the name stands."""

    name: str

    def matches(self, graph: Graph, value: str, found: Match) -> Iterator[Match]:
        value, casts = before_casts(graph, value, only_exact=True)
        if found.values.get(self.name, value) == value:
            yield replace(found, values=found.values | {self.name: value}).through(*casts)


@dataclass(frozen=True)
class Number(Pattern):
    """A constant of one element: this number, or with a name any that is finite."""

    wanted: float | str

    def matches(self, graph: Graph, value: str, found: Match) -> Iterator[Match]:
        if (number := graph.scalar(value)) is not None:
            yield from self.accepts(number, graph.element_type(value), found)

    def accepts(self, number: float, element_type: int, found: Match) -> Iterator[Match]:
        if isinstance(self.wanted, str):
            if math.isfinite(number):
                yield replace(found, numbers=found.numbers | {self.wanted: number})
        elif math.isclose(number, self.wanted, rel_tol=TOLERANCES.get(element_type, F32_TOLERANCE)):
            yield found


class Either(Pattern):
    def __init__(self, *choices: Pattern) -> None:
        self.choices = choices

    def matches(self, graph: Graph, value: str, found: Match) -> Iterator[Match]:
        for choice in self.choices:
            yield from choice.matches(graph, value, found)


def all_match(graph: Graph, pairs: list[tuple[Pattern, str]], found: Match) -> Iterator[Match]:
    if not pairs:
        yield found
        return
    (pattern, value), *rest = pairs
    for more in pattern.matches(graph, value, found):
        yield from all_match(graph, rest, more)


class Op(Pattern):
    """One node, by its first inputs."""

    def __init__(self, op: str, *inputs: Pattern | float) -> None:
        self.op, self.inputs = op, [each if isinstance(each, Pattern) else Number(each) for each in inputs]

    def matches(self, graph: Graph, value: str, found: Match) -> Iterator[Match]:
        value, casts = before_casts(graph, value)
        node = graph.producer(value)
        if node is None or node.op != self.op or node.obstacle or graph.is_constant(value):
            return
        if len(node.inputs) >= len(self.inputs):
            for inputs in itertools.permutations(node.inputs) if self.op in COMMUTATIVE else [tuple(node.inputs)]:
                yield from all_match(graph, list(zip(self.inputs, inputs, strict=False)), found.through(node, *casts))


@dataclass(frozen=True)
class Factors:
    coefficient: float
    powers: tuple[tuple[str, float], ...]
    nodes: tuple[Node, ...]

    def times(self, other: Factors) -> Factors:
        powers = dict(self.powers)
        for value, power in other.powers:
            powers[value] = powers.get(value, 0) + power
        return Factors(self.coefficient * other.coefficient, tuple(powers.items()), self.nodes + other.nodes)


def operands_with_powers(graph: Graph, node: Node) -> list[tuple[str, float]]:
    if node.op == "Pow":
        power = graph.scalar(node.inputs[1])
        return [(node.inputs[0], power)] if power and abs(power) <= 3 else []
    powers = {"Mul": (1, 1), "Div": (1, -1), "Neg": (1,), "Sqrt": (0.5,), "Reciprocal": (-1,)}.get(node.op, ())
    return list(zip(node.inputs, powers, strict=False))


def factorings(graph: Graph, value: str, power: float, depth: int) -> Iterator[Factors]:
    """The ways to write value ** power as a product, the longest first. What is under a root stays whole."""
    number = graph.scalar(value)
    if number and power % 1 == 0 and 1e-30 < abs(number) < 1e30:
        yield Factors(number**power, (), ())
        return
    result, casts = before_casts(graph, value)
    node = graph.producer(result)
    if node and depth > 0 and power % 1 == 0 and not graph.is_constant(result) and not node.obstacle:
        sides = [factorings(graph, name, power * own, depth - 1) for name, own in operands_with_powers(graph, node)]
        for parts in itertools.product(*sides) if sides else []:
            whole = Factors(-1 if node.op == "Neg" and power % 2 else 1, (), (node, *casts))
            for part in parts:
                whole = whole.times(part)
            if len({each for each in whole.nodes if each.op != "Cast"}) <= LONGEST_PRODUCT:
                yield whole
    value, casts = before_casts(graph, value, only_exact=True)
    yield Factors(1, ((value, power),), casts)


@dataclass(frozen=True)
class Product(Pattern):
    coefficient: float
    factors: tuple[tuple[Pattern, float], ...]
    number: Number | None = None  # Takes the coefficient, whatever it is.

    @staticmethod
    def of(term: Pattern | float) -> Product:
        if isinstance(term, Product):
            return term
        if isinstance(term, Number):
            return Product(1, (), term)
        return Product(1, ((term, 1),)) if isinstance(term, Pattern) else Product(term, ())

    def matches(self, graph: Graph, value: str, found: Match) -> Iterator[Match]:
        if not graph.is_float(value):
            return
        for each in factorings(graph, value, 1, LONGEST_PRODUCT - 1):
            if len(each.powers) != len(self.factors):
                continue
            types = [graph.element_type(name) for node in each.nodes for name in node.inputs if graph.is_constant(name)]
            coarsest = max(types, key=lambda own: TOLERANCES.get(own, 0), default=0)
            number = self.number or Number(self.coefficient)
            for scaled in number.accepts(each.coefficient, coarsest, found.through(*each.nodes)):
                for order in itertools.permutations(each.powers):
                    if [power for _, power in order] == [power for _, power in self.factors]:
                        pairs = [(mine[0], theirs[0]) for mine, theirs in zip(self.factors, order, strict=True)]
                        yield from all_match(graph, pairs, scaled)


def enclosed(graph: Graph, nodes: tuple[Node, ...], root: Node) -> list[Node] | None:
    """The nodes that one layer can replace, in order. None if anything else needs a value from among them.

    A cast may have other readers. It then stays in the graph.
    """
    inside = list(dict.fromkeys(nodes))
    while escaping := [
        n for n in inside if n is not root and not all(graph.is_read_only_by(v, inside) for v in n.outputs)
    ]:
        if any(node.op != "Cast" for node in escaping):
            return None
        inside = [node for node in inside if node not in escaping]
    return sorted(inside, key=lambda node: node.origin.place)


def matches_at(graph: Graph, root: Node, pattern: Pattern) -> Iterator[Match]:
    for found in pattern.matches(graph, root.output(), Match()):
        if root in found.nodes and (nodes := enclosed(graph, found.nodes, root)):
            yield replace(found, nodes=tuple(nodes))
