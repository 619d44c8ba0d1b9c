import json
import unittest
from pathlib import Path

import jsonschema
from running import layercheck

ROOT = Path(__file__).parents[2]


class ConfigSchema(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        schema = json.loads(layercheck("schema").stdout)
        jsonschema.Draft7Validator.check_schema(schema)
        cls.validator = jsonschema.Draft7Validator(schema)

    def test_shipped_configs_fit_the_schema_and_plan(self):
        paths = sorted(ROOT.glob("configs/*.json"))
        self.assertGreater(len(paths), 3)
        for path in paths:
            with self.subTest(path.name):
                lines = [line for line in path.read_text().splitlines() if not line.lstrip().startswith("//")]
                self.validator.validate(json.loads("\n".join(lines)))
                planned = layercheck("run", path, "--dry-run")
                self.assertEqual(planned.returncode, 0, planned.stderr)

    def test_mistakes_do_not_fit(self):
        good = {"layer": "softmax", "shape": [[2, 3], [4]], "dtype": ["FP16", "f32"]}
        self.assertTrue(self.validator.is_valid({"tests": [good]}))
        usual = {"layer": "Conv2d", "pad": ["same", [1]], "out_channels": "1..64:x2"}
        self.validator.validate({"tests": [usual]})
        for mistake in ({"layer": "sofmax"}, {"shap": [1]}, {"kernel": 3}, {"dtype": "f33"}, {"shape": [-1]}):
            with self.subTest(mistake):
                self.assertFalse(self.validator.is_valid({"tests": [good | mistake]}))
