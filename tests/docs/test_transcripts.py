"""Follows the tutorial and the README as a reader would, and holds the tool's output against theirs."""

import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(__file__).parents[2]
# Times, rates and the last digits of a kernel's results differ among machines. Counts and shapes do not.
MEASURED = re.compile(r"[\d.]+ ([mun]?s|[KMGT]?B/s)\b|[\d.]+x(?!\d)|\d+\.\d+(e[-+]\d+)?")


def blocks_of(page):
    return re.findall(r"^```(\w+) ?(\S*)\n(.*?)^```", (SOURCE / page).read_text(), re.M | re.S)


def plain(line):
    return " ".join(MEASURED.sub("#", line).split())


def missing_line(shown, printed):
    """The first line that is not printed. `...` stands for any text. Cases may end in any order."""
    for line in shown:
        pattern = ".*".join(re.escape(plain(part)) for part in line.split("..."))
        if line.strip() not in ("", "...") and not any(re.fullmatch(pattern, plain(other)) for other in printed):
            return line
    return None


class Transcripts(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def follow(self, blocks):
        """Blocks of `python FILE` are saved, those of `diff FILE` applied, and those of `console` run."""
        commands = 0
        for kind, name, text in blocks:
            if kind == "python" and name:
                (self.folder / name).write_text(text)
            elif kind == "diff":
                self.apply(text.splitlines(keepends=True), self.folder / name)
            elif kind == "console":
                for transcript in re.split(r"^\$ ", text, flags=re.M)[1:]:
                    self.check_command(*transcript.splitlines())
                    commands += 1
        self.assertGreater(commands, 0)

    def apply(self, lines, file):
        old, new = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")
        self.assertEqual(file.read_text().count(old), 1, old)
        file.write_text(file.read_text().replace(old, new))

    def check_command(self, command, *shown):
        path = f"{Path(os.environ['LAYERCHECK']).parent}:{os.environ['PATH']}"
        environment = os.environ | {"PATH": path, "LAYERCHECK_PYTHON": sys.executable}
        run = subprocess.run(f"{command} 2>&1", shell=True, cwd=self.folder, env=environment, stdout=subprocess.PIPE)
        printed = run.stdout.decode()
        self.assertIsNone(missing_line(shown, printed.splitlines()), f"\n$ {command}\n{printed}")
        self.assertEqual(run.returncode, int(any(line.startswith("failed") for line in shown)), printed)

    def test_tutorial(self):
        self.follow(blocks_of("docs/tutorial.md"))

    def test_readme(self):
        first_kernel = next(block for block in blocks_of("docs/tutorial.md") if block[0] == "python")
        self.follow([first_kernel, *blocks_of("README.md")])

    def test_a_changed_count_is_noticed(self):
        printed = ["cpu: a processor", "2 passed, 0 failed in 13 s"]
        self.assertIsNone(missing_line(["... passed, 0 failed in 0.17 s"], printed))
        self.assertIsNotNone(missing_line(["1 passed, 0 failed in 0.17 s"], printed))
