#!/usr/bin/env python3
"""How many of the faults in tests/planted `explore` and the shipped configs find. See docs/explore.md."""

import argparse
import json
import os
import re
import subprocess
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
SHIPPED = [["precommit.json"], ["hard-cases.json"], ["nightly.json", "--tag", "small"]]


def first_match(command: list[str], fault: str, pattern: str) -> re.Match[str] | None:
    """Ends the command as soon as a line of its output matches."""
    environment = {**os.environ, "PLANTED_FAULT": fault}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        found = next(filter(None, (re.match(pattern, line) for line in process.stdout or [])), None)
        process.kill()
    return found


def explored(fault: dict[str, Any], tool: str, flags: list[str]) -> str | None:
    huge = ["--huge"] if "gigabytes" in fault.get("needs", []) else []
    command = [tool, "explore", fault["layer"], *flags, *huge]
    found = first_match(command, fault["name"], r"the first failure, after (\S+ s)")
    return found[1] if found else None


def shipped(fault: dict[str, Any], tool: str, flags: list[str]) -> str | None:
    for config, *selection in SHIPPED:
        command = [tool, "run", str(ROOT / "configs" / config), *selection, "--filter", f"^{fault['layer']} ", *flags]
        if first_match(command, fault["name"], "failed|crashed|error|timeout"):
            return config
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("by", choices=["explore", "configs"])
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="a build with the tests")
    parser.add_argument("--time", default="20")
    parser.add_argument("--seed", default="1")
    parser.add_argument("--only", default="", help="a pattern for the faults' names")
    options = parser.parse_args()

    flags = ["--plugin", str(options.build / "tests/planted/libplanted_faults.so"), "--backend", "planted"]
    if options.by == "explore":
        flags += ["--time", options.time, "--seed", options.seed]
    find = explored if options.by == "explore" else shipped
    found: dict[str, list[bool]] = {}
    for fault in json.loads((ROOT / "tests/planted/faults.json").read_text()):
        if re.search(options.only, fault["name"]):
            where = find(fault, str(options.build / "layercheck"), flags)
            found.setdefault(fault["group"], []).append(where is not None)
            print(f"{fault['group']}  {fault['layer']:<16}{fault['name']:<48}{where or 'MISSED'}", flush=True)
    for group, results in found.items():
        print(f"group {group}: {sum(results)} of {len(results)}")


if __name__ == "__main__":
    main()
