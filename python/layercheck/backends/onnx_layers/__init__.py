"""Each layer as a small ONNX graph, written as exporters and quantizers write it.

A module's LAYERS has a function for each of its layers. It adds nodes to a Graph, and returns the real value of `dst`,
or of all outputs in order.
"""

from collections.abc import Callable

from . import attention, copies, functions, images, norms, products
from .graph import Graph

LAYERS: dict[str, Callable[[Graph], str | tuple[str, str]]] = {
    **attention.LAYERS,
    **copies.LAYERS,
    **functions.LAYERS,
    **images.LAYERS,
    **norms.LAYERS,
    **products.LAYERS,
}
