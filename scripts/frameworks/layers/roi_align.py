from typing import Any

import numpy as np

from scripts.frameworks.description import FLOAT_AND_8BIT_TYPES, Dice, Layer, Operator, Settings


def draw(dice: Dice) -> Settings:
    return {
        "shape": [dice.randint(1, 2), dice.randint(1, 12), *dice.extents(2, 7, 14)],
        "boxes": 18,
        "pooled": dice.extents(2, 1, 4),
        "aligned": dice.coin(),
        "spatial_scale": dice.choice([1, 0.5, 0.375]),
        "sampling_ratio": dice.randint(0, 3),
    }


def in_pytorch(params: Settings, src: Any, rois: Any) -> Any:
    import torchvision  # No other layer needs it.

    if params["quant"]:
        rois[:, 1:] /= 8
    options = [params[key] for key in ("pooled", "spatial_scale", "sampling_ratio", "aligned")]
    return torchvision.ops.roi_align(src, rois.to(src.dtype), *options)


def in_onnx(params: Settings, src: Any, rois: Any) -> Operator:
    attributes = {
        "output_height": params["pooled"][0],
        "output_width": params["pooled"][1],
        "spatial_scale": float(params["spatial_scale"]),
        "sampling_ratio": params["sampling_ratio"],
        "coordinate_transformation_mode": "half_pixel" if params["aligned"] else "output_half_pixel",
    }
    return Operator("RoiAlign", [src, rois[:, 1:].copy(), rois[:, 0].astype(np.int64)], attributes, opset=16)


LAYERS = {"roi_align": Layer(draw, in_pytorch, in_onnx, FLOAT_AND_8BIT_TYPES)}
