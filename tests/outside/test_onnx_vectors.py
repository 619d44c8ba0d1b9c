"""The reference against ONNX's own expected outputs: those that a recent `onnx` generates, or else those of the package
libonnx-testdata. ONNX_OPERATORS=Relu,Conv chooses some."""

import os
import sys
import unittest
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from onnx_operators import CARRIERS, OPERATORS
from onnx_operators.common import Inexpressible, Node

DATA = Path("/usr/share/libonnx-testdata/data")
CHOSEN = set(os.environ.get("ONNX_OPERATORS", "").split(",")) - {""}


def is_ours(model):
    used = {node.op_type for node in model.graph.node} - CARRIERS.keys()
    return used and used <= (CHOSEN or OPERATORS.keys())


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)


def stored_vectors():
    for suite in ("node", "pytorch-converted", "pytorch-operator"):
        for path in sorted((DATA / suite).glob("*/model.onnx")):
            if is_ours(model := onnx.load(str(path))):
                files = (sorted(path.parent.glob(f"test_data_set_0/{kind}_*.pb")) for kind in ("input", "output"))
                yield path.parent.name, model, *((onnx.load_tensor(str(file)) for file in each) for each in files)


def generated_vectors():
    from onnx.backend.test.case.node import collect_testcases

    for case in collect_testcases(None):
        if "expanded" not in case.name and is_ours(case.model):
            yield case.name, case.model, *case.data_sets[0]


def evaluate(model, inputs):
    graph = model.graph
    if any(not each.type.HasField("tensor_type") for each in graph.input):
        raise Inexpressible("an input that is no tensor")
    values = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
    free = [each.name for each in graph.input if each.name not in values]
    values |= zip(free, map(as_array, inputs), strict=True)
    for node in graph.node:
        attributes = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
        operator = (OPERATORS | CARRIERS)[node.op_type]
        result = operator(Node([values.get(name) for name in node.input], attributes, model.opset_import[0].version))
        values |= zip(node.output, result if isinstance(result, tuple) else [result], strict=False)
    outputs = [values.get(each.name) for each in graph.output]
    if outputs[0] is None:
        raise Inexpressible("its first output")
    return outputs


class OnnxVectors(unittest.TestCase):
    def test_the_reference_gives_the_expected_outputs(self):
        agreed, left_out = 0, []
        is_recent = tuple(map(int, onnx.__version__.split(".")[:2])) >= (1, 18)
        for name, model, inputs, expected_outputs in generated_vectors() if is_recent else stored_vectors():
            with self.subTest(name):
                try:
                    outputs = evaluate(model, inputs)
                except Inexpressible as reason:
                    left_out.append(f"{name} ({reason})")
                    continue
                # A further output that we lack, such as a norm's mean, is None.
                for ours, expected in zip(outputs, map(as_array, expected_outputs), strict=True):
                    if ours is not None:
                        self.assert_close(name, ours, expected)
                agreed += 1
        print(f"{agreed} vectors agree. Left out: {', '.join(left_out)}", file=sys.stderr)
        self.assertGreater(agreed, 0 if CHOSEN else 140)

    def assert_close(self, name, ours, expected):
        self.assertEqual(ours.shape, expected.shape)
        # The expected outputs were computed in their own type, and a few written down to four decimals.
        relative, absolute = {"float16": (2e-3, 1e-3), "bfloat16": (2e-2, 1e-2)}.get(expected.dtype.name, (1e-5, 1e-6))
        absolute = 1e-4 if "roialign" in name or "last_window_starts_on_pad" in name else absolute
        np.testing.assert_allclose(ours.astype(float), expected.astype(float), rtol=relative, atol=absolute)
