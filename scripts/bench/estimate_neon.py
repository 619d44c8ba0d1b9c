#!/usr/bin/env python3
"""Estimates with llvm-mca how well the NEON inner loops fill the multiply pipes. Needs no Arm hardware.

It needs g++-aarch64-linux-gnu and llvm-19, and exits with 1 below the target.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import fmean

ROOT = Path(__file__).resolve().parents[2]
LLVM_MCA = os.environ.get("LLVM_MCA", "llvm-mca-19")
# Each with the instruction sets that it lacks.
PROCESSORS = {"cortex-a76": {"neon_fhm", "neon_i8mm", "neon_bf16"}, "neoverse-v2": set[str]()}
TARGET_SHARE = 0.9
ITERATIONS = 200


@dataclass(frozen=True)
class Loop:
    title: str
    instruction_set: str  # As named by layercheck_variants in backends/cpu/CMakeLists.txt.
    file: str  # In kernels/.
    multiply: str  # A regular expression for the start of the mnemonic.
    function: str = ""  # A regular expression for a part of the demangled name.
    holds_on: tuple[str, ...] = tuple(PROCESSORS)  # Where the target applies.


LOOPS = [
    # Floats.
    Loop("f32", "neon", "float_tiles.cpp", "fmla", ", 5, 4>"),
    Loop("f16", "neon_fhm", "f16_tiles.cpp", "fmlal", "F16Pairs, 5, 4>"),
    Loop("bf16", "neon_bf16", "bf16_tiles.cpp", "bfmmla"),
    # Integers.
    Loop("8-bit", "neon_i8mm", "byte_tiles.cpp", "smmla", "run_integer_tiles"),
    Loop("8-bit", "neon_dot", "byte_tiles.cpp", "sdot", "run_integer_tiles"),
    Loop("8-bit", "neon", "byte_tiles.cpp", "smlal", "run_integer_tiles<.*true>"),
    # Block formats, by their PanelFormat. The scaling of each block or group uses the same pipes.
    *(
        Loop(title, name, "block_products.cpp", f"{dot}|{scaling}", rf"Format\){index}, .*Unpacked.*::multiply", cores)
        for name, dot in [("neon_dot", "sdot"), ("neon_i8mm", "smmla")]
        for title, index, scaling, cores in [
            ("q4_0", 0, "fadd|fmul|fmla", tuple(PROCESSORS)),
            ("q8_0", 3, "fadd|fmul|fmla", tuple(PROCESSORS)),
            ("q4_k", 4, "mla", ("neoverse-v2",)),
            ("q6_k", 5, "mla", ("neoverse-v2",)),
        ]
    ),
]


def output_of(command: list[str], text: str = "") -> str:
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def compile_commands(build: Path) -> list[str]:
    database = build / "compile_commands.json"
    if not database.exists():
        toolchain = str(ROOT / "cmake/aarch64-linux-gnu.cmake")
        output_of(["cmake", "-S", str(ROOT), "-B", str(build), "--toolchain", toolchain, "-DCMAKE_UNITY_BUILD=OFF"])
    return [entry["command"] for entry in json.loads(database.read_text())]


@cache
def functions_of(build: Path, instruction_set: str, file: str) -> dict[str, list[str]]:
    """The assembly lines of each function by its demangled name, compiled with the build's own flags."""
    target = f"layercheck_cpu_{instruction_set}.dir/kernels/{file}"
    commands = [command for command in compile_commands(build) if target in command]
    if not commands:
        sys.exit(f"{build} does not compile kernels/{file} for {instruction_set} as a file of its own")
    assembly = output_of(["sh", "-c", re.sub(r" -o \S+ -c ", " -o - -S ", commands[0])])
    bodies = dict(re.findall(r"^(_Z\S+):$(.*?)^\s*\.size", assembly, re.MULTILINE | re.DOTALL))
    names = output_of(["c++filt"], "\n".join(bodies)).splitlines()
    return {
        name: [line.strip() for line in body.splitlines()] for name, body in zip(names, bodies.values(), strict=True)
    }


