"""A board for the tests: a shell on this machine that has its own home, and cannot see the user's folder."""

import json
import os
import shlex
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
TOOL = os.environ["LAYERCHECK"]
UNRULY = os.environ["UNRULY_PLUGIN"]
AWKWARD = 'it\'s $(touch x) `a` "é" *'
SMALL = ("softmax", "--shape", "3x17", "--backend", "cpu")
# The numbers of rows that steer the unruly plugin.
WORKS, SEGFAULTS, HANGS, IS_WRONG, IS_SLOW = 1, 2, 3, 4, 7


def unruly(*rows):
    shapes = ",".join(f"{each}x5" for each in rows)
    return ("activation", "--activation", "identity", "--shape", shapes, "--plugin", UNRULY)


class BoardTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name)
        self.folder = self.scratch / "user" / AWKWARD
        self.home = self.scratch / "board's home"
        self.cache = self.home / ".cache/layercheck/remote"
        self.folder.mkdir(parents=True)
        self.home.mkdir()
        self.set_login()

    def set_login(self, before="", shell='exec sh -c "$1"'):
        """What the board does at each login, in a mount namespace of its own."""
        script = self.scratch / "login"
        script.write_text(
            f"cd {self.scratch}; echo $$ >> logins; mount -t tmpfs none user\n"
            f"export HOME={shlex.quote(str(self.home))} ON_BOARD={self.scratch}; unset XDG_CACHE_HOME\n"
            f"printf 'Welcome\\nlast login'; echo motd >&2\n{before}\n{shell}\n"
        )
        self.remote = f"unshare --map-root-user --mount sh {script}"

    def start(self, *words, remote=True):
        command = [TOOL, *map(str, words), *(["--remote", self.remote] if remote else [])]
        environment = os.environ | {"XDG_CACHE_HOME": str(self.folder / "cache")}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        process = subprocess.Popen(command, cwd=self.folder, env=environment, **pipes)
        self.addCleanup(process.kill)
        return process

    def finish(self, process, code=0):
        out, err = process.communicate(timeout=200)
        self.assertEqual(process.returncode, code, out + err)
        self.wait_until(lambda: not self.processes())
        return out, err

    def execute(self, *words, code=0, remote=True):
        return self.finish(self.start(*words, remote=remote), code)

    def report(self, *words, **options):
        return json.loads(self.execute(*words, "--report", "-", **options)[0])

    def statuses(self, *words, **options):
        return [case["status"] for case in self.report("run", *words, **options)["cases"]]

    def logins(self):
        return [int(word) for word in (self.scratch / "logins").read_text().split()]

    def processes(self):
        found = []
        for file in Path("/proc").glob("[0-9]*/environ"):
            try:
                if f"ON_BOARD={self.scratch}\0".encode() in file.read_bytes():
                    found.append(int(file.parent.name))
            except OSError:
                continue
        return found

    def power_off(self):
        for process in self.processes():
            try:
                os.kill(process, signal.SIGKILL)
            except ProcessLookupError:
                continue

    def wait_until(self, holds):
        deadline = time.monotonic() + 60
        while not holds():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.02)
