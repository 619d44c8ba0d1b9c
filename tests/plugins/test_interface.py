import json
import os
import re

from plugin_runs import TOOL, ToolTest

PROBE = os.environ["PROBE_PLUGIN"]
OLD_PROBE = os.environ["OLD_PROBE_PLUGIN"]
COPY = f"activation --shape 37 --activation identity --plugin '{PROBE}'"

ACTIVATION = "activation=text activation_a=real activation_b=real"
# What every built plugin was promised: each layer's operands in order, its whole-number fields, and the others.
# A plugin ignores a field that it does not know, so a case that needs a new one must not reach older plugins: give the
# new field or operand a `since`, and leave these lists as they are.
PROMISED = {
    "softmax --shape 2": ("src dst", "shape axis log fraction_bits", "beta=real"),
    "fully_connected --shape 2 --out-features 1": ("src weights bias dst", "shape out_features bias", ACTIVATION),
    "gemm --m 1 --n 1 --k 1 --beta 1": ("a b c dst", "m n k batch transpose_a transpose_b", "alpha=real beta=real"),
    "activation --shape 1 --activation relu": ("src dst", "shape", ACTIVATION),
    "concatenate --shapes 1+2": ("src0 src1 dst", "axis", ""),
    "permute --shape 1 --order 0": ("src dst", "shape order", ""),
    "roi_align --shape 1x1x1x1 --boxes 1 --pooled 1": (
        "src rois dst",
        "shape boxes pooled sampling_ratio aligned",
        "spatial_scale=real",
    ),
    "convolution --shape 1x1x1x1 --out-channels 1 --kernel 1": (
        "src weights bias dst",
        "shape out_channels kernel stride pad dilation groups bias tile",
        f"algorithm=text {ACTIVATION}",
    ),
    "winograd_input_transform --shape 1x1x4x4 --kernel 3 --tile 2": ("src dst", "shape kernel tile pad", ""),
    "winograd_filter_transform --shape 1x1x3x3 --tile 2": ("weights dst", "shape tile", ""),
    "winograd_output_transform --shape 1x1x2x2 --kernel 3 --tile 2": (
        "src bias dst",
        "shape kernel tile bias",
        ACTIVATION,
    ),
}
PROMISED_ROUNDINGS = (
    "f16_accumulator,truncating_accumulator,rounded_before_bias,winograd:4x4,winograd_f16,winograd_other_points,"
    "softmax_f16_exp,softmax_scales_first,requantizes_twice,fixed_point_math,nondeterministic,approximate_functions"
)


