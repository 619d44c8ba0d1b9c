"""Times the CPU backend beside its peers and prints the tables of docs/performance.md.

scripts/bench-cpu.sh installs what this needs and runs it.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

CONFIG = Path(__file__).resolve().parent.parent / "configs/bench-cpu.json"
OURS = "cpu"
PEAK = "peak"

Params = dict[str, Any]


@dataclass
class Measured:
    """One case: the shortest time of each contender over the rounds, in microseconds."""

    params: Params
    times: dict[str, float]


Baseline = Callable[[Measured, list[Measured]], float]


def fastest_peer(case: Measured, _: list[Measured]) -> float:
    return min(time for name, time in case.times.items() if name not in (OURS, PEAK))


def peak(case: Measured, _: list[Measured]) -> float:
    return case.times[PEAK]


def ours_with(**changes: str) -> Baseline:
    """Our own time for the same shape in another type or layout."""

    def baseline(case: Measured, cases: list[Measured]) -> float:
        return next(each.times[OURS] for each in cases if each.params == case.params | changes)

    return baseline


@dataclass(frozen=True)
class Row:
    title: str
    tags: str
    where: Params
    baseline: Baseline
    target: float


F32 = {"dtype": "f32"}
INT8 = {"dtype": "qasymm8_signed"}
ROWS = [
    Row("3x3 convolution, NHWC / oneDNN", "3x3", {"layout": "nhwc"}, fastest_peer, 2),
    Row("3x3 convolution, NCHW / our NHWC", "3x3", {"layout": "nchw"}, ours_with(layout="nhwc"), 1 / 1.15),
    Row("1x1 convolution / oneDNN", "1x1", F32, fastest_peer, 1),
    Row("strided and first-layer convolution / oneDNN", "strided", F32, fastest_peer, 1),
    Row("depthwise convolution / oneDNN", "depthwise", F32, fastest_peer, 1),
    Row("fully connected, batch 1 / fastest peer", "batch1", F32, fastest_peer, 1.05),
    Row("fully connected, batch 4 to 1024 / fastest peer", "batched large", F32, fastest_peer, 1.05),
    Row("fully connected, large / FMA peak", "large", F32, peak, 0.9),
    Row("gemm / fastest peer", "gemm", F32, fastest_peer, 1.05),
    Row("f16 fully connected, batch 1 / our f32", "batch1", {"dtype": "f16"}, ours_with(**F32), 1.7),
    Row("bf16 fully connected, batch 1 / our f32", "batch1", {"dtype": "bf16"}, ours_with(**F32), 1.7),
    Row("8-bit fully connected, batch 1 / our f32", "batch1", INT8, ours_with(**F32), 1.5),
    Row("8-bit fully connected, batch 4 to 1024 / our f32", "batched large", INT8, ours_with(**F32), 1.5),
    Row("8-bit 1x1 convolution / our f32", "1x1", INT8, ours_with(**F32), 1.5),
    Row("softmax / oneDNN", "softmax", F32, fastest_peer, 1.3),
    *(Row(f"{f} / oneDNN", "activation", {"activation": f}, fastest_peer, 1.3) for f in ("gelu", "tanh", "sigmoid")),
    Row("ROI align, NCHW / torchvision", "roi_align", {"layout": "nchw"}, fastest_peer, 5),
    Row("ROI align, NHWC / torchvision", "roi_align", {"layout": "nhwc"}, fastest_peer, 5),
    Row("concatenate / memcpy", "concatenate", F32, fastest_peer, 0.9),
    Row("permute between NCHW and NHWC / memcpy", "permute", F32, fastest_peer, 0.6),
]
WITHOUT_ONEDNN = {"roi_align", "concatenate", "permute"}


def bench(options: argparse.Namespace, tag: str, folder: str) -> list[Params]:
    """The report's entries for one tag. Each passed its check before it was timed."""
    command = [options.binary, "bench", str(CONFIG), "--tag", tag, "--threads", str(options.threads), "--report", "-"]
    command += ["--min-time", str(options.seconds), "--max-time", str(options.seconds), "--memory-checks", "off"]
    command += ["--backend", OURS] if tag in WITHOUT_ONEDNN else ["--backend", f"{OURS},onednn"]
    command += ["--dump", folder] if tag == "roi_align" else []
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False).stdout)
    for entry in report["cases"]:
        if entry["status"] != "passed" and (entry["backend"] == OURS or entry["params"]["dtype"] == "f32"):
            sys.exit(f"{entry['id']} on {entry['backend']}: {entry['status']}: {entry['reason']}")
    peak_gflops = report["devices"][0]["ceilings"]["gflops"]["f32"]
    return [entry | {"peak_gflops": peak_gflops} for entry in report["cases"] if entry["status"] == "passed"]


def measure(options: argparse.Namespace, tag: str, cases: dict[str, Measured]) -> None:
    """Adds one round to `cases`, which are by id."""
    from cpu_peers import time_peers  # Its libraries read the thread count as they load.

    with tempfile.TemporaryDirectory() as folder:
        for entry in bench(options, tag, folder):
            timing = entry["timing"]
            times = {entry["backend"]: timing["min_us"]}
            if entry["backend"] == OURS:
                times |= time_peers(entry, options.seconds)
                times[PEAK] = timing["flops"] / entry["peak_gflops"] / 1e3
            params = {key: value for key, value in entry["params"].items() if key not in ("quant", "inputs")}
            case = cases.setdefault(entry["id"], Measured(params, times))
            case.times = {name: min(time, times.get(name, time)) for name, time in (times | case.times).items()}
            if options.verbose:
                print(entry["id"], times, file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="a layercheck built with oneDNN")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=5, help="each contender keeps its shortest time")
    parser.add_argument("--seconds", type=float, default=0.05, help="of sampling, for each case and contender")
    parser.add_argument("--rows", default="", help="only rows whose title contains this")
    parser.add_argument("--verbose", action="store_true", help="print each case's times to standard error")
    options = parser.parse_args()
    os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], str(options.threads))

    rows = [row for row in ROWS if options.rows in row.title]
    by_tag: dict[str, dict[str, Measured]] = {tag: {} for row in rows for tag in row.tags.split()}
    # A case's rounds lie minutes apart, so that one slow spell of the machine cannot spoil them all.
    for _ in range(options.rounds):
        for tag, by_id in by_tag.items():
            measure(options, tag, by_id)

    print(f"| work / baseline, {options.threads} thread(s) | cases | target | geometric mean | worst | best |")
    print("|---" * 6 + "|")
    for row in rows:
        cases = [case for tag in row.tags.split() for case in by_tag[tag].values()]
        chosen = [case for case in cases if row.where.items() <= case.params.items()]
        ratios = [row.baseline(case, cases) / case.times[OURS] for case in chosen]
        figures = row.target, statistics.geometric_mean(ratios), min(ratios), max(ratios)
        print(f"| {row.title} | {len(ratios)} | " + " | ".join(f"{each:.2f}" for each in figures) + " |")


if __name__ == "__main__":
    main()
