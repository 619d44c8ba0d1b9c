"""Activations, and the other layers that map or reduce values."""

import math

from ..job import EIGHT_BIT
from .graph import Graph

SINGLE_OPERATORS = {
    name: name.title().replace("_", "")
    for name in "relu sigmoid softplus hard_swish gelu abs sqrt exp log erf sin cos".split()
}
# Some loops start with scalar code up to an aligned address, so their bits depend on where a buffer lies.
ALIGNMENT_MATTERS = "nondeterministic"


def times(graph: Graph, value: str, factor: float) -> str:
    return value if factor == 1 else graph.add("Mul", value, graph.constant(factor))


def formula(graph: Graph, x: str) -> str:
    """Those that take several operators, in f32."""
    name, a, b = graph["activation"], graph["activation_a"], graph["activation_b"]

    def scaled(value: str, factor: float) -> str:
        return value if factor == 1 else graph.add("Mul", value, graph.constant(factor, "float32"))

    match name:
        case "tanh":
            return scaled(graph.add("Tanh", scaled(x, b)), a)
        case "swish":
            return graph.add("Mul", x, graph.add("Sigmoid", scaled(x, a)))
        case "rsqrt":
            return graph.add("Reciprocal", graph.add("Sqrt", x))
        case "linear":
            return graph.add("Add", scaled(x, a), graph.constant(b, "float32"))
    graph.refuse(f"activation {name}")


def activated(graph: Graph, x: str) -> str:
    name, a, b = graph["activation"], graph["activation_a"], graph["activation_b"]
    match name:
        case "identity":
            return x
        case "clip":
            return graph.add("Clip", x, graph.constant(a), graph.constant(b))
        case "leaky_relu" | "elu":
            return graph.add(name.title().replace("_", ""), x, alpha=a)
        case "gelu_tanh":
            return graph.add("Gelu", x, approximate="tanh")
        case "hard_sigmoid":
            return graph.add("HardSigmoid", x, alpha=a, beta=b)
        case "square":
            return graph.add("Mul", x, x)
        case "tanh" if a == b == 1:
            return graph.add("Tanh", x)
    if name == "softplus":
        graph.declare(ALIGNMENT_MATTERS)
    if name in SINGLE_OPERATORS:
        return graph.add(SINGLE_OPERATORS[name], x)
    return graph.cast(formula(graph, graph.cast(x, "float32")), graph.element) if graph.is_narrow else formula(graph, x)


def activated_output(graph: Graph, x: str) -> str:
    """A clamp goes after the quantization, if it changes anything, so that the operator before it is still fused."""
    name = graph["activation"]
    if name in ("relu", "clip") and graph.operands["dst"].format in EIGHT_BIT:
        low, high = (0, math.inf) if name == "relu" else (graph["activation_a"], graph["activation_b"])
        bounds = graph.code_of(low), graph.code_of(high)
        graph.bounds = bounds if bounds[1] - bounds[0] < 255 else None
        return x
    if name not in ("identity", "relu", "abs"):
        graph.declare_stored_before_activation()
    return activated(graph, x)


def activation(graph: Graph) -> str:
    return activated(graph, graph.real("src"))


def glu(graph: Graph) -> str:
    return graph.add("Mul", activated_output(graph, graph.real("gate")), graph.real("up"))


def elementwise(graph: Graph) -> str:
    return activated_output(graph, graph.add(graph["op"].title(), graph.real("a"), graph.real("b")))


def softmax(graph: Graph) -> str:
    if graph["beta"] != 1:
        if graph.is_narrow:
            graph.refuse("16-bit softmax with a beta")
        graph.declare("softmax_scales_first")
    scores = times(graph, graph.real("src"), graph["beta"])
    return graph.add("LogSoftmax" if graph["log"] else "Softmax", scores, axis=graph["axis"])


def reduce(graph: Graph) -> str:
    shape, axes = graph.shape("src"), sorted(graph.chosen_axes(0))
    if graph["op"] == "argmax":
        if axes[-1] - axes[0] >= len(axes):
            graph.refuse("argmax over axes that are no neighbours")
        before, after = math.prod(shape[: axes[0]]), math.prod(shape[axes[-1] + 1 :])
        graph.reshaped = {"src": (before, math.prod(shape[axis] for axis in axes), after), "dst": (before, after)}
        return graph.add("ArgMax", graph.real("src"), axis=1, keepdims=0)
    if graph["op"] in ("sum", "mean"):
        graph.declare(ALIGNMENT_MATTERS)
    if not graph["keep_dims"]:
        graph.reshaped["dst"] = tuple(1 if axis in axes else extent for axis, extent in enumerate(shape))
    return graph.add("Reduce" + graph["op"].title(), graph.real("src"), graph.integers(axes))


LAYERS = {each.__name__: each for each in (activation, glu, elementwise, softmax, reduce)}
