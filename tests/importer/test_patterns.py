"""What exporters spell out becomes one layer, and what only resembles it does not."""

import numpy as np
from small_models import ImportTest, floats, integers

X = {"x": floats(2, 5, 8, low=-4, high=4)}
NORM = """m = ReduceMean<axes=[-1]>(x) d = Sub(x, m) p = Pow(d, $2) v = ReduceMean<axes=[{}]>(p)
          e = Add($1e-5, v) r = Sqrt(e) """
ROPE = "a = Slice(x, $[0], $[4], $[3]) b = Slice(x, $[4], $[8], $[3]) "
TURN = "p = Mul(x, cos) q = Mul(sin, t) y = Add(q, p)"
QKV = {"q": floats(2, 4, 3, 8), "k": floats(2, 4, 5, 8), "v": floats(2, 4, 5, 6)}
SCORES = "t = Transpose<perm=[0,1,3,2]>(k) s = MatMul(q, t) "
WEIGH = " p = Softmax<axis=-1>(z) y = MatMul(p, v)"


class ActivationTest(ImportTest):
    def test_each_spelling(self):
        erf = "d = Div(x, $1.41421356) e = Erf(d) a = Add(e, $1) "
        tanh = " t = Tanh(u) a = Add($1, t) h = Mul(x, $0.5) y = Mul(h, a)"
        step = "a = Add(x, $3) c = Clip(a, $0, $6) "
        for name, body in [
            ("gelu", erf + "m = Mul(x, a) y = Mul(m, $0.5)"),
            ("gelu", erf + "m = Mul($0.5, a) y = Mul(m, x)"),
            ("gelu", "d = Mul($0.70710678, x) e = Erf(d) i = Identity(e) a = Add($1, i) h = Div(x, $2) y = Mul(a, h)"),
            ("gelu_tanh", "p = Pow(x, $3) c = Mul(p, $0.044715) s = Add(x, c) u = Mul(s, $0.79788456)" + tanh),
            (
                "gelu_tanh",
                "k = Mul(x, $0.044715) c = Mul(k, x) s = Add(c, $1) r = Mul(x, $0.7978846) u = Mul(r, s)" + tanh,
            ),
            ("swish:1.702", "m = Mul(x, $1.702) s = Sigmoid(m) y = Mul(s, x)"),
            ("swish", "n = Neg(x) e = Exp(n) a = Add(e, $1) y = Div(x, a)"),
            ("hard_swish", step + "m = Mul(x, c) y = Div(m, $6)"),
            ("hard_swish", step + "d = Mul(c, $0.16666667) y = Mul(d, x)"),
            ("hard_swish", "h = HardSigmoid<alpha=0.16666667>(x) y = Mul(x, h)"),
            ("hard_sigmoid", step + "y = Div(c, $6)"),
            ("hard_sigmoid:0.2:0.5", "m = Mul(x, $0.2) a = Add(m, $0.5) r = Relu(a) y = Min(r, $1)"),
        ]:
            with self.subTest(body):
                self.check(f"activation:{name}", body, X)

    def test_near_misses_fall_back_to_their_parts(self):
        erf = "d = Div(x, ${}) e = Erf(d) a = Add(e, $1) m = Mul(x, a) g = Mul(m, ${}) y = Add(g, {})"
        parts = "elementwise:div activation:erf elementwise:add elementwise:mul elementwise:mul elementwise:add"
        for near in [(1.413, 0.5, "x"), (1.41421356, 0.6, "x"), (1.41421356, 0.5, "e")]:
            self.check(parts, erf.format(*near), X)
        self.check("activation:hard_sigmoid:0.2:0.5 elementwise:mul", "h = HardSigmoid(x) y = Mul(x, h)", X)

    def test_a_gate_takes_its_activation_from_the_product_before_it(self):
        body = "g = MatMul(x, w) u = MatMul(x, v) s = Sigmoid(g) a = Mul(g, s) y = Mul(a, u)"
        self.check("fully_connected fully_connected glu:swish", body, X, w=floats(8, 4), v=floats(8, 4))


