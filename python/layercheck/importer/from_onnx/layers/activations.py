"""Activation functions, be they one operator or the several that exporters spell them with."""

import math

from ..graph import Graph
from ..node import Node, require
from .layer import Converter, Layer, Recognizer, operand, setting, short_float, within_rank
from .pattern import Match, Number, Op, Pattern, Value, matches_at

PLAIN = {
    "Relu": "relu",
    "Sigmoid": "sigmoid",
    "Tanh": "tanh",
    "Softplus": "softplus",
    "HardSwish": "hard_swish",
    "Abs": "abs",
    "Sqrt": "sqrt",
    "Exp": "exp",
    "Log": "log",
    "Erf": "erf",
    "Sin": "sin",
    "Cos": "cos",
    "Neg": "linear:-1:0",
}
WITH_ATTRIBUTES = {
    "LeakyRelu": ("leaky_relu", {"alpha": 0.01}),
    "Elu": ("elu", {"alpha": 1.0}),
    "Swish": ("swish", {"alpha": 1.0}),
    "HardSigmoid": ("hard_sigmoid", {"alpha": 0.2, "beta": 0.5}),
}


def spelled(name: str, *arguments: float) -> str:
    numbers = [setting(each, "parameter") for each in arguments]
    defaults = {"swish": [1.0], "hard_sigmoid": [short_float(1 / 6), 0.5]}
    return name if numbers == defaults.get(name) else ":".join([name, *map(str, numbers)])


def clip(graph: Graph, node: Node) -> str:
    bounds = [graph.scalar(name) if name else None for name in map(node.input, (1, 2))]
    low, high = (limit if bound is None else bound for bound, limit in zip(bounds, (-math.inf, math.inf), strict=True))
    require(low <= high, "its bounds are in the wrong order")
    return f"clip:{short_float(low)}:{short_float(high)}"


def function_of(graph: Graph, node: Node) -> str:
    if node.op in WITH_ATTRIBUTES:
        name, defaults = WITH_ATTRIBUTES[node.op]
        return spelled(name, *(node.get(*each) for each in defaults.items()))
    if node.op == "Gelu":
        return "gelu" if node.get("approximate", "none") == "none" else "gelu_tanh"
    return clip(graph, node) if node.op == "Clip" else PLAIN[node.op]


def activation(graph: Graph, function: str, source: str, result: str) -> Layer:
    shape = within_rank(graph.shape(source))
    operands = {"src": operand(graph, source, shape), "dst": operand(graph, result, shape)}
    return Layer("activation", {"shape": shape, "activation": function}, operands)


def single_operator(graph: Graph, node: Node) -> Layer:
    return activation(graph, function_of(graph, node), node.inputs[0], node.output())


def clipped(inner: Pattern, high: float) -> Pattern:
    floored = Op("Relu", inner) | Op("Max", inner, 0)
    return Op("Clip", inner, 0, high) | Op("Min", floored, high) | Op("Max", Op("Min", inner, high), 0)


def as_probability(odd: Pattern) -> Pattern:
    """x * (1 + odd) / 2"""
    return 0.5 * x * (1 + odd) | x * (0.5 + 0.5 * odd)


x = Value("x")
ROOT, CUBIC = math.sqrt(2 / math.pi), 0.044715
TANH_ARGUMENT = (
    ROOT * (x + CUBIC * x**3)
    | ROOT * x * (1 + CUBIC * x**2)
    | x * (ROOT + ROOT * CUBIC * x**2)
    | ROOT * x + ROOT * CUBIC * x**3
)
HARD_STEP = clipped(x + 3, 6) / 6
FORMULAS: list[tuple[str, Pattern]] = [
    ("gelu", as_probability(Op("Erf", x / math.sqrt(2)))),
    ("gelu_tanh", as_probability(Op("Tanh", TANH_ARGUMENT))),
    ("swish", x * Op("Sigmoid", Number("beta") * x) | x / (1 + Op("Exp", -1 * x))),
    ("hard_swish", x * HARD_STEP | x * (Op("HardSigmoid", x) | clipped(x / 6 + 0.5, 1))),
    ("hard_sigmoid", HARD_STEP | clipped(Number("alpha") * x + Number("beta"), 1)),
]


def is_usual_hard_sigmoid(found: Match) -> bool:
    pairs = ((node.get("alpha", 0.2), node.get("beta", 0.5)) for node in found.nodes_of("HardSigmoid"))
    return all(math.isclose(alpha, 1 / 6, rel_tol=1e-5) and beta == 0.5 for alpha, beta in pairs)


def formula(graph: Graph, root: Node) -> Layer | None:
    for name, pattern in FORMULAS if root.op in ("Mul", "Div", "Clip", "Min", "Max", "Cast") else []:
        for found in filter(is_usual_hard_sigmoid, matches_at(graph, root, pattern)):
            function = spelled(name, *(number for _, number in sorted(found.numbers.items())))
            layer = activation(graph, function, found.values["x"], root.output())
            layer.nodes = list(found.nodes)
            return layer
    return None


CONVERTERS: dict[str, Converter] = dict.fromkeys([*PLAIN, *WITH_ATTRIBUTES, "Gelu", "Clip"], single_operator)
RECOGNIZERS: list[Recognizer] = [formula]
