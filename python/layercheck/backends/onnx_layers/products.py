"""Matrix products and convolutions."""

import numpy

from ..job import EIGHT_BIT, FLOATS
from .functions import activated_output, times
from .graph import Graph
from .session import sums_saturate

BLOCK_OF_8BIT_WEIGHTS = 32


def low_bit_product(graph: Graph) -> str:
    """MatMulNBits, which at accuracy level 4 quantizes `src` to 8 bits."""
    (_, depth), (_, outputs) = graph.matrix_shapes()
    weights, codes = graph.operands["weights"], graph.constants["weights"]
    if weights.format in EIGHT_BIT:
        bits, block, shift = 8, BLOCK_OF_8BIT_WEIGHTS, 128 if weights.element == "int8" else 0
        codes = numpy.pad(codes.view("uint8") ^ shift, [(0, 0), (0, -depth % block)])
        blocks = (outputs, codes.shape[1] // block)
        scales = numpy.broadcast_to(numpy.reshape(weights.scales, (-1, 1)), blocks)
        zero_points = None if weights.zero_point + shift == 128 else numpy.full(blocks, weights.zero_point + shift)
    else:
        bits, block = 4, int(weights.format.split(":")[1])
        scales, zero_points = graph.constants["weights_scales"], graph.constants.get("weights_zero_points")
    level = int(graph.settings.get("onnxruntime.accuracy_level", 4 if graph.on_cpu else 1))
    if level == 4:
        graph.declare(f"int8_activations:{block}")
    if graph.operands["src"].format == graph.operands["dst"].format == "f16" and not graph.on_cpu:
        graph.format, graph.element, graph.is_narrow = "f16", "float16", True
        graph.declare("rounded_weights")
    return graph.add(
        "com.microsoft.MatMulNBits",
        graph.real("src"),
        graph.constant(codes.reshape(outputs, -1, block * bits // 8), "uint8"),
        graph.constant(scales),
        "" if zero_points is None else graph.constant(zero_points, "uint8"),
        "",
        graph.real("bias"),
        K=depth,
        N=outputs,
        bits=bits,
        block_size=block,
        accuracy_level=level,
    )


def fully_connected(graph: Graph) -> str:
    graph.reshaped["src"], graph.reshaped["dst"] = graph.matrix_shapes()
    graph.prefer_unsigned("src", "dst")
    src, weights, dst = (graph.operands[name].format for name in ("src", "weights", "dst"))
    if src in FLOATS and weights.startswith(("int4", "qasymm8")) and 0 not in graph.shape("src"):
        sums = low_bit_product(graph)
    elif src in EIGHT_BIT and weights in EIGHT_BIT and dst in FLOATS and graph.on_cpu:
        # What the runtime makes of a model's MatMulInteger and the operators after it.
        columns = graph.constant(graph.constants["weights"].T, graph.operands["weights"].element)
        scales, zero_points = zip(graph.quantization("src"), graph.quantization("weights"), strict=True)
        operands = graph.stored("src"), columns, *scales, *zero_points, graph.real("bias")
        sums = graph.add("com.microsoft.MatMulIntegerToFloat", *operands)
    else:
        sums = graph.add("Gemm", *map(graph.real, ("src", "weights", "bias")), transB=1)
    return activated_output(graph, sums)


def gemm(graph: Graph) -> str:
    alpha, beta = graph["alpha"], graph["beta"]
    if graph["batch"] == 1 and graph.is_float:
        turns = {"transA": int(graph["transpose_a"]), "transB": int(graph["transpose_b"])}
        return graph.add("Gemm", *map(graph.real, "abc"), alpha=alpha, beta=beta, **turns)

    graph.prefer_unsigned("a", "dst")
    if sums_saturate():  # The runtime does this by itself only for a constant.
        graph.prefer_unsigned("b")

    def factor(name: str) -> str:
        value, order = graph.stored(name), [0, 2, 1] if len(graph.shape(name)) == 3 else [1, 0]
        return graph.decoded(name, graph.add("Transpose", value, perm=order) if graph[f"transpose_{name}"] else value)

    if graph.is_narrow and (alpha != 1 or beta != 0):
        graph.refuse("16-bit product with a batch, and alpha or beta")
    product = times(graph, graph.add("MatMul", factor("a"), factor("b")), alpha)
    return graph.add("Add", product, times(graph, graph.real("c"), beta)) if beta else product


def convolution(graph: Graph) -> str:
    graph.refuse_winograd()
    window = {"strides": "stride", "pads": "pad", "dilations": "dilation", "group": "groups", "kernel_shape": "kernel"}
    is_transposed = graph.case.layer == "transposed_convolution"
    if is_transposed:
        window["output_padding"] = "output_pad"
    else:
        graph.prefer_unsigned("src", "dst")
    if is_transposed and graph["groups"] > 1 and len(graph.operands["weights"].scales) > 1:
        graph.refuse("transposed convolution with groups and a scale for each channel")
    operands = (
        graph.real("src"),
        graph.decoded("weights", graph.stored("weights"), int(is_transposed)),
        graph.real("bias"),
    )
    attributes = {attribute: graph[field] for attribute, field in window.items()}
    return activated_output(graph, graph.add("ConvTranspose" if is_transposed else "Conv", *operands, **attributes))


LAYERS = {
    "fully_connected": fully_connected,
    "gemm": gemm,
    "convolution": convolution,
    "transposed_convolution": convolution,
}
