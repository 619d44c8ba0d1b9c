"""What a module in `layers/` says about each of its layers, in a dictionary named LAYERS."""

import importlib
import pkgutil
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Settings = dict[str, Any]
FLOAT_TYPES = ("f32", "f16", "bf16")
FLOAT_AND_8BIT_TYPES = (*FLOAT_TYPES, "qasymm8", "qasymm8_signed")


class Dice(random.Random):
    def extents(self, count: int, low: int = 1, high: int = 7) -> list[int]:
        return [self.randint(low, high) for _ in range(count)]

    def shape(self) -> list[int]:
        return self.extents(self.randint(1, 5))

    def shape_and_axis(self) -> Settings:
        shape = self.shape()
        return {"shape": shape, "axis": self.randrange(-len(shape), len(shape))}

    def coin(self) -> bool:
        return self.random() < 0.5


@dataclass
class Operator:
    """One ONNX node. Its inputs are in the operator's order, with None for one that is left out."""

    name: str
    inputs: list[Any]
    attributes: Settings = field(default_factory=dict)
    domain: str = ""
    # The inputs from this one on are the model's constants, which a runtime packs beforehand.
    first_constant: int | None = None
    opset: int = 23


@dataclass
class Layer:
    # The settings of a random problem.
    draw: Callable[[Dice], Settings]
    # From a case's params and its inputs by name, on any device and in any float type: `dst`, or the outputs by name.
    # None for settings that PyTorch lacks.
    in_pytorch: Callable[..., Any]
    # The same from NumPy arrays: an Operator or None.
    in_onnx: Callable[..., Operator | None] = lambda params, **inputs: None
    dtypes: tuple[str, ...] = FLOAT_TYPES
    # What a framework's kernel needs declared for these params.
    declares: Callable[[str, Settings], list[str]] = lambda framework, params: []


def all_layers() -> dict[str, Layer]:
    names = [module.name for module in pkgutil.iter_modules([str(Path(__file__).with_name("layers"))])]
    modules = [importlib.import_module(f"scripts.frameworks.layers.{name}") for name in names]
    return {name: layer for module in modules for name, layer in module.LAYERS.items()}
