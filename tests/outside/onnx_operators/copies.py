"""Gather, Slice, Pad, the casts and ConvTranspose."""

import numpy as np
from onnx import TensorProto

from onnx_operators.common import DTYPES, Inexpressible, run_layer
from onnx_operators.convolutional import as_image

FORMATS = {
    "FLOAT": "f32",
    "FLOAT16": "f16",
    "BFLOAT16": "bf16",
    "FLOAT8E4M3FN": "f8e4m3",
    "FLOAT8E5M2": "f8e5m2",
    "UINT8": "qasymm8",
    "INT8": "qasymm8_signed",
}
NUMPY_FORMATS = DTYPES | {
    "float32": "f32",
    "float16": "f16",
    "bfloat16": "bf16",
    "float8_e4m3fn": "f8e4m3",
    "float8_e5m2": "f8e5m2",
}


def copy(layer, x, operands=None, **fields):
    """Small integers are copied as floats."""
    fields = {name: value for name, value in fields.items() if value is not None}
    return run_layer(layer, {"src": x.astype(np.float32), **(operands or {})}, shape=x.shape, **fields)


def gather(node):
    x, indices = node.inputs
    axis = node.get("axis", 0) % x.ndim
    result = copy("gather", x, {"indices": np.atleast_1d(indices)}, indices_shape=indices.shape or [1], axis=axis)
    return result.reshape(*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :])


def slice_(node):
    lists = {name: node.get(name, node.input(at)) for at, name in enumerate(("starts", "ends", "axes", "steps"), 1)}
    return copy("slice", node.input(0), **lists)


def pad(node):
    value = node.get("value", 0) if node.input(2) is None else node.input(2).item()
    fields = {"pads": node.get("pads", node.input(1)), "mode": node.get("mode", b"constant").decode()}
    return copy("pad", node.input(0), constant_value=value, axes=node.input(3), **fields)


def format_of(array):
    if array.dtype.name not in NUMPY_FORMATS:
        raise Inexpressible(f"{array.dtype} data")
    return NUMPY_FORMATS[array.dtype.name]


def format_named(code):
    if (name := TensorProto.DataType.Name(code)) not in FORMATS:
        raise Inexpressible(f"the type {name}")
    return FORMATS[name]


def convert(x, target, **fields):
    types = {"src": format_of(x), "dst": target}
    src = x if x.dtype.name in DTYPES else x.astype(np.float32)
    return run_layer("convert", {"src": src}, shape=x.shape, types=types, **fields)


def cast(node):
    target = format_named(node.get("to"))
    if not node.get("saturate", 1):
        raise Inexpressible("a cast that does not saturate")
    if target == "bf16" and node.opset < 19:
        raise Inexpressible("an expected output that truncates")
    if target in DTYPES.values() or node.input(0).dtype.name in DTYPES:
        raise Inexpressible("a cast of integers")
    return convert(node.input(0), target)


def quantization(node):
    """Our channels lie along the first axis, so the operator's axis is moved there."""
    scale, zero_point = node.input(1), node.input(2)
    zero_points = {0} if zero_point is None else set(zero_point.astype(float).ravel())
    if node.get("block_size") or len(zero_points) > 1:
        raise Inexpressible("scales by blocks, or a zero point per channel")
    axis = node.get("axis", 1) if scale.size > 1 else 0
    return axis, {"scale": scale.astype(float).ravel(), "zero_point": zero_points.pop()}


def quantize(node):
    axis, quant = quantization(node)
    target = format_named(node.get("output_dtype", TensorProto.UINT8)) if node.input(2) is None else None
    target = target or format_of(node.input(2))
    result = convert(node.input(0).swapaxes(0, axis), target, quant={"dst": quant}).swapaxes(0, axis)
    if target in DTYPES.values():
        return result
    # The reference of a float type is real and unrounded.
    return convert((result / quant["scale"]).astype(np.float32), target)


def dequantize(node):
    axis, quant = quantization(node)
    x = node.input(0).swapaxes(0, axis)
    if format_of(x) in DTYPES.values():
        return convert(x, "f32", quant={"src": quant}).swapaxes(0, axis)
    real = (x.astype(np.float32) * quant["scale"]).astype(np.float32)
    return run_layer("convert", {"src": real}, shape=x.shape, types={"src": format_of(x)}, quant={"src": quant})


def transposed_convolution(node):
    x, weights, bias = node.input(0), node.input(1), node.input(2)
    if x.ndim == 5:
        raise Inexpressible("three spatial dimensions")
    sides, groups = x.ndim - 2, node.get("group", 1)
    stride, dilation = (np.array(node.get(name, [1] * sides)) for name in ("strides", "dilations"))
    output_pad = np.array(node.get("output_padding", [0] * sides))
    pads = np.array(node.get("pads", [0] * 2 * sides)).reshape(2, sides)
    auto = node.get("auto_pad", b"NOTSET")
    if (wanted := node.get("output_shape", x.shape[2:] * stride if auto.startswith(b"SAME") else None)) is not None:
        excess = (np.array(x.shape[2:]) - 1) * stride + (np.array(weights.shape[2:]) - 1) * dilation + 1 - wanted
        output_pad = np.maximum(output_pad, -excess)
        total = excess + output_pad
        pads = np.array([total // 2, total - total // 2])[:: 1 if auto == b"SAME_UPPER" else -1]
    operands = {"src": as_image(x), "weights": as_image(weights), "bias": bias}
    result = run_layer(
        "transposed_convolution",
        operands,
        shape=as_image(x).shape,
        out_channels=weights.shape[1] * groups,
        groups=groups,
        bias=bias is not None,
        kernel=as_image(weights).shape[2:],
        stride=[1, *stride][-2:],
        dilation=[1, *dilation][-2:],
        output_pad=[0, *output_pad][-2:],
        pad=np.pad(pads, ((0, 0), (2 - sides, 0))).ravel(),
    )
    return result[:, :, 0] if x.ndim == 3 else result


OPERATORS = {
    "Cast": cast,
    "ConvTranspose": transposed_convolution,
    "DequantizeLinear": dequantize,
    "Gather": gather,
    "Pad": pad,
    "QuantizeLinear": quantize,
    "Slice": slice_,
}
