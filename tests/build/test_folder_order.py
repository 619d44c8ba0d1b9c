"""The build refuses an include against the order of the folders."""

import json
import os
import re
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["LAYERCHECK_BUILD"])
LEVELS = {"core": 0, "datasets": 1, "layers": 2, "reference": 3, "backends": 3, "app": 4, "tests": 5}


def product_targets():
    """Each target's folder, and its compile command without the input and the output."""
    targets = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        command, output = entry["command"].split(" -o ")
        path = os.path.relpath(Path(entry["directory"], shlex.split(output)[0]), BUILD)
        folder, target = re.match(r"([^/]+)/.*CMakeFiles/([^/]+)\.dir/", path).groups()
        if folder != "tests":
            targets[target] = (folder, shlex.split(command))
    return targets


def scan(line):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "cpu").mkdir()
        Path(folder, "cpu/kernel.hpp").write_text(f"#pragma once\n{line}\n")
        script = ROOT / "cmake/FolderOrder.cmake"
        command = [os.environ["CMAKE"], f"-DFOLDER={folder}", "-DHIDDEN=reference;app", "-P", script]
        return subprocess.run(command, capture_output=True, text=True)


class FolderOrder(unittest.TestCase):
    def test_every_target_is_refused_exactly_the_folders_beside_and_above_it(self):
        headers = [min((ROOT / folder).rglob("*.hpp")).relative_to(ROOT) for folder in LEVELS]
        source = "".join(f'#include "{header}"\n' for header in headers)
        targets = product_targets()
        self.assertEqual({folder for folder, _ in targets.values()}, set(LEVELS) - {"tests"})
        for target, (folder, command) in targets.items():
            with self.subTest(target):
                # -MG goes on past the headers of libraries that this target does not use.
                preprocess = [*command, "-M", "-MG", "-nostdinc", "-x", "c++", "-"]
                result = subprocess.run(preprocess, input=source, capture_output=True, text=True, cwd=BUILD / "tests")
                refused = set(re.findall(rf"{folder}/ may not include (\w+)/", result.stderr))
                self.assertEqual(refused, {other for other in LEVELS if LEVELS[other] >= LEVELS[folder]} - {folder})
                self.assertNotEqual(result.returncode, 0)

    def test_the_scan_refuses_other_ways_to_a_hidden_header(self):
        for path in '"../../reference/a.hpp"', '"core/../app/a.hpp"', "<./app/a.hpp>", '"/src/a.hpp"', '"app/a.hpp"':
            with self.subTest(path):
                result = scan(f"#  include {path}")
                self.assertNotEqual(result.returncode, 0)
                self.assertIn(f"kernel.hpp: #  include {path}", result.stderr)

    def test_the_scan_accepts_the_folders_below(self):
        self.assertEqual(scan('#include "layers/reference/a.hpp"  // Not "../a.hpp".').returncode, 0)
