"""Finds attention that is written out as softmax(q k) v, walking back from the second product."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from ..graph import Graph
from ..node import Node, Shape, require
from .attention import HIDDEN, Mask, attention, total_of
from .copies import VIEWS
from .layer import Layer, Operand, Recognizer, operand
from .pattern import Match, Number, Op, Pattern, Value, before_casts, enclosed
from .tracing import numbered, trace

inner = Value("inner")
SCALED = Number("factor") * inner
# PyTorch turns the NaN of a row without visible keys into 0, as the layer does.
WEIGHTS = Op("Where", Op("IsNaN", inner), 0, inner)
SOFTCAP = Number("cap") * Op("Tanh", inner)
REPEATING = (*VIEWS, "Transpose", "Expand", "Tile")
MOST_NODES = 24


@dataclass(frozen=True)
class Walk:
    """What lies between the softmax and `value`."""

    value: str
    nodes: tuple[Node, ...] = ()
    scale: float = 1
    softcap: float = 0
    masks: list[tuple[Mask, Shape]] = field(default_factory=list)  # Each with the shape of the scores that it meets.

    def past(self, value: str, *nodes: Node) -> "Walk":
        return replace(self, value=value, nodes=self.nodes + nodes)


def step(graph: Graph, walk: Walk, pattern: Pattern) -> Match | None:
    """A match that nothing but the walk reads from."""
    for found in pattern.matches(graph, walk.value, Match()):
        inside = [*walk.nodes, *found.nodes]
        if found.nodes and all(graph.is_read_only_by(node.output(), inside) for node in found.nodes):
            return found
    return None


def past_views(graph: Graph, walk: Walk) -> Walk:
    """Such as those that join the batch with the heads. Each matrix must stay as it is."""
    while True:
        value, casts = before_casts(graph, walk.value)
        walk, node = walk.past(value, *casts), graph.producer(value)
        if node is None or node.op not in VIEWS or graph.shape(node.inputs[0])[-2:] != graph.shape(value)[-2:]:
            return walk
        walk = walk.past(node.inputs[0], node)


def past_scale(graph: Graph, walk: Walk) -> Walk:
    found = step(graph, walk, SCALED)
    if found is None:
        return walk
    return replace(walk.past(found.values["inner"], *found.nodes), scale=walk.scale * found.numbers["factor"])


def to_product(graph: Graph, walk: Walk) -> Walk | None:
    """Through masks, a softcap and scales, to the product of q and k."""
    walk = past_views(graph, walk)
    node = graph.producer(walk.value)
    if node is None or graph.is_constant(walk.value) or len(walk.nodes) > MOST_NODES:
        return None
    if node.op == "MatMul":
        return walk
    shape = graph.shape(walk.value)
    choices: list[tuple[str, Mask | None]] = []
    if node.op == "Add":
        choices = [(a, Mask(b, graph.shape(b))) for a, b in (node.inputs, node.inputs[::-1])]
    for side in (1, 2) if node.op == "Where" else (0, 1) if node.op == "Max" else ():
        number = graph.scalar(node.inputs[3 - side if node.op == "Where" else 1 - side])
        if number is not None and number <= HIDDEN:
            hides = Mask(node.inputs[0], graph.shape(node.inputs[0]), number, shows=side == 1)
            choices = [(node.inputs[side], hides if node.op == "Where" else None)]
    for scores, each in choices if walk.scale == 1 and not walk.softcap else []:
        further = replace(walk.past(scores, node), masks=walk.masks + ([(each, shape)] if each else []))
        if graph.shape(scores) == shape and (result := to_product(graph, further)):
            return result
    if not walk.softcap and (found := step(graph, walk, SOFTCAP)):
        cap = found.numbers["cap"] * walk.scale
        return to_product(graph, replace(walk.past(found.values["inner"], *found.nodes), scale=cap, softcap=cap))
    scaled = past_scale(graph, walk)
    return None if scaled is walk else to_product(graph, scaled)


def mask_by_heads(mask: Mask, met: Shape, outer: Shape) -> Mask:
    """Gives a mask the axes [batch, heads] in place of those of the scores that it meets."""
    if met[:-2] == outer or math.prod(mask.shape[:-2]) == 1:
        return replace(mask, shape=mask.shape[-4:])
    whole = met[:-2] + mask.shape[-2:]
    return replace(mask, shape=outer + whole[-2:], spread=whole)


def cache_choices(graph: Graph, walk: Walk, outer: Shape, is_swapped: bool) -> list[tuple[Operand, Walk]]:
    """The tensors that k or v may be read from: ever further back, while the nodes between only swap and repeat."""
    shape = graph.shape(walk.value)
    keys, size = shape[:-3:-1] if is_swapped else shape[-2:]
    require(math.prod(shape[:-2]) == math.prod(outer) or shape[:-2] == [outer[0], 1], "its factors broadcast")
    nearest = [outer[0], math.prod(shape[:-2]) // outer[0], keys, size]
    choices = [(operand(graph, walk.value, nearest, arrange=lambda x: x.swapaxes(-1, -2) if is_swapped else x), walk)]
    end = walk.value
    while (node := graph.producer(walk.value)) and node.op in REPEATING and not graph.is_constant(walk.value):
        if not graph.is_read_only_by(walk.value, list(walk.nodes)) or not (traced := trace(graph, end, node.inputs[0])):
            break
        walk = walk.past(node.inputs[0], node)
        kv_heads, rest = divmod(graph.size(walk.value), outer[0] * keys * size)
        if rest or nearest[1] % kv_heads:
            break
        seen = choices[0][0].laid_out(traced[0]).reshape(outer[0], kv_heads, -1, keys, size)
        if np.all(seen == numbered(graph, walk.value).reshape(outer[0], kv_heads, 1, keys, size)):
            choices.append((operand(graph, walk.value, [outer[0], kv_heads, keys, size]), walk))
    return choices


def spelled(graph: Graph, root: Node) -> Layer | None:
    if root.op != "MatMul":
        return None
    walk = past_views(graph, Walk(root.inputs[0], (root,)))
    if found := step(graph, walk, WEIGHTS):
        walk = past_views(graph, walk.past(found.values["inner"], *found.nodes))
    softmax = graph.producer(walk.value)
    if softmax is None or softmax.op != "Softmax":
        return None
    last = len(graph.shape(walk.value)) - 1
    scores = to_product(graph, walk.past(softmax.inputs[0], softmax))
    if scores is None or last < 1 or softmax.get("axis", -1 if softmax.opset >= 13 else 1) not in (-1, last):
        return None
    product = graph.producer(scores.value)
    assert product is not None
    shapes = [graph.shape(scores.value), *(met for _, met in scores.masks), graph.shape(root.output())]
    lead = max(shapes, key=len)[:-2]
    outer = [math.prod(lead[:-1]), lead[-1]] if lead else [1, 1]
    q = past_scale(graph, scores.past(product.inputs[0], product))
    keys = cache_choices(graph, past_scale(graph, q.past(product.inputs[1])), outer, is_swapped=True)
    values = cache_choices(graph, Walk(root.inputs[1], (root,)), outer, is_swapped=False)
    pairs = [(k, v) for k in keys for v in values if k[0].shape[1] == v[0].shape[1]]
    require(pairs, "k and v differ in their heads")
    (k, to_k), (v, to_v) = min(reversed(pairs), key=lambda pair: pair[0][0].shape[1])
    if k is not keys[0][0] and (further := past_scale(graph, to_k)) is not to_k:
        k, to_k = operand(graph, further.value, k.shape), further
    nodes = enclosed(graph, to_k.nodes + to_v.nodes, root)
    masks = [mask_by_heads(each, met, outer) for each, met in scores.masks]
    check_rows(graph, masks)
    if nodes is None or to_k.scale <= 0 or any(graph.producer(each.value) in nodes for each in masks):
        return None
    rows, dst = (operand(graph, name, outer + graph.shape(name)[-2:]) for name in (q.value, root.output()))
    layer = attention(
        graph, {"q": rows, "k": k, "v": v, "dst": dst}, masks, {"scale": to_k.scale, "softcap": to_k.softcap}
    )
    return replace(layer, nodes=[softmax, *(node for node in nodes if node is not softmax)])


def check_rows(graph: Graph, masks: list[Mask]) -> None:
    """Replacing a score and adding to it differ only in a row without a visible key, unless the filler swamps it."""
    is_mild = any(each.filler is not None and each.filler > -1e30 for each in masks)
    if is_mild and all(graph.is_known(each.value) for each in masks):
        require((total_of(graph, masks).max(-1) > HIDDEN).all(), "a row has no visible key")


RECOGNIZERS: list[Recognizer] = [spelled]
