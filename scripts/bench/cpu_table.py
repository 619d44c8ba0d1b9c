"""The rows of the CPU tables in docs/performance.md: which cases, against what, and the target."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import geometric_mean

OURS, PEAK, COPY = "cpu", "peak", "copy"


@dataclass
class Case:
    id: str
    tags: list[str]
    times: dict[str, float] = field(default_factory=dict)  # Each contender's shortest, in microseconds.


Cases = dict[str, Case]  # By id.
Baseline = Callable[[Case, Cases], float | None]


def fastest_peer(case: Case, _: Cases) -> float | None:
    return min((time for name, time in case.times.items() if name not in (OURS, PEAK, COPY)), default=None)


def contender(name: str) -> Baseline:
    return lambda case, _: case.times.get(name)


def ours_with(pattern: str, replacement: str) -> Baseline:
    """Our own time for the case whose id differs like that."""

    def baseline(case: Case, cases: Cases) -> float:
        return cases[re.sub(pattern, replacement, case.id)].times[OURS]

    return baseline


@dataclass(frozen=True)
class Row:
    title: str
    tags: str
    pattern: str  # For the id.
    target: float | None
    baseline: Baseline = fastest_peer
    or_share_of_copy: float | None = None  # A second way to meet the target.

    def cell(self, cases: Cases, drawn: bool) -> str:
        """The geometric mean and the worst case, in bold if the mean misses its target."""
        chosen = [case for case in cases.values() if self.holds(case) and ("drawn" in case.tags) == drawn]
        ratios = speedups(chosen, self.baseline, cases)
        if not ratios:
            return ""
        mean = geometric_mean(ratios)
        is_met = round(mean, 2) >= (self.target or 0)
        rest = f" ({min(ratios):.2f})"
        if self.or_share_of_copy is not None and (shares := speedups(chosen, contender(COPY), cases)):
            is_met = is_met or geometric_mean(shares) >= self.or_share_of_copy
            rest += f", {geometric_mean(shares):.0%}"
        return (f"{mean:.2f}" if is_met else f"**{mean:.2f}**") + rest

    def holds(self, case: Case) -> bool:
        return not set(case.tags).isdisjoint(self.tags.split()) and re.search(self.pattern, case.id) is not None


def speedups(chosen: list[Case], baseline: Baseline, cases: Cases) -> list[float]:
    return [time / case.times[OURS] for case in chosen if (time := baseline(case, cases)) is not None]


F32 = "dtype=f32(?!.*types)"
INT8 = "dtype=qasymm8"
OUR_F32 = ours_with(r"dtype=\w+( layout=nhwc)?.*", r"dtype=f32\1")
FORMATS = ("q4_0", "q4_k", "q6_k", "q8_0", "int4")
STREAMING = ("norm", "rope", "elementwise", "glu", "reduce", "pooling", "resize")
TABLES = {
    "language models": [
        *(Row(f"`{name}` weights, one row", "one_row", name, 1.1) for name in FORMATS),
        Row("`q4_0`, one row, against our f32", "one_row", "q4_0", 4, OUR_F32),
        *(Row(f"`{name}` weights, 32 to 512 rows", "many_rows", name, 1.1) for name in FORMATS),
        *(
            Row(f"attention, {tag}, {dtype}", tag, f"dtype={dtype}", 1.3)
            for tag in ("prefill", "decode")
            for dtype in ("f32", "f16")
        ),
    ],
    "streaming layers": [Row(tag, tag, "", 1.3, or_share_of_copy=0.9) for tag in STREAMING],
    "against our f32": [
        Row("8-bit `fully_connected`, one row", "batch1", INT8, 1.5, OUR_F32),
        Row("8-bit `fully_connected`, 4 to 1,024 rows", "batched large", INT8, 1.5, OUR_F32),
        Row("8-bit 1x1 convolution", "1x1", INT8, 1.5, OUR_F32),
        *(
            Row(f"{dtype} `fully_connected`, one row", "batch1", f"dtype={dtype}", 1.7, OUR_F32)
            for dtype in ("f16", "bf16")
        ),
        *(
            Row(f"{dtype} `fully_connected`, 4 to 128 rows", "batched", f"dtype={dtype}", None, OUR_F32)
            for dtype in ("f16", "bf16")
        ),
    ],
    "f32": [
        Row("3x3 convolution, NHWC", "3x3", "nhwc", 2),
        Row(
            "3x3 convolution, NCHW, against our NHWC",
            "3x3",
            "^(?!.*nhwc)",
            0.87,
            ours_with("(dtype=f32)", r"\1 layout=nhwc"),
        ),
        Row("1x1 convolution", "1x1", F32, 1),
        Row("strided and first-layer convolution", "strided", "", 1),
        Row("depthwise convolution", "depthwise", "", 1),
        Row("`fully_connected`, one row", "batch1 one_row", F32, 1.05),
        Row("`fully_connected`, 4 to 1,024 rows", "batched large", F32, 1.05),
        Row("large `fully_connected`, against the FMA peak", "large", F32, 0.9, contender(PEAK)),
        Row("`gemm`", "gemm", "", 1.05),
        Row("softmax", "softmax", "", 1.3),
        *(Row(name, "activation", f"activation={name}", 1.3) for name in ("gelu", "tanh", "sigmoid")),
        Row("ROI align", "roi_align", "", 5),
        Row("concatenate, against a copy", "concatenate", "", 0.9, contender(COPY)),
        Row("permute between NCHW and NHWC, against a copy", "permute", "", 0.6, contender(COPY)),
    ],
}


def markdown(title: str, rows: list[Row], by_threads: dict[int, Cases]) -> str:
    columns = [(threads, drawn) for threads in by_threads for drawn in (False, True)]
    heads = [f"{threads} thread{'s' * (threads > 1)}, {'drawn' if drawn else 'fixed'}" for threads, drawn in columns]
    lines = [[title, "target", *heads], ["---", "--:", *["---"] * len(heads)]]
    for row in rows:
        target = "" if row.target is None else f"{row.target:g}"
        lines.append([row.title, target, *(row.cell(by_threads[threads], drawn) for threads, drawn in columns)])
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