def multiplies_of(loop: list[str], mnemonic: str) -> list[str]:
    return [line for line in loop if re.match(mnemonic, line)]


def innermost_loops(lines: list[str]) -> Iterator[list[str]]:
    """Whatever a branch within a loop may skip counts too."""
    labels: dict[str, int] = {}  # Those since the last loop ended.
    for index, line in enumerate(lines):
        if line.endswith(":"):
            labels[line.removesuffix(":")] = index
        elif line.startswith(("b", "cb", "tb")) and (start := labels.get(line.split()[-1])) is not None:
            yield [each for each in lines[start : index + 1] if each and not re.match(r"\.\w+\s|#|//", each)]
            labels = {}


def busiest_loop(build: Path, loop: Loop) -> list[str]:
    """Of the innermost loops of the functions that match, the one with the most multiplies."""
    functions = functions_of(build, loop.instruction_set, loop.file)
    bodies = [
        body
        for name, lines in functions.items()
        if re.search(loop.function, name)
        for body in innermost_loops(lines)
        if multiplies_of(body, loop.multiply)
    ]
    if not bodies:
        sys.exit(f"no loop for {loop} in:\n" + "\n".join(functions))
    return max(bodies, key=lambda body: len(multiplies_of(body, loop.multiply)))


def simulate(lines: list[str], processor: str) -> tuple[float, float]:
    """Cycles per pass, and the cycles that its instructions keep a pipe occupied, as a mean of the pipes they use."""
    command = [LLVM_MCA, "-mtriple=aarch64", f"-mcpu={processor}", f"-iterations={ITERATIONS}", "-json"]
    region = json.loads(output_of(command, "\n".join(lines)))["CodeRegions"][0]
    totals = len(region["Instructions"])  # The row after the last instruction.
    pressures = region["ResourcePressureView"]["ResourcePressureInfo"]
    occupied = fmean(each["ResourceUsage"] for each in pressures if each["InstructionIndex"] == totals)
    return region["SummaryView"]["TotalCycles"] / ITERATIONS, occupied


def report(loop: Loop, body: list[str]) -> bool:
    """Prints the loop's row, and tells whether it meets the target."""
    multiplies = multiplies_of(body, loop.multiply)
    mnemonics = Counter(line.split()[0] for line in multiplies)
    others = sum(not line.endswith(":") for line in body) - len(multiplies)
    spills = sum("[sp" in line for line in body)
    shares = {
        processor: simulate(multiplies, processor)[1] / simulate(body, processor)[0]
        for processor, lacking in PROCESSORS.items()
        if loop.instruction_set not in lacking
    }
    cells = [loop.title, loop.instruction_set, ", ".join(f"{count} {name}" for name, count in mnemonics.items())]
    cells += [str(others), str(spills), *(f"{shares[each]:.0%}" if each in shares else "" for each in PROCESSORS)]
    print("| " + " | ".join(cells) + " |", flush=True)
    return spills == 0 and all(share >= TARGET_SHARE for name, share in shares.items() if name in loop.holds_on)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="?", default="", help="a regular expression for a row's title, set or file")
    parser.add_argument("--build", type=Path, help="an AArch64 build folder without unity files, to take flags from")
    parser.add_argument("--show", action="store_true", help="also print each loop's instructions")
    options = parser.parse_args()
    print("| loop | set | multiplies | other instructions | spills | " + " | ".join(PROCESSORS) + " |")
    print("|---" * (5 + len(PROCESSORS)) + "|")
    met = True
    with tempfile.TemporaryDirectory() as temporary:
        for loop in LOOPS:
            if re.search(options.rows, f"{loop.title} {loop.instruction_set} {loop.file}"):
                body = busiest_loop(options.build or Path(temporary), loop)
                met = report(loop, body) and met
                if options.show:
                    print("\n".join(body))
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
