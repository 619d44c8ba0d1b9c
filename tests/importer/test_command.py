"""Flags, files and errors."""

import json
import sys
from pathlib import Path

import numpy as np
import onnx
from plugin_runs import SOURCE, TOOL
from small_models import ImportTest, build, floats

PACKAGED_MODELS = Path(onnx.__file__).parent / "backend/test/data/light"
X = {"x": floats(2, 8)}
TWO_PRODUCTS = "h = Gemm(x, w, b) n = LayerNormalization(h, b) y = MatMul(n, v)"
WEIGHTS = {"w": floats(8, 8), "b": floats(8), "v": floats(8, 3)}


class CommandTest(ImportTest):
    def save(self, body, inputs=X, opset=17, **constants):
        model = build(body, inputs, constants, opset)
        onnx.save(model, self.folder / "model.onnx")
        return model

    def parse(self, text, opset=17):
        header = f'<ir_version: 8, opset_import: ["": {opset}, "other": 1]>'
        onnx.save(onnx.parser.parse_model(f"{header} g {text}"), self.folder / "model.onnx")

    def test_the_script_writes_to_standard_output(self):
        self.save("y = Softmax(x)", {"x": floats(2, 3, 4)}, opset=11)
        done = self.execute(
            sys.executable, SOURCE / "scripts/onnx_import/import_onnx.py", "model.onnx", "--shape", "x=5x3x4"
        )
        self.assertEqual(json.loads(done.stdout)["tests"][0]["shape"], [5, 12])

    def test_shapes_that_the_graph_computes_follow_the_dynamic_dimensions(self):
        self.parse(
            """(float[batch,tokens,8] x) => (float[batch,2,tokens,tokens] y) {
               first = Shape <end=2> (x) heads = Constant <value=int64[2] {2,-1}> ()
               shape = Concat <axis=0> (first, heads) split = Reshape(x, shape)
               q = Transpose <perm=[0,2,1,3]> (split) k = Transpose <perm=[0,2,3,1]> (split)
               scores = MatMul(q, k) y = Softmax(scores) }"""
        )
        self.assertIn("--dim batch=N --dim tokens=N", self.run_import(code=2))
        self.assertIn("it has: batch, tokens", self.run_import("--dim", "bach=1", code=2))
        self.assertIn("a size of 0", self.run_import("--dim", "batch=0", "--dim", "tokens=5", code=2))
        *_, product, softmax = self.config("--dim", "batch=3", "--dim", "tokens=5")["tests"]
        self.assertEqual([product[name] for name in ("batch", "m", "n", "k")], [6, 5, 5, 4])
        self.assertEqual((softmax["shape"], softmax["axis"]), ([3, 2, 5, 5], 3))

    def test_noted_shapes_bridge_an_unknown_operator_until_they_are_stale(self):
        self.parse(
            """(float[2,8] x) => (float[16] y) <float[2,8] o, int64[1] all = {16}> {
               a = Tanh(x) o = other.Op(a) b = Relu(o) r = Reshape(a, all) y = Sigmoid(r) }"""
        )
        self.assertEqual([test["shape"] for test in self.config()["tests"]], [[2, 8], [2, 8], [16]])
        config = self.config("--shape", "x=3x8")
        self.assertEqual([test["shape"] for test in config["tests"]], [[3, 8]])
        self.assertEqual([each["nodes"] for each in config["model"]["left_out"]], [["o"], ["b"], ["r"], ["y"]])

    def test_shapes_noted_before_an_input_was_made_dynamic_are_not_trusted(self):
        self.parse(
            """(float[batch,8] x) => (float[batch,8] y) <float[1,8] a, float[1,8] o> {
               a = Tanh(x) o = other.Op(a) y = Relu(o) }"""
        )
        self.assertEqual([test["shape"] for test in self.config("--dim", "batch=1")["tests"]], [[1, 8], [1, 8]])
        self.assertEqual([test["shape"] for test in self.config("--dim", "batch=4")["tests"]], [[4, 8]])

    def left_out(self):
        return sorted(each["operator"] for each in self.config()["model"]["left_out"])

    def test_work_on_integer_inputs_is_left_out_unless_it_prepares_indices_or_masks(self):
        body = "f = Cast<to=1>(x) c = Conv(f, w) g = Greater(c, $0.5) s = Where(g, c, $0.1) y, i = TopK(s, $[2])"
        self.save(body, {"x": np.ones((1, 3, 8), np.int32)}, w=floats(4, 3, 3))
        self.assertEqual(self.left_out(), ["Greater", "TopK", "Where"])
        ids = {"x": np.ones((2, 3), np.int32)}
        self.save("m = MatMul(x, w) f = Cast<to=1>(m) y = Relu(f)", ids, w=np.ones((3, 4), np.int32))
        self.assertEqual(self.left_out(), ["Cast", "MatMul"])
        self.save("c = CumSum(x, a) y = Gather(w, c)", ids, a=np.int64(1), w=floats(9, 4))
        self.assertEqual(self.left_out(), [])
        body = 'f = Cast<to=1>(x) r = Resize(f, "", "", $[1,1,2]) b = Cast<to=9>(r) y = Where(b, $0.0, $1.0)'
        self.save(body, {"x": np.ones((1, 1, 4), np.int64)})
        self.assertEqual(self.left_out(), [])

    def test_a_mask_of_floats_is_prepared_only_if_attention_alone_reads_it(self):
        inputs = {"q": floats(2, 4, 8), "k": floats(2, 8, 4), "v": floats(2, 4, 4), "m": floats(2, 4, 4)}
        body = (
            "e = Equal(m, $0.0) b = Where(e, $-1e9, m) s = MatMul(q, k) u = Add(s, b) p = Softmax(u) y = MatMul(p, {})"
        )
        for values, expected in (("v", []), ("b", ["Equal", "Where"])):
            self.save(body.format(values), inputs)
            self.assertEqual(self.left_out(), expected)

    def test_a_pattern_cannot_take_its_own_inner_value_as_an_input(self):
        for rest in ("u = Add(s, s) p = Softmax(u) y = MatMul(p, x)", "p = Softmax(s) y = MatMul(p, p)"):
            self.save(f"s = MatMul(x, k) {rest}", {"x": floats(2, 4, 4), "k": floats(2, 4, 4)})
            self.assertNotIn("attention", [test["layer"] for test in self.config()["tests"]])

    def test_shapes_that_depend_on_the_data_come_from_a_run(self):
        self.save("n = NonZero(x) t = Transpose(n) g = GatherND(x, t) y = Exp(g)")
        self.assertIn("1 Exp (its shapes are unknown without --activations)", self.run_import(code=3))
        np.save(self.folder / "x.npy", np.eye(2, 8))
        config = self.config("--activations", "x.npy")
        self.assertEqual([test["shape"] for test in config["tests"]], [[2]])
        self.assertEqual(
            [each["operator"] for each in config["model"]["left_out"]], ["NonZero", "Transpose", "GatherND"]
        )

    def test_inputs_that_do_not_fit_are_named(self):
        self.save("y = Gather(x, at)", X | {"at": np.array([1])})
        np.savez(self.folder / "x.npz", **X)
        for name, array in {"wide": floats(2, 9), "half": np.array([0.5]), "far": np.array([7])}.items():
            np.save(self.folder / name, array)
        for given, cause in [
            ("wide.npy", "give each as --activations NAME=FILE"),
            ("x.npz", "no array for these inputs: at"),
            ("x=wide.npy at=far.npy", 'input "x" is 2x8, but its array is 2x9'),
            ("x.npz at=half.npy", "values that are not int64"),
            ("x.npz to=far.npy", 'no input "to"'),
            ("x.npz at=far.npy", "ONNX Runtime cannot run it"),
            ("model.onnx", "not a whole .npy or .npz file"),
            ("absent.npy", "absent.npy: No such file"),
        ]:
            flags = [f"--activations={each}" for each in given.split()]
            self.assertIn(cause, self.run_import(*flags, "-o", "model.json", code=2))

    def test_external_data_is_read_only_when_it_is_needed(self):
        model = build(TWO_PRODUCTS, X, WEIGHTS)
        onnx.save(model, self.folder / "model.onnx", save_as_external_data=True, location="data", size_threshold=0)
        np.save(self.folder / "x.npy", X["x"])
        test = self.config("--activations", "x.npy")["tests"][0]
        np.testing.assert_array_equal(np.load(self.folder / test["inputs"]["weights"]), WEIGHTS["w"].T)
        self.assertIn("--output names", self.run_import("-o", "data", code=2))
        (self.folder / "data").unlink()
        self.assertEqual(len(self.config()["tests"]), 3)
        self.assertIn('the data of "w" cannot be read', self.run_import("--weights", "-o", "model.json", code=2))

    def test_a_sweep_gives_each_layer_the_types_that_it_has(self):
        self.save(TWO_PRODUCTS, **WEIGHTS)
        np.save(self.folder / "x.npy", X["x"])
        sweep = ["--dtype", "FP16,int8", "--layout", "nhwc"]
        self.assertEqual(self.config(*sweep)["tests"][0]["dtype"], ["f16", "qasymm8_signed"])
        for flags in ([], ["--weights"], ["--activations", "x.npy"]):
            self.config(*sweep, *flags)
            self.assert_all_pass(self.cases("model.json --backend cpu --jobs 1"), 6)

    def test_resnet50_has_its_known_layers(self):
        config = self.config(model=PACKAGED_MODELS / "light_resnet50.onnx")
        tests = config["tests"]
        self.assertEqual(sum(test["occurrences"] for test in tests if test["layer"] == "convolution"), 53)
        self.assertEqual([tests[0][name] for name in ("kernel", "stride", "activation")], [[7, 7], [2, 2], "relu"])

    def test_the_packaged_models_import_whole(self):
        for name in ("bvlc_alexnet", "inception_v1", "shufflenet", "squeezenet"):
            self.assertEqual(self.config(model=PACKAGED_MODELS / f"light_{name}.onnx")["model"]["left_out"], [])
            self.execute(TOOL, "run", "model.json", "--dry-run")

    def test_a_damaged_model_gives_an_error_or_a_valid_config(self):
        whole = self.save(
            "c = Conv<pads=[1,1]>(x, w) p = MaxPool<kernel_shape=[2]>(c) y = Softmax<axis=1>(p)",
            {"x": floats(1, 2, 8)},
            w=floats(1, 2, 1),
        ).SerializeToString()
        tests = []
        for place in range(len(whole)):
            damaged = bytearray(whole)
            damaged[place] ^= 1 << place % 8
            (self.folder / "model.onnx").write_bytes(damaged)
            if self.exit_code("model.onnx", "-o", "model.json")[0] == 0:
                tests += json.loads((self.folder / "model.json").read_text())["tests"]
        (self.folder / "model.json").write_text(json.dumps({"version": 1, "tests": tests}))
        self.execute(TOOL, "run", "model.json", "--dry-run")

    def test_an_unusable_model_leaves_the_output_alone(self):
        self.save("y = Atan(x)")
        (self.folder / "kept.json").write_text("kept")
        self.assertIn("1 Atan", self.run_import("-o", "kept.json", code=3))
        (self.folder / "pointer.onnx").write_text("version https://git-lfs.github.com/spec/v1\n")
        for name in ("pointer.onnx", "absent.onnx"):
            self.assertIn(name, self.run_import("-o", "kept.json", model=name, code=2))
        self.assertEqual((self.folder / "kept.json").read_text(), "kept")

    def test_a_planted_fault_is_traced_to_its_node(self):
        model = build(TWO_PRODUCTS, X, WEIGHTS)
        for node, name in zip(model.graph.node, ("/hidden/Gemm", "/norm", "/head/MatMul"), strict=True):
            node.name = name
        onnx.save(model, self.folder / "model.onnx")
        np.save(self.folder / "x.npy", X["x"])
        self.config("--activations", "x.npy")
        (self.folder / "mine.py").write_text(
            "def fully_connected(src, weights, bias):\n"
            "    dst = src @ weights.T + (0 if bias is None else bias)\n"
            "    dst[:, len(weights) // 4 * 4 :] = 0\n"
            "    return dst\n"
        )
        cases = self.cases("model.json --plugin mine.py --jobs 1 --python", sys.executable, code=1)
        self.assertEqual([case["name"] for case in cases if case["status"] == "failed"], ["/head/MatMul"])
