"""What a person reads when one fault fails many cases."""

import os
import shlex

from plugin_runs import TOOL, ToolTest

PLUGIN = ("--plugin", os.environ["PLANTED_PLUGIN"])


class GroupedFailuresTest(ToolTest):
    def printed(self, fault, flags):
        return self.execute(TOOL, "run", *shlex.split(flags), *PLUGIN, code=1, PLANTED_FAULT=fault).stdout

    def test_one_fault_is_shown_once_with_what_its_cases_share(self):
        flags = "gemm --m 4..9 --n 8..13 --k 8 --alpha 0.1,1 --dtype f32,f16,bf16"
        text = self.printed("scalars_in_16_bits", flags)
        self.assertLess(len(text.splitlines()), 35, text)
        self.assertRegex(
            text, r"gemm on planted: 36 failed\n +in common: dtype=f16, alpha=0.1 \(true of none of the 180"
        )
        self.assertIn("smallest: layercheck run gemm --m 4 --n 8 --k 8 --alpha 0.1 --dtype f16", text)
        everything = self.printed("scalars_in_16_bits", flags + " --verbose")
        self.assertEqual(everything.count("replay:"), 36)
        self.assertNotIn("likely cause", everything)

    def test_a_short_run_still_names_every_case(self):
        text = self.printed(
            "pointwise_ignores_padding", "convolution --shape 1x2x4x4 --out-channels 1..4 --kernel 1,3 --pad 0,1"
        )
        self.assertEqual(text.count("\nfailed "), 4)
        self.assertEqual(text.count("replay:"), 1)
        self.assertIn("in common: kernel=1x1, pad=1x1x1x1", text)

    def test_crashes_are_grouped_too(self):
        text = self.printed("zero_batch_stride_means_packed", "gemm --batch 3 --m 4..6 --n 5 --k 6 --strides b=0x5x1")
        self.assertIn("gemm on planted: 3 crashed, and none passed", text)

    def test_a_lone_failure_needs_no_summary(self):
        self.assertNotIn(
            "likely cause", self.printed("maximum_starts_near_zero", "softmax --shape 2 --fill constant:-10000")
        )
