"""Quantized models, most of them as ONNX Runtime's own tools write them."""

import logging

import ml_dtypes
import numpy as np
import onnx
from onnxruntime import quantization
from small_models import ImportTest, build, floats, integers

logging.disable(logging.WARNING)

IMAGE = {"x": floats(1, 4, 8, 8)}
NETWORK = """c = Conv<pads=[1,1,1,1]>(x, w, b) r = Relu(c) m = MaxPool<kernel_shape=[2,2], strides=[2,2]>(r)
             d = Conv(m, v) s = Sigmoid(d) a = Add(m, s) j = Concat<axis=1>(a, m) p = GlobalAveragePool(j)
             f = Flatten(p) g = Gemm<transB=1>(f, u, t) h = MatMul(g, z) y = Softmax(h)"""
WEIGHTS = {"w": (6, 4, 3, 3), "b": (6,), "v": (6, 6, 1, 1), "u": (5, 12), "t": (5,), "z": (5, 3)}
ROWS = {"x": floats(2, 3, 80)}


class OneImage(quantization.CalibrationDataReader):
    def __init__(self):
        self.feeds = [IMAGE]

    def get_next(self):
        return self.feeds.pop() if self.feeds else None


class QuantizedTest(ImportTest):
    def quantized(self, quantize, *arguments, opset=17, **options):
        model = build(NETWORK, IMAGE, {name: floats(*shape) for name, shape in WEIGHTS.items()}, opset)
        model.graph.output[0].type.CopyFrom(onnx.helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, [1, 3]))
        del model.opset_import[1:]
        # Without VNNI, the runtime that gives the expected outputs saturates on weights of more than 7 bits.
        quantize(model, self.folder / "quantized.onnx", *arguments, reduce_range=True, **options)
        return onnx.load(self.folder / "quantized.onnx")

    def test_static_quantization_gives_8_bit_layers_with_the_models_scales(self):
        layers = """convert convolution pooling:max convolution activation:sigmoid elementwise:add concatenate
                    pooling:average fully_connected fully_connected softmax convert"""
        qdq, operators = quantization.QuantFormat.QDQ, quantization.QuantFormat.QOperator
        signed, unsigned = quantization.QuantType.QInt8, quantization.QuantType.QUInt8
        for opset, form, per_channel, kind in [
            (11, qdq, False, unsigned),
            (13, qdq, True, signed),
            (21, operators, True, unsigned),
        ]:
            with self.subTest(opset):
                options = {"quant_format": form, "per_channel": per_channel, "activation_type": kind}
                model = self.quantized(quantization.quantize_static, OneImage(), opset=opset, **options)
                tests = self.check_model(" ".join(layers.split()), model, IMAGE)
                self.assertEqual(
                    {test["dtype"] for test in tests[1:-1]}, {"qasymm8_signed" if kind == signed else "qasymm8"}
                )
                stored = {each.name: onnx.numpy_helper.to_array(each) for each in model.graph.initializer}
                np.testing.assert_array_equal(np.float32(tests[1]["quant"]["weights"]["scale"]), stored["w_scale"])
                self.assertEqual(tests[1]["quant"]["src"]["zero_point"], stored["x_zero_point"])

    def test_dynamic_quantization(self):
        tests = self.check_model(None, self.quantized(quantization.quantize_dynamic, per_channel=True), IMAGE)
        products = [test for test in tests if test["layer"] in ("convolution", "fully_connected")]
        self.assertEqual([test["dtype"] for test in products], ["qasymm8", "qasymm8", "f32", "f32"])
        self.assertEqual({test["types"]["weights"] for test in products}, {"qasymm8_signed"})
        self.assertEqual([test["bias"] for test in products], [True, False, True, False])

    def test_fused_dynamic_products(self):
        constants = {"w": integers(80, 5, low=-60, high=60, dtype=np.int8), "s": floats(5, low=0.1), "b": floats(5)}
        for body in [
            'y = ms.DynamicQuantizeMatMul(x, w, s, "", b)',
            'q, t, z = DynamicQuantizeLinear(x) y = ms.MatMulIntegerToFloat(q, w, t, s, z, "", b)',
            "q, t, z = DynamicQuantizeLinear(x) i = MatMulInteger(q, w, z) y = Cast<to=1>(i)",
        ]:
            self.check("reduce:min reduce:max convert fully_connected", body, ROWS, **constants)

    def test_zero_points_for_each_channel_move_to_one(self):
        body = "d = DequantizeLinear<axis=1>(w, s, z) y = MatMul(x, d)"
        constants = {"w": integers(80, 3, low=20, high=230), "s": floats(3, low=0.1), "z": np.uint8([120, 128, 140])}
        self.assertEqual(
            self.check("fully_connected", body, ROWS, **constants)[0]["quant"]["weights"]["zero_point"], 128
        )
        self.assertIn("a zero point for each channel", self.run_import("-o", "model.json"))

    def test_int4_products(self):
        body = 'y = ms.MatMulNBits<K=80, N=6, bits={}, block_size=32>(x, w, s, {}, "", b)'
        for bits, zero_points, expected in [(4, '""', "int4:32"), (4, "z", "int4:32:zp"), (8, "z", None)]:
            constants = {"w": integers(6, 3, 4 * bits), "s": floats(6, 3), "z": integers(6, 2 if bits == 4 else 3)}
            (test,) = self.check("fully_connected", body.format(bits, zero_points), ROWS, b=floats(6), **constants)
            self.assertEqual(test.get("types", {}).get("weights"), expected)
        body = "d = DequantizeLinear<axis=0, block_size=32>(w, s) y = MatMul(x, d)"
        (test,) = self.check(
            "fully_connected", body, ROWS, 21, w=integers(80, 6, low=-8, high=8, dtype=ml_dtypes.int4), s=floats(3, 6)
        )
        self.assertEqual(test["types"], {"weights": "int4:32"})

    def test_an_int4_product_that_may_quantize_its_input_draws_a_warning(self):
        body = "y = ms.MatMulNBits<K=80, N=6, bits=4, block_size=16, accuracy_level=4>(x, w, s)"
        onnx.save(build(body, ROWS, {"w": integers(6, 5, 8), "s": floats(6, 5)}), "model.onnx")
        self.assertIn("must declare int8_activations", self.run_import("-o", "model.json"))

    def test_int4_tables(self):
        body = "y = ms.GatherBlockQuantized<block_size=16, gather_axis=0, quantize_axis=1>(w, at, s)"
        for table in (
            integers(9, 16),
            *(integers(9, 32, high=8, dtype=kind) for kind in (ml_dtypes.int4, ml_dtypes.uint4)),
        ):
            (test,) = self.check(
                "gather", body, {"at": integers(2, 3, high=9, dtype=np.int64)}, w=table, s=floats(9, 2)
            )
            self.assertIn("int4:16", test["types"]["src"])
