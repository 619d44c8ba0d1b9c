"""Finds the nodes that only turn the model's inputs into indices and masks, which layers take as given."""

from onnx import TensorProto

from ..graph import Graph
from ..node import Node
from .copies import VIEWS
from .layer import Layer

INDEX_TYPES = (TensorProto.INT32, TensorProto.INT64, TensorProto.BOOL)
# Whatever follows any other operator is the network's own work, even if its input was an image of integers.
BOOKKEEPING = (
    *VIEWS,
    *"Cast Equal Less LessOrEqual Greater GreaterOrEqual Not And Or Xor IsInf IsNaN Where Trilu".split(),
    *"Add Sub Mul Div Mod Neg Abs Sign Floor Ceil Round Min Max Clip CumSum ArgMax ArgMin".split(),
    *"ReduceSum ReduceMin ReduceMax Range ConstantOfShape OneHot NonZero Shape Size".split(),
    *"Transpose Concat Slice Pad Expand Tile Gather GatherElements GatherND ScatterElements ScatterND".split(),
)


def bookkeeping_on(graph: Graph, inputs: list[str]) -> list[Node]:
    """The nodes that see nothing but these inputs, constants and each other. A lookup of floats is not among them."""
    derived, nodes = set(inputs), []
    for node in graph.nodes:
        varying = [name for name in node.values_read() if not graph.is_constant(name)]
        is_lookup = (
            "Gather" in node.op
            and graph.element_type(node.output()) not in INDEX_TYPES
            and node.inputs[0] not in derived
        )
        is_simple = node.op in BOOKKEEPING or (node.op == "Resize" and node.get("mode", "nearest") == "nearest")
        if is_simple and varying and derived.issuperset(varying) and not is_lookup:
            derived.update(node.outputs)
            nodes.append(node)
    return nodes


def index_work(graph: Graph) -> set[Node]:
    def is_index(name: str) -> bool:
        return graph.element_type(name) in INDEX_TYPES

    nodes = bookkeeping_on(graph, list(filter(is_index, graph.inputs)))
    return {node for node in nodes if any(map(is_index, [*node.inputs, *node.outputs]))}


def mask_work(graph: Graph, layers: list[Layer]) -> set[Node]:
    """A mask may also come as floats. It then shows only by where it goes."""
    attentions = {node: layer for layer in layers if layer.kind == "attention" for node in layer.nodes}
    nodes: set[Node] = set()

    def is_mask_for(reader: Node, name: str) -> bool:
        if layer := attentions.get(reader):
            return all(name != each.value for each in layer.operands.values())
        return reader in nodes

    for node in reversed(bookkeeping_on(graph, graph.inputs)):
        name = node.output()
        readers = graph.readers(name)
        is_inner = node not in attentions and name not in graph.outputs
        if is_inner and readers and all(is_mask_for(reader, name) for reader in readers):
            nodes.add(node)
    return nodes
