"""The attention operators, as their projections, rotations and cache updates around one attention node."""

import numpy as np
import onnx

from ..node import ATTENTION, Node, require
from .builder import Builder, Lowering
from .fused_operators import rotated
from .quantized_operators import dequantized


def with_past(build: Builder, new: str, past: str, heads: int, is_output: bool) -> str:
    """Keys or values after those of the cache, which has heads outside positions."""
    shape = build.graph.shape(new)
    if len(shape) == 3 and (past or is_output):
        new = build("Transpose", build("Reshape", new, [*shape[:2], heads, -1]), perm=[0, 2, 1, 3])
    return build("Concat", past, new, axis=2) if past and build.graph.size(past) else new


def positions_in(build: Builder, value: str) -> int:
    return build.graph.shape(value)[-2]


def standard(build: Builder, node: Node) -> list[str]:
    """What this refuses is imported from the operator's definition."""
    q, k, v, mask, past_k, past_v, lengths = map(node.input, range(7))
    known = ("is_causal", "kv_num_heads", "q_num_heads", "scale", "softcap", "softmax_precision")
    node.refuse_attributes_but(*known, "qk_matmul_output_mode")
    require(not lengths and not node.output(3), "it has lengths, or outputs its scores")
    require(node.get("left_window_size", -1) < 0 and node.get("right_window_size", -1) < 0, "it has a window")
    require(not past_k or not node.get("is_causal") or positions_in(build, q) == positions_in(build, k), "it is offset")
    shapes = [build.graph.shape(name) for name in (q, k)]
    heads, kv_heads = (
        (shapes[0][1], shapes[1][1]) if len(shapes[0]) == 4 else map(node.get, ("q_num_heads", "kv_num_heads"))
    )
    k, v = (with_past(build, *pair, kv_heads, bool(node.output(1))) for pair in ((k, past_k), (v, past_v)))
    require(not mask or build.graph.shape(mask)[-1] == positions_in(build, k), "its mask is shorter than its keys")
    causal = "none" if not node.get("is_causal") else "bottom_right" if past_k else "top_left"
    fields = node.settings("scale", "softcap")
    return [build(ATTENTION, q, k, v, mask, heads=heads, kv_heads=kv_heads, causal=causal, **fields), k, v]


def padding_mask(build: Builder, node: Node, mask: str, q: str, keys: int) -> str:
    """ONNX Runtime's masks hold each sequence's length, or a 0 for each hidden key. It adds a large negative number."""
    if not mask:
        return ""
    shape, batch = build.graph.shape(mask), build.graph.shape(q)[0]
    if len(shape) == 1:
        require(shape == [batch], "its mask holds starts as well as lengths")
        visible = build("Less", build.constant(np.arange(keys), mask), build("Reshape", mask, [batch, 1, 1, 1]))
    else:
        require(len(shape) < 4 and shape[-1] == keys, "its mask is not as long as its keys")
        visible = build("Cast", build("Reshape", mask, [shape[0], 1, -1, keys]), to=onnx.TensorProto.BOOL)
    return build("Where", visible, build.constant(0, q), build.constant(node.get("mask_filter_value", -10000), q))


def attend(build: Builder, node: Node, q: str, k: str, v: str, mask: str, bias: str) -> str:
    heads = node.get("num_heads")
    masks = filter(None, [padding_mask(build, node, mask, q, positions_in(build, k)), bias])
    causal = "bottom_right" if node.get("unidirectional") else "none"
    return build(ATTENTION, q, k, v, *masks, heads=heads, kv_heads=heads, causal=causal, **node.settings("scale"))