class InterfaceTest(ToolTest):
    def reason(self, flags, plugin, **environment):
        (case,) = self.cases(flags, "--plugin", plugin, code=3, **environment)
        self.assertEqual(case["status"], "unsupported")
        return case["reason"]

    def description(self, flags, probe="describe", plugin=PROBE):
        return self.reason(flags, plugin, PROBE=probe).split()

    def test_int4_weights_come_in_three_parts(self):
        flags = "fully_connected --shape 3x32,2x77 --out-features 5 --type weights=int4:32:zp --bias true,false"
        self.assert_all_pass(self.cases(flags, "--plugin", os.environ["INT4_PLUGIN"]), 4)

    def test_explore_finds_the_one_format_that_a_plugin_takes(self):
        flags = ["fully_connected", "--plugin", os.environ["INT4_PLUGIN"], "--cases", "300"]
        self.assertRegex(self.execute(TOOL, "explore", *flags).stdout, r"\n2[5-9]\d passed, 0 failed")

    def test_new_kinds_of_product_do_not_reach_an_old_plugin(self):
        for flags, phrase in {
            "gemm --m 1 --n 1 --k 1 --dtype qasymm8": "the operand a in 8 bits",
            "gemm --m 1 --n 1 --k 1 --batch 2 --shared b": "the field shared",
            "fully_connected --shape 1x1x1 --out-features 1 --keep-dims": "the field keep_dims",
            "fully_connected --shape 32 --out-features 1 --type weights=q4_0": "the format q4_0",
        }.items():
            self.assertIn(phrase, self.reason(flags, OLD_PROBE))

    def test_a_plugin_sees_strides_quantization_and_fields(self):
        quant = {"src": {"scale": 0.5, "zero_point": 7}, "weights": {"scale": 0.25, "zero_point": 3}}
        seen = self.description(
            "convolution --shape 1x3x5x6 --out-channels 4 --kernel 3x2 --pad 1x0x2x0 --activation clip:-1:6 "
            f"--dtype qasymm8 --layout nhwc --tensor-padding 0x2x0x1 --threads 2 --quant '{json.dumps(quant)}'"
        )
        expected = (
            "convolution qasymm8 nhwc threads=2 src=1/8/1x3x5x6/180x1x36x6+2/0.5/7 "
            "weights=1/8/4x3x3x2/18x6x2x1+0/0.25/3 bias=0/32/4/1+0/0.125/0 kernel=3x2 pad=1x0x2x0 bias=1 "
            "activation=clip activation_a=-1 activation_b=6 algorithm=auto"
        )
        self.assertEqual([word for word in expected.split() if word not in seen], [])

    def test_operands_and_fields_keep_their_names_and_types(self):
        for flags, (operands, whole_numbers, others) in PROMISED.items():
            with self.subTest(flags):
                seen = self.description(flags, "describe_types", OLD_PROBE)[4:]
                self.assertEqual([word.split("=")[0] for word in seen if "/" in word], operands.split())
                fields = [f"{name}=ints" for name in whole_numbers.split()] + others.split()
                self.assertLessEqual(set(fields), set(seen))

    def test_what_a_released_layer_gains_is_marked_as_new(self):
        for flags, (operands, whole_numbers, others) in PROMISED.items():
            layer = flags.split()[0]
            with self.subTest(layer):
                promised = {f"operand {name}" for name in operands.split()}
                promised |= {f"field {word.split('=')[0]}" for word in f"{whole_numbers} {others}".split()}
                # Numbered inputs go on as they begin, and an activation's arguments are part of its field.
                promised -= {"operand src1", "field activation_a", "field activation_b"}
                unmarked = re.sub(r"src\d+", "src0", self.execute(os.environ["UNMARKED_NAMES"], layer).stdout)
                self.assertEqual(set(unmarked.splitlines()), promised)

    def test_a_plugin_of_revision_1_runs_what_it_knows_and_is_spared_the_rest(self):
        flags = "activation --shape 37 --activation identity"
        self.assert_all_pass(self.cases(flags, "--plugin", OLD_PROBE), 1)
        self.assertRegex(self.reason(f"{flags} --type dst=f16", OLD_PROBE), "format of its own.* revision 2 .*rebuild")

    def test_a_rebuilt_plugin_may_pin_its_revision(self):
        flags = "activation --shape 37 --activation identity --type dst=f16"
        self.assertIn("raise the revision", self.reason(flags, PROBE, REVISION="1"))
        for revision in ("0", "2", "3"):
            self.assertIn("dst=2/16/37", self.reason(flags, PROBE, REVISION=revision, PROBE="describe"))
        self.assertIn("its revision is -1", self.refusal(COPY, REVISION="-1"))

    def test_mixed_formats_do_not_fool_a_plugin_that_reads_only_dtype(self):
        flags = "softmax --shape 2x8 --type dst=f16"
        self.assertEqual(self.description(flags)[1], "mixed")
        self.assertEqual(self.reason(flags, os.environ["SOFTMAX_PLUGIN"]), "only f32")

    def test_a_plugin_writes_several_outputs_and_each_is_judged(self):
        plugin = os.environ["NORM_PLUGIN"]
        self.assert_all_pass(self.cases("rms_norm --shape 5x37,2x3x64 --residual true,false --plugin", plugin), 4)
        flags = "rms_norm --shape 5x37 --residual true"
        (case,) = self.cases(flags, "--plugin", plugin, code=1, WRONG_SUM="1")
        self.assertEqual((case["status"], case["accuracy"]["output"]), ("failed", "sum"))
        self.assertIn("several outputs", self.reason(flags, OLD_PROBE))
        self.assertIn("rms_norm", self.description("rms_norm --shape 5x37", plugin=OLD_PROBE))

    def test_a_plugin_is_asked_about_each_batch_size_of_a_chain(self):
        steps = [{"layer": "activation", "activation": "identity"}]
        chain = {"layer": "chain", "shape": [2, 8], "batches": [2, 3], "steps": steps}
        (self.folder / "chain.json").write_text(json.dumps({"version": 1, "tests": [chain]}))
        self.assert_all_pass(self.cases("chain.json --plugin", PROBE), 1)
        self.assertIn("no batch of 3", self.reason("chain.json", PROBE, PROBE="no_batch_of_3"))

    def test_roundings_keep_their_names(self):
        (case,) = self.cases(COPY, ROUNDINGS=PROMISED_ROUNDINGS)
        self.assertCountEqual(case["accuracy"]["declares"], PROMISED_ROUNDINGS.split(","))

    def test_a_null_state_is_released_too(self):
        self.cases(COPY, PROBE="notes_release")
        self.assertTrue((self.folder / "released_null").exists())

    def test_axes_count_from_the_front(self):
        seen = self.description("softmax --shape 2x3x4 --axis -2 --beta 0.5 --dtype bf16")
        self.assertLessEqual({"axis=1", "beta=0.5", "src=4/16/2x3x4/12x4x1+0/1/0"}, set(seen))

    def test_what_prepare_says_reaches_the_report(self):
        (case,) = self.cases(COPY)
        self.assertEqual((case["backend"], case["implementation"]), ("probe", "prepared"))
        self.assertIn("f16_accumulator", json.dumps(case))

    def test_tables_of_other_releases_work(self):
        self.assertEqual(self.cases(COPY, PROBE="shorter_table")[0]["implementation"], "probe")
        self.assertEqual(self.cases(COPY, PROBE="longer_table")[0]["implementation"], "prepared")

    def test_a_failing_call_is_an_error_with_its_reason(self):
        reasons = {"prepare_fails": "no room", "run_fails": "lost the device", "unknown_rounding": "f16_accumulator"}
        for behaviour, reason in reasons.items():
            with self.subTest(behaviour):
                (case,) = self.cases(COPY, code=1, PROBE=behaviour)
                self.assertEqual(case["status"], "error")
                self.assertIn(reason, case["reason"])

    def test_an_unusable_table_is_refused(self):
        causes = {
            "no_table": "returned NULL",
            "no_size": "sizeof(lc_plugin)",
            "half_a_member": "sizeof(lc_plugin)",
            "other_version": "ABI version 2",
            "no_run": "supports and run",
            "no_name": "its name",
            "taken_name": "built-in backend",
            "other_device": "device_type",
        }
        for behaviour, cause in causes.items():
            with self.subTest(behaviour):
                message = self.refusal(COPY, PROBE=behaviour)
                self.assertIn(cause, message)
                self.assertIn(PROBE, message)

    def test_a_file_that_is_no_plugin_is_refused(self):
        (self.folder / "notes.so").write_text("not a library")
        self.assertIn("notes.so", self.refusal("softmax --shape 4 --plugin notes.so"))
        self.assertIn("absent.so", self.refusal("softmax --shape 4 --plugin absent.so"))
        self.assertIn("exports no function", self.refusal("softmax --shape 4 --plugin", os.environ["NAMELESS_PLUGIN"]))
