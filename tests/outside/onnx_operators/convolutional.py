"""The operators of convolutional networks."""

import numpy as np

from onnx_operators.common import DTYPES, Inexpressible, Node, run_layer


def activate(x, function):
    plain = {"scale": 1, "zero_point": 0}
    fields = {"shape": x.size, "activation": function, "quant": {"src": plain, "dst": plain}}
    return run_layer("activation", {"src": x.reshape(-1)}, **fields).reshape(x.shape)


def elementwise(*functions, **defaults):
    def operator(node):
        x = node.input(0)
        for function in functions:
            x = activate(x, function.format(**defaults | node.attributes))
        return x

    return operator


def clip(node):
    low = node.get("min", -np.inf) if node.input(1) is None else node.input(1).item()
    high = node.get("max", np.inf) if node.input(2) is None else node.input(2).item()
    if low > high:
        raise Inexpressible("bounds that cross")
    return activate(node.input(0), f"clip:{low}:{high}")


def prelu(node):
    if node.input(1).size > 1:
        raise Inexpressible("a slope per channel")
    return activate(node.input(0), f"leaky_relu:{node.input(1).item()}")


def softmax(node, log=False):
    x = node.input(0)
    axis = node.get("axis", -1 if node.opset >= 13 else 1)
    rows = x if node.opset >= 13 else x.reshape(*x.shape[:axis], -1)
    fields = {"shape": rows.shape, "axis": axis if node.opset >= 13 else -1, "log": log}
    return run_layer("softmax", {"src": rows}, **fields).reshape(x.shape)


def product(a, b, c=None, transpose_a=False, transpose_b=False, **fields):
    """Leading axes broadcast as in NumPy. A factor without any is shared."""
    (m, k), n = a.shape[-2:][:: -1 if transpose_a else 1], b.shape[-2 if transpose_b else -1]
    leading = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    batch = int(np.prod(leading))
    if batch == 0:
        raise Inexpressible("an empty batch")

    def batched(x, sides):
        return np.broadcast_to(x, (*leading, *sides)).reshape((batch, *sides) if batch > 1 else sides)

    factors = {name: x if x.ndim == 2 else batched(x, x.shape[-2:]) for name, x in (("a", a), ("b", b))}
    fields |= {"m": m, "n": n, "k": k, "batch": batch, "shared": "b" if b.ndim == 2 else "a" if a.ndim == 2 else "none"}
    operands = factors | {"c": None if c is None else batched(c, (m, n))}
    return run_layer("gemm", operands, transpose_a=transpose_a, transpose_b=transpose_b, **fields).reshape(
        *leading, m, n
    )


def gemm(node):
    a, b, c = node.input(0), node.input(1), node.input(2)
    transpose_a, transpose_b = bool(node.get("transA")), bool(node.get("transB"))
    fields = {"alpha": node.get("alpha", 1), "beta": 0 if c is None else node.get("beta", 1)}
    result = product(np.atleast_2d(a), b, c, transpose_a, transpose_b, **fields)
    result = result[0] if a.ndim == 1 else result
    if fields == {"alpha": 1, "beta": 1} and transpose_b and not transpose_a and c.shape == (len(b),):
        operands = {"src": a, "weights": b, "bias": c}
        dense = run_layer("fully_connected", operands, shape=a.shape, out_features=len(b), keep_dims=True)
        np.testing.assert_allclose(dense, result, rtol=1e-12)
    return result


def matmul(node):
    a, b = node.inputs
    result = product(a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b)
    return result.squeeze(tuple(axis for axis, x in ((-2, a), (-1, b)) if x.ndim == 1))


def integer_matmul(node):
    """Its sums are small enough for an f32 output to hold."""
    quant = {name: {"scale": 1, "zero_point": node.input(at).item()} for name, at in (("a", 2), ("b", 3))}
    types = {name: DTYPES[node.input(at).dtype.name] for at, name in enumerate("ab")}
    return product(node.input(0), node.input(1), dtype="f32", types=types, quant=quant)


def transpose(x, order):
    return run_layer("permute", {"src": x}, shape=x.shape, order=order or list(range(x.ndim))[::-1])


def einsum(node):
    equation = node.get("equation").decode().replace(" ", "")
    if equation == "ij->ji":
        return transpose(node.input(0), [1, 0])
    if equation == "bij,bjk->bik":
        return matmul(node)
    if equation == "i,i":
        return matmul(Node([node.input(0)[None], node.input(1)[:, None]], {}, node.opset)).reshape(())
    raise Inexpressible(f"the equation {equation}")


