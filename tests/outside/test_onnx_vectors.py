"""The reference against ONNX's own expected outputs, read from the package libonnx-testdata."""

import sys
import unittest
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from onnx_operators import CARRIERS, OPERATORS, Inexpressible, Node

DATA = Path("/usr/share/libonnx-testdata/data")


def read_tensors(folder, kind):
    return [numpy_helper.to_array(onnx.load_tensor(str(path))) for path in sorted(folder.glob(f"{kind}_*.pb"))]


def evaluate(model, data):
    graph = model.graph
    if any(not each.type.HasField("tensor_type") for each in graph.input):
        raise Inexpressible("an input that is no tensor")
    values = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
    free = [each.name for each in graph.input if each.name not in values]
    values |= zip(free, read_tensors(data, "input"), strict=True)
    for node in graph.node:
        if len(node.output) > 1:
            raise Inexpressible("a second output")
        attributes = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
        inputs = [values.get(name) for name in node.input]
        operator = (OPERATORS | CARRIERS)[node.op_type]
        values[node.output[0]] = operator(Node(inputs, attributes, model.opset_import[0].version))
    return [values[each.name] for each in graph.output]


def vectors_of_our_operators():
    for suite in ("node", "pytorch-converted", "pytorch-operator"):
        for path in sorted((DATA / suite).glob("*/model.onnx")):
            model = onnx.load(str(path))
            used = {node.op_type for node in model.graph.node} - CARRIERS.keys()
            if used and used <= OPERATORS.keys():
                yield path.parent, model


class OnnxVectors(unittest.TestCase):
    def test_the_reference_gives_the_expected_outputs(self):
        agreed, left_out = 0, []
        for folder, model in vectors_of_our_operators():
            with self.subTest(folder.name):
                data = folder / "test_data_set_0"
                try:
                    outputs = evaluate(model, data)
                except Inexpressible as reason:
                    left_out.append(f"{folder.name} ({reason})")
                    continue
                # The expected outputs were computed in f32, and those of RoiAlign written down to four decimals.
                absolute = 1e-4 if "roialign" in folder.name else 1e-6
                for ours, expected in zip(outputs, read_tensors(data, "output"), strict=True):
                    self.assertEqual(ours.shape, expected.shape)
                    np.testing.assert_allclose(ours, expected, rtol=1e-5, atol=absolute)
                agreed += 1
        print(f"{agreed} vectors agree. Left out: {', '.join(left_out)}", file=sys.stderr)
        self.assertGreater(agreed, 140)
