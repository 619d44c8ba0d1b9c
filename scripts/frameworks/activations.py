"""The activation functions in PyTorch."""

from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

from scripts.frameworks.description import Dice, Settings

# Each takes x and the function's arguments.
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "identity": lambda x: x,
    "relu": functional.relu,
    "clip:-0.5:2": torch.clamp,
    "leaky_relu:0.125": functional.leaky_relu,
    "elu:1.5": functional.elu,
    "sigmoid": torch.sigmoid,
    "tanh:2:0.5": lambda x, a=1, b=1: a * torch.tanh(b * x),
    "softplus": lambda x: functional.softplus(x, threshold=50),
    "swish": functional.silu,
    "hard_swish": functional.hardswish,
    "gelu": functional.gelu,
    "abs": torch.abs,
    "square": torch.square,
    "sqrt": torch.sqrt,
    "linear:0.5:-1": lambda x, a, b: a * x + b,
    "gelu_tanh": lambda x: functional.gelu(x, approximate="tanh"),
    "hard_sigmoid:0.25:0.5": lambda x, *ab: (ab[0] * x + ab[1]).clamp(0, 1) if ab else functional.hardsigmoid(x),
    "exp": torch.exp,
    "log": torch.log,
    "rsqrt": torch.rsqrt,
    "erf": torch.erf,
}
BY_NAME = {example.split(":")[0]: function for example, function in FUNCTIONS.items()}


def draw_activation(dice: Dice) -> Settings:
    return {"activation": dice.choice(list(FUNCTIONS))}


def activated(params: Settings, x: Any) -> Any:
    name, *numbers = params["activation"].split(":")
    return BY_NAME[name](x, *map(float, numbers))