def projected(build: Builder, node: Node) -> list[str]:
    node.refuse_attributes_but("num_heads", "scale", "mask_filter_value", "unidirectional", "qkv_hidden_sizes")
    x, weights, bias, mask, past, score_bias = map(node.input, range(6))
    if node.op.endswith("QAttention"):
        x = dequantized(build, x, node.input(3), node.input(6))
        weights = dequantized(build, weights, node.input(4), node.input(7), axis=1)
        mask, past, score_bias = node.input(5), node.input(8), ""
    sizes = node.get("qkv_hidden_sizes", [build.graph.shape(weights)[1] // 3] * 3)
    q, *cache = build.parts(build.plus(build("MatMul", x, weights), bias), 2, sizes)
    for i in (0, 1):
        before = past and build("Squeeze", build.part(past, 0, i, i + 1), [0])
        cache[i] = with_past(build, cache[i], before, node.get("num_heads"), bool(node.output(1)))
    present = node.output(1) and build("Concat", *(build("Unsqueeze", each, [0]) for each in cache), axis=0)
    return [attend(build, node, q, cache[0], cache[1], mask, score_bias), present]


def multi_head(build: Builder, node: Node) -> list[str]:
    node.refuse_attributes_but("num_heads", "scale", "mask_filter_value", "unidirectional")
    q, k, v, bias, mask, score_bias, past_k, past_v = map(node.input, range(8))
    require(k and v, "its inputs are packed")
    require(not any(node.inputs[8:]), "its cache is updated in place")
    if bias:
        width = build.graph.shape(q)[-1]
        biases = build.parts(bias, 0, [width, width, build.graph.size(bias) - 2 * width])
        pairs = zip((q, k, v), biases, strict=True)
        q, k, v = (build("Add", x, own) if len(build.graph.shape(x)) == 3 else x for x, own in pairs)
    heads = node.get("num_heads")
    k, v = (with_past(build, *pair, heads, bool(node.output(1))) for pair in ((k, past_k), (v, past_v)))
    return [attend(build, node, q, k, v, mask, score_bias), k, v]


def grouped_query(build: Builder, node: Node) -> list[str]:
    graph = build.graph
    rotary = ("do_rotary", "rotary_interleaved")
    unused = ("q_norm_epsilon", "k_norm_epsilon", "qk_norm_epsilon", "qk_output")
    node.refuse_attributes_but(
        "num_heads", "kv_num_heads", "scale", "softcap", "local_window_size", "causal", *rotary, *unused
    )
    q, k, v, past_k, past_v, last_keys, _, cos, sin, positions, score_bias = map(node.input, range(11))
    require(not any(node.inputs[11:]) and node.get("causal", 1), "it has sinks, norms or a quantized cache")
    heads, kv_heads = node.get("num_heads"), node.get("kv_num_heads")
    batch, queries, width = graph.shape(q)
    if not k:
        size = width // (heads + 2 * kv_heads)
        q, k, v = build.parts(q, 2, [heads * size, kv_heads * size, kv_heads * size])
    cached = positions_in(build, past_k) if past_k else 0
    if graph.is_known(last_keys):  # The cache may be longer than the part that is in use.
        require(len(set(graph.integers(last_keys))) == 1, "its sequences differ in length")
        cached = graph.integers(last_keys)[0] + 1 - queries
        require(cached >= 0, "its prompt is padded")
        past_k, past_v = (past and build.part(past, 2, 0, cached) for past in (past_k, past_v))
    if node.get("do_rotary"):
        positions = positions or build.constant(np.tile(np.arange(cached, cached + queries), (batch, 1)))
        interleaved = node.get("rotary_interleaved", 0)
        q, k = (rotated(build, x, cos, sin, positions, count, interleaved) for x, count in ((q, heads), (k, kv_heads)))
    k, v = (with_past(build, *pair, kv_heads, True) for pair in ((k, past_k), (v, past_v)))
    fields = node.settings("scale", "softcap") | {"window": max(node.get("local_window_size", 0), 0)}
    return [
        build(ATTENTION, q, k, v, score_bias, heads=heads, kv_heads=kv_heads, causal="bottom_right", **fields),
        k,
        v,
    ]


LOWERINGS: dict[str, Lowering] = {
    "Attention": standard,
    "com.microsoft.Attention": projected,
    "com.microsoft.QAttention": projected,
    "com.microsoft.MultiHeadAttention": multi_head,
    "com.microsoft.GroupQueryAttention": grouped_query,
}
