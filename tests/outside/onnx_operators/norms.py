"""The norms, rotary embedding and gated units."""

import numpy as np

from onnx_operators.common import run_layer


def row_norm(layer, node):
    x, axis = node.input(0), node.get("axis", -1)
    weights = {"scale": node.input(1), "bias": node.input(2)}
    operands = {name: np.broadcast_to(each, x.shape[axis:]) for name, each in weights.items() if each is not None}
    fields = {"bias": "bias" in operands} if layer == "layer_norm" else {}
    return run_layer(
        layer, {"src": x, **operands}, shape=x.shape, axis=axis, epsilon=node.get("epsilon", 1e-5), **fields
    )


def group_norm(node, groups):
    x = node.input(0)
    # Before opset 21, GroupNormalization had a scale and a bias for each group.
    scale, bias = (np.repeat(each, x.shape[1] // each.size) for each in node.inputs[1:])
    operands = {"src": x, "scale": scale, "bias": bias}
    return run_layer("group_norm", operands, shape=x.shape, groups=groups, epsilon=node.get("epsilon", 1e-5))


def rotary_embedding(node):
    x, cos, sin, positions = map(node.input, range(4))
    heads = x if x.ndim == 4 else x.reshape(*x.shape[:2], node.get("num_heads"), -1).swapaxes(1, 2)
    fields = {"tables": True} if positions is None else {"table_rows": len(cos)}
    fields |= {
        "interleaved": bool(node.get("interleaved")),
        "rotary_size": node.get("rotary_embedding_dim") or heads.shape[3],
    }
    operands = {"src": heads, "cos": cos, "sin": sin, "positions": positions}
    result = run_layer("rope", operands, shape=heads.shape, **fields)
    return result if x.ndim == 4 else result.swapaxes(1, 2).reshape(x.shape)


def glu(node, activation):
    gate, up = node.inputs
    return run_layer("glu", {"gate": gate, "up": up}, shape=gate.shape, activation=activation)


OPERATORS = {
    "GeGLU": lambda node: glu(node, "gelu_tanh" if node.get("approximate") == b"tanh" else "gelu"),
    "GroupNormalization": lambda node: group_norm(node, node.get("num_groups")),
    "InstanceNormalization": lambda node: group_norm(node, node.input(0).shape[1]),
    "LayerNormalization": lambda node: row_norm("layer_norm", node),
    "RMSNormalization": lambda node: row_norm("rms_norm", node),
    "RotaryEmbedding": rotary_embedding,
    "SwiGLU": lambda node: glu(node, f"swish:{node.get('alpha', 1)}"),
}
