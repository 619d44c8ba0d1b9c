"""Runs the tool on a driver that plays quirks; quirky_driver.cpp lists them."""

import json
import os
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
USUAL_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
SMALL_CASE = "activation --shape 9 --activation relu --backend opencl"


class QuirkTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def tool(self, arguments, code=0, **environment):
        """With a cache folder of its own. PoCL keeps its usual one, which saves compiling."""
        settings = {
            "OPENCL_LAYERS": os.environ["QUIRKY_DRIVER"],
            "XDG_CACHE_HOME": self.folder / "cache",
            "POCL_CACHE_DIR": os.environ.get("POCL_CACHE_DIR", USUAL_CACHE / "pocl/kcache"),
        } | environment
        done = subprocess.run(
            [os.environ["LAYERCHECK"], *shlex.split(arguments)],
            cwd=self.folder,
            env={name: str(value) for name, value in (os.environ | settings).items() if value is not None},
            capture_output=True,
            text=True,
        )
        self.assertEqual(done.returncode, code, done.stdout[-3000:] + done.stderr)
        return done

    def report(self, arguments, code=0, **environment):
        return json.loads(self.tool(arguments + " --report -", code, **environment).stdout)

    def assert_all_pass(self, report):
        self.assertEqual({(case["status"], case.get("reason", "")) for case in report["cases"]}, {("passed", "")})

    def assert_unsupported(self, arguments, cause, **environment):
        (case,) = self.report(arguments, 3, **environment)["cases"]
        self.assertEqual(case["status"], "unsupported")
        self.assertIn(cause, case["reason"])
        self.assertNotIn("timing", case)
