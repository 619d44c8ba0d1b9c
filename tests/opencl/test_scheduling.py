"""Only NVIDIA devices get softmax_together, and they hardly ever keep it waiting, so its fallback is forced here."""

from quirk_runs import QuirkTest

# It takes the place of the second portable kernel. Its wait, which is PTX, is left out and always gives up.
NOBODY_COMES = {
    "#define TOGETHER 0": "#define TOGETHER 1",
    "INLINE bool meet(": "/* ",
    "  return false;": "*/ INLINE bool meet() { return false;",
    "meet(arrivals + row, segments)": "meet()",
    "KERNEL softmax_together(SOURCE src, volatile global float* measures, global uint* arrivals,": (
        "KERNEL softmax_measure(SOURCE src, global float* measures, SoftmaxParams p) {} "
        "KERNEL softmax_finish(SOURCE src, volatile global float* measures,"
    ),
}


class SoftmaxFallbackTest(QuirkTest):
    def softmax(self, flags, edits, code=0):
        lines = "".join(f"{before}\n{after}\n" for before, after in edits.items())
        return self.report(f"run softmax {flags} --backend opencl --jobs 1", code, QUIRK_GPU=1, QUIRK_EDITS=lines)

    def test_a_work_group_that_waits_in_vain_finishes_alone(self):
        for flags in ["--shape 2x40000", "--shape 3x70001 --dtype f16 --log"]:
            with self.subTest(flags):
                self.assert_all_pass(self.softmax(flags, NOBODY_COMES))

    def test_the_fallback_is_what_runs(self):
        (case,) = self.softmax("--shape 2x40000", NOBODY_COMES | {"turn == segments": "turn == 1"}, 1)["cases"]
        self.assertEqual(case["status"], "failed")
