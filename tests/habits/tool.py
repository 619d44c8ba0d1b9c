import json
import os
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

TOOL = Path(os.environ["LAYERCHECK"])


class ToolTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def tool(self, line, *more, code=0):
        done = subprocess.run([TOOL, *shlex.split(line), *more], cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(done.returncode, code, done.stderr + done.stdout[-2000:])
        return done

    def report(self, line, *more, code=0):
        return json.loads(self.tool(line, *more, "--report", "-", code=code).stdout)

    def ids(self, line, *more):
        return self.tool(line, *more, "--dry-run").stdout.splitlines()
