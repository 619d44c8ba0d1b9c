"""Maps ONNX operators to layercheck's layers, fused as an inference runtime fuses them."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
from .onnx_activations import activation_after, activation_at, short_float, sole_reader
from .onnx_graph import Array, Graph, Shape, attribute, operator

MAX_RANK = 6
DTYPES: dict[int, str] = {
    onnx.TensorProto.FLOAT: "f32",
    onnx.TensorProto.FLOAT16: "f16",
    onnx.TensorProto.BFLOAT16: "bf16",
}


class LeftOut(Exception):
    """A node that no layer stands for; the text, if any, says what about it is the obstacle."""


@dataclass
class Layer:
    fields: dict[str, Any]
    nodes: list[onnx.NodeProto]
    # Gives `weights` and `bias`. It is called only on request, since they can be large.
    constants: Callable[[], dict[str, Array]] = field(default=dict)


def known_shape(graph: Graph, name: str) -> Shape:
    shape = graph.shape(name)
    if shape is None:
        raise LeftOut("shape unknown")
    if 0 in shape or len(shape) > MAX_RANK:
        raise LeftOut(f"empty, or of more than {MAX_RANK} dimensions")
    return shape or [1]


def optional_input(node: onnx.NodeProto, index: int) -> str:
    return str(node.input[index]) if index < len(node.input) else ""


def is_channel_vector(graph: Graph, name: str, channels: int) -> bool:
    shape = graph.shape(name) or []
    return graph.is_constant(name) and shape[-1:] == [channels] and math.prod(shape) == channels


def weighted_layer(
    graph: Graph, fields: dict[str, Any], nodes: list[onnx.NodeProto], weights: Callable[[], Array], bias: str
) -> Layer:
    """Adds the batch normalization and the activation that follow a layer with weights."""
    normalization = sole_reader(graph, nodes[-1], "BatchNormalization")
    has_channels_second = fields["layer"] == "convolution" or len(known_shape(graph, nodes[-1].output[0])) == 2
    if normalization and has_channels_second and all(map(graph.is_constant, normalization.input[1:])):
        nodes.append(normalization)
    else:
        normalization = None
    fields["bias"] = bool(bias or normalization)
    if activation := activation_after(graph, nodes[-1].output[0]):
        fields["activation"] = activation[0]
        nodes += activation[1]

    def constants() -> dict[str, Array]:
        matrix = weights().astype(np.float64)
        offsets = graph.value(bias).astype(np.float64).ravel() if bias else np.zeros(len(matrix))
        if normalization:
            gamma, beta, mean, variance = (graph.value(name).astype(np.float64) for name in normalization.input[1:])
            factors = gamma / np.sqrt(variance + attribute(normalization, "epsilon", 1e-5))
            matrix, offsets = (matrix.T * factors).T, (offsets - mean) * factors + beta
        return {"weights": matrix, "bias": offsets} if fields["bias"] else {"weights": matrix}

    is_fixed = all(graph.is_constant(name) for name in nodes[0].input[1:] if name)
    return Layer(fields, nodes, constants if is_fixed else dict)


def convolution_pads(node: onnx.NodeProto, image: Shape, kernel: Shape, strides: Shape, dilations: Shape) -> Shape:
    mode = attribute(node, "auto_pad", "NOTSET")
    if not mode.startswith("SAME"):
        return list(attribute(node, "pads", [0] * 2 * len(image)))
    totals = [
        max(0, (math.ceil(size / stride) - 1) * stride + (taps - 1) * dilation + 1 - size)
        for size, taps, stride, dilation in zip(image, kernel, strides, dilations, strict=True)
    ]
    smaller, larger = [total // 2 for total in totals], [total - total // 2 for total in totals]
    return smaller + larger if mode == "SAME_UPPER" else larger + smaller


def convolution(graph: Graph, node: onnx.NodeProto) -> Layer:
    shape, filters = known_shape(graph, node.input[0]), known_shape(graph, node.input[1])
    sides = len(shape) - 2
    if sides > 2:
        raise LeftOut("3-D")
    strides, dilations = attribute(node, "strides", [1] * sides), attribute(node, "dilations", [1] * sides)
    pads = convolution_pads(node, shape[2:], filters[2:], strides, dilations)
    row = [1] * (2 - sides)  # A 1-D convolution is one over an image of a single row.
    fields = {
        "layer": "convolution",
        "shape": shape[:2] + row + shape[2:],
        "out_channels": filters[0],
        "kernel": row + filters[2:],
        "stride": row + strides,
        "pad": pads if sides == 2 else [0, pads[0], 0, pads[1]],
        "dilation": row + dilations,
        "groups": attribute(node, "group", 1),
    }
    weight_shape = filters[:2] + row + filters[2:]
    return weighted_layer(
        graph, fields, [node], lambda: graph.value(node.input[1]).reshape(weight_shape), optional_input(node, 2)
    )


def fully_connected(graph: Graph, node: onnx.NodeProto, rows_are_outputs: bool, bias: str) -> Layer:
    shape = known_shape(graph, node.input[0])
    out_features = known_shape(graph, node.input[1])[0 if rows_are_outputs else 1]
    nodes = [node]
    if not bias and (addition := sole_reader(graph, node, "Add")):
        bias = next((name for name in addition.input if is_channel_vector(graph, name, out_features)), "")
        nodes += [addition] if bias else []
    fields = {"layer": "fully_connected", "shape": [math.prod(shape[:-1]), shape[-1]], "out_features": out_features}
    axes = (0, 1) if rows_are_outputs else (1, 0)
    return weighted_layer(graph, fields, nodes, lambda: graph.value(node.input[1]).transpose(axes), bias)


def gemm(graph: Graph, node: onnx.NodeProto) -> Layer:
    m, n = known_shape(graph, node.output[0])
    transpose_a, transpose_b = bool(attribute(node, "transA")), bool(attribute(node, "transB"))
    c = optional_input(node, 2)
    alpha, beta = attribute(node, "alpha", 1), attribute(node, "beta", 1) if c else 0
    adds_only_a_bias = beta == 0 or (beta == 1 and is_channel_vector(graph, c, n))
    if graph.is_constant(node.input[1]) and alpha == 1 and adds_only_a_bias and not transpose_a:
        return fully_connected(graph, node, transpose_b, c if beta else "")
    k = known_shape(graph, node.input[0])[0 if transpose_a else 1]
    fields = {"layer": "gemm", "m": m, "n": n, "k": k, "alpha": short_float(alpha), "beta": short_float(beta)}
    return Layer(fields | {"transpose_a": transpose_a, "transpose_b": transpose_b}, [node])


def matmul(graph: Graph, node: onnx.NodeProto) -> Layer:
    a, b = known_shape(graph, node.input[0]), known_shape(graph, node.input[1])
    if graph.is_constant(node.input[1]) and len(b) == 2:
        return fully_connected(graph, node, False, "")
    n = b[-1] if len(b) > 1 else 1
    rows = math.prod(known_shape(graph, node.output[0])) // n
    # With a single matrix b, the batches of a are just more rows.
    m = rows if math.prod(b[:-2]) == 1 else a[-2] if len(a) > 1 else 1
    return Layer({"layer": "gemm", "m": m, "n": n, "k": a[-1], "batch": rows // m}, [node])


def softmax(graph: Graph, node: onnx.NodeProto) -> Layer:
    shape = known_shape(graph, node.input[0])
    axis = attribute(node, "axis", -1 if graph.opset >= 13 else 1) % len(shape)
    if graph.opset < 13:  # It used to run over all the axes from this one on.
        shape = [*shape[:axis], math.prod(shape[axis:])]
    return Layer({"layer": "softmax", "shape": shape, "axis": axis, "log": node.op_type == "LogSoftmax"}, [node])


def concatenate(graph: Graph, node: onnx.NodeProto) -> Layer:
    shapes = [known_shape(graph, name) for name in node.input if 0 not in (graph.shape(name) or [])]
    if len(shapes) < 2:
        raise LeftOut("a single input")
    return Layer({"layer": "concatenate", "shapes": shapes, "axis": attribute(node, "axis") % len(shapes[0])}, [node])


def permute(graph: Graph, node: onnx.NodeProto) -> Layer:
    shape = known_shape(graph, node.input[0])
    order = attribute(node, "perm", list(reversed(range(len(shape)))))
    return Layer({"layer": "permute", "shape": shape, "order": order}, [node])


def roi_align(graph: Graph, node: onnx.NodeProto) -> Layer:
    if attribute(node, "mode", "avg") != "avg":
        raise LeftOut("mode max")
    fields = {
        "layer": "roi_align",
        "shape": known_shape(graph, node.input[0]),
        "boxes": known_shape(graph, node.input[1])[0],
        "pooled": [attribute(node, "output_height", 1), attribute(node, "output_width", 1)],
        "spatial_scale": short_float(attribute(node, "spatial_scale", 1)),
        "sampling_ratio": attribute(node, "sampling_ratio", 0),
        "aligned": graph.opset >= 16 and attribute(node, "coordinate_transformation_mode") != "output_half_pixel",
    }
    return Layer(fields, [node])


CONVERTERS = {
    "Conv": convolution,
    "Gemm": gemm,
    "MatMul": matmul,
    "Softmax": softmax,
    "LogSoftmax": softmax,
    "Concat": concatenate,
    "Transpose": permute,
    "RoiAlign": roi_align,
}


def layer_at(graph: Graph, node: onnx.NodeProto) -> Layer:
    if activation := activation_at(graph, node):
        fields = {"layer": "activation", "shape": known_shape(graph, node.input[0]), "activation": activation[0]}
        layer = Layer(fields, activation[1])
    elif operator(node) in CONVERTERS:
        layer = CONVERTERS[operator(node)](graph, node)
    else:
        raise LeftOut
    if graph.element_type(node.input[0]) not in DTYPES:
        raise LeftOut("not f32, f16 or bf16")
    layer.fields["dtype"] = DTYPES[graph.element_type(node.input[0])]
    return layer


def find_layers(graph: Graph) -> tuple[list[Layer], Counter[str]]:
    """The layers in the model's order, and how often each other operator occurs. Constants count as neither."""
    layers: list[Layer] = []
    left_out: Counter[str] = Counter()
    covered: set[str] = set()
    for node in graph.nodes:
        if all(name in covered or graph.is_constant(name) for name in node.output):
            continue
        try:
            layers.append(layer_at(graph, node))
            covered.update(name for each in layers[-1].nodes for name in each.output)
        except LeftOut as obstacle:
            left_out[f"{operator(node)} ({obstacle})" if obstacle.args else operator(node)] += 1
    return layers, left_out