class FusionTest(ImportTest):
    def test_batch_normalization_and_activation_join_a_convolution(self):
        statistics = {name: floats(6, low=0.1) for name in ("b", "gamma", "beta", "mean", "variance")}
        rest = " n = BatchNormalization(c, gamma, beta, mean, variance) s = Sigmoid(n) y = Mul(n, s)"
        image = {"x": floats(2, 4, 7, 8)}
        body = 'c = Conv<auto_pad="SAME_LOWER", strides=[2,2], group=2>(x, w, b)' + rest
        self.check("convolution:swish", body, image, w=floats(6, 2, 2, 3), **statistics)
        body = "c = ConvTranspose<strides=[2,3], pads=[1,0,0,2], output_padding=[1,2]>(x, w)" + rest
        self.check("transposed_convolution:swish", body, image, w=floats(4, 6, 3, 3), **statistics)

    def test_one_dimension_is_a_row(self):
        body = "c = Conv<pads=[2,1], dilations=[2]>(x, w) r = LeakyRelu<alpha=0.2>(c) y = MaxPool<kernel_shape=[2]>(r)"
        self.check("convolution:leaky_relu:0.2 pooling:max", body, X, w=floats(2, 5, 3))

    def test_only_a_constant_along_the_channels_is_a_bias(self):
        body = "t = Transpose(w) p = MatMul(x, t) h = Add(b, p) y = Relu(h)"
        self.check("fully_connected:relu", body, X, w=floats(5, 8), b=floats(5))
        self.check("fully_connected elementwise:add:relu", body, X, w=floats(5, 8), b=floats(5, 1))

    def test_a_value_with_two_readers_is_not_fused(self):
        body = "p = MatMul(x, w) r = Relu(p) y = Add(p, r)"
        self.check("fully_connected activation:relu elementwise:add", body, X, w=floats(8, 4))


class NormTest(ImportTest):
    def test_layer_norm(self):
        for ending in [
            "n = Div(d, r) s = Mul(g, n) y = Add(s, b)",
            "n = Mul(g, d) s = Div(n, r) y = Add(b, s)",
            "i = Reciprocal(r) f = Mul(i, g) s = Mul(x, f) t = Mul(m, f) o = Sub(b, t) y = Add(s, o)",
        ]:
            (test,) = self.check("layer_norm", NORM.format(2) + ending, X, g=floats(8), b=floats(8))
            self.assertEqual((test["epsilon"], test["bias"]), (1e-5, True))
        body = NORM.format(2) + "n = Div(d, r) y = Mul(g, n)"
        self.check("layer_norm elementwise:mul", body, X, g=floats(5, 1))

    def test_means_over_different_axes_are_no_norm(self):
        tests = self.check(None, NORM.format(1) + "y = Div(d, r)", X)
        self.assertNotIn("layer_norm", [test["layer"] for test in tests])

    def test_rms_norm_that_a_16_bit_model_computes_in_f32(self):
        body = """w = Cast<to=1>(x) p = Mul(w, w) v = ReduceMean<axes=[-1]>(p) e = Add(v, small) r = Sqrt(e)
                  i = Reciprocal(r) n = Mul(w, i) h = Cast<to=10>(n) y = Mul(g, h)"""
        half = {"x": X["x"].astype(np.float16)}
        (test,) = self.check("rms_norm", body, half, small=np.float32(1e-6), g=floats(8, dtype=np.float16))
        self.assertEqual((test["dtype"], test.get("types")), ("f16", None))

    def test_group_and_instance_norms(self):
        image, affine = {"x": floats(2, 6, 3, 4)}, {"g": floats(6, 1, 1), "b": floats(6, 1, 1)}
        body = """s = Reshape(x, $[0,2,-1]) i = InstanceNormalization(s, ones, zeros) z = Shape(x) n = Reshape(i, z)
                  m = Mul(n, g) y = Add(m, b)"""
        neutral = {"ones": np.ones(2, np.float32), "zeros": np.zeros(2, np.float32)}
        self.assertEqual(self.check("group_norm", body, image, **affine, **neutral)[0]["groups"], 2)
        body = NORM.replace("-1", "2,3").format("2,3") + "n = Div(d, r) s = Mul(n, g) y = Add(s, b)"
        self.assertEqual(self.check("group_norm", body, image, **affine)[0]["groups"], 6)


class RopeTest(ImportTest):
    def test_halves_and_neighbours(self):
        x = {"x": floats(2, 3, 5, 8)}
        halves = ROPE + "n = Neg(b) t = Concat<axis=-1>(n, a) " + TURN
        neighbours = """a = Slice(x, $[0], $[8], $[3], $[2]) b = Slice(x, $[1], $[8], $[3], $[2]) n = Neg(b)
                        u = Unsqueeze(n, $[4]) w = Unsqueeze(a, $[4]) c = Concat<axis=4>(u, w)
                        t = Reshape(c, $[2,3,5,8]) """
        for shape in [(5, 4), (2, 3, 1, 4)]:
            tables = {"cos": floats(*shape), "sin": floats(*shape)}
            self.check("rope", halves, x, **{name: np.tile(table, 2) for name, table in tables.items()})
            self.check("rope", neighbours + TURN, x, **{name: table.repeat(2, -1) for name, table in tables.items()})
            body = "p = Mul(a, cos) q = Mul(b, sin) r = Mul(b, cos) s = Mul(a, sin) f = Sub(p, q) g = Add(s, r) "
            self.check("rope", ROPE + body + "y = Concat<axis=3>(f, g)", x, **tables)

    def test_tables_whose_halves_differ_and_the_other_turn_are_no_rope(self):
        x, table = {"x": floats(1, 3, 5, 8)}, np.tile(floats(5, 4), 2)
        parts = "slice slice activation:linear:-1:0 concatenate elementwise:mul elementwise:mul elementwise:add"
        self.check(parts, ROPE + "n = Neg(b) t = Concat<axis=-1>(n, a) " + TURN, x, cos=floats(5, 8), sin=table)
        self.check(parts, ROPE + "n = Neg(a) t = Concat<axis=-1>(b, n) " + TURN, x, cos=table, sin=-table)

    def test_tables_that_positions_choose_from(self):
        inputs = {"x": floats(1, 3, 5, 8), "at": integers(1, 1, 5, high=9, dtype=np.int64)}
        body = ROPE + "cos = Gather(c, at) sin = Gather(s, at) n = Neg(b) t = Concat<axis=-1>(n, a) " + TURN
        self.check("gather gather rope", body, inputs, c=np.tile(floats(9, 4), 2), s=np.tile(floats(9, 4), 2))

    def test_tables_that_the_model_computes(self):
        inputs = {"x": floats(1, 3, 5, 8), "at": integers(5, 1, high=90000, dtype=np.int64)}
        body = "f = Cast<to=1>(at) g = MatMul(f, w) h = Concat<axis=1>(g, g) cos = Cos(h) sin = Sin(h) " + ROPE
        layers = "fully_connected concatenate activation:cos activation:sin rope"
        self.check(layers, body + "n = Neg(b) t = Concat<axis=-1>(n, a) " + TURN, inputs, w=floats(1, 4))


