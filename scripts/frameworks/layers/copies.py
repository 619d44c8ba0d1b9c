from typing import Any

import numpy as np
import torch
from torch.nn import functional

from scripts.frameworks.description import FLOAT_AND_8BIT_TYPES, Dice, Layer, Operator, Settings

CASTS = {
    "f32": torch.float32,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f8e4m3": torch.float8_e4m3fn,
    "f8e5m2": torch.float8_e5m2,
}


def integers(numbers: list[int] | None) -> Any:
    return None if numbers is None else np.array(numbers, np.int64)


def draw_axes(dice: Dice, rank: int) -> list[int]:
    return [axis - rank * dice.coin() for axis in dice.sample(range(rank), dice.randint(1, rank))]


def draw_gather(dice: Dice) -> Settings:
    return {**dice.shape_and_axis(), "indices_shape": dice.extents(dice.randint(1, 2))}


def gather(params: Settings, src: Any, indices: Any) -> Any:
    return src[(slice(None),) * (params["axis"] % src.ndim) + (indices.long(),)]


def draw_slice(dice: Dice) -> Settings:
    shape = dice.shape()
    axes = draw_axes(dice, len(shape))
    # Before the first element, ONNX starts a backward slice at 0, where Python's is empty.
    starts = [dice.randint(-shape[axis], shape[axis] + 1) for axis in axes]
    steps = [dice.choice([1, 2, 3, -1, -2]) for _ in axes]
    ends = [dice.choice([dice.randint(-8, 8), 99 * step, 99 * step]) for step in steps]
    return {"shape": shape, "starts": starts, "ends": ends, "axes": axes, "steps": steps}


def sliced(params: Settings, src: Any) -> Any:
    count = len(params["starts"])
    lists = params["axes"] or range(count), params["starts"], params["ends"], params["steps"] or [1] * count
    for axis, start, end, step in zip(*lists, strict=True):
        chosen = range(src.shape[axis])[start:end:step]
        src = src.index_select(axis, torch.tensor(chosen, dtype=torch.long, device=src.device))
    return src


def slice_in_onnx(params: Settings, src: Any) -> Operator:
    return Operator("Slice", [src, *(integers(params[name]) for name in ("starts", "ends", "axes", "steps"))])


def draw_pad(dice: Dice) -> Settings:
    shape = dice.extents(dice.randint(1, 4), 5, 8)
    axes = draw_axes(dice, len(shape))
    mode = dice.choice(["constant", "reflect", "edge", "wrap"])
    pads = dice.extents(2 * len(axes), -2, 2)
    return {"shape": shape, "axes": axes, "pads": pads, "mode": mode, "constant_value": dice.choice([0, 0.25])}


def padded(params: Settings, src: Any) -> Any:
    """PyTorch repeats the borders of the last axes only, so each axis goes there in turn."""
    mode = {"edge": "replicate", "wrap": "circular"}.get(params["mode"], params["mode"])
    axes = params["axes"] or range(src.ndim)
    for axis, before, after in zip(axes, params["pads"], params["pads"][len(axes) :], strict=False):
        moved = src.movedim(axis, -1)
        value = params["constant_value"] if mode == "constant" else None
        # Left to itself, it reflects before it crops.
        kept = functional.pad(moved.reshape(1, -1, moved.shape[-1]), (min(before, 0), min(after, 0)))
        rows = functional.pad(kept, (max(before, 0), max(after, 0)), mode, value)
        src = rows.reshape(*moved.shape[:-1], rows.shape[-1]).movedim(-1, axis)
    return src


def pad_in_onnx(params: Settings, src: Any) -> Operator:
    inputs = [src, integers(params["pads"]), np.array(params["constant_value"], src.dtype), integers(params["axes"])]
    return Operator("Pad", inputs, {"mode": params["mode"]})


def target_of(params: Settings) -> str:
    return str(params.get("types", {}).get("dst", params["dtype"]))


def draw_convert(dice: Dice) -> Settings:
    src, dst = (dice.choice([*CASTS, "qasymm8", "qasymm8_signed"]) for _ in range(2))
    # The reference of a scaled value is not rounded, so only plain casts go to the narrow floats.
    return {"shape": dice.shape(), "types": {"src": src, "dst": dst if src in CASTS or dst not in CASTS else "f32"}}


def converted(params: Settings, src: Any) -> Any:
    target = target_of(params)
    if target not in CASTS or params.get("types", {}).get("src", params["dtype"]) not in CASTS:
        return src
    # PyTorch's casts to fp8 do not saturate.
    largest = torch.finfo(CASTS[target]).max if target.startswith("f8") else np.inf
    return src.float().clamp(-largest, largest).to(CASTS[target]).double()


def convert_in_onnx(params: Settings, src: Any) -> Operator | None:
    code = {"f32": 1, "f16": 10}.get(target_of(params))
    return None if code is None else Operator("Cast", [src], {"to": code})


LAYERS = {
    "gather": Layer(
        draw_gather,
        gather,
        lambda params, src, indices: Operator("Gather", [src, indices], {"axis": params["axis"]}),
        FLOAT_AND_8BIT_TYPES,
    ),
    "slice": Layer(draw_slice, sliced, slice_in_onnx, FLOAT_AND_8BIT_TYPES),
    "pad": Layer(draw_pad, padded, pad_in_onnx, FLOAT_AND_8BIT_TYPES),
    "convert": Layer(draw_convert, converted, convert_in_onnx),
}
