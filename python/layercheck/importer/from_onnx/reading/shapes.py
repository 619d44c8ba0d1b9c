"""The types of a node's outputs."""

import math
from collections.abc import Callable

import onnx

from ..graph import Graph, static_shape
from ..node import ATTENTION, Node, Shape, require

Types = dict[str, onnx.TypeProto]

# Known values up to this size may be shapes or axes, which inference needs to see.
LARGEST_SETTING = 64
WHOLE_TYPES = (onnx.TensorProto.INT32, onnx.TensorProto.INT64)
FLOAT_SETTINGS = ("Resize", "Upsample", "Range", "OneHot")
# These return their first input if its shape stays the same.
RESHAPING = ("Reshape", "Flatten", "Squeeze", "Expand", "Tile", "Cast")


def infer_types(graph: Graph, node: Node) -> Types:
    inputs = [name for name in node.inputs if name]
    if not onnx.defs.has(node.op, node.opset) or node.subgraphs() or not all(name in graph.types for name in inputs):
        return {}

    if "Conv" in node.op:  # onnx aborts on these.
        ranks = {len(graph.types[name].tensor_type.shape.dim) for name in node.inputs[:2]}
        require(len(ranks - {0}) < 2, "its weights do not fit its input")

    def is_setting(name: str) -> bool:
        is_small = graph.has_shape(name) and len(graph.shape(name)) <= 1 and graph.size(name) <= LARGEST_SETTING
        is_wanted = graph.element_type(name) in WHOLE_TYPES or node.op in FLOAT_SETTINGS
        return is_small and is_wanted and (graph.is_constant(name) or name in graph.values)

    data = {name: onnx.numpy_helper.from_array(graph.value(name)) for name in inputs if is_setting(name)}
    types: Types = onnx.shape_inference.infer_node_outputs(
        onnx.defs.get_schema(node.op, node.opset),
        node.to_proto(),
        {name: graph.types[name] for name in inputs},
        data,
        opset_imports=[onnx.helper.make_opsetid("", node.opset)],
    )
    if node.op == "Reshape" and graph.has_shape(inputs[0]) and (shape := static_shape(types[node.output()])):
        require(math.prod(shape) == graph.size(inputs[0]), "its fixed shape does not fit its input")
    return {name: declared for name, declared in types.items() if name}


def like(graph: Graph, node: Node, name: str, shape: Shape) -> Types:
    return {node.output(): onnx.helper.make_tensor_type_proto(graph.element_type(name), shape)}


def of_attention(graph: Graph, node: Node) -> Types:
    q, v = graph.shape(node.inputs[0]), graph.shape(node.inputs[2])
    size = v[3] if len(v) == 4 else v[2] // node.get("kv_heads")
    return like(graph, node, node.inputs[0], [*q[:-1], size if len(q) == 4 else size * node.get("heads")])


def of_low_bit_product(graph: Graph, node: Node) -> Types:
    return like(graph, node, node.inputs[0], [*graph.shape(node.inputs[0])[:-1], node.get("N")])


def of_low_bit_gather(graph: Graph, node: Node) -> Types:
    table, axis = graph.shape(node.inputs[0]), node.get("gather_axis", 0)
    if graph.element_type(node.inputs[0]) == onnx.TensorProto.UINT8:
        table[-1] *= 8 // node.get("bits", 4)
    axis %= len(table)
    return like(graph, node, node.inputs[2], table[:axis] + graph.shape(node.inputs[1]) + table[axis + 1 :])


OWN_SHAPES: dict[str, Callable[[Graph, Node], Types]] = {
    ATTENTION: of_attention,
    "com.microsoft.MatMulNBits": of_low_bit_product,
    "com.microsoft.GatherBlockQuantized": of_low_bit_gather,
}


def changes_nothing(graph: Graph, node: Node) -> bool:
    source, result = node.input(0), node.output()
    if node.op == "Identity":
        return True
    if any(node.outputs[1:]) or not graph.has_shape(source) or not graph.has_shape(result):
        return False
    if graph.shape(source) != graph.shape(result) or graph.element_type(source) != graph.element_type(result):
        return False
    if node.op == "Transpose":
        return bool(node.get("perm") == list(range(len(graph.shape(source)))))
    if node.op == "Slice":
        return not node.input(4) or (graph.is_constant(node.input(4)) and min(graph.integers(node.input(4))) > 0)
    return node.op in RESHAPING
