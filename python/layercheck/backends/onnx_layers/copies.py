"""The layers that move values."""

from .graph import Graph


def convert(graph: Graph) -> str:
    return graph.real("src")


def reshape(graph: Graph) -> str:
    return graph.reshape(graph.real("src"), graph.shape("dst"))


def permute(graph: Graph) -> str:
    return graph.add("Transpose", graph.real("src"), perm=graph["order"])


def concatenate(graph: Graph) -> str:
    return graph.add("Concat", *(graph.real(name) for name in graph.operands if name != "dst"), axis=graph["axis"])


def gather(graph: Graph) -> str:
    """Decodes only what it has picked."""
    table, indices = graph.stored("src"), graph.stored("indices")
    if len(graph.operands["src"].scales) > 1:
        graph.refuse("gather with a scale for each row")
    return graph.decoded("src", graph.add("Gather", table, indices, axis=graph["axis"]))


def sliced(graph: Graph) -> str:
    count = len(graph["starts"])
    lists = graph["starts"], graph["ends"], graph.chosen_axes(count), graph["steps"] or [1] * count
    return graph.add("Slice", graph.real("src"), *map(graph.integers, lists))


def pad(graph: Graph) -> str:
    axes = graph.integers(graph.chosen_axes(len(graph.shape("src"))))
    value = graph.constant(graph.pad_value())
    return graph.add("Pad", graph.real("src"), graph.integers(graph["pads"]), value, axes, mode=graph["mode"])


LAYERS = {each.__name__: each for each in (convert, reshape, permute, concatenate, gather, pad)} | {"slice": sliced}
