"""Times the CPU backend beside its peers and prints the tables of docs/performance.md.

scripts/bench-cpu.sh installs what this needs and runs it.
"""

import argparse
import json
import math
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

from cpu_table import COPY, OURS, PEAK, STREAMING, TABLES, Case, Cases, fastest_peer, markdown
from draw_model_shapes import drawn_config

CONFIG = Path(__file__).resolve().parents[2] / "configs/bench-cpu.json"
NUMPY_PEER = Path(__file__).resolve().with_name("numpy_peer.py")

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
    "ggml": {*LOW_BIT, "norm", "rope", "elementwise", "glu"},
    "numpy_peer": PRODUCTS,
}
# Cases that are held against our own kernels only.
OURS_ALONE = ".*qasymm8|fully_connected.*dtype=b?f16|convolution(?!.*nhwc)"
# ggml's attention sums f16 values in f16, which fails the budget. It still counts as a peer.
GGML_TOLERANCE = ("--tolerance", "0.1:0.1")
CONTENDS_WITHIN = 2
ENVIRONMENT = {
    "ORT_DISABLE_TELEMETRY": "1",
    # Freed memory stays mapped, so that a peer which allocates its output pays for no page faults.
    "GLIBC_TUNABLES": f"glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold={2**32}",
    # OpenBLAS's idle threads would spin for 2^26 cycles beside the next contender.
    "OPENBLAS_THREAD_TIMEOUT": "22",
}

NOTHING_RAN = 3

Entry = dict[str, Any]


def shortest_us(entry: Entry) -> float:
    """A peer in Python is not charged for being called from there."""
    timing = entry["timing"]
    return float(max(timing["min_us"] - timing.get("call_overhead_us", 0), timing["min_us"] / 4))


