#!/usr/bin/env python3
"""Turns the reports that bench-gpu.sh leaves in a folder into Markdown: the targets, then every case."""

import argparse
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

LARGE_BYTES = 128e6
Times = dict[str, float]  # Microseconds by case id.


@dataclass
class Timed:
    id: str
    tag: str
    is_drawn: bool
    params: dict[str, Any]
    implementation: str
    timing: dict[str, float]
    copy_share: float
    others: Times  # By peer.

    def speedup(self, peer: str) -> float:
        return self.others[peer] / self.timing["median_us"]


Figure = Callable[[list[Timed]], str]


def passed_cases(path: Path, backend: str) -> list[dict[str, Any]]:
    cases = json.loads(path.read_text())["cases"] if path.exists() else []
    return [case for case in cases if case["status"] == "passed" and case["backend"].startswith(backend)]


def without(setting: str, case_id: str) -> str:
    return re.sub(rf" {setting}=\S+", "", case_id)


def best_times(backend: str, *paths: Path) -> Times:
    """A peer gets its better layout and run, and a dense cache in place of a paged one."""
    times: Times = {}
    for case in (case for path in paths for case in passed_cases(path, backend)):
        key = without("(layout|page_size)", case["id"])
        times[key] = min(case["timing"]["median_us"], times.get(key, float("inf")))
    return times


def timed_cases(folder: Path, copy_rate: float) -> list[Timed]:
    own = best_times("opencl", folder / "main.json")
    pytorch = best_times("torch", folder / "main.json", folder / "cudnn.json")
    clblast, flash = best_times("clblast", folder / "clblast.json"), best_times("torch", folder / "flash.json")
    cases = []
    for case in passed_cases(folder / "main.json", "opencl"):
        key = without("(layout|page_size)", case["id"])
        others = {"PyTorch": pytorch.get(key), "CLBlast": clblast.get(key), "FlashAttention": flash.get(key)}
        if "dtype=qasymm8" in key:
            others["our f32"] = own.get(key.replace("dtype=qasymm8", "dtype=f32"))
        if "types.weights=int4" in key:
            others["cuBLAS in bf16"] = pytorch.get(without("types.weights", key))
        labels = (case["id"], case["tags"][0], bool(case.get("name")), case["params"], case["implementation"])
        share = case["timing"]["gbytes_per_s"] / copy_rate
        cases.append(Timed(*labels, case["timing"], share, {peer: time for peer, time in others.items() if time}))
    return cases


def against(peer: str) -> Figure:
    def figure(cases: list[Timed]) -> str:
        ratios = [case.speedup(peer) for case in cases if peer in case.others]
        if not ratios:
            return "not timed"
        return f"{geometric_mean(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f}, {len(ratios)} cases)"

    return figure


def copy_shares(cases: list[Timed]) -> str:
    shares = [case.copy_share for case in cases]
    return f"{geometric_mean(shares):.0%} ({min(shares):.0%} to {max(shares):.0%}, {len(shares)} cases)"


def first_rate(cases: list[Timed]) -> str:
    return f"{cases[0].timing['gflops'] / 1000:.1f} TFLOP/s"


