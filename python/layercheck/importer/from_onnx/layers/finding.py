"""Gives every node of a graph to a layer, or says why it has none."""

from dataclasses import dataclass, field, replace

from ..graph import Graph
from ..node import SIDE_OUTPUTS, ModelError, Node, Origin, if_possible, reason_of, require
from . import (
    activations,
    arithmetic,
    attention,
    conversions,
    copies,
    images,
    low_bit,
    norms,
    products,
    rope,
    spelled_attention,
)
from .fusion import fuse
from .layer import BYTES, Converter, Layer, Recognizer
from .preparation import index_work, mask_work
from .quantization import quantize_all

CONVERTERS: dict[str, Converter] = {
    **activations.CONVERTERS,
    **arithmetic.CONVERTERS,
    **attention.CONVERTERS,
    **conversions.CONVERTERS,
    **copies.CONVERTERS,
    **images.CONVERTERS,
    **low_bit.CONVERTERS,
    **norms.CONVERTERS,
    **products.CONVERTERS,
    **rope.CONVERTERS,
}
RECOGNIZERS: list[Recognizer] = [
    *spelled_attention.RECOGNIZERS,
    *rope.RECOGNIZERS,
    *norms.RECOGNIZERS,
    *activations.RECOGNIZERS,
    *conversions.RECOGNIZERS,
    *products.RECOGNIZERS,
]
SECOND_OUTPUT = "no layer gives its further outputs"


@dataclass
class Findings:
    layers: list[Layer] = field(default_factory=list)
    left_out: dict[Origin, str] = field(default_factory=dict)
    preparing: set[Origin] = field(default_factory=set)


def recognized(graph: Graph, node: Node) -> Layer | None:
    """A pattern that cannot be a layer is no match, and its nodes become layers one by one."""
    for recognize in RECOGNIZERS:
        with if_possible():
            layer = recognize(graph, node)
            # A last cast belongs to a pattern only if it restores the type.
            if layer and (node.op != "Cast" or layer.first.format in (layer.dst.format, *BYTES)):
                layer.check_limits()
                sources = (graph.producer(each.value) for each in layer.inputs.values())
                require(not any(source in layer.nodes for source in sources), "an input is one of its inner values")
                return layer
    return None


def converted(graph: Graph, node: Node) -> list[Layer]:
    if node.op in ("Shape", "Size"):
        return []
    if node.op in (SIDE_OUTPUTS, "SplitToSequence") and not any(map(graph.is_used, node.outputs)):
        return []
    if node.op != SIDE_OUTPUTS and all(graph.has_shape(name) and not graph.size(name) for name in node.outputs):
        return []
    require(not node.obstacle, node.obstacle)
    require(node.op != SIDE_OUTPUTS, SECOND_OUTPUT)
    require(not node.subgraphs(), "it has a body whose runs depend on the data")
    require(
        node.op in CONVERTERS,
        "no layer computes it" if node.op == node.origin.op else f"no layer computes its {node.op}",
    )
    result = CONVERTERS[node.op](graph, node)
    layers = result if isinstance(result, list) else [result]
    for layer in layers:
        layer.check_limits()
    return [replace(layer, nodes=[node]) for layer in layers]


def find_layers(graph: Graph) -> Findings:
    """Walks backwards, so that a pattern is met at its last node, before any of its parts."""
    found, covered, reasons = Findings(), set[Node](), dict[Node, str]()
    for node in reversed(graph.nodes):
        if node in covered:
            continue
        try:
            layer = None if node.obstacle else recognized(graph, node)
            found.layers += [layer] if layer else reversed(converted(graph, node))
            covered.update(layer.nodes if layer else [])
            if node.op != "DynamicQuantizeLinear":
                require(not any(map(graph.is_used, filter(None, node.outputs[1:]))), SECOND_OUTPUT)
        except ModelError:
            raise
        except Exception as error:
            reasons[node] = reason_of(error)
    preparing = index_work(graph) | mask_work(graph, found.layers)
    found.preparing = {node.origin for node in reasons if node in preparing}
    found.left_out = {node.origin: reason for node, reason in reasons.items() if node not in preparing}
    found.layers = quantize_all(graph, fuse(graph, found.layers[::-1]))
    return found
