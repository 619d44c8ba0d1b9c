"""Dumps a config's inputs, computes each case in a framework, and has layercheck judge the outputs as files."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from scripts.frameworks.description import all_layers
from scripts.frameworks.engines import ENGINES

LAYERS = all_layers()


def dump_cases(layercheck: str, config: str, folder: Path, flags: list[str]) -> list[dict[str, Any]]:
    command = [layercheck, "run", config, "--backend", "cpu", "--dump", str(folder), "--report", "-", *flags]
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    if not finished.stdout:
        sys.exit(finished.stderr)
    return [case for case in json.loads(finished.stdout)["cases"] if "dump" in case]


def test_of_output(case: dict[str, Any], framework: str) -> dict[str, Any] | None:
    """The same case again, with the framework's output as `actual`."""
    params, folder = case["params"], Path(case["dump"])
    layer = LAYERS[params["layer"]]
    inputs = {name: np.load(folder / f"{name}.npy") for name in params["inputs"]}
    output = ENGINES[framework](layer, params | {"dump": folder}, inputs)
    if output is None:
        return None
    actual = folder / f"{framework}.npy"
    np.save(actual, output)
    return {**params, "name": framework, "actual": str(actual), "declares": layer.declares(framework, params)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layercheck", default="build/layercheck")
    parser.add_argument("--config", default="configs/frameworks.json")
    parser.add_argument("--framework", choices=ENGINES, action="append", help="default: those on the CPU")
    parser.add_argument("--judge", choices=["all", "sample"], default="all")
    parser.add_argument("--timeout", default="120", help="seconds for each case")
    arguments, run_flags = parser.parse_known_args()
    shared_flags = ["--judge", arguments.judge, "--timeout", arguments.timeout]
    with tempfile.TemporaryDirectory() as folder:
        cases = dump_cases(arguments.layercheck, arguments.config, Path(folder), shared_flags)
        tests = []
        for framework in arguments.framework or ["pytorch", "onnxruntime"]:
            computed = [test for case in cases if (test := test_of_output(case, framework))]
            print(f"{framework} computes {len(computed)} of {len(cases)} cases", file=sys.stderr)
            tests += computed
        config = Path(folder) / "outputs.json"
        config.write_text(json.dumps({"version": 1, "tests": tests}))
        return subprocess.run(
            [arguments.layercheck, "run", str(config), *shared_flags, *run_flags], check=False
        ).returncode


if __name__ == "__main__":
    sys.exit(main())
