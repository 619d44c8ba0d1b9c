"""CUDA as a plugin's device, on the mock driver."""

import json
import os
import shutil
import unittest

from plugin_runs import TOOL, ToolTest

RELU = f"activation --activation relu --jobs 1 --plugin {os.environ['RELU_PLUGIN']}"


class CudaTest(ToolTest):
    def bench(self, flags="", **environment):
        command = f"bench {RELU} --shape 100 --min-time 0.01 --report - {flags}".split()
        return json.loads(self.execute(TOOL, *command, **environment).stdout)

    def median(self, flags="", **environment):
        return self.bench(flags, **environment)["cases"][0]["timing"]["median_us"]

    def test_devices_are_listed(self):
        devices = json.loads(self.execute(TOOL, "list", "devices", "--json").stdout)
        found = {each["backend"]: each["name"] for each in devices if each["backend"].startswith("cuda")}
        self.assertEqual(found, {"cuda:0": "Mock Hopper", "cuda:1": "Mock Ada"})

    def test_a_device_is_chosen_by_ordinal_or_name(self):
        cases = self.cases(f"{RELU} --shape 5,9 --backend relu,relu:1,relu:hopper")
        self.assert_all_pass(cases, 6)
        found = {case["backend"]: case["implementation"] for case in cases}
        self.assertEqual(found, {"relu": "first", "relu:1": "second", "relu:hopper": "first"})

    def test_an_absent_device_is_named(self):
        command = [TOOL, "run", *RELU.split(), "--shape", "5"]
        self.assertIn("there are: 0 (Mock Hopper)", self.execute(*command, "--backend", "relu:2", code=3).stderr)
        self.assertIn("no CUDA device: CUDA error 100", self.execute(*command, code=3, MOCK_NO_DEVICE="1").stderr)

    def test_memory_faults_fail(self):
        for behaviour, words in {
            "writes_after": "wrote past the end of dst",
            "writes_before": "wrote before the start of dst",
            "skips_first": "left 1 element(s) of dst unwritten",
        }.items():
            with self.subTest(behaviour):
                (case,) = self.cases(f"{RELU} --shape 100", code=1, BEHAVIOUR=behaviour)
                self.assertEqual(case["status"], "failed")
                self.assertIn(words, case["reason"])

    def test_an_illegal_address_costs_one_case(self):
        cases = self.cases(f"{RELU} --shape 6,7,8", code=1, BEHAVIOUR="illegal_address")
        self.assertEqual([case["status"] for case in cases], ["passed", "error", "passed"])
        self.assertIn("illegal memory access", cases[1]["reason"])

    def test_a_case_that_does_not_fit_is_unsupported(self):
        case = self.cases(f"{RELU} --shape 5 --backend relu,cpu", BEHAVIOUR="greedy")[0]
        self.assertEqual((case["status"], case["reason"]), ("unsupported", "the device is out of memory"))

    def test_the_time_leaves_out_the_launch_and_covers_a_side_stream(self):
        self.assertAlmostEqual(self.median(), 40, 2)
        self.assertAlmostEqual(self.median(BEHAVIOUR="side_stream"), 40, 2)

    def test_a_kernel_may_synchronize(self):
        self.assertGreaterEqual(self.median(BEHAVIOUR="synchronizes"), 40)

    def test_a_cold_cache_is_flushed_outside_the_clock(self):
        self.assertAlmostEqual(self.median("--cache cold"), 45, 2)

    def test_ceilings_are_measured(self):
        ceilings = self.bench()["devices"][0]["ceilings"]
        self.assertAlmostEqual(ceilings["gbytes_per_s"], 1000, 0)
        self.assertLessEqual({"f32", "f16", "qasymm8_signed", "f8e4m3"}, set(ceilings["gflops"]))

    @unittest.skipUnless(shutil.which("ptxas"), "needs the CUDA toolkit")
    def test_the_probes_assemble(self):
        self.bench("--backend relu:0,relu:1", MOCK_PTX="all.ptx")
        for text in set((self.folder / "all.ptx").read_text().split("\f")[:-1]):
            (self.folder / "one.ptx").write_text(text)
            done = self.execute("ptxas", "-arch", "sm_90a" if "sm_90a" in text else "sm_89", "one.ptx")
            self.assertEqual(done.stderr, "")