class AttentionTest(ImportTest):
    def fields(self, body, names, inputs=QKV, layers="attention", **constants):
        test = self.check(layers, body + WEIGH, inputs, **constants)[-1]
        return [test.get(name) for name in names.split()]

    def test_the_scale_may_stand_anywhere(self):
        for body in [
            SCORES + "z = Div(s, $4)",
            "t = Transpose<perm=[0,1,3,2]>(k) a = Mul(q, $0.5) b = Mul($0.5, t) z = MatMul(a, b)",
            "b = Mul(k, $0.25) t = Transpose<perm=[0,1,3,2]>(b) z = MatMul(q, t)",
        ]:
            self.assertEqual(self.fields(body, "scale"), [0.25])
        capped = SCORES + "a = Mul(s, $0.25) b = Div(a, $2) c = Tanh(b) z = Mul(c, $2)"
        self.assertEqual(self.fields(capped, "scale softcap"), [0.25, 2])

    def test_constant_masks_become_fields(self):
        causal = np.tri(3, 5, 2, bool)
        for visible, expected in [
            (np.tri(3, 5, 0, bool), ["top_left", None, None]),
            (causal & ~np.tri(3, 5, 0, bool), ["bottom_right", 2, None]),
            (causal[:, ::-1], [None, None, "additive"]),
        ]:
            added = np.where(visible, 0, -np.inf).astype(np.float32)
            self.assertEqual(self.fields(SCORES + "z = Add(m, s)", "causal window mask", m=added), expected)
            self.assertEqual(self.fields(SCORES + "z = Where(m, $-1e4, s)", "causal window mask", m=~visible), expected)

    def test_a_padding_mask_on_scores_whose_heads_join_the_batch(self):
        inputs = {name: x.reshape(8, -1, x.shape[-1]) for name, x in QKV.items()} | {"m": floats(2, 1, 1, 5)}
        body = """t = Transpose<perm=[0,2,1]>(k) s = MatMul(q, t) a = Reshape(s, $[2,4,3,5]) b = Add(a, m)
                  z = Reshape(b, $[8,3,5])"""
        self.assertEqual(self.fields(body, "batch heads strides", inputs), [2, 4, {"mask": [5, 0, 0, 1]}])

    def test_repeated_heads_after_a_past(self):
        inputs = {"q": floats(1, 6, 1, 8), "new": floats(1, 2, 1, 8), "past": floats(1, 2, 4, 8)}
        body = """c = Concat<axis=2>(past, new)
                  a = Unsqueeze(c, $[{0}]) b = Expand(a, $[{1},5,8]) k = Reshape(b, $[1,6,5,8])
                  d = Unsqueeze(c, $[{0}]) e = Expand(d, $[{1},5,8]) v = Reshape(e, $[1,6,5,8])
                  t = Transpose<perm=[0,1,3,2]>(k) z = MatMul(q, t)"""
        self.assertEqual(self.fields(body.format(2, "1,2,3"), "kv_heads keys", inputs, "concatenate attention"), [2, 5])
        self.assertEqual(self.fields(body.format(1, "1,3,2"), "kv_heads", inputs, None), [6])  # Heads take turns.

    def test_other_softmaxes_and_weights_that_are_read_again_stay_apart(self):
        self.check("gemm softmax gemm", SCORES + "p = Softmax<axis=2>(s) y = MatMul(p, v)", QKV)
        body = SCORES + "p = Softmax(s) o = MatMul(p, v) y = Concat<axis=3>(o, p)"
        self.check("gemm softmax gemm concatenate", body, QKV)
