import math

from .functions import ALIGNMENT_MATTERS, activated_output
from .graph import Graph


def row_norm(graph: Graph) -> str | tuple[str, str]:
    x = graph.add("Add", graph.real("src"), graph.real("residual")) if graph["residual"] else graph.real("src")
    operator = "LayerNormalization"
    if graph.case.layer == "rms_norm":
        operator, graph.opset = "RMSNormalization", 23
    dst = graph.add(operator, x, graph.real("scale"), graph.real("bias"), axis=graph["axis"], epsilon=graph["epsilon"])
    return (dst, x) if graph["residual"] else dst


def group_norm(graph: Graph) -> str:
    """As PyTorch exports it. The runtime's own GroupNormalization takes the variance as E[x^2] - E[x]^2."""
    shape, groups, epsilon = graph.shape("src"), graph["groups"], graph["epsilon"]
    graph.declare(ALIGNMENT_MATTERS)
    if groups == shape[1] and len(shape) > 2:
        operands = map(graph.real, ("src", "scale", "bias"))
        return activated_output(graph, graph.add("InstanceNormalization", *operands, epsilon=epsilon))
    graph.declare_if_narrow("rounded_intermediates")
    graph.reshaped["src"] = (shape[0], groups, math.prod(shape[1:]) // groups)
    neutral = graph.constant([1] * groups), graph.constant([0] * groups)
    normal = graph.reshape(graph.add("InstanceNormalization", graph.real("src"), *neutral, epsilon=epsilon), shape)
    scale, bias = (
        graph.constant(graph.constants[name].reshape(-1, *[1] * (len(shape) - 2))) for name in ("scale", "bias")
    )
    return activated_output(graph, graph.add("Add", graph.add("Mul", normal, scale), bias))


LAYERS = {"rms_norm": row_norm, "layer_norm": row_norm, "group_norm": group_norm}
