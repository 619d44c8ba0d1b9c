"""Convolution, pooling, resizing and ROI align. A 1-D operator is one over an image of a single row."""

import math
from dataclasses import dataclass

import numpy as np

from ..graph import Graph
from ..node import Array, LeftOut, Node, Shape, require
from .layer import BYTES, FLOATS, Converter, Layer, Operand, operand, setting

LARGEST_WINDOW = 1 << 20


def as_image(shape: Shape) -> Shape:
    require(len(shape) in (3, 4), "it is neither 1-D nor 2-D")
    return shape if len(shape) == 4 else [*shape[:2], 1, shape[2]]


def image(graph: Graph, name: str, formats: tuple[str, ...] = FLOATS) -> Operand:
    return operand(graph, name, as_image(graph.shape(name)), formats)


def pair(numbers: list[int], default: int) -> Shape:
    return [default] * (2 - len(numbers)) + numbers


@dataclass
class Side:
    size: int
    taps: int
    stride: int
    dilation: int
    before: int
    after: int

    @property
    def span(self) -> int:
        return (self.taps - 1) * self.dilation + 1

    def share_out(self, total: int, is_more_after: bool) -> None:
        self.before = total // 2 if is_more_after else total - total // 2
        self.after = total - self.before

    def outputs(self, rounds_up: bool = False) -> int:
        room = self.size + self.before + self.after - self.span
        count = (room + (self.stride - 1) * rounds_up) // self.stride + 1
        return count - (rounds_up and (count - 1) * self.stride >= self.size + self.before)

    def has_empty_window(self, count: int) -> bool:
        starts = np.arange(count) * self.stride - self.before
        first_tap = np.maximum(-(starts // self.dilation), 0)
        return bool(((first_tap >= self.taps) | (starts + first_tap * self.dilation >= self.size)).any())


def sides_of(node: Node, shape: Shape, kernel: Shape) -> list[Side]:
    pads = node.get("pads", []) if node.get("auto_pad", "NOTSET") in ("NOTSET", "") else []
    halves = pads[: len(pads) // 2], pads[len(pads) // 2 :]
    steps = (pair(node.get(name, []), 1) for name in ("strides", "dilations"))
    sides = [Side(*each) for each in zip(shape[2:], kernel, *steps, *(pair(half, 0) for half in halves), strict=True)]
    if (mode := node.get("auto_pad", "")).startswith("SAME"):
        for side in sides:
            reach = (math.ceil(side.size / side.stride) - 1) * side.stride + side.span
            side.share_out(max(reach - side.size, 0), mode == "SAME_UPPER")
    return sides


def window_fields(sides: list[Side]) -> dict[str, Shape]:
    fields = {
        "kernel": [side.taps for side in sides],
        "stride": [side.stride for side in sides],
        "pad": [side.before for side in sides] + [side.after for side in sides],
        "dilation": [side.dilation for side in sides],
    }
    require(
        all(0 <= number <= LARGEST_WINDOW for each in fields.values() for number in each), "its window is out of range"
    )
    return fields


def filter_layer(
    kind: str, graph: Graph, node: Node, operands: dict[str, Operand], sides: list[Side], shape: Shape
) -> Layer:
    groups = node.get("group", 1)
    require(shape[1] % groups == 0 and operands["src"].shape[1] % groups == 0, "its groups do not divide its channels")
    require(min(shape) > 0, "its window does not fit its input")
    if node.op != "ConvInteger" and node.input(2):
        operands["bias"] = operand(graph, node.input(2), shape[1:2])
    fields = {"shape": operands["src"].shape, "out_channels": shape[1], **window_fields(sides), "groups": groups}
    dst = operand(graph, node.output(), shape, () if node.op == "ConvInteger" else FLOATS)
    return Layer(kind, fields, operands | {"dst": dst}, channel_axes=[1])


def convolution(graph: Graph, node: Node, formats: tuple[str, ...] = FLOATS) -> Layer:
    src, weights = (image(graph, name, formats) for name in node.inputs[:2])
    require(src.shape[1] == weights.shape[1] * node.get("group", 1), "its weights do not fit its channels")
    sides = sides_of(node, src.shape, weights.shape[2:])
    shape = [src.shape[0], weights.shape[0], *(side.outputs() for side in sides)]
    return filter_layer("convolution", graph, node, {"src": src, "weights": weights}, sides, shape)


def transposed_convolution(graph: Graph, node: Node) -> Layer:
    src, weights, dst = (image(graph, name) for name in (*node.inputs[:2], node.output()))
    require(src.shape[1] == weights.shape[0], "its weights do not fit its channels")
    sides, extra = sides_of(node, src.shape, weights.shape[2:]), pair(node.get("output_padding", []), 0)
    for i, side in enumerate(sides):
        full = (side.size - 1) * side.stride + side.span + extra[i]
        if node.get("output_shape") or node.get("auto_pad", "").startswith("SAME"):
            side.share_out(max(full - dst.shape[2 + i], 0), node.get("auto_pad") == "SAME_UPPER")
            extra[i] += max(dst.shape[2 + i] - full, 0)
        require(0 <= extra[i] < max(side.stride, side.dilation), "its output padding is out of range")
        size = (side.size - 1) * side.stride + side.span + extra[i] - side.before - side.after
        require(size == dst.shape[2 + i], "its window does not fit its output")
    layer = filter_layer("transposed_convolution", graph, node, {"src": src, "weights": weights}, sides, dst.shape)
    layer.fields["output_pad"] = extra
    return layer


def pooling(graph: Graph, node: Node) -> Layer:
    op = "max" if "Max" in node.op else "average"
    formats = FLOATS + BYTES if op == "max" else FLOATS
    shape = graph.shape(node.inputs[0])
    is_global, rounds_up = node.op.startswith("Global"), bool(node.get("ceil_mode"))
    shape = [*shape[:2], math.prod(shape[2:-1]), shape[-1]] if is_global and len(shape) > 2 else as_image(shape)
    sides = sides_of(node, shape, shape[2:] if is_global else pair(node.get("kernel_shape"), 1))
    size = [side.outputs(rounds_up) for side in sides]
    require(min(size) > 0 and not any(map(Side.has_empty_window, sides, size)), "one of its windows holds no pixel")
    fields = {"shape": shape, "op": op, **window_fields(sides), "ceil_mode": rounds_up}
    if op == "average":
        fields["count_pad"] = bool(node.get("count_include_pad"))
    src, dst = operand(graph, node.inputs[0], shape, formats), operand(graph, node.output(), shape[:2] + size, formats)
    return Layer("pooling", fields, {"src": src, "dst": dst})


def coordinates(mode: str, size: int, count: int, scale: float) -> Array:
    """Where ONNX's outputs lie along a side of the input."""
    i = np.arange(count, dtype=np.float64)
    centred = (i + 0.5) / scale - 0.5
    places = {
        "half_pixel": centred,
        "half_pixel_symmetric": centred + size / 2 * (1 - count / (scale * size)),
        "pytorch_half_pixel": centred * (count > 1),
        "align_corners": i * (size - 1) / max(scale * size - 1, 1e-9),
        "asymmetric": i / scale,
        "tf_half_pixel_for_nn": (i + 0.5) / scale,
    }
    require(mode in places, "it crops")
    return np.asarray(np.clip(places[mode], 0, size - 1))


def given_scales(graph: Graph, node: Node) -> Array | None:
    name = node.input(1 if node.op == "Upsample" or node.opset < 11 else 2)
    if not name or not graph.size(name):
        return np.array(node.get("scales")) if node.get("scales") else None
    scales = np.ones(len(graph.shape(node.inputs[0])))
    scales[node.get("axes", slice(None))] = graph.value(name)
    return scales


def resize(graph: Graph, node: Node) -> Layer:
    """Takes the coordinate mode that reads the same pixels, whatever the operator calls it."""
    is_nearest, is_old = node.get("mode", "nearest") == "nearest", node.op == "Upsample" or node.opset < 11
    src, dst = (image(graph, name, FLOATS + BYTES) for name in (node.inputs[0], node.output()))
    require(src.shape[:2] == dst.shape[:2], "it resizes other axes than height and width")
    require(node.get("mode") != "cubic", "it is cubic")
    require(not node.get("antialias") or min(np.subtract(dst.shape, src.shape)) >= 0, "it antialiases")
    require(node.get("keep_aspect_ratio_policy", "stretch") == "stretch", "it keeps the aspect ratio")
    own = "asymmetric" if is_old else node.get("coordinate_transformation_mode", "half_pixel")
    rounding = "floor" if is_old else node.get("nearest_mode", "round_prefer_floor")
    scales = given_scales(graph, node)

    def agrees(mode: str, side: int) -> bool:
        size, count = src.shape[side], dst.shape[side]
        theirs = coordinates(own, size, count, count / size if scales is None or size == 1 else scales[side])
        ours = coordinates(mode, size, count, count / size)
        if not is_nearest:
            return bool(np.allclose(theirs, ours, rtol=1e-6, atol=1e-6))
        nudge = {"floor": 1e-5, "ceil": 1 - 1e-5, "round_prefer_floor": 0.5 - 1e-5, "round_prefer_ceil": 0.5 + 1e-5}
        taken = np.floor(theirs + nudge[rounding])
        return bool(np.all(taken == np.floor(ours + 1e-5) if mode == "asymmetric" else abs(taken - ours) < 0.5 + 1e-5))

    for mode in sorted(["half_pixel", "asymmetric", "align_corners"], key=lambda each: each != own):
        if agrees(mode, -1) and agrees(mode, -2):
            fields = {"size": dst.shape[2:], "mode": "nearest" if is_nearest else "bilinear", "coordinates": mode}
            return Layer("resize", {"shape": src.shape, **fields}, {"src": src, "dst": dst})
    raise LeftOut("its coordinates are none of the layer's")


def roi_align(graph: Graph, node: Node) -> Layer:
    require(node.get("mode", "avg") == "avg", "its mode is max")
    src, boxes = operand(graph, node.inputs[0]), operand(graph, node.inputs[1], formats=())
    rois = boxes.computed(
        lambda: np.column_stack([graph.value(node.inputs[2]), boxes.read()]).astype(np.float32),
        shape=[boxes.shape[0], 5],
        is_known=boxes.is_known and graph.is_known(node.inputs[2]),
    )
    require(not rois.is_known or np.all(abs(rois.read()) < 1 << 24), "a box is out of range")
    fields = {
        "shape": src.shape,
        "boxes": boxes.shape[0],
        "pooled": [node.get("output_height", 1), node.get("output_width", 1)],
        "spatial_scale": setting(node.get("spatial_scale", 1), "scale", 1e-6, 1e6),
        "sampling_ratio": int(setting(node.get("sampling_ratio", 0), "sampling ratio", 0, 1024)),
        "aligned": node.opset >= 16 and node.get("coordinate_transformation_mode") != "output_half_pixel",
    }
    return Layer("roi_align", fields, {"src": src, "rois": rois, "dst": operand(graph, node.output())})


CONVERTERS: dict[str, Converter] = {
    "Conv": convolution,
    "ConvTranspose": transposed_convolution,
    **dict.fromkeys(["MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool"], pooling),
    "Resize": resize,
    "Upsample": resize,
    "RoiAlign": roi_align,
}
