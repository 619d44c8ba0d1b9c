"""Recognizes activation functions, be they one operator or the several that exporters spell them with."""

import math

import numpy as np
import onnx
from .onnx_graph import Graph, attribute, operator

# An activation as a config writes it, and the nodes that compute it, in order.
Match = tuple[str, list[onnx.NodeProto]]

PLAIN = {
    "Relu": "relu",
    "Sigmoid": "sigmoid",
    "Tanh": "tanh",
    "Softplus": "softplus",
    "HardSwish": "hard_swish",
    "Abs": "abs",
    "Sqrt": "sqrt",
}


def short_float(value: float) -> float:
    """The float32 with the fewest digits: 0.01, not 0.009999999776."""
    return float(str(np.float32(value)))


def sole_reader(graph: Graph, node: onnx.NodeProto, kind: str) -> onnx.NodeProto | None:
    readers = graph.readers(node.output[0])
    return readers[0] if len(readers) == 1 and operator(readers[0]) == kind else None


def scalar(graph: Graph, name: str) -> float | None:
    shape = graph.shape(name)
    is_scalar = graph.is_constant(name) and shape is not None and math.prod(shape) == 1
    return float(graph.value(name).item()) if is_scalar else None


def has_operand(graph: Graph, node: onnx.NodeProto, number: float) -> bool:
    return any(math.isclose(scalar(graph, name) or 0, number, rel_tol=1e-3) for name in node.input)


def clip(graph: Graph, node: onnx.NodeProto) -> str | None:
    bounds = [attribute(node, "min", -math.inf), attribute(node, "max", math.inf)]
    for side, name in enumerate(node.input[1:]):
        if name:
            bounds[side] = scalar(graph, name)
    return None if None in bounds else f"clip:{short_float(bounds[0])}:{short_float(bounds[1])}"


def single_operator(graph: Graph, node: onnx.NodeProto) -> str | None:
    match operator(node):
        case "Clip":
            return clip(graph, node)
        case "LeakyRelu":
            return f"leaky_relu:{short_float(attribute(node, 'alpha', 0.01))}"
        case "Elu":
            return f"elu:{short_float(attribute(node, 'alpha', 1))}"
        case "Swish":
            return f"swish:{short_float(attribute(node, 'alpha', 1))}"
        case "Gelu" | "com.microsoft.Gelu":
            return "gelu" if attribute(node, "approximate", "none") == "none" else None
        case other:
            return PLAIN.get(other)


def spelled_swish(graph: Graph, node: onnx.NodeProto) -> Match | None:
    product = sole_reader(graph, node, "Mul") if operator(node) == "Sigmoid" else None
    return ("swish", [node, product]) if product and node.input[0] in product.input else None


def spelled_gelu(graph: Graph, node: onnx.NodeProto) -> Match | None:
    """x * (erf(x / sqrt(2)) + 1) * 0.5, from the division on."""
    if operator(node) != "Div" or not math.isclose(scalar(graph, node.input[1]) or 0, math.sqrt(2), rel_tol=1e-3):
        return None
    nodes = [node]
    for kind in ("Erf", "Add", "Mul", "Mul"):
        reader = sole_reader(graph, nodes[-1], kind)
        if reader is None:
            return None
        nodes.append(reader)
    has_x = any(node.input[0] in product.input for product in nodes[3:])
    is_halved = any(has_operand(graph, product, 0.5) for product in nodes[3:])
    return ("gelu", nodes) if has_x and is_halved and has_operand(graph, nodes[2], 1) else None


def activation_at(graph: Graph, node: onnx.NodeProto) -> Match | None:
    """The activation whose first node this is."""
    name = single_operator(graph, node)
    return spelled_swish(graph, node) or spelled_gelu(graph, node) or ((name, [node]) if name else None)


def activation_after(graph: Graph, tensor: str) -> Match | None:
    """The activation that alone reads the tensor, and so can be fused into its producer."""
    readers = graph.readers(tensor)
    match = activation_at(graph, readers[0]) if readers and readers[0].input[0] == tensor else None
    return match if match and all(reader in match[1] for reader in readers) else None
