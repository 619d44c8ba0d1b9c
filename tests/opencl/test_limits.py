from quirk_runs import SMALL_CASE, SOURCE, QuirkTest

SIMULATED = f"run {SOURCE}/configs/oclgrind.json --jobs 1 --memory-checks off"


class WorkGroupTest(QuirkTest):
    def simulate(self, flags="", **quirks):
        log = self.folder / "oclgrind.log"
        report = self.report(
            SIMULATED + flags,
            OCL_ICD_VENDORS="/usr/lib/oclgrind/liboclgrind-rt-icd.so",
            OCLGRIND_DATA_RACES=1,
            OCLGRIND_LOG=log,
            **quirks,
        )
        self.assert_all_pass(report)
        self.assertEqual(log.read_text(), "")
        return report

    def test_gpu_kernels_fit_a_low_limit_for_each_kernel(self):
        report = self.simulate(" --shard 1/3", QUIRK_KERNEL_GROUP=12)
        self.assertEqual(report["devices"][0]["tuning_class"], "gpu")

    def test_gpu_kernels_fit_groups_of_one(self):
        self.simulate(" --tag tiles", QUIRK_KERNEL_GROUP=1)

    def test_tiles_leave_room_for_the_local_memory_that_a_driver_adds(self):
        report = self.simulate(" --tag tiles", OCLGRIND_LOCAL_MEM_SIZE=32768, QUIRK_KERNEL_LOCAL=30000)
        self.assertRegex(report["cases"][0]["implementation"], r"tiles\[\d+x\d+x4x")

    def test_a_kernel_that_never_fits_is_unsupported(self):
        self.assert_unsupported("run " + SMALL_CASE, "local memory", QUIRK_KERNEL_LOCAL=1 << 30)


class MemoryTest(QuirkTest):
    def test_a_failed_allocation_is_unsupported(self):
        for quirk in ["QUIRK_MEMORY", "QUIRK_LATE_MEMORY"]:
            with self.subTest(quirk):
                flags = "run activation --shape 9,100000,10 --activation relu --backend opencl --jobs 1"
                cases = self.report(flags, **{quirk: 100000})["cases"]
                self.assertEqual([case["status"] for case in cases], ["passed", "unsupported", "passed"])
                self.assertIn("out of memory", cases[1]["reason"])

    def test_the_largest_buffer_bounds_margins_workspace_and_packed_weights(self):
        for case, cause in [
            ("permute --shape 16x32x32 --order 0x1x2", "src with the margins"),
            ("fully_connected --shape 2000x4 --out-features 16 --dtype qasymm8 --input bias=constant:1e9", "workspace"),
            ("fully_connected --shape 1x5000 --out-features 1", "packing the constants"),
            ("activation --shape 20000 --activation relu", "a tensor has"),
        ]:
            with self.subTest(cause):
                self.assert_unsupported(f"run {case} --backend opencl", cause, QUIRK_LARGEST_BUFFER=65536)
