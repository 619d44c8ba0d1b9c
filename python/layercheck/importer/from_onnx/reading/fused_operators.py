"""ONNX Runtime's fused operators, as the standard ones that they join. Most become one layer again."""

import numpy as np
import onnx

from ..node import Node, require
from .builder import Builder, Lowering

ACTIVATION_PARAMETERS = {
    "LeakyRelu": ["alpha"],
    "Elu": ["alpha"],
    "HardSigmoid": ["alpha", "beta"],
    "Selu": ["alpha", "gamma"],
}


def activated(build: Builder, value: str, op: str, parameters: list[float]) -> str:
    if op == "Clip":
        return build(op, value, *(build.constant(bound, value) for bound in parameters))
    return build(op, value, **dict(zip(ACTIVATION_PARAMETERS.get(op, []), parameters, strict=False))) if op else value


def convolution(build: Builder, node: Node) -> list[str]:
    window = node.settings("auto_pad", "dilations", "group", "pads", "strides")
    result = build.plus(build("Conv", *node.inputs[:3], **window), node.input(3))
    return [activated(build, result, node.get("activation", ""), node.get("activation_params", []))]


def gemm(build: Builder, node: Node) -> list[str]:
    result = build("Gemm", *node.inputs, **node.settings("alpha", "beta", "transA", "transB"))
    parameters = node.settings("activation_alpha", "activation_beta", "activation_gamma")
    return [activated(build, result, node.get("activation", ""), list(parameters.values()))]


def matmul(build: Builder, node: Node) -> list[str]:
    def factor(name: str, side: str) -> str:
        order = list(range(len(build.graph.shape(name))))
        if node.get(f"transBatch{side}"):
            order = [*order[1:-1], 0, order[-1]]
        if node.get(f"trans{side}"):
            order[-2:] = order[:-3:-1]
        return build("Transpose", name, perm=order)

    result = build("MatMul", factor(node.inputs[0], "A"), factor(node.inputs[1], "B"))
    return [result if node.get("alpha", 1) == 1 else build("Mul", result, build.constant(node.get("alpha"), result))]


def gelu(build: Builder, node: Node) -> list[str]:
    x = build("MatMul", *node.inputs[:2]) if "Gemm" in node.op else node.inputs[0]
    biased = build.plus(x, node.input(2 if "Gemm" in node.op else 1))
    return [build("Gelu", biased, approximate="tanh" if "Fast" in node.op else "none")]


def quick_gelu(build: Builder, node: Node) -> list[str]:
    x = node.inputs[0]
    return [build("Mul", x, build("Sigmoid", build("Mul", x, build.constant(node.get("alpha", 1.702), x))))]


def split_gelu(build: Builder, node: Node) -> list[str]:
    up, gate = build.parts(build("Add", *node.inputs), -1, [build.graph.size(node.inputs[1]) // 2] * 2)
    return [build("Mul", up, build("Gelu", gate))]


def bias_add(build: Builder, node: Node) -> list[str]:
    return [build("Add", build("Add", *node.inputs[:2]), node.inputs[2])]


def rms_norm(build: Builder, node: Node) -> list[str]:
    return [build("RMSNormalization", *node.inputs, **node.settings("axis", "epsilon"))]


def skip_norm(build: Builder, node: Node) -> list[str]:
    op, bias = ("RMSNormalization", 3) if "Simplified" in node.op else ("LayerNormalization", 4)
    total = build("Add", build.plus(node.inputs[0], node.input(bias)), node.inputs[1])
    return [build(op, total, *node.inputs[2:bias], epsilon=node.get("epsilon", 1e-12)), "", "", total]


def embedding_norm(build: Builder, node: Node) -> list[str]:
    tokens, segments, words, places, kinds, gamma, beta, mask, positions = map(node.input, range(9))
    if "QEmbed" in node.op:
        stored = ((node.input(2 + i), node.input(8 + i), node.input(13 + i)) for i in range(5))
        words, places, kinds, gamma, beta = (each[0] and build("DequantizeLinear", *each) for each in stored)
        positions = ""
    batch, length = build.graph.shape(tokens)
    total = build("Add", build("Gather", words, tokens), build("Gather", places, positions or [*range(length)]))
    total = build.plus(total, segments and build("Gather", kinds, segments))
    result = build("LayerNormalization", total, gamma, beta, epsilon=node.get("epsilon", 1e-12))
    lengths = build("ReduceSum", mask, [1], keepdims=0) if mask else build.constant(np.zeros(batch, np.int32))
    return [result, lengths, total]


def group_norm(build: Builder, node: Node) -> list[str]:
    x, gamma, beta, skip, bias = map(node.input, range(5))
    require(node.get("channels_last", 1) or not skip, "it adds to channels that do not lie last")
    if skip and len(build.graph.shape(skip)) == 2:
        skip = build("Unsqueeze", skip, [1, 2])
    x = total = build.plus(build.plus(x, bias), skip)
    if node.get("channels_last", 1):
        x = build("Transpose", x, perm=[0, 3, 1, 2])
    gamma, beta = (build("CastLike", name, x) for name in (gamma, beta))
    x = build("GroupNormalization", x, gamma, beta, num_groups=node.get("groups"), **node.settings("epsilon"))
    if node.get("activation"):
        x = build("Mul", x, build("Sigmoid", x))
    return [build("Transpose", x, perm=[0, 2, 3, 1]) if node.get("channels_last", 1) else x, total]


def rotary_embedding(build: Builder, node: Node) -> list[str]:
    x, positions, cos, sin = node.inputs
    require(not node.get("is_packed_batching") and node.get("scale", 1) == 1, "it is packed or scaled")
    shape, turned = build.graph.shape(x), 2 * build.graph.shape(cos)[-1]
    if len(build.graph.shape(positions)) < 2:
        steps = build.constant(np.tile(np.arange(shape[-2]), (shape[0], 1)), positions)
        positions = build("Add", positions, steps)
    heads = shape[1] if len(shape) == 4 else node.get("num_heads") or shape[2] // turned
    return [rotated(build, x, cos, sin, positions, heads, node.get("interleaved", 0))]


def rotated(build: Builder, x: str, cos: str, sin: str, positions: str, heads: int, interleaved: int) -> str:
    positions = build("Cast", positions, to=onnx.TensorProto.INT64)
    settings = {"num_heads": heads, "interleaved": interleaved, "rotary_embedding_dim": 2 * build.graph.shape(cos)[-1]}
    return build("RotaryEmbedding", x, cos, sin, positions, **settings)


LOWERINGS: dict[str, Lowering] = {
    "SimplifiedLayerNormalization": rms_norm,
    "com.microsoft.FusedConv": convolution,
    "com.microsoft.FusedGemm": gemm,
    "com.microsoft.FusedMatMul": matmul,
    "com.microsoft.TransposeMatMul": matmul,
    **{f"com.microsoft.{op}": gelu for op in ("Gelu", "BiasGelu", "FastGelu", "GemmFastGelu")},
    "com.microsoft.QuickGelu": quick_gelu,
    "com.microsoft.BiasSplitGelu": split_gelu,
    "com.microsoft.BiasAdd": bias_add,
    "com.microsoft.SkipLayerNormalization": skip_norm,
    "com.microsoft.SkipSimplifiedLayerNormalization": skip_norm,
    "com.microsoft.EmbedLayerNormalization": embedding_norm,
    "com.microsoft.QEmbedLayerNormalization": embedding_norm,
    "com.microsoft.GroupNorm": group_norm,
    "com.microsoft.SkipGroupNorm": group_norm,
    "com.microsoft.RotaryEmbedding": rotary_embedding,
}
