"""The backends onnxruntime and torch, in the interpreter that LAYERCHECK_PYTHON names."""

import json
import os
import subprocess
import unittest

from plugin_runs import SOURCE, TOOL, ToolTest

HAS_TORCH = subprocess.run([os.environ["LAYERCHECK_PYTHON"], "-c", "import torch"], capture_output=True).returncode == 0
RELU = "activation --shape 100 --activation relu"


class FrameworksTest(ToolTest):
    def assert_passes_precommit(self, backend, *flags):
        faults = SOURCE / f"configs/expected-failures/{backend}.json"
        config = SOURCE / "configs/precommit.json"
        cases = self.cases(f"--backend {backend} --threads 1", config, "--expected-failures", faults, *flags)
        layers = {case["layer"] for case in cases if not case["layer"].startswith("winograd")}
        self.assertEqual({case["layer"] for case in cases if case["status"] == "passed"}, layers)

    def test_onnxruntime_passes_precommit(self):
        self.assert_passes_precommit("onnxruntime")

    @unittest.skipUnless(HAS_TORCH, "PyTorch is too large to install for each run")
    def test_torch_passes_precommit(self):
        self.assert_passes_precommit("torch")

    @unittest.skipUnless(HAS_TORCH, "PyTorch is too large to install for each run")
    def test_torch_declares_its_short_erf(self):
        flags = "activation --shape 999 --activation erf --dtype f16,bf16 --input src=uniform:-0.01:0.01"
        self.assert_all_pass(self.cases(f"{flags} --backend torch --jobs 1"), 2)

    def test_quantized_layers_become_the_runtimes_integer_operators(self):
        dense = {"layer": "fully_connected", "shape": [3, 64], "out_features": 8}
        image = {"layer": "convolution", "shape": [1, 8, 6, 6], "out_channels": 8, "kernel": 3, "activation": "relu"}
        both = {"dtype": ["qasymm8", "qasymm8_signed"]}
        tests = {
            "QLinearConv": image | both,
            "QGemm": dense | both,
            "QLinearMatMul": {"layer": "gemm", "m": 3, "n": 5, "k": 7} | both,
            "QLinearAdd": {"layer": "elementwise", "shapes": [[9], [9]], "op": "add"} | both,
            "MatMulIntegerToFloat": dense | {"types": {"src": "qasymm8", "weights": "qasymm8_signed"}},
            "MatMulNBits": dense | {"types": {"weights": ["int4:32", "int4:32:zp"]}},
        }
        config = {"version": 1, "tests": [test | {"name": name} for name, test in tests.items()]}
        (self.folder / "cases.json").write_text(json.dumps(config))
        cases = self.cases("cases.json --backend onnxruntime --jobs 1")
        self.assert_all_pass(cases, 11)
        for case in cases:
            self.assertIn(case["name"], case["implementation"].split("+"))

    def test_a_provider_never_falls_back_on_the_cpu(self):
        # This provider is in every build, and has no kernels.
        case = self.cases(f"{RELU} --backend onnxruntime:azure,cpu --jobs 1")[0]
        self.assertEqual(case["status"], "unsupported")
        self.assertIn("AzureExecutionProvider declines", case["reason"])

    def test_an_absent_provider_is_named(self):
        done = self.execute(TOOL, "run", *RELU.split(), "--backend", "onnxruntime:qnn", code=3)
        self.assertRegex(done.stderr, "onnxruntime:qnn is absent: .* has only the providers .*cpu")

    def notes(self, flags):
        brief = "--threads 1 --min-time 0.01 --max-time 0.02"
        return self.execute(TOOL, "bench", *f"{flags} {brief}".split()).stdout

    def test_copies_around_the_runtime_are_noted_beside_its_time(self):
        self.assertIn("onnxruntime: with copies", self.notes(f"{RELU} --in-place --backend cpu,onnxruntime"))

    @unittest.skipUnless(HAS_TORCH, "PyTorch is too large to install for each run")
    def test_a_detour_through_f32_is_noted_beside_its_time(self):
        notes = self.notes("softmax --shape 4x9 --dtype f16,qasymm8 --beta 1,2 --backend cpu,torch")
        self.assertEqual(notes.count("torch: in f32"), 3)

    def test_it_is_timed_beside_the_cpu_backend(self):
        done = self.execute(TOOL, "bench", *RELU.split(), "--backend", "cpu,onnxruntime", "--report", "-")
        self.assertEqual([case["timing"]["median_us"] > 0 for case in json.loads(done.stdout)["cases"]], [True, True])
