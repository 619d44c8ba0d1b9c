"""Fused operators, and standard ones that take more than a change of names."""

import numpy as np
import onnx
from small_models import ImportTest, build, floats, integers

X = {"x": floats(2, 5, 16)}
IMAGE = {"x": floats(2, 4, 6, 6)}
ROW = {"g": floats(16), "b": floats(16), "c": floats(16)}
QKV = {"q": floats(2, 3, 32), "k": floats(2, 3, 32), "v": floats(2, 3, 32)}
TABLES = {"cos": floats(12, 8), "sin": floats(12, 8)}


class RuntimeOperatorTest(ImportTest):
    def test_norms(self):
        pair = X | {"s": floats(2, 5, 16)}
        body = "n, , , t = ms.SkipLayerNormalization<epsilon=1e-3>(x, s, g, b, c) y = Mul(n, t)"
        self.assertTrue(self.check("elementwise:add layer_norm elementwise:mul", body, pair, **ROW)[1]["residual"])
        self.check("rms_norm", "y = ms.SkipSimplifiedLayerNormalization<epsilon=1e-3>(x, s, g)", pair, **ROW)
        self.check("rms_norm", "y = SimplifiedLayerNormalization<epsilon=1e-3>(x, g)", X, **ROW)

    def test_activations_and_products(self):
        w = floats(16, 16)
        self.check("fully_connected:gelu", "p = MatMul(x, w) y = ms.BiasGelu(p, b)", X, w=w, **ROW)
        self.check("elementwise:add:gelu_tanh", "y = ms.FastGelu(x, b)", X, **ROW)
        self.check("activation:swish:1.702", "y = ms.QuickGelu(x)", X)
        self.check("gemm", "y = ms.FusedMatMul<alpha=0.3, transA=1>(x, z)", X | {"z": floats(2, 5, 3)})
        body = 'y = ms.FusedGemm<activation="LeakyRelu", activation_alpha=0.1>(x, w, b)'
        self.check("fully_connected:leaky_relu:0.1", body, {"x": floats(3, 16)}, w=w, **ROW)
        body = 'y = ms.FusedConv<activation="Clip", activation_params=[0.0,1.0], pads=[1,1,1,1]>(x, w, b, x)'
        self.check("convolution elementwise:add:clip:0.0:1.0", body, IMAGE, w=floats(4, 4, 3, 3), b=floats(4))

    def test_a_fused_bert(self):
        inputs = {name: integers(2, 5, high=high, dtype=np.int32) for name, high in (("words", 9), ("kinds", 2))}
        inputs["mask"] = np.array([[1, 1, 1, 1, 1], [1, 1, 1, 0, 0]], np.int32)
        body = """e, lengths = ms.EmbedLayerNormalization(words, kinds, t0, t1, t2, g, b, mask)
                  y = ms.Attention<num_heads=2>(e, w, bias, {})"""
        constants = {"t0": floats(9, 16), "t1": floats(7, 16), "t2": floats(2, 16), "w": floats(16, 48) / 4}
        layers = "gather elementwise:add gather layer_norm fully_connected slice slice slice attention"
        for mask in ("lengths", "mask"):
            self.check(layers, body.format(mask), inputs, bias=floats(48), **constants, **ROW)

    def test_attention_with_a_past(self):
        body = 'o, y = ms.Attention<num_heads=2, unidirectional=1>(x, w, bias, "", past)'
        self.check(None, body, X | {"past": floats(2, 2, 2, 3, 8)}, w=floats(16, 48) / 4, bias=floats(48))
        inputs = QKV | {"pk": floats(2, 2, 4, 16), "pv": floats(2, 2, 4, 16), "m": floats(1, 2, 3, 7)}
        body = 'y, nk, nv = ms.MultiHeadAttention<num_heads=2, scale=0.3, unidirectional=1>(q, k, v, b, "", m, pk, pv)'
        self.check("elementwise:add " * 3 + "concatenate concatenate attention", body, inputs, b=floats(96))

    def test_grouped_queries(self):
        for queries, past, options in [(3, 0, "softcap=2.0"), (1, 6, "local_window_size=3, rotary_interleaved=1")]:
            inputs = {"q": floats(1, queries, 64), "k": floats(1, queries, 32), "v": floats(1, queries, 32)}
            inputs |= {"pk": floats(1, 2, past, 16), "pv": floats(1, 2, past, 16)}
            inputs |= {"last": np.array([past + queries - 1], np.int32), "total": np.array(past + queries, np.int32)}
            body = f"""y, nk, nv = ms.GroupQueryAttention<num_heads=4, kv_num_heads=2, do_rotary=1, {options}>
                       (q, k, v, pk, pv, last, total, cos, sin)"""
            self.check("rope rope " + "concatenate " * (2 * bool(past)) + "attention", body, inputs, **TABLES)

    def test_rotary_embedding(self):
        for x, at in [(QKV["q"], integers(2, 3, high=12, dtype=np.int64)), (floats(2, 2, 3, 16), np.array([4]))]:
            self.check("rope", "y = ms.RotaryEmbedding(x, at, cos, sin)", {"x": x, "at": at}, **TABLES)


