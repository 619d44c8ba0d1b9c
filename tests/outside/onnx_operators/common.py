"""What the modules of operators share."""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from running import layercheck

DTYPES = {"uint8": "qasymm8", "int8": "qasymm8_signed"}


class Inexpressible(Exception):
    pass


@dataclass
class Node:
    inputs: list
    attributes: dict
    opset: int

    def input(self, index):
        return self.inputs[index] if index < len(self.inputs) else None

    def get(self, name, default=None):
        return self.attributes.get(name, default)


def run_layer(layer, operands, output="dst", **fields):
    """The reference's output. The CPU kernel must pass on the same data."""
    operands = {name: array for name, array in operands.items() if array is not None}
    first = next(iter(operands.values()))
    if first.dtype.kind != "f" and first.dtype.name not in DTYPES:
        raise Inexpressible(f"{first.dtype} data")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for operand, array in operands.items():
            np.save(folder / f"{operand}.npy", array)
        inputs = {operand: f"{operand}.npy" for operand in operands}
        test = {"layer": layer, "dtype": DTYPES.get(first.dtype.name, "f32"), "inputs": inputs, **fields}
        (folder / "c.json").write_text(json.dumps({"tests": [test]}, default=lambda value: value.tolist()))
        finished = layercheck("run", "c.json", "--backend", "cpu", "--dump", ".", cwd=folder)
        assert finished.returncode == 0, finished.stdout + finished.stderr
        return np.load(folder / "0001" / ("reference.npy" if output == "dst" else f"reference.{output}.npy"))
