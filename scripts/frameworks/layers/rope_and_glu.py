from typing import Any

import numpy as np
import torch

from scripts.frameworks.activations import activated, draw_activation
from scripts.frameworks.description import Dice, Layer, Operator, Settings


def draw_rope(dice: Dice) -> Settings:
    size = 2 * dice.randint(1, 20)
    angles: list[Settings] = [
        {"position": dice.choice([0, 7, 300]), "theta": dice.choice([100, 10000, 500000])},
        {"tables": True},
        {"table_rows": dice.randint(1, 30)},
    ]
    shape = [*dice.extents(3), size + dice.choice([0, 0, 1, 6])]
    return {"shape": shape, "rotary_size": size, "interleaved": dice.coin(), **dice.choice(angles)}


def rope(params: Settings, src: Any, cos: Any = None, sin: Any = None, positions: Any = None) -> Any:
    """As models write it: angles in f32 at least, and everything after them in the data's type."""
    size = params["rotary_size"] or src.shape[3]
    if cos is None:
        wide = {"dtype": torch.promote_types(src.dtype, torch.float32), "device": src.device}
        frequencies = 1 / params["theta"] ** (torch.arange(0, size, 2).to(**wide) / size)
        angles = torch.outer((params["position"] + torch.arange(src.shape[2])).to(**wide), frequencies)[None]
        cos, sin = angles.cos().to(src.dtype), angles.sin().to(src.dtype)
    elif positions is not None:
        cos, sin = cos[positions.long()], sin[positions.long()]
    cos, sin = cos[:, None], sin[:, None]
    side = -1 if params["interleaved"] else -2
    one, other = src[..., :size].unflatten(3, (-1, 2) if params["interleaved"] else (2, -1)).unbind(side)
    turned = torch.stack([one * cos - other * sin, other * cos + one * sin], side).flatten(3)
    return torch.cat([turned, src[..., size:]], 3)


def rope_in_onnx(
    params: Settings, src: Any, cos: Any = None, sin: Any = None, positions: Any = None
) -> Operator | None:
    if cos is None:
        return None
    attributes = {"interleaved": int(params["interleaved"]), "rotary_embedding_dim": params["rotary_size"] or 0}
    if params["rotary_size"]:
        attributes["num_heads"] = src.shape[1]
    return Operator(
        "RotaryEmbedding", [src, cos, sin, None if positions is None else positions.astype(np.int64)], attributes
    )


def rope_declarations(framework: str, params: Settings) -> list[str]:
    return ["rounded_intermediates"] if framework != "onnxruntime" and params["dtype"] != "f32" else []


LAYERS = {
    "rope": Layer(draw_rope, rope, rope_in_onnx, declares=rope_declarations),
    "glu": Layer(
        lambda dice: {"shape": dice.shape(), **draw_activation(dice)},
        lambda params, gate, up: activated(params, gate) * up,
    ),
}
