"""Commands that users of other tools type either work, or say what to type."""

import json
import re
import sys
from pathlib import Path

from tool import ToolTest

LINES = [line for line in Path(__file__).with_name("commands.txt").read_text().splitlines() if line[:1] not in "#"]
# The second of the three cases fails.
ONE_FAILS = """run softmax --shape 2x9 --backend cpu -j1 --tolerance '["derived", {"abs": 0}, {"abs": 1}]'"""


def rows(mark):
    return [line.split(f" {mark} ") for line in LINES if f" {mark} " in line]


def command(words):
    return words if words.split()[0] in ("test", "perf", "bench", "compare", "explore") else f"run {words}"


class Commands(ToolTest):
    def test_each_habit_plans_the_cases_of_the_own_spelling(self):
        self.assertEqual(sum(len(rows(mark)) for mark in ("==", "=>", "==>", "~>")), len(LINES))
        for typed, own in rows("=="):
            with self.subTest(typed):
                self.assertEqual(self.ids(command(typed)), self.ids(command(own)))

    def test_each_refusal_says_what_to_type(self):
        for typed, text in [(command(typed), text) for typed, text in rows("=>")] + rows("==>"):
            with self.subTest(typed):
                self.assertIn(text, self.tool(typed, code=2).stderr)

    def test_hints_come_only_where_a_slip_is_likely(self):
        for typed, text in rows("~>"):
            with self.subTest(typed):
                self.assertRegex(self.tool(command(typed), "--dry-run").stderr, f"hint: .*{re.escape(text)}")
        for plain in (
            "softmax --shape 8x1000,4x10",
            "softmax --shape 1..4",
            "softmax --shape 1x8x8x64",
            "conv2d --shape 1x3x224x224,1x64x56x56,1x14x14x14,1x64x9x1 --layout nhwc --oc 1 --kernel 1 --stride 1,2",
        ):
            self.assertNotIn("hint", self.tool(command(plain), "--dry-run").stderr)

    def test_every_listed_name_means_its_layer_or_field(self):
        seen = []
        for row in json.loads(self.tool("list aliases --json").stdout):
            for name in row["aliases"] if not row["field"] else []:
                seen.append(name)
                self.assertRegex(self.tool("help", name).stdout, f"^{row['layer']}: ")
        self.assertGreater(len(seen), 100)

    def test_a_bare_name_is_answered_with_a_command_that_works(self):
        for name in ("softmax", "conv2d", "linear", "matmul", "gelu", "add", "sum", "sdpa", "max_pool2d", "dwconv"):
            with self.subTest(name):
                self.assertTrue(self.ids(self.tool("run", name, code=2).stderr.split("as in: layercheck ")[1]))

    def test_suggestions_are_likely_ones(self):
        for words, meant in (("run convolutoin", "convolution"), ("run matmull", "matmul"), ("bnech", "bench")):
            self.assertIn(f'did you mean "{meant}"', self.tool(words, code=2).stderr)
        for flags in ("--dtype f64", "--dtype int16", "--layout chwn8", "--type src=q5_0", "--stream", "--fill max"):
            self.assertNotIn("did you mean", self.tool(f"run softmax --shape 8 {flags}", code=2).stderr)
        self.assertNotIn("did you mean", self.tool("run softmax --shape 8 --backend npu", code=3).stderr)

    def test_help_and_lists_go_by_their_usual_names(self):
        for typed, own in (
            ("help", "--help"),
            ("help run", "run --help"),
            ("help conv2d", "run convolution -h"),
            ("bench relu --help", "help bench activation"),
            ("version", "--version"),
            ("-V", "--version"),
            ("ops", "list layers"),
            ("--list-devices --backend cpu", "list devices --backend cpu"),
            ("ls backends --device cpu", "list devices --backend cpu"),
        ):
            with self.subTest(typed):
                self.assertEqual(self.tool(typed).stdout, self.tool(own).stdout)
        self.assertIn("softmax", self.tool("list").stdout)

    def test_gpu_is_never_a_cpu(self):
        devices = json.loads(self.tool("list devices --json").stdout)
        if any(device["kind"] == "gpu" and device["backend"].startswith("opencl") for device in devices):
            self.assertEqual(self.report("run relu --shape 8 --backend gpu")["devices"][0]["kind"], "gpu")
        else:
            self.assertRegex(self.tool("run relu 8 --backend gpu", code=3).stderr, "no GPU.*--backend opencl")

    def test_a_plugin_or_file_keeps_a_name_that_is_also_a_habit(self):
        (self.folder / "gpu.py").write_text("def reshape(src, to):\n    return src.reshape(to)\n")
        line = f"run reshape --shape 2x3 --to 6 --plugin gpu.py --backend gpu --python {sys.executable}"
        self.assertEqual(self.report(line)["cases"][0]["backend"], "gpu")
        (self.folder / "relu").write_text('{"tests": [{"layer": "softmax", "shape": [3]}]}')
        self.assertEqual(self.ids("run relu"), ["softmax shape=3 dtype=f32"])

    def test_the_value_of_a_field_is_never_taken_for_an_option(self):
        self.assertEqual(self.report("run relu 8 -b cpu --name -x")["cases"][0]["name"], "-x")

    def test_configs_take_layer_names_ranges_and_same(self):
        image = {"shape": [1, 2, 8, 8], "out_channels": 2, "kernel": 3}
        steps = [{"layer": "conv2d", "out_channels": 2, "kernel": 3, "pad": "same"}, {"layer": "relu"}]
        own_steps = [steps[0] | {"layer": "convolution", "pad": 1}, {"layer": "activation", "activation": "relu"}]
        usual = [
            {"layer": "conv2d", **image, "pad": ["same", "valid"], "seed": "1..4:x2"},
            {"layer": "chain", "shape": [1, 2, 8, 8], "steps": steps},
        ]
        own = [
            {"layer": "convolution", **image, "pad": [[1], [0]], "seed": [1, 2, 4]},
            {"layer": "chain", "shape": [1, 2, 8, 8], "steps": own_steps},
        ]
        wrong = [{"layer": "conv2d", "kernel_size": 3}]
        for name, tests in (("usual", usual), ("own", own), ("wrong", wrong)):
            (self.folder / f"{name}.json").write_text(json.dumps({"tests": tests}))
        self.assertEqual(self.ids("run usual.json"), self.ids("run --config own.json"))
        self.assertIn('did you mean "kernel"', self.tool("run wrong.json", code=2).stderr)

    def test_a_loosened_pass_shows_in_id_report_and_replay(self):
        (case,) = self.report("run softmax --shape 8 --backend cpu --atol 0.5")["cases"]
        self.assertIn("tolerance=0.5:0:0", case["id"])
        self.assertEqual((case["accuracy"]["tolerance"], case["params"]["tolerance"]["abs"]), ("user", 0.5))
        self.assertIn("--tolerance", case["replay"])

    def test_o_writes_the_format_of_its_ending(self):
        self.tool("run relu 8 --backend cpu -o a.json -o a.xml")
        self.tool("compare a.json -o a.html --output a.csv")
        self.tool("export relu 8 -o work")
        starts = [(self.folder / name).read_text()[:2] for name in ("a.json", "a.xml", "a.html", "work/manifest.json")]
        self.assertEqual([start.strip()[0] for start in starts], ["{", "<", "<", "{"])
        self.assertIn("activation shape=8", (self.folder / "a.csv").read_text())
        self.assertEqual(json.loads(self.tool("run relu 8 --backend cpu --json").stdout)["summary"]["passed"], 1)

    def test_fail_fast_stops_at_the_first_failure_and_can_be_resumed(self):
        printed = self.tool(f"{ONE_FAILS} --fail-fast -o r.json", code=1).stdout
        self.assertIn("stopped after 2 of 3 cases; add --resume", printed)
        report = json.loads((self.folder / "r.json").read_text())
        self.assertEqual([case["status"] for case in report["cases"]], ["passed", "failed"])
        self.assertFalse(report["complete"])
        self.tool(f"{ONE_FAILS} --resume -o r.json", code=1)
        self.assertEqual(json.loads((self.folder / "r.json").read_text())["summary"]["passed"], 2)
        self.assertTrue(self.report("run relu 8,9 --backend cpu --fail-fast")["complete"])

    def test_explore_fails_fast_within_a_batch(self):
        line = "explore softmax --shape 2x9 --dtype f32 --backend cpu -j1 --atol 0 --cases 30 -x"
        statuses = [case["status"] for case in self.report(line, code=1)["cases"]]
        self.assertEqual((statuses.count("failed"), statuses[-1]), (1, "failed"))

    def test_explore_takes_usual_names_and_skips_the_layers_that_a_python_file_lacks(self):
        cases = self.report("explore log_softmax --backend cpu --cases 10 -j1")["cases"]
        self.assertEqual({case["params"]["log"] for case in cases}, {True})
        (self.folder / "k.py").write_text("def permute(src, order):\n    return src.transpose(order)\n")
        plugin = f"--plugin k.py --python {sys.executable} -j1 --dtype f32"
        self.assertEqual({case["layer"] for case in self.report(f"explore {plugin} --cases 5")["cases"]}, {"permute"})
        self.assertIn("it has no function gemm", self.tool(f"explore matmul {plugin} --time 900", code=3).stdout)
