"""The config's text, and the summary for the user."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import Any

from ..layers.finding import Findings
from .data_folder import DataFolder
from .tests import Test


def left_out(found: Findings) -> list[dict[str, Any]]:
    names: dict[tuple[str, str], list[str]] = {}
    for origin in sorted(found.left_out, key=lambda each: each.place):
        names.setdefault((origin.op, found.left_out[origin]), []).append(origin.name)
    entries = [
        {"operator": op, "count": len(nodes), "reason": why, "nodes": nodes} for (op, why), nodes in names.items()
    ]
    return sorted(entries, key=lambda entry: -entry["count"])


def config_text(name: str, found: Findings, tests: list[Test]) -> str:
    model = {"name": name.encode(errors="replace").decode(), "left_out": left_out(found)}
    lines = ",\n".join(f"    {json.dumps(test)}" for test in tests)
    return f'{{\n  "version": 1,\n  "model": {json.dumps(model)},\n  "tests": [\n{lines}\n  ]\n}}\n'


def counted(names: Iterable[str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in Counter(names).most_common()) or "none"


def summary(found: Findings, tests: list[Test], folder: DataFolder | None) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for origin, reason in reversed(found.left_out.items()):
        by_reason.setdefault(reason, []).append(origin.op)
    missing = "; ".join(f"{counted(operators)} ({reason})" for reason, operators in by_reason.items())
    lines = [
        f"{len(found.layers)} layers, {len(tests)} distinct: {counted(test['layer'] for test in tests)}",
        f"left out: {missing or 'none'}",
    ]
    if found.preparing:
        lines.append(f"only preparing indices and masks: {counted(sorted(each.op for each in found.preparing))}")
    notes: dict[str, list[str]] = {}
    for layer in found.layers:
        for note in {each.note for each in layer.operands.values()} - {""}:
            notes.setdefault(note, []).append(layer.nodes[0].origin.name)
    lines += [
        f'warning: "{first}"{f" and {len(rest)} more" if rest else ""}: {note}'
        for note, (first, *rest) in notes.items()
    ]
    if folder and folder.sizes:
        lines.append(f"saved {sum(folder.sizes.values()) / 1e6:.1f} MB in {folder.path.name}/")
    if folder and folder.unsaved:
        lines.append(f"warning: {folder.unsaved} input(s) could not be computed, and get generated data")
    return lines
