"""Attention, and the rotary embedding before it."""

import numpy

from .graph import Graph


def attention(graph: Graph) -> str:
    if graph["ragged"] or graph["page_size"] or 0 in graph.shape("k") or 0 in graph.shape("q"):
        graph.refuse("attention that is ragged, paged or empty")
    if graph["scale"] < 0:
        graph.refuse("attention with a negative scale")
    graph.opset = 23
    graph.declare_if_narrow("rounded_intermediates")
    q, k, v, mask = map(graph.real, ("q", "k", "v", "mask"))
    starts_top_left = graph["causal"] == "top_left" or graph["queries"] == graph["keys"]
    is_causal = graph["causal"] != "none" and starts_top_left and not graph["window"]
    if not is_causal and (graph["causal"] != "none" or graph["window"]):
        visible = graph.visible_keys(graph["keys"])
        if graph["mask"] == "boolean":
            mask = graph.add("And", mask, graph.constant(visible, "bool"))
        elif not visible.all():
            band = graph.constant(numpy.where(visible, 0, -numpy.inf))
            mask = graph.add("Add", mask, band) if mask else band
    return graph.add(
        "Attention", q, k, v, mask, scale=graph["scale"], softcap=graph["softcap"], is_causal=int(is_causal)
    )


def rope(graph: Graph) -> str:
    graph.opset = 23
    batch, heads = graph.shape("src")[:2]
    if "cos" in graph.operands:
        tables = [graph.real("cos"), graph.real("sin")]
    else:
        graph.declare_if_narrow("rounded_intermediates")
        tables = [graph.constant(table.repeat(batch, 0)) for table in graph.rope_tables()]
    positions = graph.cast(graph.stored("positions"), "int64") if "positions" in graph.operands else ""
    return graph.add(
        "RotaryEmbedding",
        graph.real("src"),
        *tables,
        positions,
        interleaved=int(graph["interleaved"]),
        rotary_embedding_dim=graph["rotary_size"] or 0,
        num_heads=heads,
    )


LAYERS = {"attention": attention, "rope": rope}