def table_rows(cases: list[Timed]) -> list[tuple[str, list[Timed], Figure, str]]:
    def chosen(tag: str, pattern: str = "") -> list[Timed]:
        return [case for case in cases if case.tag == tag and re.search(pattern, case.id)]

    pytorch = against("PyTorch")
    square = "shape=4096x4096 .*"
    winograd = [case for case in chosen("convolution", "=f32") if "winograd" in case.implementation]
    direct = [case for case in chosen("convolution", "=f32") if case not in winograd]
    few_rows = chosen("product", "shape=32x.*=f16") + chosen("low_bit", "dtype=bf16$")
    large_softmax = [case for case in chosen("softmax") if case.timing["bytes"] >= LARGE_BYTES]
    return [
        ("f16 and bf16 products of models against cuBLAS", chosen("model_product"), pytorch, "0.9x, none under 0.75"),
        ("f16 convolutions of models against cuDNN", chosen("model_convolution"), pytorch, "0.9x, none under 0.6"),
        ("f16 prefill attention against FlashAttention-2", chosen("prefill"), against("FlashAttention"), "1.2x"),
        ("f16 prefill attention against cuDNN", chosen("prefill"), pytorch, ""),
        ("f16 decoding, dense and paged, against cuDNN", chosen("decode"), pytorch, "0.95x"),
        ("int4, one row, against PyTorch's int4", chosen("low_bit", "shape=1x.*int4"), pytorch, "1.5x"),
        ("int4, 16 rows, against bf16", chosen("low_bit", "shape=16x.*int4"), against("cuBLAS in bf16"), "1.5x"),
        ("f16 and bf16 products of 1 to 32 rows against cuBLAS", few_rows, pytorch, ""),
        ("fp8 product, 4096^3", chosen("fp8"), first_rate, "1,000"),
        ("RMS and layer norm, share of copy bandwidth", chosen("norm"), copy_shares, "90%"),
        ("group norm, share of copy bandwidth", chosen("group_norm"), copy_shares, "90%"),
        ("rope, elementwise and glu, share of copy bandwidth", chosen("between"), copy_shares, "90%"),
        ("pooling, share of copy bandwidth", chosen("pooling"), copy_shares, "90%"),
        ("f32 product, 4096^3", chosen("product", square + "=f32"), first_rate, "44"),
        ("f32 products against CLBlast", chosen("product", "=f32"), against("CLBlast"), "1.4x"),
        ("f32 products against cuBLAS", chosen("product", "=f32"), pytorch, "0.85x"),
        ("f32 batch 1, share of copy bandwidth", chosen("batch1"), copy_shares, "80%"),
        ("f16 product, 4096^3", chosen("product", square + "=f16"), first_rate, "350"),
        ("bf16 product, 4096^3", chosen("product", square + "=bf16"), first_rate, "350"),
        ("f16 products against cuBLAS", chosen("product", "=f16"), pytorch, ""),
        ("8-bit products against our f32", chosen("product", "=qasymm8"), against("our f32"), "2x"),
        ("f32 Winograd convolutions against cuDNN", winograd, pytorch, "1.5x"),
        ("other f32 convolutions against cuDNN", direct, pytorch, "0.8x"),
        ("f16 NHWC convolutions against cuDNN", chosen("convolution", "=f16"), pytorch, "0.9x"),
        ("softmax against PyTorch", chosen("softmax"), pytorch, "1.25x, none under 0.95"),
        ("softmax of 128 MB or more, share of copy bandwidth", large_softmax, copy_shares, "85%"),
        ("ROI align against torchvision", chosen("roi_align"), pytorch, "1.5x"),
        ("concatenate and activation, share of copy bandwidth", chosen("streaming"), copy_shares, "90%"),
        ("permute, share of copy bandwidth", chosen("permute"), copy_shares, "75%"),
    ]


def print_table(head: tuple[str, ...], rows: list[Any]) -> None:
    print()
    for row in (head, ("---",) * len(head), *rows):
        print("| " + " | ".join(row) + " |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    devices = json.loads((folder / "main.json").read_text())["devices"]
    device = next(device for device in devices if device["backend"].startswith("opencl"))
    cases = timed_cases(folder, device["ceilings"]["gbytes_per_s"])
    print(json.loads((folder / "drawn.json").read_text())["description"])
    print(f"Devices: {json.dumps(devices)}")
    summary = []
    for work, chosen, figure, target in table_rows(cases):
        fixed, drawn = ([case for case in chosen if case.is_drawn == wanted] for wanted in (False, True))
        if chosen:
            summary.append((work, figure(fixed) if fixed else "", figure(drawn) if drawn else "", target))
    print_table(("work", "fixed shapes", "drawn shapes", "target"), summary)
    details = [
        (case.id, f"{case.timing['median_us']:.1f}", ", ".join(f"{case.speedup(p):.2f}x {p}" for p in case.others))
        for case in cases
    ]
    print_table(("case", "us", "speed against"), details)


if __name__ == "__main__":
    main()
