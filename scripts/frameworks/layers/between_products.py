from typing import Any

import numpy as np
import torch
from torch.nn import functional

from scripts.frameworks.activations import activated, draw_activation
from scripts.frameworks.description import FLOAT_AND_8BIT_TYPES, Dice, Layer, Operator, Settings

BINARY: dict[str, Any] = {
    "add": torch.add,
    "sub": torch.sub,
    "mul": torch.mul,
    "div": torch.div,
    "min": torch.minimum,
    "max": torch.maximum,
    "pow": torch.pow,
}
REDUCTIONS: dict[str, Any] = {"sum": torch.sum, "mean": torch.mean, "max": torch.amax, "min": torch.amin}


def draw_elementwise(dice: Dice) -> Settings:
    shape = dice.shape()
    shapes = [[extent if dice.random() < 0.7 else 1 for extent in shape] for _ in range(2)]
    del dice.choice(shapes)[: dice.randrange(len(shape))]
    return {"shapes": shapes, "op": dice.choice(list(BINARY)), **(draw_activation(dice) if dice.coin() else {})}


def elementwise_in_onnx(params: Settings, a: Any, b: Any) -> Operator | None:
    return Operator(params["op"].title(), [a, b]) if params["activation"] == "identity" else None


def elementwise_declarations(framework: str, params: Settings) -> list[str]:
    # PyTorch runs the activation as a kernel of its own.
    return ["rounded_intermediates"] if params["activation"] != "identity" and params["dtype"] != "f32" else []


def draw_reduce(dice: Dice) -> Settings:
    shape = dice.shape()
    axes = dice.sample(range(len(shape)), dice.randint(1, len(shape)))
    axes = [axis - len(shape) if dice.coin() else axis for axis in axes]
    return {"shape": shape, "axes": axes, "op": dice.choice([*REDUCTIONS, "argmax"]), "keep_dims": dice.coin()}


def reduce(params: Settings, src: Any) -> Any:
    axes, keep_dims = params["axes"], params["keep_dims"]
    if params["op"] != "argmax":
        return torch.atleast_1d(REDUCTIONS[params["op"]](src, axes, keep_dims))
    numbers = src.movedim(axes, list(range(len(axes)))).flatten(0, len(axes) - 1).argmax(0)
    kept = [1 if axis in axes else extent for axis, extent in enumerate(src.shape)]
    return numbers.reshape(kept) if keep_dims else torch.atleast_1d(numbers)


def reduce_in_onnx(params: Settings, src: Any) -> Operator | None:
    axes, attributes = params["axes"], {"keepdims": int(params["keep_dims"])}
    if len(axes) == src.ndim and not params["keep_dims"]:
        return None
    if params["op"] == "argmax":
        return Operator("ArgMax", [src], {"axis": axes[0], **attributes}) if len(axes) == 1 else None
    return Operator("Reduce" + params["op"].title(), [src, np.array(axes, np.int64)], attributes)


def draw_resize(dice: Dice) -> Settings:
    mode, coordinates = dice.choice(
        [
            ("nearest", "half_pixel"),
            ("nearest", "asymmetric"),
            ("bilinear", "half_pixel"),
            ("bilinear", "align_corners"),
        ]
    )
    return {"shape": dice.extents(4), "size": dice.extents(2, 1, 16), "mode": mode, "coordinates": coordinates}


def resize(params: Settings, src: Any) -> Any:
    match params["mode"], params["coordinates"]:
        case "nearest", "half_pixel":
            return functional.interpolate(src, params["size"], mode="nearest-exact")
        case "nearest", "asymmetric":
            return functional.interpolate(src, params["size"], mode="nearest")
        case "bilinear", "half_pixel" | "align_corners" as coordinates:
            return functional.interpolate(
                src, params["size"], mode="bilinear", align_corners=coordinates != "half_pixel"
            )
    return None


def resize_in_onnx(params: Settings, src: Any) -> Operator:
    attributes = {
        "mode": "nearest" if params["mode"] == "nearest" else "linear",
        "coordinate_transformation_mode": params["coordinates"],
        "nearest_mode": "floor" if params["coordinates"] == "asymmetric" else "round_prefer_floor",
    }
    return Operator("Resize", [src, None, None, np.array([*src.shape[:2], *params["size"]], np.int64)], attributes)


def resize_declarations(framework: str, params: Settings) -> list[str]:
    # For all but small images, PyTorch's CPU kernel keeps its weights in the data's own type.
    is_narrow = framework == "pytorch" and params["mode"] == "bilinear" and params["dtype"] != "f32"
    return ["rounded_intermediates"] if is_narrow else []


def draw_pooling(dice: Dice) -> Settings:
    op, kernel = dice.choice(["max", "average"]), dice.extents(2, 1, 4)
    fields: Settings = {"shape": dice.extents(2) + dice.extents(2, 7, 12), "op": op, "kernel": kernel}
    fields |= {"stride": dice.extents(2, 1, 3), "pad": [dice.randint(0, side // 2) for side in kernel]}
    fields |= {"dilation": dice.extents(2, 1, 2 if op == "max" else 1), "count_pad": dice.coin()}
    return {**fields, "ceil_mode": dice.coin()}


def pooling(params: Settings, src: Any) -> Any:
    window = (params["kernel"], params["stride"], params["pad"][:2])
    if params["pad"][:2] != params["pad"][2:]:
        return None
    if params["op"] == "max":
        return functional.max_pool2d(src, *window, params["dilation"], ceil_mode=params["ceil_mode"])
    if params["dilation"] != [1, 1]:
        return None
    return functional.avg_pool2d(src, *window, params["ceil_mode"], params["count_pad"])


def pooling_in_onnx(params: Settings, src: Any) -> Operator:
    attributes = {"kernel_shape": params["kernel"], "strides": params["stride"], "pads": params["pad"]}
    attributes |= {"dilations": params["dilation"], "ceil_mode": int(params["ceil_mode"])}
    if params["op"] == "max":
        return Operator("MaxPool", [src], attributes)
    return Operator("AveragePool", [src], {**attributes, "count_include_pad": int(params["count_pad"])})


LAYERS = {
    "elementwise": Layer(
        draw_elementwise,
        lambda params, a, b: activated(params, BINARY[params["op"]](a, b)),
        elementwise_in_onnx,
        FLOAT_AND_8BIT_TYPES,
        elementwise_declarations,
    ),
    "reduce": Layer(draw_reduce, reduce, reduce_in_onnx, FLOAT_AND_8BIT_TYPES),
    "resize": Layer(draw_resize, resize, resize_in_onnx, FLOAT_AND_8BIT_TYPES, resize_declarations),
    "pooling": Layer(draw_pooling, pooling, pooling_in_onnx, FLOAT_AND_8BIT_TYPES),
}