def window_fields(node, x, kernel):
    """One spatial dimension is taken as a single row."""
    if x.ndim == 5:
        raise Inexpressible("three spatial dimensions")
    sides = x.ndim - 2
    stride = np.array(node.get("strides", [1] * sides))
    pad = np.array(node.get("pads", [0] * 2 * sides)).reshape(2, sides)
    if (auto := node.get("auto_pad", b"NOTSET")).startswith(b"SAME"):
        span = (np.array(kernel) - 1) * node.get("dilations", 1) + 1
        total = (np.array(x.shape[2:]) - 1) // stride * stride + span - x.shape[2:]
        pad = np.array([total // 2, total - total // 2])[:: 1 if auto == b"SAME_UPPER" else -1]
    pad = np.pad(pad, ((0, 0), (2 - sides, 0)))
    fields = {"kernel": [1, *kernel][-2:], "stride": [1, *stride][-2:], "pad": pad.ravel()}
    return fields | {"shape": as_image(x).shape, "dilation": [1, 1, *node.get("dilations", [])][-2:]}


def as_image(x):
    return x[:, :, None] if x.ndim == 3 else x


def convolve(node, x, weights, bias, **fields):
    fields |= window_fields(node, x, weights.shape[2:]) | {"out_channels": len(weights), "groups": node.get("group", 1)}
    operands = {"src": as_image(x), "weights": as_image(weights), "bias": bias}
    result = run_layer("convolution", operands, bias=bias is not None, **fields)
    return result[:, :, 0] if x.ndim == 3 else result


def pool(node, op):
    x = node.input(0)
    fields = window_fields(node, x, node.get("kernel_shape", x.shape[2:]))
    fields |= {"ceil_mode": bool(node.get("ceil_mode")), "count_pad": bool(node.get("count_include_pad"))}
    result = run_layer("pooling", {"src": as_image(x)}, op=op, **fields)
    return result[:, :, 0] if x.ndim == 3 else result


def quantization(node):
    positions = {"src": 1, "weights": 4, "dst": 6}
    return {
        name: {"scale": node.input(at).ravel(), "zero_point": node.input(at + 1).item()}
        for name, at in positions.items()
    }


def quantized_matmul(node):
    a, b = node.input(0), node.input(3)
    fields = {"shape": a.shape[-2:], "out_features": b.shape[-1], "bias": False, "quant": quantization(node)}
    pairs = zip(a.reshape(-1, *a.shape[-2:]), b.reshape(-1, *b.shape[-2:]), strict=True)
    results = [run_layer("fully_connected", {"src": left, "weights": right.T}, **fields) for left, right in pairs]
    return np.reshape(results, (*a.shape[:-1], -1))


def concat(node):
    operands = {f"src{index}": x for index, x in enumerate(node.inputs)}
    return run_layer("concatenate", operands, shapes=[x.shape for x in node.inputs], axis=node.get("axis"))


def roi_align(node):
    x, boxes, images = node.inputs
    if node.get("mode") == b"max":
        raise Inexpressible("the maximum of a bin")
    mode = node.get("coordinate_transformation_mode", b"half_pixel" if node.opset >= 16 else b"")
    fields = {"pooled": [node.get("output_height"), node.get("output_width")], "aligned": mode == b"half_pixel"}
    fields |= {"spatial_scale": node.get("spatial_scale", 1), "sampling_ratio": node.get("sampling_ratio", 0)}
    operands = {"src": x, "rois": np.column_stack([images, boxes])}
    return run_layer("roi_align", operands, shape=x.shape, boxes=len(boxes), **fields)


def integer_output(node):
    raise Inexpressible("an int32 output")


OPERATORS = {
    "Abs": elementwise("abs"),
    "AveragePool": lambda node: pool(node, "average"),
    "Clip": clip,
    "Concat": concat,
    "Conv": lambda node: convolve(node, node.input(0), node.input(1), node.input(2)),
    "ConvInteger": integer_output,
    "Einsum": einsum,
    "Elu": elementwise("elu:{alpha}", alpha=1),
    "Erf": elementwise("erf"),
    "Sin": elementwise("sin"),
    "Cos": elementwise("cos"),
    "Exp": elementwise("exp"),
    "Gelu": lambda node: activate(node.input(0), "gelu_tanh" if node.get("approximate") == b"tanh" else "gelu"),
    "Gemm": gemm,
    "GlobalAveragePool": lambda node: pool(node, "average"),
    "GlobalMaxPool": lambda node: pool(node, "max"),
    "HardSigmoid": elementwise("hard_sigmoid:{alpha}:{beta}", alpha=0.2, beta=0.5),
    "HardSwish": elementwise("hard_swish"),
    "Identity": elementwise("identity"),
    "LeakyRelu": elementwise("leaky_relu:{alpha}", alpha=0.01),
    "Log": elementwise("log"),
    "LogSoftmax": lambda node: softmax(node, log=True),
    "MatMul": matmul,
    "MatMulInteger": integer_matmul,
    "MaxPool": lambda node: pool(node, "max"),
    "Neg": elementwise("linear:-1:0"),
    "PRelu": prelu,
    "QLinearConv": lambda node: convolve(node, node.input(0), node.input(3), node.input(8), quant=quantization(node)),
    "QLinearMatMul": quantized_matmul,
    "Relu": elementwise("relu"),
    "RoiAlign": roi_align,
    "Selu": elementwise("elu:{alpha}", "linear:{gamma}:0", alpha=1.6732632, gamma=1.050701),
    "Sigmoid": elementwise("sigmoid"),
    "Softmax": softmax,
    "Softplus": elementwise("softplus"),
    "Sqrt": elementwise("sqrt"),
    "Tanh": elementwise("tanh"),
    "Transpose": lambda node: transpose(node.input(0), node.get("perm")),
}
