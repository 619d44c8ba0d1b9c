#!/usr/bin/env python3
"""Imports the models that make_models.py made, and prints a row of docs/importing-models.md for each.

It needs onnx and onnxruntime. The exit code is 1 if a node is left out or a case does not pass.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

SOURCE = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(SOURCE / "python"))

from layercheck.importer import onnx_command  # noqa: E402

# The runtime rounds between the nodes of a pattern, so it is held to this share of the largest output, or to one step.
RUNTIME_TOLERANCE = 1e-4
TIMED_RUNS = 30


def imported(model: Path, config: Path, is_real: bool) -> Any:
    inputs = model.with_suffix(".npz")
    shapes = [f"--shape={name}={'x'.join(map(str, array.shape))}" for name, array in np.load(inputs).items()]
    flags = [f"--activations={inputs}"] if is_real else shapes
    if code := onnx_command.main([str(model), *flags, "-o", str(config)], saves_outputs=is_real):
        sys.exit(code)
    return json.loads(config.read_text())


def report_of(arguments: argparse.Namespace, command: str, config: Path, *flags: str) -> Any:
    report = config.with_name("report.json")
    line = [arguments.tool, command, config, "--report", report, "--python", sys.executable, *flags, *arguments.flags]
    done = subprocess.run(line, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        print(done.stdout, file=sys.stderr)
    return json.loads(report.read_text())


def against_runtime(test: Any, folder: Path) -> Any:
    output = np.load(folder / test["actual"])
    allowed = 1 if output.dtype.kind in "iu" else RUNTIME_TOLERANCE * float(abs(output).max())
    return test | {"backend": "file", "tolerance": {"abs": allowed}}


def check(arguments: argparse.Namespace, model: Path, path: Path) -> bool:
    config = imported(model, path, arguments.real)
    own, left_out = config["tests"], sum(each["count"] for each in config["model"]["left_out"])
    tests = [{name: test[name] for name in test if name != "actual"} | {"backend": arguments.backend} for test in own]
    tests += [against_runtime(test, path.parent) for test in own if arguments.real]
    path.write_text(json.dumps(config | {"tests": tests}))
    passes: dict[str, list[bool]] = {}
    for case in report_of(arguments, "run", path)["cases"]:
        passes.setdefault(case["backend"], []).append(case["status"] == "passed")
    counts = [f"{backend} {sum(each)} of {len(each)}" for backend, each in passes.items()]
    layers = sum(test["occurrences"] for test in own)
    print(f"| {model.stem} | {layers} | {len(own)} | {left_out} | {', '.join(counts)} |", flush=True)
    return not left_out and all(map(all, passes.values()))


def whole_model_us(model: Path, threads: int) -> float:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    feeds, times = dict(np.load(model.with_suffix(".npz"))), []
    for _ in range(TIMED_RUNS):
        start = time.perf_counter()
        session.run(None, feeds)
        times.append(time.perf_counter() - start)
    return 1e6 * statistics.median(times)


def compare_times(arguments: argparse.Namespace, model: Path, path: Path) -> bool:
    imported(model, path, is_real=False)
    report = report_of(arguments, "bench", path, "--backend", "onnxruntime", "--threads", str(arguments.time))
    (total,), whole = report["totals"], whole_model_us(model, arguments.time)
    figures = f"{total['total_us'] / 1e3:.1f} ms | {whole / 1e3:.1f} ms | {total['total_us'] / whole:.2f}"
    print(f"| {model.stem} | {figures} |", flush=True)
    return all(case["status"] == "passed" for case in report["cases"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to layercheck.", allow_abbrev=False)
    parser.add_argument("models", type=Path, nargs="+", help=".onnx files, each with its input in an .npz beside it")
    parser.add_argument("--tool", type=Path, default=SOURCE / "build/layercheck")
    parser.add_argument("--backend", type=lambda text: text.split(","), default="cpu,opencl")
    parser.add_argument("--real", action="store_true", help="use real data, and judge ONNX Runtime's outputs as `file`")
    parser.add_argument(
        "--time",
        type=int,
        metavar="THREADS",
        help="print the onnxruntime backend's total, the whole model's time and their ratio",
    )
    arguments, flags = parser.parse_known_args()
    arguments.flags = flags
    results = []
    for model in arguments.models:
        with tempfile.TemporaryDirectory() as folder:
            results.append((compare_times if arguments.time else check)(arguments, model, Path(folder, "model.json")))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
