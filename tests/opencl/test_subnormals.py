from quirk_runs import SOURCE, QuirkTest

FLUSHING_COPY = """
kernel void copy(global const half* src, global half* dst) {
  const float value = vload_half(get_global_id(0), src);
  vstore_half(fabs(value) < 0x1p-14f ? copysign(0.0f, value) : value, get_global_id(0), dst);
}
"""


class SubnormalTest(QuirkTest):
    def test_a_device_may_flush_operands_and_results(self):
        self.assert_all_pass(self.report(f"run {SOURCE}/tests/opencl/subnormals.json --jobs 1", QUIRK_FLUSH=1))

    def test_the_layer_does_flush(self):
        flags = "run activation --shape 8 --activation sqrt --fill constant:1e-40 --backend opencl"
        (case,) = self.report(flags, QUIRK_FLUSH=1)["cases"]
        self.assertGreater(case["accuracy"]["max_abs_error"], 9e-21)

    def test_a_kernel_that_flushes_f16_must_declare_it(self):
        (self.folder / "copy.cl").write_text(FLUSHING_COPY)
        flags = "run activation --shape 65536 --activation identity --dtype f16 --fill all_values"
        flags += " --cl-file copy.cl --cl-entry copy --cl-args src,dst --cl-global 65536"
        (case,) = self.report(flags, 1)["cases"]
        self.assertIn("flushes_subnormals", " ".join(case["diagnosis"]))
        self.assert_all_pass(self.report(flags + " --declares flushes_subnormals"))
