"""Pooling, resizing and ROI align."""

from .graph import Graph


def pooling(graph: Graph) -> str:
    src, is_max = graph.real("src"), graph["op"] == "max"
    if not is_max and graph["kernel"] == graph.shape("src")[2:] and not any(graph["pad"]):
        return graph.add("GlobalAveragePool", src)
    if any(pad >= length for pad, length in zip(graph["pad"], 2 * graph["kernel"], strict=True)):
        graph.refuse("pooling with pads as long as the kernel")
    window = {
        "kernel_shape": graph["kernel"],
        "strides": graph["stride"],
        "pads": graph["pad"],
        "ceil_mode": int(graph["ceil_mode"]),
    }
    if graph["dilation"] != (1, 1):
        window["dilations"] = graph["dilation"]
    if is_max:
        return graph.add("MaxPool", src, **window)
    return graph.add("AveragePool", src, **window, count_include_pad=int(graph["count_pad"]))


def resize(graph: Graph) -> str:
    return graph.add(
        "Resize",
        graph.real("src"),
        "",
        "",
        graph.integers(graph.shape("dst")),
        mode="nearest" if graph["mode"] == "nearest" else "linear",
        coordinate_transformation_mode=graph["coordinates"],
        nearest_mode="floor" if graph["coordinates"] == "asymmetric" else "round_prefer_floor",
    )


def roi_align(graph: Graph) -> str:
    stored = graph.stored("rois")
    corners = graph.add("Gather", graph.decoded("rois", stored), graph.integers([1, 2, 3, 4]), axis=1)
    images = graph.add("Gather", graph.cast(stored, "int64"), graph.integers(0), axis=1)
    return graph.add(
        "RoiAlign",
        graph.real("src"),
        corners,
        images,
        output_height=graph["pooled"][0],
        output_width=graph["pooled"][1],
        spatial_scale=graph["spatial_scale"],
        sampling_ratio=graph["sampling_ratio"],
        coordinate_transformation_mode="half_pixel" if graph["aligned"] else "output_half_pixel",
    )


LAYERS = {each.__name__: each for each in (pooling, resize, roi_align)}
