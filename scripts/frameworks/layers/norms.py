from typing import Any

import numpy as np
from torch.nn import functional

from scripts.frameworks.activations import activated, draw_activation
from scripts.frameworks.description import Dice, Layer, Operator, Settings


def epsilon_of(params: Settings) -> float:
    return float(np.float32(params["epsilon"]))


def draw_rms_norm(dice: Dice) -> Settings:
    return {**dice.shape_and_axis(), "epsilon": dice.choice([0, 2**-17, 0.25]), "residual": dice.coin()}


def draw_layer_norm(dice: Dice) -> Settings:
    return {**draw_rms_norm(dice), "epsilon": dice.choice([2**-17, 0.25]), "bias": dice.coin()}


def draw_group_norm(dice: Dice) -> Settings:
    groups = dice.randint(1, 4)
    shape = [dice.randint(1, 3), groups * dice.randint(2, 4), *dice.extents(dice.randint(0, 3))]
    return {"shape": shape, "groups": groups, "epsilon": dice.choice([2**-17, 0.25]), **draw_activation(dice)}


def rms_norm(params: Settings, src: Any, scale: Any, residual: Any = 0) -> Any:
    x = src + residual
    output = functional.rms_norm(x, scale.shape, scale, epsilon_of(params))
    return {"dst": output, "sum": x} if params["residual"] else output


def layer_norm(params: Settings, src: Any, scale: Any, bias: Any = None, residual: Any = 0) -> Any:
    x = src + residual
    output = functional.layer_norm(x, scale.shape, scale, bias, epsilon_of(params))
    return {"dst": output, "sum": x} if params["residual"] else output


def group_norm(params: Settings, src: Any, scale: Any, bias: Any) -> Any:
    return activated(params, functional.group_norm(src, params["groups"], scale, bias, epsilon_of(params)))


def row_norm_in_onnx(params: Settings, src: Any, scale: Any, bias: Any = None, residual: Any = 0) -> Operator:
    attributes = {"axis": params["axis"], "epsilon": epsilon_of(params)}
    if params["layer"] == "rms_norm":
        return Operator("RMSNormalization", [src + residual, scale], attributes)
    # ONNX Runtime crashes on a bias that is named as absent.
    return Operator("LayerNormalization", [src + residual, scale] + ([] if bias is None else [bias]), attributes)


def group_norm_in_onnx(params: Settings, src: Any, scale: Any, bias: Any) -> Operator | None:
    if params["activation"] != "identity":
        return None
    if params["groups"] == src.shape[1] and src.ndim > 2:
        return Operator("InstanceNormalization", [src, scale, bias], {"epsilon": epsilon_of(params)})
    # ONNX Runtime takes this operator's variance as E[x^2] - E[x]^2, which rightly fails on the default fill.
    if params["inputs"]["src"] == "own":
        return None
    return Operator(
        "GroupNormalization", [src, scale, bias], {"num_groups": params["groups"], "epsilon": epsilon_of(params)}
    )


def group_norm_declarations(framework: str, params: Settings) -> list[str]:
    # The activation is an operator of its own, and on CUDA each group's statistics are stored in the data's type.
    return ["rounded_intermediates"] if params["activation"] != "identity" or framework == "pytorch_cuda" else []


LAYERS = {
    "rms_norm": Layer(draw_rms_norm, rms_norm, row_norm_in_onnx),
    "layer_norm": Layer(draw_layer_norm, layer_norm, row_norm_in_onnx),
    "group_norm": Layer(draw_group_norm, group_norm, group_norm_in_onnx, declares=group_norm_declarations),
}
