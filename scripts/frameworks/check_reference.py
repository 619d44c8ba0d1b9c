#!/usr/bin/env python3
"""Compares layercheck's reference with PyTorch and torchvision in float64, on random problems of every layer they have.

Needs torch, torchvision and numpy.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "python"))
from layercheck import Case, Operand
from layercheck.backends.torch_layers import LAYERS as IN_PYTORCH
from layercheck.backends.torch_layers.torch_job import TorchJob

from scripts.frameworks.random_problems import LAYERS, Dice, Settings, random_problem

CONSTANTS = ("weights", "bias", "scale", "cos", "sin")
CASTS = {"f32": "float32", "f16": "float16", "bf16": "bfloat16", "f8e4m3": "float8_e4m3fn", "f8e5m2": "float8_e5m2"}


def real_operands(params: Settings, folder: Path) -> dict[str, Any]:
    """In float64, except indices and masks."""
    operands = {name: torch.from_numpy(np.load(folder / f"{name}.npy").astype(np.float64)) for name in params["inputs"]}
    scales = {name: float(np.float32(each["scale"])) for name, each in params["quant"].items()}
    for name, values in operands.items():
        stored = np.load(folder / f"{name}.npy", mmap_mode="r").dtype
        if stored.kind == "f":
            continue
        if name == "rois":
            values[:, 1:] /= 8
        elif name in scales:
            operands[name] = scales[name] * (values - params["quant"][name]["zero_point"])
        elif name == "bias":
            values *= scales["src"] * scales["weights"]
        else:
            operands[name] = values.bool() if stored.kind == "b" else values.long()
    return operands


def agrees(params: Settings, folder: Path, name: str, expected: Any) -> bool:
    ours = np.load(folder / ("reference.npy" if name == "dst" else f"reference.{name}.npy"))
    if ours.shape != expected.shape:
        return False
    if ours.dtype.kind == "f" or name not in params["quant"]:
        return bool(np.allclose(ours, expected, rtol=1e-10, atol=1e-12, equal_nan=True))
    quant, limits = params["quant"][name], np.iinfo(ours.dtype)
    steps = np.clip(expected / float(np.float32(quant["scale"])) + quant["zero_point"], limits.min, limits.max)
    return not np.any(np.abs(ours - steps) > 0.5 + 1e-9)


def job_in_float64(params: Settings, shapes: dict[str, tuple[int, ...]]) -> TorchJob:
    """The fields as a Python kernel gets them, and operands that all hold real values."""
    fields: dict[str, Any] = {
        name: tuple(value)
        if isinstance(value, list)
        else float(np.float32(value))
        if isinstance(value, float)
        else value
        for name, value in params.items()
    }
    if "axis" in fields:
        fields["axis"] %= len(next(iter(shapes.values())))
    name, *numbers = params.get("activation", "identity").split(":")
    a, b = (*(float(np.float32(number)) for number in numbers), 1, 1)[:2]
    fields |= {"activation": name, "activation_a": a, "activation_b": b}
    operands = {name: Operand(name, "input", "f32", "float64", shape, (), (1,), 0) for name, shape in shapes.items()}
    job = TorchJob(Case(params["layer"], "f32", "nchw", False, 1, fields, operands), {}, on_cuda=False)
    job.dtype = torch.float64
    return job


def cast(params: Settings, values: Any) -> Any:
    """The reference of a plain cast is rounded. PyTorch's casts to fp8 do not saturate."""
    src, dst = (params.get("types", {}).get(name, params["dtype"]) for name in ("src", "dst"))
    if src not in CASTS or dst not in CASTS:
        return values
    dtype = getattr(torch, CASTS[dst])
    largest = torch.finfo(dtype).max if dst.startswith("f8") else np.inf
    return values.float().clamp(-largest, largest).to(dtype).double()


def verdict(params: Settings, folder: Path) -> str:
    inputs = real_operands(params, folder)
    shapes = {name: tuple(each.shape) for name, each in inputs.items()} | {
        "dst": np.load(folder / "reference.npy").shape
    }
    constants = {name: inputs.pop(name) for name in CONSTANTS if name in inputs}
    try:
        outputs = IN_PYTORCH[params["layer"]](job_in_float64(params, shapes), **constants)(*inputs.values())
    except NotImplementedError:
        return "not in PyTorch"
    if params["layer"] == "convert":
        outputs = cast(params, outputs)
    named = zip(("dst", "sum"), outputs if isinstance(outputs, tuple) else [outputs], strict=False)
    return "agree" if all(agrees(params, folder, name, each.numpy()) for name, each in named) else "differ"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layercheck", default="build/layercheck", help="the binary")
    parser.add_argument("--count", type=int, default=200, help="problems for each layer")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("layers", nargs="*", help="default: all")
    options = parser.parse_args()

    dice = Dice(options.seed)
    counts: dict[str, Counter[str]] = {name: Counter() for name in options.layers or LAYERS}
    tests = [random_problem(name, dice) for name in counts for _ in range(options.count)]
    with tempfile.TemporaryDirectory() as name:
        config, report = Path(name, "config.json"), Path(name, "report.json")
        config.write_text(json.dumps({"tests": tests}))
        command = [options.layercheck, "run", config, "--backend", "cpu", "--dump", name, "--report", report]
        kernels_passed = subprocess.run(command, check=False).returncode == 0
        for entry in json.loads(report.read_text())["cases"]:
            found = verdict(entry["params"], Path(entry["dump"]))
            counts[entry["layer"]][found] += 1
            if found == "differ":
                print("the reference differs:", entry["replay"])
    for layer, count in counts.items():
        print(f"{layer}: " + ", ".join(f"{number} {found}" for found, number in count.items()))
    return 0 if kernels_passed and not any(count["differ"] for count in counts.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
