"""Times the CPU backend beside its peers and prints the tables of docs/performance.md.

scripts/bench-cpu.sh installs what this needs and runs it.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from cpu_table import COPY, OURS, PEAK, STREAMING, TABLES, Case, Cases, markdown
from draw_model_shapes import drawn_config

CONFIG = Path(__file__).resolve().parent.parent / "configs/bench-cpu.json"
NUMPY_PEER = Path(__file__).with_name("numpy_peer.py")

PRODUCTS = {"batch1", "batched", "large", "gemm"}
CONVOLUTIONS = {"3x3", "1x1", "strided", "depthwise"}
ATTENTION = {"prefill", "decode"}
LOW_BIT = {"one_row", "many_rows"}
COPIES = {"concatenate", "permute"}
COMMON = {*PRODUCTS, *CONVOLUTIONS, *STREAMING, *ATTENTION, "one_row", "softmax", "activation"}
# The tags at which each peer may be the fastest.
PEERS = {
    "onednn": COMMON,
    "torch": {*COMMON, *LOW_BIT, "roi_align"},
    "onnxruntime": COMMON | LOW_BIT,
    "ggml": {*LOW_BIT, *ATTENTION, "norm", "rope", "elementwise", "glu"},
    "numpy_peer": PRODUCTS,
}
# These are held against our own kernels only.
NOT_FOR_PEERS = "^(?!.*qasymm8|fully_connected.*dtype=b?f16|convolution(?!.*nhwc))"
# ggml sums f16 values in f16, which fails the budget. It still counts as a peer.
ATTENTION_TOLERANCE = "0.1:0.1"

Entry = dict[str, Any]


class Round:
    """Times every contender once, and keeps each one's shortest time so far."""

    def __init__(self, options: argparse.Namespace, configs: list[str], threads: int, cases: Cases) -> None:
        self.options, self.configs, self.threads, self.cases = options, configs, threads, cases

    def bench(self, backend: str, selection: list[str]) -> list[Entry]:
        """A process for each backend, so that no other's threads spin beside it. Each case is checked, then timed."""
        seconds = str(self.options.seconds)
        command = [self.options.binary, "bench", *selection, "--backend", backend, "--threads", str(self.threads)]
        command += ["--min-time", seconds, "--max-time", seconds, "--memory-checks", "off", "--judge", "sample"]
        command += ["--python", sys.executable, "--report", "-"]
        command += ["--plugin", str(NUMPY_PEER)] if backend == NUMPY_PEER.stem else []
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        if backend == OURS and run.returncode != 0:
            sys.exit(run.stderr)
        if not run.stdout:
            print(f"{backend} is left out: {run.stderr.strip()}", file=sys.stderr)
            return []
        report = json.loads(run.stdout)
        for entry in report["cases"]:
            if entry["status"] not in ("passed", "unsupported"):
                print(f"{backend} is left out of {entry['id']}: {entry['status']}", file=sys.stderr)
        return [
            entry | {"ceilings": report["devices"][0]["ceilings"]} for entry in report["cases"] if "timing" in entry
        ]

    def tagged(self, tags: set[str]) -> list[str]:
        return [*self.configs, *(f"--tag={tag}" for tag in sorted(tags))]

    def note(self, entry: Entry, contender: str, time: float) -> None:
        case_id = re.sub(r" tolerance\S+", "", entry["id"])
        times = self.cases.setdefault(case_id, Case(case_id, entry["tags"])).times
        times[contender] = min(time, times.get(contender, time))

    def run(self, tags: set[str]) -> None:
        ours = self.bench(OURS, self.tagged(tags))
        for entry in ours:
            self.note(entry, OURS, entry["timing"]["min_us"])
            self.note(entry, PEAK, entry["timing"]["flops"] / entry["ceilings"]["gflops"]["f32"] / 1e3)
        for peer, strong in PEERS.items():
            for chosen, flags in ((tags - ATTENTION, []), (tags & ATTENTION, ["--tolerance", ATTENTION_TOLERANCE])):
                if chosen & strong:
                    for entry in self.bench(peer, [*self.tagged(chosen & strong), "--filter", NOT_FOR_PEERS, *flags]):
                        self.note(entry, peer, entry["timing"]["min_us"])
        self.time_copies([entry for entry in ours if not {*COPIES, *STREAMING}.isdisjoint(entry["tags"])])

    def time_copies(self, entries: list[Entry]) -> None:
        """The faster of NumPy's memcpy and PyTorch's copy, which has threads, over as many bytes read and written."""
        floats = [entry["timing"]["bytes"] // 8 for entry in entries]
        for peer in (NUMPY_PEER.stem, "torch") if entries else ():
            copies = self.bench(peer, ["reshape", "--shape", ",".join(map(str, set(floats))), "--to=-1"])
            times = {copy["timing"]["bytes"] // 8: copy["timing"]["min_us"] for copy in copies}
            for entry, count in zip(entries, floats, strict=True):
                if count in times:
                    self.note(entry, COPY, times[count])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="a layercheck built with the peers' adapters")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=2, help="each contender keeps its shortest time")
    parser.add_argument("--seconds", type=float, default=0.05, help="of sampling, for each case and contender")
    parser.add_argument("--seed", type=int, default=random.randrange(10000), help="repeats a draw of shapes")
    parser.add_argument("--rows", default="", help="only rows whose title, or whose table's, contains this")
    parser.add_argument("--verbose", action="store_true", help="print each case's times to standard error")
    options = parser.parse_args()
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"

    tables = {title: [row for row in rows if options.rows in f"{title} {row.title}"] for title, rows in TABLES.items()}
    tags = {tag for rows in tables.values() for row in rows for tag in row.tags.split()}
    if not tags:
        parser.error(f"no row's title contains {options.rows!r}")
    by_threads: dict[int, Cases] = {threads: {} for threads in options.threads}
    with tempfile.NamedTemporaryFile("w", suffix=".json") as drawn:
        print(drawn_config(options.seed, for_cpu=True), file=drawn, flush=True)
        # A case's rounds lie minutes apart, so that one slow spell of the machine cannot spoil them all.
        for _ in range(options.rounds):
            for threads, cases in by_threads.items():
                Round(options, [str(CONFIG), drawn.name], threads, cases).run(tags)
                for case in cases.values() if options.verbose else ():
                    times = " ".join(f"{name}={time:.1f}" for name, time in case.times.items())
                    print(f"threads={threads} {case.id}: {times}", file=sys.stderr, flush=True)

    print(f"Shapes were drawn from seed {options.seed}.")
    for title, rows in tables.items():
        if rows:
            print("\n" + markdown(title, rows, by_threads), end="")


if __name__ == "__main__":
    main()
