"""Prints the compile commands of some CMake targets, in a form that clang-tidy accepts.

Usage: select_compile_commands.py BUILD_FOLDER [TARGET...]
"""

import json
import re
import sys
from pathlib import Path

GCC_ONLY_FLAGS = re.compile(r" (-f(no-)?sched\S*|-fno-ivopts|-Wno-restrict|-Wno-maybe-uninitialized)")


def main() -> None:
    folder, *targets = sys.argv[1:]
    entries = json.loads(Path(folder, "compile_commands.json").read_text())
    selected = []
    for target in targets or ["[^/]*"]:
        found = [entry for entry in entries if re.search(rf" -o \S*CMakeFiles/{target}\.dir/", entry["command"])]
        if not found:
            sys.exit(f"{folder} has no target {target}")
        # Generated sources do not exist before a build.
        selected += [entry for entry in found if Path(entry["file"]).is_file()]
    for entry in selected:
        entry["command"] = GCC_ONLY_FLAGS.sub("", entry["command"])
    json.dump(selected, sys.stdout, indent=0)


if __name__ == "__main__":
    main()
