"""`explore` on the planted faults, on right kernels, and on bad input."""

import json
import os
import shlex

from plugin_runs import SOURCE, TOOL, ToolTest

PLUGIN = ("--plugin", os.environ["PLANTED_PLUGIN"])


class ExploreTest(ToolTest):
    def explore(self, flags, *more, code=0, **environment):
        done = self.execute(TOOL, "explore", *shlex.split(flags), *more, "--report", "-", code=code, **environment)
        return json.loads(done.stdout)

    def causes_of(self, fault, flags):
        return self.explore(flags, *PLUGIN, code=1, PLANTED_FAULT=fault)["explored"]["causes"]

    def test_the_built_in_kernels_pass_on_every_layer(self):
        report = self.explore("--backend cpu --cases 2500")
        self.assertEqual(report["summary"]["passed"], 2500)
        layers = {layer["name"] for layer in json.loads(self.execute(TOOL, "list", "layers", "--json").stdout)}
        self.assertEqual(set(report["explored"]["backends"]["cpu"]["covered"]), layers - {"chain"})

    def test_the_opencl_kernels_pass(self):
        if "opencl" not in self.execute(TOOL, "list", "devices", "--json").stdout:
            self.skipTest("no OpenCL device")
        self.assertEqual(self.explore("--backend opencl --dtype f32 --cases 60 --timeout 600")["summary"]["passed"], 60)

    def test_a_seed_gives_the_same_cases_with_any_jobs(self):
        def ids(flags):
            return [case["id"] for case in self.explore(f"gemm --backend cpu --cases 150 {flags}")["cases"]]

        self.assertEqual(ids("--seed 7 --jobs 1"), ids("--seed 7 --jobs 3"))
        self.assertNotEqual(ids("--seed 7"), ids("--seed 8"))

    def test_a_flag_pins_its_field(self):
        flags = "convolution --backend cpu --cases 100 --kernel 3 --dtype f16,qasymm8 --quant weights=symmetric"
        params = [case["params"] for case in self.explore(flags)["cases"]]
        self.assertEqual({(*each["kernel"], each["dtype"]) for each in params}, {(3, 3, "f16"), (3, 3, "qasymm8")})
        self.assertTrue(all(each["quant"]["weights"]["symmetric"] for each in params if each["dtype"] == "qasymm8"))
        self.assertGreater(len({tuple(each["shape"]) for each in params}), 50)

    def test_failures_come_back_as_one_small_case_that_replays(self):
        (cause,) = self.causes_of("dst_as_scratch", "softmax --cases 300 --save found.json")
        self.assertIn("in_place=true", cause["id"])
        self.assertGreater(cause["failures"], 5)
        (case,) = self.cases("found.json", *PLUGIN, code=1, PLANTED_FAULT="dst_as_scratch")
        self.assertEqual(case["id"], cause["id"])
        self.assertLessEqual(case["accuracy"]["elements"], 4)
        self.assert_all_pass(self.cases("found.json", *PLUGIN, PLANTED_FAULT=""), 1)
        self.execute(TOOL, *shlex.split(cause["replay"])[1:], code=1, PLANTED_FAULT="dst_as_scratch")

    def test_it_reaches_what_only_callers_and_edges_show(self):
        for layer, fault, mark in [
            ("gemm", "zero_batch_stride_means_packed", "strides."),
            ("concatenate", "empty_input_ends_the_copy", "0"),
            ("activation", "dst_alignment_assumed", "activation"),
            ("softmax", "maximum_starts_near_zero", "inputs.src"),
            ("convolution", "width_dilation_ignored", "dilation=1x"),
        ]:
            with self.subTest(fault):
                self.assertIn(mark, " ".join(cause["id"] for cause in self.causes_of(fault, f"{layer} --cases 500")))

    def test_it_learns_a_narrow_corner(self):
        narrow = "first_scale_for_all"
        report = self.explore("fully_connected --cases 600", *PLUGIN, code=1, PLANTED_FAULT=narrow)
        refusals = sum(report["explored"]["backends"]["planted"]["refused"].values())
        self.assertGreater(refusals, 20)
        self.assertLess(refusals, 600)

    def test_it_finds_kernels_that_only_mix_formats_or_work_in_place(self):
        for layer, corner in [
            ("fully_connected", "unsigned_by_signed"),
            ("gemm", "f16_into_f32"),
            ("rms_norm", "in_place"),
        ]:
            with self.subTest(corner):
                report = self.explore(f"{layer} --cases 200", *PLUGIN, PLANTED_FAULT="", PLANTED_CORNER=corner)
                self.assertGreater(report["summary"]["passed"], 150)
                self.assertLess(sum(report["explored"]["backends"]["planted"]["refused"].values()), 3000)

    def test_empty_outputs_alone_are_no_success(self):
        flags = ("explore", "activation", "--cases", "20", "--shape", "0x4,2x4", *PLUGIN)
        done = self.execute(TOOL, *flags, code=3, PLANTED_FAULT="", PLANTED_CORNER="empty")
        self.assertIn("no output to judge", done.stderr)

    def test_a_lone_kernel_keeps_its_options(self):
        if "opencl" not in self.execute(TOOL, "list", "devices", "--json").stdout:
            self.skipTest("no OpenCL device")
        flags = "softmax --cases 40 --cl-entry softmax --cl-args src,dst,length,beta,local:4*64"
        flags += f" --cl-global 64,outer --cl-local 64,1 --cl-file '{SOURCE}/examples/opencl-kernel/softmax.cl'"
        report = self.explore(flags + " --fill uniform:-9:9")
        self.assertEqual(report["explored"]["backends"]["opencl"]["covered"]["softmax"]["dtypes"], ["f32"])

    def test_bad_input_is_refused(self):
        for flags, message in [
            ("sofmax", 'did you mean "softmax"'),
            ("chain", "one layer at a time"),
            ("--kernel 3", "belongs to a layer"),
            ("rms_norm --dtype qasymm8", "rms_norm has no type qasymm8"),
            ("softmax --shape 3x4 --axis 2", "out of range"),
            ("softmax --actual out.npy", "draws its own cases"),
            ("softmax --save same.json --report same.json", "same.json"),
        ]:
            with self.subTest(flags):
                self.assertIn(message, self.execute(TOOL, "explore", *flags.split(), "--backend", "cpu", code=2).stderr)

    def test_a_backend_that_refuses_everything_beside_another_is_named_and_exits_as_in_run(self):
        both = ("--backend", "cpu,planted", *PLUGIN)
        self.execute(TOOL, "run", "glu", "--shape", "4", *both, PLANTED_FAULT="")
        done = self.execute(TOOL, "explore", "glu", "--time", "0.5", *both, PLANTED_FAULT="")
        self.assertIn("nothing was checked on planted", done.stdout)
        self.assertNotIn("nothing was checked on cpu", done.stdout)

    def test_a_backend_that_refuses_everything_exits_3(self):
        self.execute(TOOL, "explore", "winograd_filter_transform", "--time", "0.5", *PLUGIN, code=3, PLANTED_FAULT="")
