"""Matrix products: `fully_connected` where the second factor is a constant matrix, and otherwise `gemm`."""

import math
from dataclasses import replace

import numpy as np

from ..graph import Graph
from ..node import Node, Shape
from .layer import FLOATS, Converter, Layer, Operand, Recognizer, broadcast, operand, setting
from .pattern import Either, Number, Op, Value, matches_at


def fully_connected(
    graph: Graph, source: str, weights: Operand, result: str, formats: tuple[str, ...] = FLOATS
) -> Layer:
    out_features, depth = weights.shape
    src = operand(graph, source, [graph.size(source) // max(depth, 1), depth], formats)
    dst = operand(graph, result, [src.shape[0], out_features], FLOATS if formats == FLOATS else ())
    fields = {"shape": src.shape, "out_features": out_features}
    last_axis = len(graph.shape(result)) - 1
    return Layer("fully_connected", fields, {"src": src, "weights": weights, "dst": dst}, channel_axes=[last_axis])


def transposed(matrix: Operand) -> Operand:
    return replace(matrix, shape=matrix.shape[::-1], arrange=np.transpose)


def gemm(graph: Graph, node: Node) -> Layer:
    a, b, dst = (operand(graph, name) for name in (*node.inputs[:2], node.output()))
    (m, n), c = dst.shape, node.input(2)
    transpose_a, transpose_b = bool(node.get("transA")), bool(node.get("transB"))
    alpha, beta = node.get("alpha", 1), node.get("beta", 1) if c else 0
    adds_a_bias = beta == 1 and graph.shape(c) in ([n], [1, n])
    if b.is_constant and alpha == 1 and (beta == 0 or adds_a_bias) and not transpose_a:
        layer = fully_connected(graph, a.value, b if transpose_b else transposed(b), dst.value)
        if beta:
            layer.operands["bias"] = operand(graph, c, [n])
        return layer
    fields = {
        "m": m,
        "n": n,
        "k": a.shape[0 if transpose_a else 1],
        "alpha": setting(alpha, "alpha"),
        "beta": setting(beta, "beta"),
        "transpose_a": transpose_a,
        "transpose_b": transpose_b,
    }
    return Layer("gemm", fields, {"a": a, "b": b, **({"c": broadcast(graph, c, [m, n])} if beta else {}), "dst": dst})


def batched(graph: Graph, a_name: str, b_name: str, result: str, formats: tuple[str, ...], swaps: list[bool]) -> Layer:
    """`swaps` says of each factor whether its last two axes are to be swapped."""
    a, b = graph.shape(a_name), graph.shape(b_name)
    a, b = [1, *a] if len(a) == 1 else a, [*b, 1] if len(b) == 1 else b
    outer = list(np.broadcast_shapes(tuple(a[:-2]), tuple(b[:-2])))
    if math.prod(b[:-2]) == 1 and not swaps[0]:  # With a single matrix b, the batches of a are just more rows.
        a, b, outer = [math.prod(a[:-1]), a[-1]], b[-2:], []
    batch = math.prod(outer)
    (m, k), n = a[:-3:-1] if swaps[0] else a[-2:], b[-2 if swaps[1] else -1]
    fields: dict[str, object] = {"m": m, "n": n, "k": k, "batch": batch}

    def factor(side: str, name: str, shape: Shape, is_swapped: bool) -> Operand:
        """One that repeats along only some of the outer axes gets its full size."""
        if is_swapped:
            fields[f"transpose_{side}"] = True
        if math.prod(shape[:-2]) == 1:
            fields.update({"shared": side} if batch > 1 else {})
            return operand(graph, name, shape[-2:], formats)
        whole = outer + shape[-2:]
        return operand(graph, name, [batch, *shape[-2:]], formats, arrange=lambda x: np.broadcast_to(x, whole))

    operands = {"a": factor("a", a_name, a, swaps[0]), "b": factor("b", b_name, b, swaps[1])}
    dst = operand(graph, result, [batch, m, n][batch == 1 :], FLOATS if formats == FLOATS else ())
    return Layer("gemm", fields, operands | {"dst": dst})


def matmul(graph: Graph, node: Node, formats: tuple[str, ...] = FLOATS) -> Layer:
    a, b = node.inputs[:2]
    if graph.is_constant(b) and len(graph.shape(b)) == 2:
        return fully_connected(graph, a, transposed(operand(graph, b, formats=formats)), node.output(), formats)
    return batched(graph, a, b, node.output(), formats, [False, False])


def swaps_last_axes(node: Node) -> bool:
    order = node.get("perm", [])
    return len(order) > 1 and order == [*range(len(order) - 2), len(order) - 1, len(order) - 2]


FUSED_PRODUCT = Number("alpha") * Op("MatMul", *(Either(Op("Transpose", Value(name)), Value(name)) for name in "ab"))


def fused_matmul(graph: Graph, root: Node) -> Layer | None:
    """The transposes and the factor that one node of ONNX Runtime has around its product."""
    for found in matches_at(graph, root, FUSED_PRODUCT) if root.origin.op.endswith("MatMul") else []:
        (product,), transposes = found.nodes_of("MatMul"), found.nodes_of("Transpose")
        is_one_node = all(node.origin == root.origin for node in found.nodes) and len(found.nodes) > 1
        if is_one_node and all(map(swaps_last_axes, transposes)):
            swaps = [graph.producer(name) in transposes for name in product.inputs]
            layer = batched(graph, found.values["a"], found.values["b"], root.output(), FLOATS, swaps)
            layer.fields["alpha"], layer.nodes = setting(found.numbers["alpha"], "alpha"), list(found.nodes)
            return layer
    return None


CONVERTERS: dict[str, Converter] = {"Gemm": gemm, "MatMul": matmul}
RECOGNIZERS: list[Recognizer] = [fused_matmul]
