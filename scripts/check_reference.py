#!/usr/bin/env python3
"""Compares layercheck's reference with PyTorch and torchvision in float64, on random problems of every layer they have.

Needs torch, torchvision and numpy.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torchvision
from torch.nn import functional

Settings = dict[str, Any]
Tensors = dict[str, torch.Tensor]

FLOAT_ONLY = ("gemm", "rms_norm")

# Each takes x and the function's arguments.
ACTIVATIONS: dict[str, Callable[..., torch.Tensor]] = {
    "identity": lambda x: x,
    "relu": functional.relu,
    "clip:-0.5:2": torch.clamp,
    "leaky_relu:0.125": functional.leaky_relu,
    "elu:1.5": functional.elu,
    "sigmoid": torch.sigmoid,
    "tanh:2:0.5": lambda x, a, b: a * torch.tanh(b * x),
    "softplus": lambda x: functional.softplus(x, threshold=50),
    "swish": functional.silu,
    "hard_swish": functional.hardswish,
    "gelu": functional.gelu,
    "abs": torch.abs,
    "square": torch.square,
    "sqrt": torch.sqrt,
    "linear:0.5:-1": lambda x, a, b: a * x + b,
}


def draw_test(layer: str, draw: random.Random) -> Settings:
    def extents(count: int, low: int = 1, high: int = 7) -> list[int]:
        return [draw.randint(low, high) for _ in range(count)]

    def coin() -> bool:
        return draw.random() < 0.5

    shape = extents(draw.randint(1, 5))
    axis = draw.randrange(-len(shape), len(shape))
    activation = {"activation": draw.choice(list(ACTIVATIONS))}
    groups = draw.randint(1, 3)
    image = [draw.randint(1, 2), groups * draw.randint(1, 4), *extents(2, 7, 14)]
    tests: dict[str, Settings] = {
        "softmax": {"shape": shape, "axis": axis, "beta": draw.choice([0.5, 1, 3]), "log": coin()},
        "fully_connected": {"shape": shape, "out_features": draw.randint(1, 20), "bias": coin(), **activation},
        "gemm": dict(zip(("m", "n", "k", "batch"), extents(4), strict=True))
        | {"alpha": -1.5, "beta": draw.choice([0, 0.25]), "transpose_a": coin(), "transpose_b": coin()},
        "activation": {"shape": shape, **activation},
        "concatenate": {"shape": shape, "count": draw.randint(2, 4), "axis": axis},
        "permute": {"shape": shape, "order": draw.sample(range(len(shape)), len(shape))},
        "roi_align": {"shape": image, "boxes": 18, "pooled": extents(2, 1, 4), "aligned": coin()}
        | {"spatial_scale": draw.choice([1, 0.5, 0.375]), "sampling_ratio": draw.randint(0, 3)},
        "convolution": {"shape": image, "out_channels": groups * draw.randint(1, 4), "groups": groups, "bias": coin()}
        | {"kernel": extents(2, 1, 4), "stride": extents(2, 1, 3), "dilation": extents(2, 1, 2)}
        | {"pad": extents(4, 0, 2), **activation},
        "rms_norm": {"shape": shape, "axis": axis, "epsilon": draw.choice([0, 2**-17, 0.25]), "residual": coin()},
    }
    dtype = draw.choice(["f32", "f16", "bf16"] + ([] if layer in FLOAT_ONLY else ["qasymm8", "qasymm8_signed"]))
    return {"layer": layer, "dtype": dtype, "seed": draw.randrange(1 << 30), **tests[layer]}


def real_operands(params: Settings, folder: Path) -> Tensors:
    operands = {name: torch.from_numpy(np.load(folder / f"{name}.npy").astype(np.float64)) for name in params["inputs"]}
    scales = {name: float(np.float32(each["scale"])) for name, each in params["quant"].items()}
    for name in operands.keys() & scales.keys():
        operands[name] = scales[name] * (operands[name] - params["quant"][name]["zero_point"])
    if scales and "bias" in operands:
        operands["bias"] *= scales["src"] * scales["weights"]
    if scales and "rois" in operands:
        operands["rois"][:, 1:] /= 8
    return operands


def before_activation(params: Settings, operands: Tensors) -> Any:
    src, weights, bias = (operands.get(name) for name in ("src", "weights", "bias"))
    match params["layer"]:
        case "softmax":
            function = functional.log_softmax if params["log"] else functional.softmax
            return function(params["beta"] * operands["src"], params["axis"])
        case "fully_connected":
            return functional.linear(operands["src"].flatten(min(1, len(params["shape"]) - 1)), weights, bias)
        case "gemm":
            a, b = (operands[name].mT if params[f"transpose_{name}"] else operands[name] for name in "ab")
            return params["alpha"] * a @ b + params["beta"] * operands.get("c", 0)
        case "concatenate":
            return torch.cat(list(operands.values()), params["axis"])
        case "permute":
            return operands["src"].permute(params["order"])
        case "roi_align":
            settings = (params[name] for name in ("pooled", "spatial_scale", "sampling_ratio", "aligned"))
            return torchvision.ops.roi_align(src, operands["rois"], *settings)
        case "convolution":
            top, left, bottom, right = params["pad"]
            padded = functional.pad(src, (left, right, top, bottom))
            return functional.conv2d(padded, weights, bias, params["stride"], 0, params["dilation"], params["groups"])
        case "rms_norm":
            scale, epsilon = operands["scale"], float(np.float32(params["epsilon"]))
            return functional.rms_norm(operands["src"] + operands.get("residual", 0), scale.shape, scale, epsilon)
    return src


def agrees(params: Settings, folder: Path) -> bool:
    activation = params.get("activation", "identity")
    arguments = map(float, activation.split(":")[1:])
    expected = ACTIVATIONS[activation](before_activation(params, real_operands(params, folder)), *arguments).numpy()
    ours = np.load(folder / "reference.npy")
    if ours.shape != expected.shape:
        return False
    if not params["quant"]:
        return bool(np.allclose(ours, expected, rtol=1e-10, atol=1e-12, equal_nan=True))
    dst, limits = params["quant"]["dst"], np.iinfo(ours.dtype)
    steps = np.clip(expected / float(np.float32(dst["scale"])) + dst["zero_point"], limits.min, limits.max)
    return not np.any(np.abs(ours - steps) > 0.5 + 1e-9)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layercheck", default="build/layercheck", help="the binary")
    parser.add_argument("--count", type=int, default=200, help="problems for each layer")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    draw = random.Random(options.seed)
    layers = ["softmax", "fully_connected", "gemm", "activation", "concatenate", "permute", "roi_align", "convolution"]
    layers += ["rms_norm"]
    tests = [draw_test(layer, draw) for layer in layers for _ in range(options.count)]
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as name:
        config, report = Path(name, "config.json"), Path(name, "report.json")
        config.write_text(json.dumps({"tests": tests}))
        command = [options.layercheck, "run", config, "--backend", "cpu", "--dump", name, "--report", report]
        kernels_passed = subprocess.run(command, check=False).returncode == 0
        for entry in json.loads(report.read_text())["cases"]:
            if agrees(entry["params"], Path(entry["dump"])):
                counts[entry["layer"]] += 1
            else:
                print("the reference differs:", entry["replay"])
    for layer in layers:
        print(f"{layer}: {counts[layer]} of {options.count} agree")
    return 0 if kernels_passed and counts.total() == len(tests) else 1


if __name__ == "__main__":
    sys.exit(main())
