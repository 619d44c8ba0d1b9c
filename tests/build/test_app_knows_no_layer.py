"""Code under app/ learns about layers from their descriptions. Only selftest's models name one."""

import json
import os
import re
import subprocess
import unittest
from pathlib import Path

ROOT = Path(__file__).parents[2]
SOURCES = [file for file in (ROOT / "app").rglob("*.?pp") if "selftest" not in file.parts]


def lines_matching(pattern):
    return [
        f"{file.relative_to(ROOT)}: {line.strip()}"
        for file in SOURCES
        for line in file.read_text().splitlines()
        if re.search(pattern, line)
    ]


class AppKnowsNoLayer(unittest.TestCase):
    def test_it_includes_no_layers_own_header(self):
        headers = [file.name for file in (ROOT / "layers").glob("*.hpp") if ": LayerOf<" in file.read_text()]
        self.assertIn("softmax.hpp", headers)
        self.assertEqual(lines_matching(f"layers/({'|'.join(headers)})"), [])

    def test_it_compares_nothing_with_the_name_of_a_layer_or_field(self):
        layers = json.loads(subprocess.check_output([os.environ["LAYERCHECK"], "list", "layers", "--json"]))
        names = {layer["name"] for layer in layers} | {field["name"] for layer in layers for field in layer["fields"]}
        names |= {"weights", "rois"}
        names -= {"steps"}  # Also the key of a chain's layers.
        self.assertEqual(lines_matching(rf'(== |!= |contains\(|starts_with\(|find\()"({"|".join(names)})"'), [])
