from typing import Any

import numpy as np
from torch.nn import functional

from scripts.frameworks.description import Dice, Layer, Settings


def draw_rms_norm(dice: Dice) -> Settings:
    return {**dice.shape_and_axis(), "epsilon": dice.choice([0, 2**-17, 0.25]), "residual": dice.coin()}


def rms_norm(params: Settings, src: Any, scale: Any, residual: Any = 0) -> Any:
    return functional.rms_norm(src + residual, scale.shape, scale, float(np.float32(params["epsilon"])))


LAYERS = {"rms_norm": Layer(draw_rms_norm, rms_norm)}
