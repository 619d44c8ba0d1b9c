#!/usr/bin/env python3
"""Compiles each C++ file of a build folder alone, as far as its syntax, which shows the includes that unity files hide.

The folder is configured without unity files. The system's headers are precompiled, since they take most of the time.
"""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SYSTEM_HEADERS = ("bits/stdc++.h", "fmt/core.h", "nlohmann/json.hpp")


def without_files(command: list[str]) -> list[str]:
    """One precompiled header fits all only without OpenMP. Warnings are the real build's job."""
    return [flag for flag in command[: command.index("-o")] if flag not in ("-g", "-fopenmp")] + ["-w"]


def main() -> int:
    folder = Path(sys.argv[1]).resolve()
    entries = json.loads((folder / "compile_commands.json").read_text())
    # Generated files lie in the folder, and do not exist yet.
    sources = [each for each in entries if each["file"].endswith(".cpp") and folder not in Path(each["file"]).parents]
    commands = [(shlex.split(each["command"]), each["file"]) for each in sources]
    header = folder / "system.hpp"
    header.write_text("".join(f"#include <{name}>\n" for name in SYSTEM_HEADERS))
    subprocess.run([*without_files(commands[0][0]), "-x", "c++-header", header], check=True)

    def compiles(command: list[str], file: str) -> bool:
        # The hot loops include next to nothing, and their flags do not fit the precompiled header.
        is_hot_loop = any(flag.startswith("-DLAYERCHECK_ISA=") for flag in command)
        precompiled = [] if is_hot_loop else ["-include", str(header)]
        return (
            subprocess.run([*without_files(command), *precompiled, "-fsyntax-only", file], check=False).returncode == 0
        )

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(compiles, *zip(*commands, strict=True)))
    print(f"{sum(results)} of {len(results)} files compile alone")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
