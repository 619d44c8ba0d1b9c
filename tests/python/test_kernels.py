import json
import os
import py_compile
import shlex
import sys
import textwrap
from pathlib import Path

from plugin_runs import SOURCE, TOOL, ToolTest

EXAMPLE = SOURCE / "examples/python/numpy_kernels.py"
FAULTY = Path(__file__).with_name("faulty.py")
PYTHON = f"--python {sys.executable} --jobs 1 --threads 1"
SOFTMAX = """
def softmax(src, axis):
    e = numpy.exp(src - src.max(axis, keepdims=True))
    return e / e.sum(axis, keepdims=True)
"""


class KernelsTest(ToolTest):
    def write(self, text, name="kernels.py"):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text("import layercheck, numpy\n" + textwrap.dedent(text))
        return f"--plugin {shlex.quote(str(path))} {PYTHON}"

    def outcomes(self, plugin, tests, code=0):
        (self.folder / "cases.json").write_text(json.dumps({"version": 1, "tests": tests}))
        return self.cases(f"cases.json {plugin}", code=code)

    def expect(self, cases, expected):
        self.assertEqual([case["status"] for case in cases], [status for status, _ in expected], cases)
        for case, (_, words) in zip(cases, expected, strict=True):
            self.assertIn(words, case["reason"] + case.get("output", "") + case.get("implementation", ""))

    def test_the_example_passes_what_it_takes_of_precommit(self):
        only = "--filter '^(softmax|convert|fully_connected)' --backend numpy_kernels"
        cases = self.cases(f"{SOURCE}/configs/precommit.json {only} --plugin {EXAMPLE} {PYTHON}")
        passed = {case["params"]["layer"] for case in cases if case["status"] == "passed"}
        self.assertEqual(passed, {"softmax", "convert", "fully_connected"})

    def test_each_fault_costs_one_case_and_is_named(self):
        shapes = ",".join(f"2x{length}" for length in range(3, 16))
        cases = self.cases(f"softmax --shape {shapes} --plugin {FAULTY} {PYTHON} --timeout 2", code=1)
        self.expect(
            cases,
            [
                ("crashed", "past the end of dst"),
                ("crashed", "before the start of dst"),
                ("failed", "src"),
                ("error", "in helper\n    return 1 // 0"),
                ("error", "SystemExit"),
                ("crashed", "my last words"),
                ("unsupported", "not nine"),
                ("passed", ""),
                ("failed", "unwritten"),
                ("error", "the shape (12,) for dst"),
                ("error", "complex64"),
                ("timeout", ""),
                ("passed", "faulty.softmax"),
            ],
        )
        self.assertRegex(cases[0]["output"], r'faulty.py", line \d+ in softmax')
        self.assertNotIn("layercheck/kernels", cases[3]["reason"])
        self.execute(TOOL, *shlex.split(cases[8]["replay"])[1:], code=1)

    def test_a_case_that_needs_more_than_the_function_names_is_unsupported(self):
        plugin = self.write(
            SOFTMAX
            + """
from functools import reduce
def activation(src, activation): return numpy.tanh(src)
def fully_connected(src, weights): return src @ weights.T
def attention(q, k, v): return softmax(q @ k.swapaxes(2, 3) * q.shape[3] ** -0.5, -1) @ v
def rms_norm(src, scale): return src / numpy.sqrt((src * src).mean(-1, keepdims=True) + 1e-5) * scale
"""
        )
        softmax = {"layer": "softmax", "shape": [3, 5]}
        dense = {"layer": "fully_connected", "shape": [2, 32], "out_features": 3}
        attention = {"layer": "attention", "batch": 2, "heads": 2, "queries": 3, "keys": 5, "head_size": 4}
        expected = [
            ({**softmax, "axis": 0, "tensor_padding": 1}, "passed", ""),
            ({**softmax, "beta": 2}, "unsupported", "the field beta"),
            ({**softmax, "dtype": "bf16"}, "unsupported", "NumPy has no bf16"),
            ({**softmax, "dtype": "qasymm8"}, "unsupported", "src_scale"),
            ({**softmax, "types": {"dst": "f16"}}, "unsupported", "dst_format"),
            ({**dense, "bias": False}, "passed", ""),
            (dense, "unsupported", "the operand bias"),
            ({**dense, "bias": False, "types": {"weights": "q4_0"}}, "unsupported", "weights_format"),
            ({"layer": "activation", "shape": [9], "activation": "tanh"}, "passed", ""),
            ({"layer": "activation", "shape": [9], "activation": "tanh:2:3"}, "unsupported", "activation_a"),
            (attention, "passed", ""),
            ({**attention, "scale": 0.3}, "unsupported", "the field scale"),
            ({**attention, "kv_heads": 1}, "unsupported", "the field kv_heads"),
            ({"layer": "rms_norm", "shape": [2, 8], "axis": 1}, "passed", ""),
            ({"layer": "rms_norm", "shape": [2, 8], "axis": 0}, "unsupported", "the field axis"),
            ({"layer": "reduce", "shape": [2, 8], "axes": [0], "op": "sum"}, "unsupported", "functools"),
            ({"layer": "glu", "shape": [2]}, "unsupported", "no function glu"),
        ]
        self.expect(self.outcomes(plugin, [row[0] for row in expected]), [row[1:] for row in expected])

    def test_returned_values_are_not_mended(self):
        plugin = self.write(
            """
            def convert(src, dst_format): return src
            def reduce(src, axes, op): return src.argmax(axes[0], keepdims=True) + (2**32 if len(src) == 2 else 0)
            def permute(src, order): return src.transpose(order).astype(float)
            def concatenate(*inputs, axis): return numpy.concatenate(inputs, axis)
            def reshape(x, to): return x.reshape(to)
            def rms_norm(src, residual, scale, epsilon):
                x = src + residual
                y = x / numpy.sqrt((x * x).mean(-1, keepdims=True) + epsilon) * scale
                return (y, x) if len(src) == 2 else y
            """
        )
        expected = [
            ({"layer": "convert", "shape": [9], "types": {"dst": "f16"}}, "error", "float32 for dst, which is float16"),
            ({"layer": "reduce", "shape": [3, 8], "axes": [0], "op": "argmax"}, "passed", ""),
            ({"layer": "reduce", "shape": [2, 8], "axes": [0], "op": "argmax"}, "error", "do not fit int32"),
            ({"layer": "permute", "shape": [2, 8], "order": [1, 0]}, "passed", "converted from float64"),
            ({"layer": "concatenate", "shape": [2, 3], "count": 12}, "passed", ""),
            ({"layer": "reshape", "shape": [2, 3], "to": [6]}, "error", "reshape takes x"),
            ({"layer": "rms_norm", "shape": [2, 8], "residual": True}, "passed", ""),
            ({"layer": "rms_norm", "shape": [3, 8], "residual": True}, "error", "nothing for sum"),
        ]
        self.expect(self.outcomes(plugin, [row[0] for row in expected], code=1), [row[1:] for row in expected])

    def test_a_returned_array_does_not_hide_what_was_written(self):
        plugin = self.write(
            """
            def activation(src, dst, activation):
                y = numpy.maximum(src, 0).astype(float)
                dst[: {5: 0, 6: 6, 7: 6}[src.size]] = y[: {5: 0, 6: 6, 7: 6}[src.size]]
                return y
            """
        )
        cases = self.cases(f"activation --activation relu --shape 5,6,7 {plugin}", code=1)
        self.expect(cases, [("passed", ""), ("passed", ""), ("error", "wrote to dst and returned other values")])

    def test_a_field_that_is_not_set_has_its_default(self):
        plugin = self.write(
            """
            def slice(src, starts, ends, axes, steps): raise NotImplementedError(f"{axes} {steps}")
            def pad(src, pads, axes): raise NotImplementedError(f"{axes}")
            def rope(src, rotary_size): raise NotImplementedError(f"size {rotary_size}")
            def reshape(src, to): return src.reshape(to)
            """
        )
        expected = [
            ({"layer": "slice", "shape": [4, 4, 4], "starts": [1, 1], "ends": [2, 2]}, "unsupported", "(0, 1) (1, 1)"),
            ({"layer": "pad", "shape": [4, 4], "pads": [1, 1, 1, 1]}, "unsupported", "(0, 1)"),
            ({"layer": "rope", "shape": [1, 1, 2, 8]}, "unsupported", "size 8"),
            ({"layer": "reshape", "shape": [2, 3], "to": [6]}, "passed", ""),
        ]
        self.expect(self.outcomes(plugin, [row[0] for row in expected]), [row[1:] for row in expected])

    def test_an_edited_helper_is_seen(self):
        plugin = self.write("from parts.helper import softmax")
        helper = self.folder / "parts/helper.py"
        for factor in (1, 2):
            self.write(SOFTMAX.replace("return e", f"return {factor} * e"), "parts/helper.py")
            os.utime(helper, (1e9, 1e9))
            if factor == 1:
                py_compile.compile(helper)
            self.cases(f"softmax --shape 2x5 {plugin}", code=factor - 1)

    def test_resume_refuses_after_any_helper_has_changed(self):
        plugin = self.write(
            f"""
            import sys; sys.path.append({str(self.folder / "elsewhere")!r})
            import far
            def activation(src, activation):
                import late
                open("calls.log", "a").write("x")
                return numpy.maximum(src, 0)
            """
        )
        flags = shlex.split(f"activation --activation relu --shape 3 {plugin} --report r.json --resume")
        helpers = ("elsewhere/far.py", "late.py")
        for name in helpers:
            self.write("", name)
        self.execute(TOOL, "run", *flags)
        for name in helpers:
            self.write("EDITED = 1", name)
            self.assertIn("changed since that run: a plugin", self.execute(TOOL, "run", *flags, code=2).stderr)
            self.write("", name)
        self.assertIn("1 of 1 cases are done", self.execute(TOOL, "run", *flags).stdout)

    def test_a_prepared_function_gets_blocks_and_declares(self):
        plugin = self.write(
            """
            @layercheck.declares("nondeterministic")
            @layercheck.prepared
            def fully_connected(weights, weights_format, bias, threads, case):
                assert (weights_format, threads, case.operands["src"].shape) == ("q8_0", 1, (2, 64))
                case.declare("rounded_weights")
                case.implementation = "decoded"
                blocks = weights.reshape(3, -1, 34)
                real = blocks[..., :2].copy().view("float16").astype("float32") * blocks[..., 2:].view("int8")
                return lambda src: src @ real.reshape(3, -1).T + bias
            """
        )
        (case,) = self.cases(f"fully_connected --shape 2x64 --out-features 3 --type weights=q8_0 {plugin}")
        self.assertEqual(case["implementation"], "decoded")
        self.assertIn('"nondeterministic", "rounded_weights"', json.dumps(case["accuracy"]))

    def test_no_file_shadows_a_library_or_another_files_helper(self):
        for name in ("numpy.py", "json.py", "layercheck.py"):
            self.write("raise SystemExit('shadowed')", name)
        self.write(SOFTMAX, "old/helper.py")
        self.write(SOFTMAX.replace("return e", "return 2 * e"), "new/helper.py")
        plugins = [self.write("from helper import softmax", name) for name in ("old/numpy.py", "new/My Torch.py")]
        cases = self.cases(f"softmax --shape 2x5 {plugins[0].removesuffix(PYTHON)} {plugins[1]}", code=1)
        self.assertEqual({c["backend"]: c["status"] for c in cases}, {"numpy": "passed", "my_torch": "failed"})

    def test_a_file_that_cannot_be_used_is_refused(self):
        for text, words in [
            ("def softmax(:", "SyntaxError"),
            ("import no_such_module", "--python"),
            ("def sofmax(src): pass", "no function that is named after a layer"),
            (SOFTMAX + "ARRAYS = 'jax'", "ARRAYS is 'jax'"),
        ]:
            self.assertRegex(self.refusal(f"softmax --shape 3 {self.write(text)}"), f"(?s)kernels.py: .*{words}")
        self.assertIn("empty string", self.refusal("softmax --shape 3 --plugin ''"))
        self.assertIn(
            "cannot start no-python", self.refusal(f"softmax --shape 3 --plugin {EXAMPLE} --python no-python")
        )

    def test_slow_imports_do_not_count_against_a_case(self):
        plugin = self.write("import time; time.sleep(1.2)" + SOFTMAX)
        self.assert_all_pass(self.cases(f"softmax --shape 3 {plugin} --timeout 1"), 1)

    def test_bench_reports_the_overhead(self):
        plugin = self.write(SOFTMAX)
        tests = [
            {"layer": "softmax", "shape": [64, 100]},
            {"layer": "chain", "shape": [4, 9], "pools": 2, "steps": [{"layer": "softmax"}, {"layer": "softmax"}]},
        ]
        (self.folder / "cases.json").write_text(json.dumps({"version": 1, "tests": tests}))
        flags = f"cases.json {plugin} --backend cpu,kernels --min-time 0.01 --max-time 0.02 --report -"
        done = self.execute(TOOL, "bench", *shlex.split(flags))
        self.assertEqual(done.stderr.count("call overhead"), 2)
        for case in json.loads(done.stdout)["cases"]:
            overhead = case["timing"].get("call_overhead_us")
            self.assertTrue(
                overhead is None if case["backend"] == "cpu" else 0 < overhead < case["timing"]["median_us"]
            )

    def test_the_copy_of_a_result_is_timed_only_if_it_is_the_work(self):
        def overhead(result):
            plugin = self.write(f"def activation(src, activation):\n    return {result}")
            flags = f"activation --shape 2000000 --activation identity {plugin} --min-time 0.01 --max-time 0.02"
            done = self.execute(TOOL, "bench", *shlex.split(flags), "--report", "-")
            return json.loads(done.stdout)["cases"][0]["timing"]["call_overhead_us"]

        self.assertGreater(overhead("src[:]"), 3 * overhead("src.copy()"))

    def test_bench_finds_a_kernel_that_stops_working(self):
        plugin = self.write(
            """
            import itertools
            calls = itertools.count()
            def activation(src, dst, activation):
                if next(calls) < 12:
                    numpy.maximum(src, 0, out=dst)
            """
        )
        flags = f"activation --shape 1000 --activation relu {plugin} --report -"
        (case,) = json.loads(self.execute(TOOL, "bench", *shlex.split(flags), code=1).stdout)["cases"]
        self.assertTrue(case["failed_when_timed"])

    def test_explore_finds_and_shrinks_a_fault(self):
        plugin = self.write(SOFTMAX.replace("return e", "return (1 + (src.size > 9)) * e"))
        flags = f"softmax --dtype f32 --cases 20 --save found.json {plugin}"
        self.execute(TOOL, "explore", *shlex.split(flags), code=1)
        self.assertEqual({case["status"] for case in self.cases(f"found.json {plugin}", code=1)}, {"failed"})
