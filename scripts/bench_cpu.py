"""Times the CPU backend beside its peers and prints the tables of docs/performance.md.

scripts/bench-cpu.sh installs what this needs and runs it.
"""

import argparse
import json
import statistics
import subprocess
import sys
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
COPIES = ("concatenate", "permute")
PEERS = {
    **dict.fromkeys(["batch1", "batched", "large", "gemm"], ["onednn", "torch", "numpy_peer"]),
    **dict.fromkeys(COPIES, []),
    "roi_align": ["torch"],
}


def bench(options: argparse.Namespace, backend: str, cases: list[str]) -> list[Params]:
    """A process for each backend, so that no other's threads spin beside it. Each case is checked and then timed."""
    command = [
        options.binary,
        "bench",
        *cases,
        "--backend",
        backend,
        "--threads",
        str(options.threads),
        "--report",
        "-",
    ]
    command += ["--min-time", str(options.seconds), "--max-time", str(options.seconds), "--memory-checks", "off"]
    command += ["--python", sys.executable, "--judge", "all" if backend == OURS else "sample"]
    command += ["--plugin", str(Path(__file__).with_name("numpy_peer.py"))] if backend == "numpy_peer" else []
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False).stdout)
    for entry in report["cases"]:
        if entry["status"] != "passed":
            sys.exit(f"{entry['id']} on {backend}: {entry['status']}: {entry['reason']}")
    peak_gflops = report["devices"][0]["ceilings"]["gflops"]["f32"]
    return [entry | {"peak_gflops": peak_gflops} for entry in report["cases"]]


def measure(options: argparse.Namespace, tag: str, cases: dict[str, Measured]) -> None:
    """Adds one round to `cases`, which are by id."""
    selection = [str(CONFIG), "--tag", tag]
    ours = bench(options, OURS, selection)

    def note(entry: Params, contender: str, time: float) -> None:
        params = {key: value for key, value in entry["params"].items() if key not in ("quant", "inputs")}
        times = cases.setdefault(entry["id"], Measured(params, {})).times
        times[contender] = min(time, times.get(contender, time))
        if options.verbose:
            print(entry["id"], contender, time, file=sys.stderr)

    for entry in ours:
        note(entry, OURS, entry["timing"]["min_us"])
        note(entry, PEAK, entry["timing"]["flops"] / entry["peak_gflops"] / 1e3)
    for peer in PEERS.get(tag, ["onednn"]):
        for entry in bench(options, peer, [*selection, "--filter", "dtype=f32"]):
            note(entry, peer, entry["timing"]["min_us"])
    # The faster of NumPy's plain copy and PyTorch's, which has threads, stands for memcpy.
    for peer in ("numpy_peer", "torch") if tag in COPIES else ():
        lengths = ",".join(sorted({str(entry["timing"]["bytes"] // 8) for entry in ours}))
        copies = bench(options, peer, ["reshape", "--shape", lengths, "--to=-1"])
        by_bytes = {copy["timing"]["bytes"]: copy["timing"]["min_us"] for copy in copies}
        for entry in ours:
            note(entry, peer, by_bytes[entry["timing"]["bytes"]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="a layercheck built with oneDNN")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=5, help="each contender keeps its shortest time")
    parser.add_argument("--seconds", type=float, default=0.05, help="of sampling, for each case and contender")
    parser.add_argument("--rows", default="", help="only rows whose title contains this")
    parser.add_argument("--verbose", action="store_true", help="print each case's times to standard error")
    options = parser.parse_args()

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
