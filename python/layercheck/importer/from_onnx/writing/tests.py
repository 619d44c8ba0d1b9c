"""A layer as a test, and equal tests as one."""

import json
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..layers.conversions import RANGES
from ..layers.layer import BYTES, FIXED, FLOATS, FP8, Layer, Operand, Quantization, short_float
from ..layers.quantization import WEIGHTED
from ..layers.requantizing import real_values
from ..node import if_possible
from .data_folder import DataFolder
from .retyping import retyped

Test = dict[str, Any]


@dataclass(frozen=True)
class Choices:
    dtypes: list[str]
    layouts: list[str]
    folder: DataFolder | None
    saves_outputs: bool


def quant_of(quantization: Quantization) -> dict[str, Any]:
    scales = [short_float(scale) for scale in quantization.scales]
    return {"scale": scales if len(scales) > 1 else scales[0], "zero_point": quantization.zero_point}


def terms_of(layer: Layer) -> int:
    if layer.kind == "gemm":
        return int(layer.fields["k"])
    return math.prod(layer.operands["weights"].shape) // layer.dst.shape[1]


def fills_within_range(layer: Layer) -> dict[str, str]:
    """Real scales suit real data. Bytes from the whole range would saturate a sum or a mean, and test nothing."""
    dst, given = layer.dst.quantization, {role: each.quantization for role, each in layer.inputs.items()}
    if dst is None or layer.dst.format not in BYTES:
        return {}
    step = float(dst.scales[0])
    if layer.fields.get("op") in ("average", "mean"):
        low, high = ((end - dst.zero_point) * step for end in RANGES[layer.dst.format])
        return {"src": f"uniform:{low:.3g}:{high:.3g}"}
    if layer.kind not in (*WEIGHTED, "gemm"):
        return {}
    scales = {role: float(np.median(each.scales)) for role, each in list(given.items())[:2] if each}
    # Both factors get as many steps, and the sums a deviation of about 48.
    steps = min(math.sqrt(48 * step / math.sqrt(terms_of(layer)) / math.prod(scales.values())), 64)
    fills = {role: f"normal:0:{max(steps, 1) * scale:.3g}" for role, scale in scales.items()}
    return fills | ({"bias": f"normal:0:{16 * step:.3g}"} if "bias" in given else {}) if len(scales) == 2 else {}


def data_of(operand: Operand, folder: DataFolder | None) -> object:
    if operand.is_setting:
        return {"values": [number if math.isfinite(number) else str(number) for number in operand.read().tolist()]}
    if folder is None or not operand.is_known:
        return None
    with if_possible():
        return folder.save(operand)
    folder.unsaved += 1
    return None


def test_of(layer: Layer, choices: Choices) -> Test:
    dtype = layer.dst.format or layer.first.format
    if layer.kind == "convert":
        dtype = next((each.format for each in layer.operands.values() if each.format in FLOATS), "f32")
    test = {"layer": layer.kind, **layer.fields}
    if layer.kind in (*WEIGHTED, "layer_norm"):
        test["bias"] = "bias" in layer.operands
    operands = layer.operands.items()
    data = {role: found for role, each in layer.inputs.items() if (found := data_of(each, choices.folder))}
    by_operand = {
        "types": {role: each.format for role, each in operands if each.format not in (dtype, FIXED)},
        "strides": {role: each.strides for role, each in operands if each.strides},
        "quant": {role: quant_of(each.quantization) for role, each in operands if each.quantization},
        "inputs": fills_within_range(layer) | data,
    }
    test |= {"dtype": dtype} | {name: settings for name, settings in by_operand.items() if settings}
    if choices.saves_outputs and choices.folder:
        dst = layer.dst
        test["actual"] = choices.folder.save(
            dst.computed(lambda: real_values(dst), format="f32") if dst.format in FP8 else dst
        )
    return test | ({"layout": choices.layouts} if choices.layouts else {})


def swept(layer: Layer, choices: Choices) -> list[Test]:
    """One test for all the types in which the layer has the same settings and files."""
    if not choices.dtypes:
        return [test_of(layer, choices)]
    tests: dict[str, Test] = {}
    for dtype in choices.dtypes:
        test = test_of(retyped(layer, dtype, choices.folder is not None), choices)
        dtypes = tests.setdefault(json.dumps(test | {"dtype": ""}), test | {"dtype": []})["dtype"]
        dtypes += [test["dtype"]] if test["dtype"] not in dtypes else []
    return list(tests.values())


def distinct_tests(layers: list[Layer], choices: Choices) -> list[Test]:
    tests: dict[str, Test] = {}
    for layer in layers:
        origins = sorted({node.origin for node in layer.nodes}, key=lambda origin: origin.place)
        for own in swept(layer, choices):
            first = {"name": layer.nodes[0].origin.name, **own, "occurrences": 0, "nodes": []}
            test = tests.setdefault(json.dumps(own), first)
            test["occurrences"] += 1
            test["nodes"] += [origin.name for origin in origins]
    return list(tests.values())