class Round:
    """Times every contender once, and keeps each one's shortest time so far."""

    def __init__(self, options: argparse.Namespace, configs: list[str], threads: int, cases: Cases) -> None:
        self.options, self.configs, self.threads, self.cases = options, configs, threads, cases

    def bench(self, backends: list[str], selection: list[str]) -> list[Entry]:
        """Each case is checked and timed on one backend after the other, with the same data."""
        seconds = str(self.options.seconds)
        command = [self.options.binary, "bench", *selection, "--backend", ",".join(backends), "--report", "-"]
        command += ["--min-time", seconds, "--max-time", seconds, "--memory-checks", "off", "--judge", "sample"]
        command += ["--threads", str(self.threads), "--python", sys.executable, "--plugin", str(NUMPY_PEER)]
        run = subprocess.run(command, capture_output=True, text=True, check=False, env=os.environ | ENVIRONMENT)
        if not run.stdout:
            return [] if run.returncode == NOTHING_RAN else sys.exit(run.stderr)
        report = json.loads(run.stdout)
        for entry in report["cases"]:
            if entry["backend"] == OURS and entry["status"] != "passed":
                sys.exit(run.stderr)
            if entry["status"] not in ("passed", "unsupported"):
                print(f"{entry['backend']} is left out of {entry['id']}: {entry['status']}", file=sys.stderr)
        ceilings = report["devices"][0]["ceilings"]
        return [entry | {"ceilings": ceilings} for entry in report["cases"] if "timing" in entry]

    def note(self, entry: Entry, contender: str, time: float) -> None:
        case_id = re.sub(r" tolerance\S+", "", entry["id"])
        times = self.cases.setdefault(case_id, Case(case_id, entry["tags"])).times
        times[contender] = min(time, times.get(contender, time))

    def time(self, backends: list[str], selection: list[str], *flags: str) -> list[Entry]:
        entries = self.bench(backends, [*self.configs, *selection, *flags]) if selection else []
        for entry in entries:
            self.note(entry, entry["backend"], shortest_us(entry))
            if entry["backend"] == OURS:
                self.note(entry, PEAK, entry["timing"]["flops"] / entry["ceilings"]["gflops"]["f32"] / 1e3)
        return [entry for entry in entries if entry["backend"] == OURS]

    def run_all(self, tags: set[str], peers: list[str]) -> None:
        tags_by_peers = defaultdict(list)
        for tag in tags:
            tags_by_peers[tuple(peer for peer in peers if tag in PEERS[peer])].append(f"--tag={tag}")
        ours = self.time([OURS], [f"--tag={tag}" for tag in tags], f"--filter=^(?:{OURS_ALONE})")
        for rivals, selection in tags_by_peers.items():
            ours += self.time([OURS, *rivals], selection, f"--filter=^(?!{OURS_ALONE})")
        if "ggml" in peers:
            self.time(["ggml"], [f"--tag={tag}" for tag in tags & ATTENTION], *GGML_TOLERANCE)
        self.time_copies(ours)

    def run_contenders(self, earlier: Cases) -> None:
        """Only the peers that came near the fastest one, since the slow ones take most of a round."""
        ids_by_peers, loosely_judged = defaultdict(list), []
        for case in earlier.values():
            limit = CONTENDS_WITHIN * (fastest_peer(case, earlier) or 0)
            rivals = [peer for peer in PEERS if case.times.get(peer, math.inf) <= limit]
            if "ggml" in rivals and case.id.startswith("attention"):
                rivals.remove("ggml")
                loosely_judged.append(f"--filter=^{case.id} tolerance")
            ids_by_peers[tuple(rivals)].append(f"--id={case.id}")
        ours = [entry for rivals, ids in ids_by_peers.items() for entry in self.time([OURS, *rivals], ids)]
        self.time(["ggml"], loosely_judged, *GGML_TOLERANCE)
        self.time_copies(ours)

    def time_copies(self, entries: list[Entry]) -> None:
        """The fastest of memcpy, PyTorch's copy and ours, over as many bytes read and written."""
        by_floats = defaultdict(list)
        for entry in entries:
            if not {*COPIES, *STREAMING}.isdisjoint(entry["tags"]):
                by_floats[entry["timing"]["bytes"] // 8].append(entry)
        reshape = ["reshape", "--shape", ",".join(map(str, by_floats)), "--to=-1"]
        for copy in self.bench([OURS, NUMPY_PEER.stem, "torch"], reshape) if by_floats else ():
            for entry in by_floats[copy["timing"]["bytes"] // 8]:
                self.note(entry, COPY, copy["timing"]["min_us"])  # Here the copy of the result is the work.


def present_peers(binary: str) -> list[str]:
    def is_present(peer: str) -> bool:
        command = [binary, "run", "softmax", "--shape=2", f"--backend={peer}", f"--python={sys.executable}"]
        run = subprocess.run(command, capture_output=True, text=True, check=False, env=os.environ | ENVIRONMENT)
        if run.returncode != 0:
            print(f"{peer} is left out: {run.stderr.strip()}", file=sys.stderr)
        return run.returncode == 0

    return [peer for peer in PEERS if peer == NUMPY_PEER.stem or is_present(peer)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="a layercheck built with the peers' adapters")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=1, help="each contender keeps its shortest time")
    parser.add_argument("--seconds", type=float, default=0.05, help="of sampling, for each case and contender")
    parser.add_argument("--seed", type=int, default=random.randrange(10000), help="repeats a draw of shapes")
    parser.add_argument("--rows", default="", help="only rows whose title, or whose table's, contains this")
    parser.add_argument("--verbose", action="store_true", help="print each case's times to standard error")
    options = parser.parse_args()

    tables = {title: [row for row in rows if options.rows in f"{title} {row.title}"] for title, rows in TABLES.items()}
    tags = {tag for rows in tables.values() for row in rows for tag in row.tags.split()}
    if not tags:
        parser.error(f"no row's title contains {options.rows!r}")
    peers = present_peers(options.binary)
    by_threads: dict[int, Cases] = {threads: {} for threads in options.threads}
    with tempfile.NamedTemporaryFile("w", suffix=".json") as drawn:
        print(drawn_config(options.seed, for_cpu=True), file=drawn, flush=True)
        # A case's rounds lie minutes apart, so that one slow spell of the machine cannot spoil them all.
        for _ in range(options.rounds):
            for threads, cases in by_threads.items():
                this_round = Round(options, [str(CONFIG), drawn.name], threads, cases)
                if earlier := cases or by_threads[options.threads[0]]:
                    this_round.run_contenders(earlier)
                else:
                    this_round.run_all(tags, peers)
                for case in cases.values() if options.verbose else ():
                    times = " ".join(f"{name}={time:.1f}" for name, time in case.times.items())
                    print(f"threads={threads} {case.id}: {times}", file=sys.stderr, flush=True)

    print(f"Shapes were drawn from seed {options.seed}.")
    for title, rows in tables.items():
        if rows:
            print("\n" + markdown(title, rows, by_threads), end="")


if __name__ == "__main__":
    main()
