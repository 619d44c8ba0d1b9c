"""`compare` as scripts use it: exit codes, each output read back by a real parser, and damaged input."""

import csv
import io
import json
import os
import subprocess

from reports import HOSTILE, ToolTest, steady_timing, with_cases


class CompareTest(ToolTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.real = cls.timed_report()
        timed = {"timing": steady_timing(cls.real, 100)}
        slower = {"timing": steady_timing(cls.real, 130)}
        broken = {"status": "failed", "reason": "=1+1", "timing": None}
        before = [{"id": name, **timed} for name in ("steady", "slowed", HOSTILE, "dropped")]
        after = [{"id": "steady", **timed}, {"id": "slowed", **slower}, {"id": HOSTILE, **broken}, {"id": "fresh"}]
        cls.save("before.json", with_cases(cls.real, before))
        cls.save("after.json", with_cases(cls.real, after))

    def compare(self, *words):
        return self.tool("compare", "before.json", "after.json", *words, status=1).stdout

    def refusal(self, text):
        (self.folder / "bad.json").write_bytes(text if isinstance(text, bytes) else text.encode())
        return self.tool("compare", "before.json", "bad.json", status=2).stderr

    def test_the_terminal_shows_every_kind_of_change(self):
        text = self.compare()
        self.assertRegex(text, r"Changed verdicts \(1\)\n.*\n +passed +failed +<script>")
        self.assertRegex(text, r"Slower \(1\)\n.*\n +100 us +130 us +0\.77x +0% +slowed\n")
        self.assertRegex(text, r"Missing cases \(1\)\n.*\n +passed +dropped\n")
        self.assertRegex(text, r"New cases \(1\)\n.*\n +passed +fresh\n")
        self.assertIn("2 regressions: 1 worse verdict, 1 slowdown beyond noise and 10%; 1 case missing", text)
        self.assertNotIn("\x1b", text)

    def test_an_expected_failure_with_another_cause_is_not_more_accurate(self):
        known = self.save("known.json", {"version": 1, "failures": [{"id": "softmax", "reason": "old driver"}]})
        case = ("run", "softmax", "--shape", "4x16", "--expected-failures", known)
        self.tool("run", *case[1:4], "--backend", "cpu", "--beta", "1.01", "--dump", "close")
        self.tool(*case, "--actual", "close/0001/src.npy", "--report", "far.json")
        self.tool(*case, "--actual", "close/0001/actual.npy", "--report", "close.json")
        text = self.tool("compare", "far.json", "close.json").stdout
        self.assertIn("Changed failures (1)", text)
        self.assertIn("No regression; 1 changed failure", text)
        self.assertNotIn("Changed accuracy", text)
        change = json.loads(self.tool("compare", "far.json", "close.json", "--json", "-").stdout)["cases"][0]["changes"]
        self.assertEqual(change[1], {"verdict": "changed", "failure": "changed"})
        self.assertNotIn("hanged fail", self.tool("compare", "far.json", "far.json").stdout)

    def test_a_report_does_not_regress_against_itself_or_alone(self):
        self.assertIn("No regression", self.tool("compare", "after.json", "after.json").stdout)
        self.assertIn("Went wrong on cpu (1)", self.tool("compare", "after.json").stdout)

    def test_reports_that_share_no_case_are_an_error(self):
        other = self.save("other.json", self.real)
        self.assertIn("share no case", self.tool("compare", "before.json", other, status=3).stderr)

    def test_the_threshold_is_a_percentage_or_a_fraction(self):
        for threshold, regressions in {"35%": 1, "35": 1, "0.35": 1, "25%": 2, "0.5%": 2}.items():
            self.assertEqual(
                json.loads(self.compare("--threshold", threshold, "--json", "-"))["regressions"], regressions
            )
        for threshold in ("fast", "nan", "%"):
            self.assertIn("--threshold", self.tool("compare", "after.json", "--threshold", threshold, status=2).stderr)

    def test_json_holds_each_case_and_change(self):
        comparison = json.loads(self.compare("--json", "-"))
        changes = {case["id"]: case["changes"][1] for case in comparison["cases"]}
        self.assertEqual(changes[HOSTILE], {"verdict": "worse", "regression": True})
        self.assertEqual(changes["dropped"], {"verdict": "missing"})
        self.assertAlmostEqual(changes["slowed"]["speedup"], 100 / 130, places=5)
        self.assertAlmostEqual(comparison["columns"][1]["layers"][0]["speedup"], (100 / 130) ** 0.5)

    def test_csv_keeps_text_whole_and_formulas_inert(self):
        self.compare("--csv", "all.csv")
        rows = list(csv.DictReader(io.StringIO((self.folder / "all.csv").read_text()), restkey="surplus"))
        self.assertTrue(all("surplus" not in row and None not in row.values() for row in rows))
        after = {row["id"]: row for row in rows if row["report"] == "after.json"}
        self.assertEqual({name for name, row in after.items() if row["regression"] == "true"}, {"slowed", HOSTILE})
        self.assertEqual(after[HOSTILE]["reason"], "'=1+1")
        self.assertEqual(after["dropped"]["verdict_change"], "missing")

    def test_csv_in_a_pipe_keeps_tabs_and_line_ends_but_no_escapes(self):
        text = "a\tb\nc\r\nd \u00e9"
        report = self.save("named.json", with_cases(self.real, [{"name": text + "\x1b\x9b\r"}]))
        command = [os.environ["LAYERCHECK"], "compare", report, "--csv", "-"]
        table = subprocess.run(command, cwd=self.folder, capture_output=True, check=True).stdout.decode()
        (row,) = csv.DictReader(io.StringIO(table, newline=""))
        self.assertEqual(row["name"], text + r"\x1b\u009b\x0d")

    def test_markdown_keeps_text_from_becoming_markup(self):
        text = self.compare("--markdown", "-")
        self.assertNotIn("<", text)
        self.assertIn(r"a\|b \*c\*", text)
        self.assertIn("| **100 us** | **130 us** | **0.77x** |", text)

    def test_no_output_replaces_a_report(self):
        original = (self.folder / "after.json").read_text()
        for words in (["before.json", "--json", "after.json"], ["before.json", "after.json", "--html", "./after.json"]):
            self.tool("compare", *words, status=2)
        self.assertEqual((self.folder / "after.json").read_text(), original)

    def test_a_report_reads_alike_after_an_editor_or_jq(self):
        expected = self.compare("--csv", "-").replace("after", "saved")
        resorted = json.dumps(json.loads((self.folder / "after.json").read_text()), sort_keys=True, indent=1)
        (self.folder / "saved.json").write_text("\ufeff// note\n" + resorted, newline="\r\n")
        self.assertEqual(self.tool("compare", "before.json", "saved.json", "--csv", "-", status=1).stdout, expected)

    def test_damage_is_refused_with_its_place_and_cause(self):
        good = json.dumps(with_cases(self.real, [{}, {"id": "second"}]), indent=1)
        self.assertRegex(self.refusal(good[:-40]), r"bad\.json:\d+:\d+: invalid JSON")
        self.assertRegex(self.refusal(good.replace('"second"', "2")), r":\d+:\d+: cases\[1\]\.id: expected a string")
        self.assertIn('duplicate key "id"', self.refusal(good.replace('"second"', '"a", "id": "b"')))
        self.assertIn('unknown status "pased"', self.refusal(good.replace('"status": "passed"', '"status": "pased"')))
        self.assertIn('"median_us" is missing', self.refusal(good.replace('"median_us"', '"median"')))
        self.assertIn("UTF-16", self.refusal(good.encode("utf-16")))
        self.assertIn("nested too deeply", self.refusal("[" * 100_000))
        self.assertIn("not a report", self.refusal('{"version": 1, "tests": []}'))

    def test_a_later_version_is_refused_by_name_whatever_its_entries_are(self):
        self.assertIn("has version 2", self.refusal('{"cases": [["a new form"]], "version": 2}'))
