from typing import Any

import torch
from torch.nn import functional

from scripts.frameworks.activations import activated, draw_activation
from scripts.frameworks.description import FLOAT_AND_8BIT_TYPES, Dice, Layer, Operator, Settings
from scripts.frameworks.low_bit import low_bit_declarations, low_bit_product, low_bit_product_in_onnx


def product_declarations(framework: str, params: Settings) -> list[str]:
    if params.get("types"):
        return low_bit_declarations(framework, params)
    if framework != "pytorch_cuda" or params["dtype"] == "f32":
        return []
    # PyTorch may add the bias to what the library has stored, and cuDNN splits deep sums over few pixels.
    split = "convolution" in params["layer"] and params["shape"][1] >= 1024
    return ["truncating_accumulator", "rounded_before_bias"] + (["rounded_partial_sums"] if split else [])


def draw_fully_connected(dice: Dice) -> Settings:
    switches = {"bias": dice.coin(), "keep_dims": dice.coin()}
    return {"shape": dice.shape(), "out_features": dice.randint(1, 20), **switches, **draw_activation(dice)}


def fully_connected(params: Settings, src: Any, weights: Any, bias: Any = None) -> Any:
    if params.get("types"):
        return low_bit_product(params, src)
    rows = src if params["keep_dims"] else src.flatten(min(1, src.ndim - 1))
    return activated(params, functional.linear(rows, weights, bias))


def fully_connected_in_onnx(params: Settings, src: Any, weights: Any, bias: Any = None) -> Operator | None:
    if params.get("types"):
        return low_bit_product_in_onnx(params, src, bias)
    if params["keep_dims"]:
        return None
    return Operator("Gemm", [src.reshape(len(src), -1), weights, bias], {"transB": 1})


def draw_gemm(dice: Dice) -> Settings:
    sizes = dict(zip(("m", "n", "k", "batch"), dice.extents(4), strict=True))
    transposes = {"transpose_a": dice.coin(), "transpose_b": dice.coin()}
    return {
        **sizes,
        **transposes,
        "alpha": -1.5,
        "beta": dice.choice([0, 0.25]),
        "shared": dice.choice(["none", "a", "b"]),
    }


def gemm(params: Settings, a: Any, b: Any, c: Any = None) -> Any:
    a = a.mT if params["transpose_a"] else a
    b = b.mT if params["transpose_b"] else b
    if c is not None and c.ndim == 2:
        return torch.addmm(c, a, b, alpha=params["alpha"], beta=params["beta"])
    return params["alpha"] * (a @ b) + (0 if c is None else params["beta"] * c)


def gemm_in_onnx(params: Settings, a: Any, b: Any, c: Any = None) -> Operator:
    if params["batch"] > 1:
        return Operator("MatMul", [a, b])
    factors = {key: float(params[key]) for key in ("alpha", "beta")}
    transposes = {"transA": int(params["transpose_a"]), "transB": int(params["transpose_b"])}
    return Operator("Gemm", [a, b, c], factors | transposes)


def draw_convolution(dice: Dice) -> Settings:
    groups = dice.randint(1, 3)
    return {
        "shape": [dice.randint(1, 2), groups * dice.randint(1, 4), *dice.extents(2, 7, 14)],
        "out_channels": groups * dice.randint(1, 4),
        "groups": groups,
        "bias": dice.coin(),
        "kernel": dice.extents(2, 1, 4),
        "stride": dice.extents(2, 1, 3),
        "dilation": dice.extents(2, 1, 2),
        "pad": dice.extents(4, 0, 2),
        **draw_activation(dice),
    }


def convolution(params: Settings, src: Any, weights: Any, bias: Any = None) -> Any:
    top, left, bottom, right = params["pad"]
    padded = functional.pad(src, (left, right, top, bottom))
    sums = functional.conv2d(padded, weights, bias, params["stride"], 0, params["dilation"], params["groups"])
    return activated(params, sums)


def convolution_in_onnx(params: Settings, src: Any, weights: Any, bias: Any = None) -> Operator:
    names = {"strides": "stride", "pads": "pad", "dilations": "dilation", "group": "groups"}
    return Operator("Conv", [src, weights, bias], {attribute: params[field] for attribute, field in names.items()})


LAYERS = {
    "fully_connected": Layer(
        draw_fully_connected, fully_connected, fully_connected_in_onnx, FLOAT_AND_8BIT_TYPES, product_declarations
    ),
    "gemm": Layer(draw_gemm, gemm, gemm_in_onnx, FLOAT_AND_8BIT_TYPES, product_declarations),
    "convolution": Layer(
        draw_convolution, convolution, convolution_in_onnx, FLOAT_AND_8BIT_TYPES, product_declarations
    ),
}
