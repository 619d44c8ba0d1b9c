"""Code for a wider instruction set must be reachable only through its variant, whatever a test happens to run."""

import os
import re
import subprocess
import unittest


class VariantObjects(unittest.TestCase):
    def test_nothing_runs_at_start_up_or_can_replace_baseline_code(self):
        for path in os.environ["OBJECTS"].split(":"):
            namespace = re.findall(r"layercheck_cpu_(\w+)\.dir", path)[-1]
            own = f"10layercheck3cpu{len(namespace)}{namespace}"
            listing = subprocess.check_output([os.environ["NM"], "--defined-only", path], text=True)
            symbols = [line.split()[-2:] for line in listing.splitlines()]
            with self.subTest(path):
                self.assertTrue(any(own in name for _, name in symbols))
                self.assertEqual([name for _, name in symbols if name.startswith("_GLOBAL__sub_I")], [])
                self.assertEqual([name for kind, name in symbols if kind in "TW" and own not in name], [])
