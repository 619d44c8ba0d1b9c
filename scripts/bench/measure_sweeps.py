#!/usr/bin/env python3
"""Measures the cost of large sweeps, and how compare copes with noise. docs/sweeps.md and reports.md quote it."""

import argparse
import itertools
import json
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

SLOWDOWN = 1.3
NOISE_TESTS = [
    {"layer": "gemm", "m": [64, 192, 384], "n": 256, "k": 256, "dtype": ["f32", "f16"]},
    {"layer": "fully_connected", "shape": [[1, 1024], [32, 512]], "out_features": 1024, "dtype": ["f32", "qasymm8"]},
    {"layer": "convolution", "shape": [1, 32, 28, 28], "out_channels": 64, "kernel": [[1, 1], [3, 3]]},
    {"layer": "softmax", "shape": [[8, 1000], [512, 128]], "dtype": ["f32", "f16"]},
    {"layer": "activation", "shape": [[16, 1024], [256, 1024]], "activation": ["relu", "gelu"]},
]


def write_config(path: Path, tests: object) -> str:
    path.write_text(json.dumps({"version": 1, "tests": tests}))
    return str(path)


@dataclass(frozen=True)
class Cost:
    wall_seconds: float
    cpu_seconds: float  # With the workers'.
    megabytes: float  # The peak of the largest process.


def measure(command: list[str]) -> Cost:
    start = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"failed: {' '.join(command)}")
    return Cost(time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def print_costs(title: str, costs: list[Cost]) -> None:
    walls = [cost.wall_seconds for cost in costs]
    print(
        f"{title}: {mean(walls):.2f} s wall ({min(walls):.2f} to {max(walls):.2f}), "
        f"{mean(cost.cpu_seconds for cost in costs):.1f} s CPU, {max(cost.megabytes for cost in costs):.0f} MB"
    )


def measure_size(tool: str, folder: Path, runs: int) -> None:
    """Both sweeps hold the same 1,000 shapes; the larger has ten times the seeds.

    Ten small sweeps surround each large one, so that a machine whose speed drifts slows both alike.
    """

    def sweep(seeds: int) -> Cost:
        common = {"seed": list(range(100, 100 + seeds))}
        sizes = list(range(1, 11))
        tests = [
            {"layer": "softmax", "shape": list(itertools.product(sizes, range(1, 51))), **common},
            {"layer": "gemm", "m": sizes, "n": sizes, "k": sizes[:5], **common},
        ]
        config = write_config(folder / "size.json", tests)
        return measure([tool, "run", config, "--backend", "cpu", "--report", str(folder / f"{seeds}.json")])

    costs: dict[int, list[Cost]] = {10: [], 100: []}
    for seeds in ([10] * 5 + [100] + [10] * 5) * runs:
        costs[seeds].append(sweep(seeds))
    for seeds, each in costs.items():
        print_costs(f"run, {1000 * seeds} cases", each)
    compare = [tool, "compare", *[str(folder / "100.json")] * 2]
    print_costs("compare", [measure(compare)])
    print_costs("compare --html", [measure([*compare, "--html", str(folder / "page.html")])])


def slowed_copy(report: Path) -> Path:
    document = json.loads(report.read_text())
    for entry in document["cases"]:
        for key in ("median_us", "min_us", "median_low_us", "median_high_us"):
            entry["timing"][key] *= SLOWDOWN
    slowed = report.with_suffix(".slowed")
    slowed.write_text(json.dumps(document))
    return slowed


def measure_noise(tool: str, folder: Path, runs: int, bench_flags: list[str]) -> None:
    """Compares every ordered pair of runs, as they are and with the second's times raised."""
    config = write_config(folder / "noise.json", NOISE_TESTS)
    reports = [folder / f"{run}.json" for run in range(runs)]
    for report in reports:
        command = [tool, "bench", config, "--backend", "cpu", "--report", str(report), *bench_flags]
        subprocess.run(command, check=True, capture_output=True)
    for title, planted in (("same build", False), (f"{SLOWDOWN} times slower", True)):
        flagged = compared = 0
        for before, after in itertools.permutations(reports, 2):
            command = [tool, "compare", str(before), str(slowed_copy(after) if planted else after), "--json", "-"]
            comparison = json.loads(subprocess.run(command, check=False, capture_output=True).stdout)
            flagged += comparison["regressions"]
            compared += len(comparison["cases"])
        print(f"{title}: {flagged} of {compared} cases flagged ({flagged / compared:.1%})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `layercheck bench`.")
    parser.add_argument("what", choices=["size", "noise"])
    parser.add_argument("--tool", default="build/layercheck")
    parser.add_argument("--runs", type=int, default=4, help="benchmark runs, or large sweeps")
    arguments, bench_flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.what == "size":
            measure_size(arguments.tool, Path(folder), arguments.runs)
        else:
            measure_noise(arguments.tool, Path(folder), arguments.runs, bench_flags)


if __name__ == "__main__":
    main()
