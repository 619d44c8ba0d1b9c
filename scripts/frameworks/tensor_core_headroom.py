"""Prints the share of the budget that cuBLAS uses on tensor cores, without and with `truncating_accumulator`.

The factors are f16 or bf16 and the output is f32, so that no final rounding hides the accumulator's error.
"""

import argparse
import itertools
import json
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

ROWS = 128
DEPTHS = [16, 256, 4096, 16384]


def random_signs(depth: int) -> Any:
    return torch.randn(ROWS, depth).sign() * (1 + torch.rand(ROWS, depth)) / 2


# Each gives both factors as [ROWS, depth].
DATA: dict[str, Callable[[int], tuple[Any, Any]]] = {
    "random signs": lambda depth: (random_signs(depth), random_signs(depth)),
    "heavy-tailed ReLU outputs": lambda depth: (torch.randn(ROWS, depth).relu() ** 3, torch.randn(ROWS, depth) / 30),
    "positive": lambda depth: (torch.rand(ROWS, depth), torch.rand(ROWS, depth)),
    "constant rows": lambda depth: (torch.rand(ROWS, 1).repeat(1, depth), torch.rand(ROWS, 1).repeat(1, depth)),
}


def budget_used(layercheck: str, folder: str, factors: list[Any], flags: list[str]) -> float:
    a, b = (factor.cuda() for factor in factors)
    for name, tensor in {"a": a, "b": b, "dst": torch.mm(a, b.T, out_dtype=torch.float32)}.items():
        np.save(Path(folder) / f"{name}.npy", tensor.float().cpu().numpy())
    case = f"gemm --m {ROWS} --n {ROWS} --k {a.shape[1]} --transpose-b --input a=a.npy --input b=b.npy --actual dst.npy"
    command = [str(Path(layercheck).resolve()), "run", *case.split(), *flags, "--report", "-"]
    report = json.loads(subprocess.run(command, cwd=folder, capture_output=True, check=False).stdout)
    return float(report["cases"][0]["accuracy"]["budget_used"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layercheck", default="build/layercheck")
    arguments = parser.parse_args()
    torch.manual_seed(1)
    with tempfile.TemporaryDirectory() as folder:
        for (name, draw), depth in itertools.product(DATA.items(), DEPTHS):
            narrowed = [[factor.to(dtype) for factor in draw(depth)] for dtype in (torch.float16, torch.bfloat16)]
            plain, declared = (
                max(budget_used(arguments.layercheck, folder, factors, flags) for factors in narrowed)
                for flags in ([], ["--declares", "truncating_accumulator"])
            )
            print(f"{name:<28}{depth:>7} terms: {plain:6.2f} undeclared, {declared:5.2f} declared")


if __name__ == "__main__":
    main()
