"""In the shipped configs, each option of a layer meets each of its others in some case."""

import json
import os
import subprocess
import unittest
from collections import defaultdict
from itertools import combinations
from pathlib import Path

CONFIGS = Path(__file__).parents[2] / "configs"
SHIPPED = [["precommit.json"], ["hard-cases.json"], ["nightly.json", "--tag", "small"]]
STORAGE = {"layout", "tensor_padding", "offsets", "strides"}
WEIGHT_FORMS = {"symmetric", "per_channel"}
FLOATS = {"f32", "f16", "bf16"}
EIGHT_BIT = {"qasymm8", "qasymm8_signed"}
FIXED_POINT = {"qs8", "qs16"}

# An id holds these only as what they stand for.
SHORTHANDS = {"concatenate": {"shape", "count"}}
WITHOUT_IMAGES = {"gemm"}
IN_PLACE = {"activation", "elementwise", "softmax", "rms_norm"}
IN_PLACE |= {"layer_norm", "group_norm", "rope", "glu"}
WITH_QUANTIZED_WEIGHTS = {"convolution", "fully_connected"}

# No option on the left can meet one on the right.
IMPOSSIBLE = [
    (FLOATS | EIGHT_BIT | FIXED_POINT, FLOATS | EIGHT_BIT | FIXED_POINT),
    (WEIGHT_FORMS, FLOATS),
    ({"fraction_bits"}, FLOATS | EIGHT_BIT),
    ({"tile"}, {"stride", "dilation", "groups"} | EIGHT_BIT | WEIGHT_FORMS),  # A tile forces Winograd.
]


def tool(*arguments):
    return subprocess.run([os.environ["LAYERCHECK"], *arguments], check=True, capture_output=True, text=True).stdout


def ids_of(config, *selection):
    return tool("run", str(CONFIGS / config), *selection, "--backend", "cpu", "--dry-run").splitlines()


def options_in(case_id):
    """An id names the fields that differ from their defaults."""
    fields = dict(word.split("=", 1) for word in case_id.split()[1:] if "=" in word)
    weight_forms = WEIGHT_FORMS.intersection(fields.get("quant.weights", "").split(":"))
    return frozenset({name.split(".")[0] for name in fields} | {fields["dtype"]} | weight_forms)


def options_of(layer):
    name = layer["name"]
    options = {field["name"] for field in layer["fields"] if not field["required"]} - SHORTHANDS.get(name, set())
    options |= STORAGE | set(layer["dtypes"])
    if name in WITHOUT_IMAGES:
        options.remove("layout")
    if name in IN_PLACE:
        options.add("in_place")
    if name in WITH_QUANTIZED_WEIGHTS:
        options |= WEIGHT_FORMS
    return options


def is_possible(one, other):
    return not any(one in left and other in right or other in left and one in right for left, right in IMPOSSIBLE)


class ConfigsCoverPairs(unittest.TestCase):
    def test_every_possible_pair_of_options_meets(self):
        cases = defaultdict(set)
        for config in SHIPPED:
            for case_id in ids_of(*config):
                cases[case_id.split()[0]].add(options_in(case_id))
        layers = [layer for layer in json.loads(tool("list", "layers", "--json")) if layer["name"] != "chain"]
        self.assertTrue(layers)
        for layer in layers:
            with self.subTest(layer["name"]):
                met = {pair for case in cases[layer["name"]] for pair in combinations(sorted(case), 2)}
                pairs = combinations(sorted(options_of(layer)), 2)
                self.assertEqual([pair for pair in pairs if is_possible(*pair) and pair not in met], [])

    def test_tflite_style_products_are_a_fair_share_of_precommit(self):
        ids = ids_of("precommit.json")
        for layer in WITH_QUANTIZED_WEIGHTS:
            cases = [options_in(case_id) for case_id in ids if case_id.split()[0] == layer]
            tflite = [case for case in cases if case >= {"qasymm8_signed", "layout"} | WEIGHT_FORMS]
            self.assertGreaterEqual(len(tflite), len(cases) / len(FLOATS | EIGHT_BIT), layer)
