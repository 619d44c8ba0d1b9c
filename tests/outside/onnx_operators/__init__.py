"""ONNX operators in terms of our layers. Each takes a Node and returns its output, or a tuple of them, as the reference
computes it. A module here lists its own in OPERATORS."""

import importlib
import pkgutil

from onnx import numpy_helper

MODULES = [importlib.import_module(f"{__name__}.{each.name}") for each in pkgutil.iter_modules(__path__)]
OPERATORS = {name: operator for module in MODULES for name, operator in getattr(module, "OPERATORS", {}).items()}

# These compute nothing; they only carry data between layers.
CARRIERS = {
    "Constant": lambda node: numpy_helper.to_array(node.get("value")),
    "Reshape": lambda node: node.input(0).reshape(node.input(1)),
}