class StandardOperatorTest(ImportTest):
    def test_opset_23(self):
        inputs = QKV | {"at": integers(2, 3, high=12, dtype=np.int64), "m": ~np.eye(3, k=-1, dtype=bool)}
        body = """n = RMSNormalization(q, g) r = RotaryEmbedding<num_heads=2>(n, cos, sin, at)
                  y = Attention<q_num_heads=2, kv_num_heads=2, is_causal=1>(r, k, v, m)"""
        test = self.check("rms_norm rope attention", body, inputs, opset=23, g=floats(32), **TABLES)[-1]
        self.assertEqual((test["mask"], test["causal"]), ("boolean", "top_left"))

    def test_local_functions_and_constant_branches(self):
        functions = """<domain: "local", opset_import: ["": 17]>
                       Outer <slope> (a) => (b) { b = LeakyRelu<alpha: float = @slope>(a) }"""
        body = """o = local.Outer<slope=0.25>(x) z = Size(x) c = Greater(z, $[1])
                  y = If(c) <then_branch = t () => (float[2,5,16] p) { p = Softmax(o) },
                             else_branch = e () => (float[2,5,16] q) { q = Tanh(o) }>"""
        self.check("activation:leaky_relu:0.25 softmax", body, X, functions=functions)

    def test_a_branch_that_an_input_chooses(self):
        body = """y = If(c) <then_branch = t () => (float[2,5,16] p) { o = Relu(x) p = Softmax(o) },
                             else_branch = e () => (float[2,5,16] q) { q = Tanh(x) }>"""
        onnx.save(build(body, X | {"c": np.array(True)}, {}), "model.onnx")
        np.savez("inputs.npz", **X, c=True)
        self.assertIn("1 If (a setting of it depends on the data", self.run_import(code=3))
        tests = self.config("--activations", "inputs.npz")["tests"]
        np.testing.assert_array_equal(np.load(tests[1]["inputs"]["src"]), np.maximum(X["x"], 0))

    def test_nodes_out_of_order(self):
        self.check("elementwise:add:relu", "y = Relu(a) a = Add(x, b)", X, **ROW)

    def test_operators_of_several_layers(self):
        for body in [
            "a, b = Split<axis=1>(x) y = Sum(a, b, a)",
            "s = SplitToSequence<axis=1, keepdims=0>(x) y = SequenceAt(s, one)",
            'd = DepthToSpace<blocksize=2, mode="CRD">(x) y = SpaceToDepth<blocksize=3>(d)',
            "p = Pad(x, $[0,0,1,0,0,0,0,2], lowest) y = MaxPool<kernel_shape=[3,3]>(p)",
            "y = LRN<size=3, alpha=0.5>(x)",
            "y = PRelu(x, slopes)",
            'y = Einsum<equation="bchw,bdhw->dbc">(x, x)',
            "t = Tile(x, $[1,2,1,3]) m = ReduceL2<axes=[1]>(t) y = Expand(m, $[3,1,2,1,1])",
            'r = Resize<coordinate_transformation_mode="asymmetric">(x, "", twice) y = Softsign(r)',
            "y = AveragePool<kernel_shape=[3,2], strides=[2,3], pads=[1,0,0,1], ceil_mode=1>(x)",
        ]:
            with self.subTest(body):
                self.check(
                    None,
                    body,
                    IMAGE,
                    one=np.int64(1),
                    lowest=np.float32(-np.inf),
                    slopes=floats(4, 1, 1),
                    twice=np.float32([1, 1, 2, 2]),
                )
