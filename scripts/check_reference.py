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

sys.path.insert(0, str(Path(__file__).parents[1]))
from scripts.frameworks.description import Dice, Layer, Settings, all_layers


def real_operands(params: Settings, folder: Path) -> dict[str, Any]:
    """In float64, except indices and masks."""
    operands = {name: torch.from_numpy(np.load(folder / f"{name}.npy").astype(np.float64)) for name in params["inputs"]}
    scales = {name: float(np.float32(each["scale"])) for name, each in params["quant"].items()}
    for name, values in operands.items():
        stored = np.load(folder / f"{name}.npy", mmap_mode="r").dtype
        if stored.kind == "f":
            continue
        if name in scales:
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


def verdict(layer: Layer, params: Settings, folder: Path) -> str:
    outputs = layer.in_pytorch(params, **real_operands(params, folder))
    if outputs is None:
        return "not in PyTorch"
    outputs = outputs if isinstance(outputs, dict) else {"dst": outputs}
    return "agree" if all(agrees(params, folder, name, each.numpy()) for name, each in outputs.items()) else "differ"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layercheck", default="build/layercheck", help="the binary")
    parser.add_argument("--count", type=int, default=200, help="problems for each layer")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("layers", nargs="*", help="default: all")
    options = parser.parse_args()

    dice, layers = Dice(options.seed), all_layers()
    counts: dict[str, Counter[str]] = {name: Counter() for name in options.layers or layers}
    tests = [
        {"layer": name, "dtype": dice.choice(layers[name].dtypes), "seed": dice.randrange(1 << 30)}
        | layers[name].draw(dice)
        for name in counts
        for _ in range(options.count)
    ]
    with tempfile.TemporaryDirectory() as name:
        config, report = Path(name, "config.json"), Path(name, "report.json")
        config.write_text(json.dumps({"tests": tests}))
        command = [options.layercheck, "run", config, "--backend", "cpu", "--dump", name, "--report", report]
        kernels_passed = subprocess.run(command, check=False).returncode == 0
        for entry in json.loads(report.read_text())["cases"]:
            found = verdict(layers[entry["layer"]], entry["params"], Path(entry["dump"]))
            counts[entry["layer"]][found] += 1
            if found == "differ":
                print("the reference differs:", entry["replay"])
    for layer, count in counts.items():
        print(f"{layer}: " + ", ".join(f"{number} {found}" for found, number in count.items()))
    return 0 if kernels_passed and not any(count["differ"] for count in counts.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
