import json

from quirk_runs import SMALL_CASE, QuirkTest

QUICKLY = " --min-time 0.01 --max-time 0.05"
# It takes a millisecond or more, far above what two marks with nothing between them give.
BENCH = "bench activation --shape 1000x1000 --activation tanh --backend opencl" + QUICKLY
SMALL_PROBES = {"POCL_MEMORY_LIMIT": 1}


class ClockTest(QuirkTest):
    def assert_sound_time(self, report):
        (case,) = report["cases"]
        self.assertGreater(case["timing"]["min_us"], 200)
        self.assertLess(case["timing"]["median_us"], 1e6 * case["seconds"])

    def test_disordered_markers_and_stray_stamps_change_no_time(self):
        for stamps in ["reversed_markers", "glitching"]:
            with self.subTest(stamps):
                report = self.report(BENCH, QUIRK_STAMPS=stamps, **SMALL_PROBES)
                self.assert_sound_time(report)
                self.assertGreater(report["devices"][0]["ceilings"]["gflops"]["f32"], 0)

    def test_a_wrong_clock_gives_no_time(self):
        for stamps in ["reversed", "frozen", "slow", "fast", "absent"]:
            with self.subTest(stamps):
                self.assert_unsupported(BENCH, "time stamps", QUIRK_STAMPS=stamps, **SMALL_PROBES)

    def test_checking_needs_no_clock(self):
        self.assert_all_pass(self.report("run " + SMALL_CASE, QUIRK_STAMPS="absent"))

    def test_the_probes_fit_a_low_limit_for_each_kernel(self):
        report = self.report(
            f"bench {SMALL_CASE} --cache cold" + QUICKLY, QUIRK_GPU=1, QUIRK_KERNEL_GROUP=48, **SMALL_PROBES
        )
        self.assert_all_pass(report)
        self.assertGreater(report["devices"][0]["ceilings"]["gflops"]["f32"], 0)

    def test_a_failed_probe_drops_only_the_roofline(self):
        for quirk, cause in [
            ({"QUIRK_REFUSED_KERNEL": "multiply_rounds"}, "starting a kernel"),
            ({"QUIRK_MEMORY": 8 << 20}, "out of memory"),
        ]:
            with self.subTest(cause):
                done = self.tool(BENCH + " --report report.json", **quirk, **SMALL_PROBES)
                self.assertRegex(done.stdout + done.stderr, "no roofline: .*" + cause)
                report = json.loads((self.folder / "report.json").read_text())
                self.assert_sound_time(report)
                self.assertNotIn("ceilings", report["devices"][0])

    def test_a_cache_that_cannot_be_flushed_gives_no_cold_time(self):
        self.assert_unsupported(BENCH + " --cache cold", "out of memory", QUIRK_MEMORY=8 << 20)
