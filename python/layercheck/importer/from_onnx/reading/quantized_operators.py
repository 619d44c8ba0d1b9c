"""Writes each quantized operator as its float one between DequantizeLinear and QuantizeLinear."""

import functools

from ..node import Node
from .builder import Builder, Lowering


def real(build: Builder, node: Node, first: int, axis: int = 0) -> str:
    """Dequantizes the input at `first`, whose scale and zero point follow it."""
    return dequantized(build, node.input(first), node.input(first + 1), node.input(first + 2), axis)


def dequantized(build: Builder, raw: str, scale: str, zero_point: str, axis: int = 0) -> str:
    return build("DequantizeLinear", raw, scale, zero_point, axis=axis)


def requantized(build: Builder, value: str, node: Node, first: int, like: int = 0) -> list[str]:
    zero_point = node.input(first + 1) or build.constant(0, node.inputs[like])
    return [build("QuantizeLinear", value, node.inputs[first], zero_point)]


def real_bias(build: Builder, node: Node, index: int) -> str:
    if not node.input(index):
        return ""
    return dequantized(build, node.inputs[index], build("Mul", node.inputs[1], node.inputs[4]), "", axis=-1)


def convolution(build: Builder, node: Node) -> list[str]:
    window = node.settings("auto_pad", "dilations", "group", "pads", "strides")
    x = channels_first(build, node, real(build, node, 0))
    result = build("Conv", x, real(build, node, 3), real_bias(build, node, 8), **window)
    return requantized(build, channels_as_given(build, node, result), node, 6)


def matmul(build: Builder, node: Node) -> list[str]:
    return requantized(build, build("MatMul", real(build, node, 0, -2), real(build, node, 3, -1)), node, 6)


def gemm(build: Builder, node: Node) -> list[str]:
    a, b = real(build, node, 0), real(build, node, 3, 0 if node.get("transB") else 1)
    settings = node.settings("alpha", "transA", "transB")
    result = build("Gemm", a, b, real_bias(build, node, 6), beta=node.get("alpha", 1.0), **settings)
    return requantized(build, result, node, 7) if node.input(7) else [result]


def binary(op: str, build: Builder, node: Node) -> list[str]:
    return requantized(build, build(op, real(build, node, 0), real(build, node, 3)), node, 6)


def channels_first(build: Builder, node: Node, value: str) -> str:
    last = len(build.graph.shape(value)) - 1
    return build("Transpose", value, perm=[0, last, *range(1, last)]) if node.get("channels_last") else value


def channels_as_given(build: Builder, node: Node, value: str) -> str:
    rank = len(build.graph.shape(value))
    return build("Transpose", value, perm=[0, *range(2, rank), 1]) if node.get("channels_last") else value


def unary(op: str, build: Builder, node: Node) -> list[str]:
    names = ("alpha", "auto_pad", "ceil_mode", "count_include_pad", "kernel_shape", "pads", "strides")
    result = build(op, channels_first(build, node, real(build, node, 0)), **node.settings(*names))
    return requantized(build, channels_as_given(build, node, result), node, 3)


def softmax(build: Builder, node: Node) -> list[str]:
    x, axis = node.inputs[0], node.get("axis", -1)
    if node.get("opset", 13) < 13:
        x, axis = build("Flatten", x, axis=axis), 1
    result = build("Softmax", dequantized(build, x, node.input(1), node.input(2)), axis=axis)
    return [build("Reshape", *requantized(build, result, node, 3), build.graph.shape(node.inputs[0]))]


def reduce_mean(build: Builder, node: Node) -> list[str]:
    result = build("ReduceMean", real(build, node, 0), node.get("axes"), **node.settings("keepdims"))
    return requantized(build, result, node, 3)


def concatenate(build: Builder, node: Node) -> list[str]:
    parts = [real(build, node, first) for first in range(2, len(node.inputs), 3)]
    return requantized(build, build("Concat", *parts, axis=node.get("axis")), node, 0, like=2)


def dynamic_matmul(build: Builder, node: Node) -> list[str]:
    a = build("DequantizeLinear", *build.several("DynamicQuantizeLinear", 3, node.inputs[0]))
    return [build.plus(build("MatMul", a, real(build, node, 1, -1)), node.input(4))]


def matmul_to_float(build: Builder, node: Node) -> list[str]:
    a, b = (dequantized(build, node.input(i), node.input(i + 2), node.input(i + 4), -1) for i in (0, 1))
    return [build.plus(build("MatMul", a, b), node.input(6))]


def standard(build: Builder, node: Node) -> list[str]:
    return [build(node.op.rpartition(".")[2], *node.inputs, **node.settings("axis"))]


LOWERINGS: dict[str, Lowering] = {
    "QLinearConv": convolution,
    "QLinearMatMul": matmul,
    "com.microsoft.QLinearConv": convolution,
    "com.microsoft.QGemm": gemm,
    **{f"com.microsoft.QLinear{op}": functools.partial(binary, op) for op in ("Add", "Mul")},
    **{
        f"com.microsoft.QLinear{op}": functools.partial(unary, op)
        for op in ("AveragePool", "GlobalAveragePool", "LeakyRelu", "Sigmoid")
    },
    "com.microsoft.QLinearSoftmax": softmax,
    "com.microsoft.QLinearReduceMean": reduce_mean,
    "com.microsoft.QLinearConcat": concatenate,
    "com.microsoft.DynamicQuantizeMatMul": dynamic_matmul,
    "com.microsoft.MatMulIntegerToFloat": matmul_to_float,
    "com.microsoft.QuantizeLinear": standard,
    "com.microsoft.DequantizeLinear": standard,
}
