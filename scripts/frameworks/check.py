"""Dumps a config's inputs, computes each case in a framework, and has layercheck judge the outputs as files."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from scripts.frameworks import in_onnxruntime, in_pytorch

# Each takes a case's params and inputs, and gives None if the framework lacks the layer in that type.
FRAMEWORKS: dict[str, Callable[[dict[str, Any], dict[str, Any]], Any]] = {
    "pytorch": in_pytorch.compute,
    "onnxruntime": in_onnxruntime.compute,
    "pytorch_cuda": in_pytorch.compute_on_cuda,
}


def declarations(framework: str, params: dict[str, Any]) -> list[str]:
    if params["dtype"] == "f32":
        return []
    # PyTorch's CPU softmax stores some exponentials, and log-softmax its sum, in the data's own type.
    if framework == "pytorch" and params["layer"] == "softmax":
        return ["softmax_f16_exp"]
    if framework == "pytorch_cuda" and params["layer"] in ("fully_connected", "gemm", "convolution"):
        # PyTorch may add the bias to what the library has stored, and cuDNN splits deep sums over few pixels.
        split = params["layer"] == "convolution" and params["shape"][1] >= 1024
        return ["truncating_accumulator", "rounded_before_bias"] + (["rounded_partial_sums"] if split else [])
    return []


def dump_cases(layercheck: str, config: str, folder: Path) -> list[dict[str, Any]]:
    command = [layercheck, "run", config, "--backend", "cpu", "--dump", str(folder), "--report", "-"]
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    if not finished.stdout:
        sys.exit(finished.stderr)
    return [case for case in json.loads(finished.stdout)["cases"] if "dump" in case]


def test_of_output(case: dict[str, Any], framework: str) -> dict[str, Any] | None:
    """The same case again, with the framework's output as `actual`."""
    params, folder = case["params"], Path(case["dump"])
    output = FRAMEWORKS[framework](params, {name: np.load(folder / f"{name}.npy") for name in params["inputs"]})
    if output is None:
        return None
    actual = folder / f"{framework}.npy"
    np.save(actual, output)
    return {**params, "name": framework, "actual": str(actual), "declares": declarations(framework, params)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layercheck", default="build/layercheck")
    parser.add_argument("--config", default="configs/frameworks.json")
    parser.add_argument("--framework", choices=FRAMEWORKS, action="append", help="default: those on the CPU")
    arguments, run_flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        cases = dump_cases(arguments.layercheck, arguments.config, Path(folder))
        tests = []
        for framework in arguments.framework or ["pytorch", "onnxruntime"]:
            computed = [test for case in cases if (test := test_of_output(case, framework))]
            print(f"{framework} computes {len(computed)} of {len(cases)} cases", file=sys.stderr)
            tests += computed
        config = Path(folder) / "outputs.json"
        config.write_text(json.dumps({"version": 1, "tests": tests}))
        return subprocess.run([arguments.layercheck, "run", str(config), *run_flags], check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
