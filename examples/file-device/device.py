#!/usr/bin/env python3
"""Stands for a device that only takes raw files: computes each case of an export, and times it.

layercheck export cases.json --to work && python3 device.py work && layercheck run cases.json --actual work
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy

TYPES = {"f32": "<f4", "f16": "<f2"}
Arrays = dict[str, Any]


def softmax(inputs: Arrays, params: dict[str, Any]) -> Arrays:
    if params["log"]:
        raise NotImplementedError("no log-softmax")
    src, axis = inputs["src"], params["axis"]
    powers = numpy.exp(params["beta"] * (src - src.max(axis, keepdims=True)))
    return {"dst": powers / powers.sum(axis, keepdims=True)}


def rms_norm(inputs: Arrays, params: dict[str, Any]) -> Arrays:
    x = inputs["src"] + inputs.get("residual", 0)
    row = tuple(range(params["axis"] % x.ndim, x.ndim))
    return {"dst": x / numpy.sqrt((x * x).mean(row, keepdims=True) + params["epsilon"]) * inputs["scale"], "sum": x}


KERNELS: dict[str, Callable[[Arrays, dict[str, Any]], Arrays]] = {"softmax": softmax, "rms_norm": rms_norm}


def view(buffer: bytes | bytearray, operand: dict[str, Any]) -> Any:
    """The operand's elements within its buffer. Its offset and strides count elements."""
    if operand["format"] not in TYPES:
        raise NotImplementedError(f"no {operand['format']}")
    dtype = numpy.dtype(TYPES[operand["format"]])
    strides = [stride * dtype.itemsize for stride in operand["strides"]]
    return numpy.ndarray(operand["shape"], dtype, buffer, operand["offset"] * dtype.itemsize, strides)


def compute(folder: Path) -> dict[str, Any]:
    """Writes the outputs, and returns the result to tell."""
    case = json.loads((folder / "case.json").read_text())
    params = json.loads((folder / "params.json").read_text())
    if case["layer"] not in KERNELS:
        raise NotImplementedError(f"no {case['layer']}")
    inputs = {each["name"]: view((folder / each["bin"]).read_bytes(), each).astype("f4") for each in case["inputs"]}
    times_us = []
    for _ in range(5):
        start = time.perf_counter()
        outputs = KERNELS[case["layer"]](inputs, params)
        times_us.append(1e6 * (time.perf_counter() - start))
    for each in case["outputs"]:
        buffer = bytearray(each["bytes"])
        view(buffer, each)[...] = outputs[each["name"]]
        (folder / each["bin"]).write_bytes(buffer)
    return {"time_us": times_us}


def main(work: Path) -> None:
    (work / "device.json").write_text(json.dumps({"name": "NumPy", "driver": numpy.__version__}))
    for case in json.loads((work / "manifest.json").read_text())["cases"]:
        folder = work / case["folder"]
        try:
            result = compute(folder)
        except NotImplementedError as reason:
            result = {"unsupported": str(reason)}
        (folder / "result.json").write_text(json.dumps(result))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
