#!/usr/bin/env python3
"""Estimates with llvm-mca how well the NEON inner loops fill the multiply pipes. Needs no Arm hardware.

Usage: scripts/estimate_neon.py    (needs g++-aarch64-linux-gnu and llvm-19; exits with 1 below the target)
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LLVM_MCA = os.environ.get("LLVM_MCA", "llvm-mca-19")
PROCESSORS = ["cortex-a76", "neoverse-v2"]
TARGET_SHARE = 0.9
ITERATIONS = 200


@dataclass(frozen=True)
class Loop:
    title: str
    instruction_set: str
    file: str  # In kernels/.
    multiply: str  # The start of the mnemonic.


LOOPS = [
    Loop("f32", "neon", "float_tiles.cpp", "fmla"),
    Loop("8-bit", "neon_dot", "integer_tiles.cpp", "sdot"),
    Loop("8-bit", "neon", "integer_tiles.cpp", "smlal"),
]


def output_of(command: list[str], text: str = "") -> str:
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def compile_tiles() -> dict[tuple[str, str], list[str]]:
    """The assembly lines of the register tiles by instruction set and file, compiled with the build's own flags."""
    listings = {}
    with tempfile.TemporaryDirectory() as build:
        toolchain = str(ROOT / "cmake/aarch64-linux-gnu.cmake")
        output_of(["cmake", "-S", str(ROOT), "-B", build, "--toolchain", toolchain, "-DCMAKE_UNITY_BUILD=OFF"])
        for entry in json.loads(Path(build, "compile_commands.json").read_text()):
            match = re.search(r"layercheck_cpu_(neon\w*)\.dir/kernels/(\w+_tiles\.cpp)", entry["command"])
            if match:
                command = re.sub(r" -o \S+ -c ", " -o - -S ", entry["command"])
                assembly = output_of(["sh", "-c", command])
                listings[match[1], match[2]] = [line.strip() for line in assembly.splitlines()]
    return listings


def multiplies_of(loop: list[str], mnemonic: str) -> list[str]:
    return [line for line in loop if line.startswith(mnemonic)]


def busiest_loop(lines: list[str], mnemonic: str) -> list[str]:
    """Of the innermost loops, the one with the most multiplies. Whatever a branch within it may skip counts too."""
    loops = []
    labels: dict[str, int] = {}  # Those since the last loop ended.
    for index, line in enumerate(lines):
        if line.endswith(":"):
            labels[line.removesuffix(":")] = index
        elif line.startswith(("b", "cb", "tb")) and (start := labels.get(line.split()[-1])) is not None:
            loops.append([each for each in lines[start : index + 1] if not each.startswith((".p2align", "#", "//"))])
            labels = {}
    return max(loops, key=lambda loop: len(multiplies_of(loop, mnemonic)))


def simulate(lines: list[str], processor: str) -> tuple[float, float]:
    """Cycles per pass, and the cycles that its instructions keep the busiest pipe occupied."""
    command = [LLVM_MCA, "-mtriple=aarch64", f"-mcpu={processor}", f"-iterations={ITERATIONS}", "-json"]
    summary = json.loads(output_of(command, "\n".join(lines)))["CodeRegions"][0]["SummaryView"]
    return summary["TotalCycles"] / ITERATIONS, summary["BlockRThroughput"]


def main() -> int:
    listings = compile_tiles()
    print("| loop | set | multiplies | other instructions | spills | " + " | ".join(PROCESSORS) + " |")
    print("|---" * (5 + len(PROCESSORS)) + "|")
    met = True
    for loop in LOOPS:
        body = busiest_loop(listings[loop.instruction_set, loop.file], loop.multiply)
        multiplies = multiplies_of(body, loop.multiply)
        spills = sum("[sp" in line for line in body)
        shares = [simulate(multiplies, each)[1] / simulate(body, each)[0] for each in PROCESSORS]
        cells = [loop.title, loop.instruction_set, f"{len(multiplies)} {loop.multiply}"]
        others = sum(not line.endswith(":") for line in body) - len(multiplies)
        cells += [str(others), str(spills), *(f"{share:.0%}" for share in shares)]
        print("| " + " | ".join(cells) + " |")
        met = met and spills == 0 and min(shares) >= TARGET_SHARE
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
