"""Builds small models, imports them, and holds each layer against what ONNX Runtime computed in its place."""

import contextlib
import io
import json
import os
import re

import numpy as np
import onnx
from layercheck.importer.onnx_command import main
from plugin_runs import ToolTest

RANDOM = np.random.default_rng(1)


def floats(*shape, low=-1, high=1, dtype=np.float32):
    return RANDOM.uniform(low, high, shape).astype(dtype)


def integers(*shape, low=0, high=256, dtype=np.uint8):
    return RANDOM.integers(low, high, shape).astype(dtype)


def build(body, inputs, constants, opset=17, functions=""):
    """`body` is in ONNX's text syntax, and gives y. In it, ms.Op is com.microsoft's, and $2.5 or $[0,1] a constant."""
    constants = dict(constants)
    number_type = next((x.dtype for x in inputs.values() if x.dtype.kind == "f"), np.float32)

    def literal(match):
        value = json.loads(match[1])
        constants[name := f"literal{len(constants)}"] = np.array(value, np.int64 if "[" in match[1] else number_type)
        return name

    body = re.sub(r"\$(\[.*?\]|[-\d.e]+)", literal, body).replace("ms.", "com.microsoft.")
    header = f'<ir_version: 10, opset_import: ["": {opset}, "com.microsoft": 1, "local": 1]>'
    model = onnx.parser.parse_model(f"{header} g () => () {{ {body} }} {functions}")
    for name, x in inputs.items():
        element_type = onnx.helper.np_dtype_to_tensor_dtype(x.dtype)
        model.graph.input.append(onnx.helper.make_tensor_value_info(name, element_type, x.shape))
    model.graph.output.add(name="y")
    model.graph.initializer.extend(onnx.numpy_helper.from_array(np.asarray(x), name) for name, x in constants.items())
    return model


def described(test):
    """Such as "convolution:relu" or "elementwise:add"."""
    return ":".join(test[name] for name in ("layer", "op", "activation") if name in test)


class ImportTest(ToolTest):
    def setUp(self):
        super().setUp()
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.folder)
        self.imported = []

    def exit_code(self, *arguments, saves_outputs=False):
        with contextlib.redirect_stderr(io.StringIO()) as messages:
            return main(list(arguments), saves_outputs), messages.getvalue()

    def run_import(self, *flags, model="model.onnx", code=0, saves_outputs=False):
        actual, messages = self.exit_code(str(model), *flags, saves_outputs=saves_outputs)
        self.assertEqual(actual, code, messages)
        return messages

    def config(self, *flags, **options):
        self.run_import(*flags, "-o", "model.json", **options)
        return json.loads((self.folder / "model.json").read_text())

    def check(self, expected, body, inputs, opset=17, functions="", **constants):
        return self.check_model(expected, build(body, inputs, constants, opset, functions), inputs)

    def check_model(self, expected, model, inputs):
        """Gives the tests. `expected` lists the layers besides permutes, or is None for any."""
        onnx.save(model, self.folder / "model.onnx")
        np.savez(self.folder / "inputs.npz", **inputs)
        plain, real = self.config(), self.config("--activations", "inputs.npz", saves_outputs=True)
        self.assertEqual(plain["model"]["left_out"] + real["model"]["left_out"], [])
        tests = [test for test in real["tests"] if test["layer"] != "permute"]
        if expected is not None:
            self.assertEqual(" ".join(map(described, tests)), expected)
        self.assertEqual({described(test) for test in plain["tests"]}, {described(test) for test in real["tests"]})
        self.imported += plain["tests"]
        for test in real["tests"]:
            output = np.load(self.folder / test["actual"])
            share = 4e-3 if output.dtype == np.float16 else 2e-5
            tolerance = (
                {"abs": 1}
                if output.dtype.kind in "iu"
                else {"abs": share * float(abs(output[np.isfinite(output)]).max())}
            )
            self.imported.append(test | {"backend": "file", "tolerance": tolerance})
            self.imported.append({name: value for name, value in test.items() if name != "actual"})
        return tests

    def tearDown(self):
        """Each layer must run on generated and real data, and its reference must agree with ONNX Runtime."""
        if self.imported:
            config = {"version": 1, "defaults": {"backend": "cpu"}, "tests": self.imported}
            (self.folder / "all.json").write_text(json.dumps(config))
            cases = self.cases("all.json --jobs 1 --threads 1 --require-support")
            self.assertEqual({case["status"] for case in cases}, {"passed"})
