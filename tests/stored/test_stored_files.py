"""Files that a release wrote or read keep their meaning. For each format version N there are:

- config-N.json;
- report-N.json, from `bench` on that config;
- data-N.json, with the digest of each case's inputs.
"""

import hashlib
import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

STORED = Path(__file__).parent
VERSIONS = [1]


def output_of(*words):
    result = subprocess.run([os.environ["LAYERCHECK"], *map(str, words)], capture_output=True, text=True)
    if result.returncode > 1:
        raise AssertionError(result.stderr)
    return json.loads(result.stdout)


def stored(kind, version):
    return STORED / f"{kind}-{version}.json"


def input_digests(config):
    with tempfile.TemporaryDirectory() as folder:
        digests = {}
        for case in output_of("run", config, "--dump", folder, "--report", "-")["cases"]:
            files = sorted(Path(case["dump"]).glob("*.npy"))
            data = b"".join(file.read_bytes() for file in files if file.stem not in ("actual", "reference"))
            digests[case["id"]] = hashlib.sha256(data).hexdigest()[:16]
        return digests


class StoredFiles(unittest.TestCase):
    def test_a_config_gives_the_same_cases_and_verdicts(self):
        for version in VERSIONS:
            before = json.loads(stored("report", version).read_text())["cases"]
            now = output_of("run", stored("config", version), "--report", "-")["cases"]
            self.assertEqual([(c["id"], c["status"]) for c in now], [(c["id"], c["status"]) for c in before])
            for old, new in zip(before, now, strict=True):
                self.assertEqual({key: new["params"][key] for key in old["params"]}, old["params"])

    def test_a_config_gives_the_same_data(self):
        for version in VERSIONS:
            self.assertEqual(input_digests(stored("config", version)), json.loads(stored("data", version).read_text()))

    def test_a_report_opens_whole(self):
        for version in VERSIONS:
            report = stored("report", version)
            cases = json.loads(report.read_text())["cases"]
            self.assertEqual(output_of("merge", report, "--report", "-")["cases"], cases)
            compared = output_of("compare", report, report, "--json", "-")["cases"]
            self.assertEqual(
                {case["id"]: case["results"][0].get("timing", {}).get("median_us") for case in compared},
                {case["id"]: case.get("timing", {}).get("median_us") for case in cases},
            )
