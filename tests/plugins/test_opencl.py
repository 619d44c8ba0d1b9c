import os

from plugin_runs import SOURCE, ToolTest

DENSE = """
typedef int count;
kernel void dense(global const float* src, global const float* weights, global const float* bias, global float* dst,
                  count in_features, ulong out_features, float one) {
  const size_t out = get_global_id(0), row = get_global_id(1);
  if (out >= out_features) return;
  float sum = bias ? bias[out] : 0;
  for (int i = 0; i < in_features; ++i) sum += src[row * STRIDE + i] * weights[out * in_features + i];
  dst[row * out_features + out] = sum * one * HALF * 2;
}
"""
TYPEDEFS = """
#ifdef TYPE_f16
typedef half element;
#else
typedef float element;
#endif
typedef float real;
typedef uchar tiny;
"""
ARGS = "src,weights,bias,dst,in_features,dst.shape[-1],1"


class OpenClTest(ToolTest):
    def dense(self, source=DENSE, **changes):
        (self.folder / "dense.cl").write_bytes(source if isinstance(source, bytes) else source.encode())
        settings = {
            "file": "dense.cl",
            "entry": "dense",
            "args": ARGS,
            "global": "out_features,(2 + 3 * rows - -1) / 3 - 7 % 2",
            "local": "4,1",
            "options": " -DSTRIDE={src.strides[0]} -DHALF={1/2.0} -DTYPE_{dtype}",
        } | changes
        flags = [f"--cl-{name}={value}" for name, value in settings.items()]
        return ["fully_connected --shape 3x19 --out-features 7", *flags]

    def test_the_examples_pass(self):
        self.assert_all_pass(self.cases("", SOURCE / "examples/opencl-kernel/softmax.json"), 6)
        flags = "fully_connected --shape 3x19,19 --out-features 7 --bias true,false --plugin"
        self.assert_all_pass(self.cases(flags, os.environ["DENSE_PLUGIN"]), 4)

    def test_arguments_take_their_parameters_types_and_sizes_round_up(self):
        self.assert_all_pass(self.cases(*self.dense(), "--bias", "true,false"), 2)

    def test_a_file_saved_on_windows_works(self):
        self.assert_all_pass(self.cases(*self.dense(DENSE.replace("\n", "\r\n").encode("utf-8-sig"))), 1)
        self.assertIn("not UTF-8", self.refusal(*self.dense(DENSE.encode("utf-16"))))

    def test_too_few_work_items_fail(self):
        self.assertEqual(self.cases(*self.dense(**{"global": "4,rows"}), code=1)[0]["status"], "failed")

    def test_bad_settings_are_refused_before_anything_runs(self):
        for name, value, cause in [
            ("file", "absent.cl", "absent.cl"),
            ("args", "src,weights", "must include dst"),
            ("args", "dst,in_feature", 'did you mean "in_features"'),
            ("args", "dst,src.shape", "src.shape[0]"),
            ("args", "dst,src.shape[2]", "no src.shape[2]"),
            ("global", "rows/0,1", "division by zero"),
            ("global", "rows/4,1", "at least 1"),
            ("global", "1,(rows", "missing"),
            ("global", "rows rows,1", "expected an operator"),
            ("global", "99999999999*99999999999,1", "too large"),
            ("global", "(" * 2000, "at most 1000"),
            ("local", "4", "1 local and 2 global"),
            ("options", " -DA={dts.dtype}", 'did you mean "dst"'),
            ("options", " -DA={rows", "closing brace"),
        ]:
            with self.subTest(value[:40]):
                self.assertIn(cause, self.refusal(*self.dense(**{name: value})))

    def test_settings_that_do_not_fit_the_source_are_errors(self):
        for changes, cause in [
            ({"source": DENSE.replace("sum * one", "summ * one")}, "summ"),
            ({"entry": "dens"}, 'did you mean "dense"'),
            ({"args": "src,dst"}, "takes 7 arguments"),
            ({"args": ARGS.replace("in_features", "src")}, "needs a number"),
            ({"args": ARGS.replace("weights", "rows")}, "needs an operand"),
            ({"args": ARGS.replace("dst.shape[-1]", "-1")}, "cannot hold -1"),
        ]:
            with self.subTest(cause):
                (case,) = self.cases(*self.dense(**changes), code=1)
                self.assertEqual(case["status"], "error")
                self.assertIn(cause, case["reason"])

    def copy(self, parameters, dtype="f32", args="src,dst", body=""):
        (self.folder / "copy.cl").write_text(f"{TYPEDEFS}kernel void copy({parameters}) {{ {body} }}")
        flags = f"activation --shape 64 --activation identity --dtype {dtype} --cl-file copy.cl --cl-entry copy"
        return [flags, f"--cl-args={args}", "--cl-global=1", "--cl-options= -DTYPE_{dtype}"]

    def test_options_tell_each_operands_own_format(self):
        body = "for (int i = 0; i < 64; ++i) vstore_half_rte(in[i], i, out);"
        *flags, by_case = self.copy("global const float* in, global element* out", body=body)
        flags += ["--type", "dst=f16"]
        (case,) = self.cases(*flags, by_case, code=3)
        self.assertIn("put {dst.dtype} in its options", case["reason"])
        for options in ["-DTYPE_{dst.dtype}", "-DTYPE_{dst.dtype} -DCASE_{dtype}", "-DTYPE_f16"]:
            with self.subTest(options):
                self.assert_all_pass(self.cases(*flags, f"--cl-options= {options}"), 1)

    def test_an_absent_input_has_the_cases_format(self):
        options = " -DSTRIDE=19 -DHALF=0.5f -Df32=one -DONE={bias.dtype}"
        flags = self.dense(DENSE.replace("sum * one", "sum * ONE"), options=options)
        self.assert_all_pass(self.cases(*flags, "--bias", "true,false"), 2)

    def test_a_kernel_that_takes_its_elements_for_wider_ones_is_refused_by_name(self):
        plain = "global const float* in, global float* out"
        body = "for (int i = 0; i < 64; ++i) out[i] = in[i];"
        for parameters, dtype, cause, overrun in [
            (plain, "f16", '"float* in" of copy: it points at float, but the operand holds f16', "dst"),
            (plain, "qasymm8", "declare it uchar*", "dst"),
            ("global ushort* in, global float* out", "f16", '"float* out"', "dst"),
            ("global int* in, global ushort* out", "f16", '"int* in"', "src"),
            ("global element* in, global element* out", "bf16", '"element* in" of copy: it points at float', "dst"),
        ]:
            with self.subTest(parameters):
                (case,) = self.cases(*self.copy(parameters, dtype, body=body), code=1)
                self.assertEqual(case["status"], "error")
                self.assertIn(cause, case["reason"])
                self.assertIn(f"past the end of {overrun}", case["reason"])

    def test_a_pointer_of_another_type_may_carry_the_elements(self):
        moving = "for (int i = 0; i < 8; ++i) out[i] = in[i];"
        casting = "for (int i = 0; i < 64; ++i) vstore_half(vload_half(i, (global half*)in), i, (global half*)out);"
        for pointer, body in [("float4", moving), ("int4", moving), ("float", casting)]:
            with self.subTest(pointer):
                flags = self.copy(f"global {pointer}* in, global {pointer}* out", "f16", body=body)
                self.assert_all_pass(self.cases(*flags), 1)

    def test_a_pointer_of_another_type_is_named_when_its_kernel_fails(self):
        (case,) = self.cases(*self.copy("global half* in, global half* out", "bf16"), code=1)
        self.assertEqual(case["status"], "failed")
        self.assertIn("declare it ushort*", case["reason"])

    def test_a_parameter_of_another_type_is_refused_by_name(self):
        plain = "global const float* in, global float* out"
        for parameters, dtype, args, cause in [
            ("global float* in, global const float* out", "f32", "src,dst", "cannot write to it"),
            ("read_only image2d_t in, global float* out", "f32", "src,dst", '"image2d_t in"'),
            (plain + ", int2 size", "f32", "src,dst,64", '"int2 size"'),
            (plain + ", tiny size", "f32", "src,dst,300", "cannot hold 300"),
            (plain + ", local float* part", "f32", "src,dst,local:1000000000", "bytes of local memory"),
        ]:
            with self.subTest(parameters):
                (case,) = self.cases(*self.copy(parameters, dtype, args), code=1)
                self.assertEqual(case["status"], "error")
                self.assertIn(cause, case["reason"])

    def test_a_typedef_is_seen_through_on_a_device_without_double(self):
        flags = self.copy("global real* in, global half* out", "f16")
        with (self.folder / "copy.cl").open("a") as source:
            source.write("\n#undef cl_khr_fp64\n#define double no_such_type\n")
        (case,) = self.cases(*flags, code=1)
        self.assertIn('"real* in" of copy: it points at float', case["reason"])

    def test_a_tensor_may_be_seen_as_bits_or_through_a_typedef(self):
        body = "for (int i = 0; i < bytes * one; ++i) ((global uchar*)out)[i] = ((global uchar*)in)[i];"
        for parameters in ["global element* in, global uint4* out", "global void* in, global uchar* out"]:
            with self.subTest(parameters):
                flags = self.copy(parameters + ", int bytes, real one", "f16", "src,dst,128,1", body)
                self.assert_all_pass(self.cases(*flags), 1)

    def test_a_lone_kernel_reads_blocks(self):
        self.assert_all_pass(self.cases(f"'{SOURCE}/examples/opencl-kernel/q4_0.json'"), 2)
