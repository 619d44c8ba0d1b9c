from typing import Any

import numpy as np
import torch

from scripts.frameworks.activations import activated, draw_activation
from scripts.frameworks.description import FLOAT_AND_8BIT_TYPES, Dice, Layer, Operator, Settings

OPERATORS = {
    "relu": "Relu",
    "leaky_relu": "LeakyRelu",
    "elu": "Elu",
    "sigmoid": "Sigmoid",
    "tanh": "Tanh",
    "softplus": "Softplus",
    "hard_swish": "HardSwish",
    "gelu": "Gelu",
    "abs": "Abs",
    "sqrt": "Sqrt",
    "exp": "Exp",
    "log": "Log",
    "erf": "Erf",
}


def activation_in_onnx(params: Settings, src: Any) -> Operator | None:
    name, *words = params["activation"].split(":")
    numbers = [float(word) for word in words]
    match name:
        case "clip":
            return Operator("Clip", [src, *(np.array(number, src.dtype) for number in numbers)])
        case "leaky_relu" | "elu":
            return Operator(OPERATORS[name], [src], {"alpha": numbers[0]})
        case "gelu_tanh":
            return Operator("Gelu", [src], {"approximate": "tanh"})
        case "hard_sigmoid":
            return Operator("HardSigmoid", [src], dict(zip(("alpha", "beta"), numbers or [1 / 6, 0.5], strict=True)))
    return Operator(OPERATORS[name], [src]) if name in OPERATORS else None


def activation_declarations(framework: str, params: Settings) -> list[str]:
    # In bf16, PyTorch's CPU erf is 1 less a short polynomial, which is inexact near 0.
    is_short = (framework, params["activation"], params["dtype"]) == ("pytorch", "erf", "bf16")
    return ["approximate_functions"] if is_short else []


def draw_softmax(dice: Dice) -> Settings:
    return {**dice.shape_and_axis(), "beta": dice.choice([0.5, 1, 3]), "log": dice.coin()}


def softmax_declarations(framework: str, params: Settings) -> list[str]:
    # PyTorch's CPU softmax stores some exponentials, and log-softmax its sum, in the data's own type.
    return ["softmax_f16_exp"] if framework == "pytorch" and params["dtype"] != "f32" else []


LAYERS = {
    "activation": Layer(
        lambda dice: {"shape": dice.shape(), **draw_activation(dice)},
        lambda params, src: activated(params, src),
        activation_in_onnx,
        FLOAT_AND_8BIT_TYPES,
        activation_declarations,
    ),
    "softmax": Layer(
        draw_softmax,
        lambda params, src: (torch.log_softmax if params["log"] else torch.softmax)(
            params["beta"] * src, params["axis"]
        ),
        lambda params, src: Operator("LogSoftmax" if params["log"] else "Softmax", [src], {"axis": params["axis"]}),
        FLOAT_AND_8BIT_TYPES,
        softmax_declarations,
    ),
}
