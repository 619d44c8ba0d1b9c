"""The tables that bench ends with, and a model's totals through every output."""

import csv
import io
import json
from pathlib import Path

import jsonschema
from reports import HOSTILE, ToolTest

SCHEMA = json.loads((Path(__file__).resolve().parents[2] / "docs" / "report.schema.json").read_text())
QUICK = ["--min-time", "0", "--max-time", "0", "--threads", "1"]
SOFTMAX = {"layer": "softmax", "shape": [4, 64]}
PRODUCT = {"layer": "fully_connected", "shape": [1, 64], "out_features": 32}
MODEL = {"name": "mine", "left_out": [{"operator": "TopK", "count": 2, "reason": HOSTILE}]}


class TotalsTest(ToolTest):
    def config(self, *tests, **more):
        return self.save("model.json", {"defaults": {"backend": "cpu"}, "tests": tests, **more})

    def bench(self, *words, status=0):
        report = self.report_of("bench", *words, *QUICK, status=status)
        jsonschema.validate(report, SCHEMA)
        return report

    def assert_adds_up(self, total, report, counts):
        expected = sum(report["cases"][index]["timing"]["median_us"] * count for index, count in counts.items())
        self.assertAlmostEqual(total["total_us"], expected)
        self.assertEqual({layer["index"]: layer["occurrences"] for layer in total["layers"]}, counts)
        shares = [layer["share"] for layer in total["layers"]]
        self.assertEqual(shares, sorted(shares, reverse=True))
        self.assertAlmostEqual(sum(shares), 1)

    def test_backends_stand_side_by_side(self):
        flags = ["--shape", "4x64,8x64", "--backend", "cpu,cpu:generic", *QUICK, "--report", "out.json"]
        lines = self.tool("bench", "softmax", *flags).stdout.splitlines()
        report = json.loads((self.folder / "out.json").read_text())
        self.assertNotIn("totals", report)
        heading, first, second, mean = lines[lines.index("Median times") + 1 :][:4]
        self.assertEqual({heading.index("case"), first.index("softmax"), second.index("softmax")}, {mean.index("geo")})
        fast, slow = (case["timing"]["median_us"] for case in report["cases"][:2])
        self.assertAlmostEqual(float(first.split()[8].rstrip("x")), slow / fast, delta=0.01 * (1 + slow / fast))

    def test_duplicates_add_and_phases_do_not(self):
        report = self.bench(
            self.config(
                SOFTMAX | {"phase": "decode", "occurrences": 3, "nodes": ["a"]},
                PRODUCT | {"phase": "decode"},
                SOFTMAX | {"phase": "decode", "occurrences": 2, "nodes": ["b"]},
                SOFTMAX | {"phase": "prefill", "occurrences": 7},
            )
        )
        decode, prefill = report["totals"]
        self.assert_adds_up(decode, report, {0: 5, 1: 1})
        self.assert_adds_up(prefill, report, {0: 7})
        self.assertEqual((report["cases"][0]["occurrences"], report["cases"][0]["nodes"]), (5, ["a", "b"]))
        self.assertEqual((decode["partial"], report["run"]["cache"]), (False, "hot"))

    def test_each_swept_type_has_its_own_total(self):
        shapes = {"shape": [[2, 8], [3, 8]], "dtype": ["f32", "f16", "bf16"], "occurrences": 2}
        other = SOFTMAX | {"dtype": ["f32", "f16"]}
        report = self.bench(self.config(SOFTMAX | shapes, PRODUCT, other))
        single, half, brain = report["totals"]
        self.assertEqual([total["with"]["dtype"] for total in report["totals"]], ["f32", "f16", "bf16"])
        self.assert_adds_up(single, report, {0: 2, 3: 2, 6: 1, 7: 1})
        self.assert_adds_up(half, report, {1: 2, 4: 2, 6: 1, 8: 1})
        self.assertEqual([single["partial"], brain["partial"]], [False, True])

    def test_shards_are_partial_until_merged_and_resuming_keeps_the_total(self):
        config = self.config(SOFTMAX | {"occurrences": 3}, PRODUCT)
        shards = [self.bench(config, "--shard", f"{index}/2") for index in (1, 2)]
        self.assertEqual([shard["totals"][0]["partial"] for shard in shards], [True, True])
        self.tool("merge", self.save("1.json", shards[0]), self.save("2.json", shards[1]), "--report", "all.json")
        merged = json.loads((self.folder / "all.json").read_text())
        self.assert_adds_up(merged["totals"][0], merged, {0: 3, 1: 1})
        self.assertFalse(merged["totals"][0]["partial"])
        self.tool("bench", config, *QUICK, "--report", "all.json", "--resume")
        self.assertEqual(json.loads((self.folder / "all.json").read_text())["totals"], merged["totals"])

    def test_every_output_says_what_is_missing(self):
        wrong = SOFTMAX | {"tolerance": {"abs": 1e-30}, "occurrences": 4, "nodes": ["/head/Softmax"]}
        config = self.config(PRODUCT, wrong, SOFTMAX | {"axis": 0}, model=MODEL)
        flags = ["--filter", "^(?!.*axis)", "--report", "out.json", "--junit", "out.xml"]
        shown = self.tool("bench", config, *QUICK, *flags, status=1).stdout
        gaps = "2 left out (2 TopK), 4 failed, 1 not run"
        for text in (shown, self.tool("compare", "out.json").stdout):
            self.assertIn(f"the total on cpu is partial: {gaps}", text)
            self.assertNotIn("\x1b", text)
        for text in (shown, (self.folder / "out.xml").read_text()):
            self.assertIn("nodes: /head/Softmax", text)
        product, _, total = csv.DictReader(io.StringIO(self.tool("compare", "out.json", "--csv", "-").stdout))
        self.assertEqual((total["id"], total["status"], total["reason"]), ("total", "partial", gaps))
        self.assertEqual((total["total"], total["total_us"], product["share"]), ("mine", product["median_us"], "1"))

    def test_a_pass_says_that_it_is_partial(self):
        shown = self.tool("run", self.config(SOFTMAX, model=MODEL), "--junit", "out.xml").stdout
        self.assertIn("partial: 2 node(s) left out of mine (2 TopK)", shown.splitlines()[-1])
        self.assertIn("mine: 2 TopK", (self.folder / "out.xml").read_text())
        self.assertNotIn("partial", self.tool("run", self.config(SOFTMAX, model={})).stdout)

    def test_a_large_model_is_timed_with_cold_weights(self):
        report = self.bench(self.config(PRODUCT | {"out_features": 256, "occurrences": 200}, model={}))
        self.assertEqual((report["run"]["cache"], report["cases"][0]["timing"]["cache"]), ("model", "model"))

    def test_a_bad_record_is_refused_with_its_place(self):
        config = self.config(SOFTMAX, model={"left_out": [{"operator": "If", "count": 0}]})
        self.assertIn("model.left_out[0].count", self.tool("run", config, status=2).stderr)
