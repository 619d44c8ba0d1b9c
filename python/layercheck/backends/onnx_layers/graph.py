"""A model around one layer. Quantized operands get the QDQ nodes that every provider fuses into its own kernels."""

import platform
from dataclasses import dataclass, replace
from typing import Any

import numpy
from onnx import helper, numpy_helper

from ...kernels.case import Case, Operand
from ..job import FLOATS, Job, holds_values

IS_X86 = platform.machine() == "x86_64"


@dataclass
class Port:
    """An input or output of the model: an operand's memory, as a row-major tensor."""

    operand: Operand
    shape: tuple[int, ...]
    needs_copy: bool


def memory_order(operand: Operand) -> list[int] | None:
    """The axes from the outermost to the innermost; None if there are gaps or overlaps."""
    long_axes = [axis for axis, extent in enumerate(operand.shape) if extent > 1]
    inward = sorted(long_axes, key=lambda axis: -operand.strides[axis])
    step = 1
    for axis in reversed(inward):
        if operand.strides[axis] != step and 0 not in operand.shape:
            return None
        step *= operand.shape[axis]
    if inward == long_axes or 0 in operand.shape:
        return list(range(len(operand.shape)))
    if len(operand.shape) == 4 and inward == [axis for axis in (0, 2, 3, 1) if axis in long_axes]:
        return [0, 2, 3, 1]  # The runtime knows this one.
    return [axis for axis in range(len(operand.shape)) if axis not in long_axes] + inward


def element_type(element: Any) -> int:
    return int(helper.np_dtype_to_tensor_dtype(numpy.dtype(element)))


class Graph(Job):
    def __init__(self, case: Case, settings: dict[str, str], constants: dict[str, Any], on_cpu: bool) -> None:
        super().__init__(case, "ONNX Runtime", settings)
        self.constants = constants
        self.on_cpu = on_cpu
        self.element = next((each.element for each in self.operands.values() if each.format == self.format), "float32")
        self.opset = 22 if self.format == "bf16" else 21  # Providers lag behind the newest.
        self.nodes: list[Any] = []
        self.initializers: list[Any] = []
        self.ports: list[Port] = []
        # Other shapes under which the layer wants operands. For a row-major one that costs nothing.
        self.reshaped: dict[str, tuple[int, ...]] = {}
        # For an 8-bit `dst`: the least and the greatest number.
        self.bounds: tuple[float, float] | None = None
        self.flipped: list[str] = []

    def prefer_unsigned(self, *names: str) -> None:
        """On x86-64 the fast products take unsigned data, so inside a model the runtime moves signed data by 128."""
        for name in names:
            operand = self.operands[name]
            if IS_X86 and self.on_cpu and operand.format == "qasymm8_signed":
                unsigned = replace(operand, format="qasymm8", element="uint8", zero_point=operand.zero_point + 128)
                self.operands = self.operands | {name: unsigned}
                self.flipped.append(name)

    def with_sign_flipped(self, name: str, value: str) -> str:
        return self.add("BitwiseXor", value, self.constant(128, "uint8")) if name in self.flipped else value

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        """An empty name stands for an input that is left out."""
        domain, _, name = operator.rpartition(".")
        given = list(inputs)
        while not given[-1]:
            given.pop()
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(name, given, [output], domain=domain, **attributes))
        return output

    def constant(self, values: Any, element: Any = None) -> str:
        """By default of the type that the layer computes in."""
        name = f"constant{len(self.initializers)}"
        self.initializers.append(numpy_helper.from_array(numpy.asarray(values, element or self.element), name))
        return name

    def integers(self, values: Any) -> str:
        return self.constant(values, "int64")

    def cast(self, value: str, element: str) -> str:
        return self.add("Cast", value, to=element_type(element))

    def reshape(self, value: str, shape: tuple[int, ...]) -> str:
        return self.add("Reshape", value, self.integers(shape), allowzero=1)

    def open_port(self, name: str) -> list[int] | None:
        """Returns the order of the port's axes, or None if that is the logical one."""
        operand = self.operands[name]
        # The runtime has no strides, and promises nothing for an output that is also an input.
        order = None if name == "dst" and self.case.in_place else memory_order(operand)
        if order is None or order == sorted(order):
            self.ports.append(Port(operand, self.reshaped.get(name, operand.shape), needs_copy=order is None))
            return None
        self.ports.append(Port(operand, tuple(operand.shape[axis] for axis in order), False))
        return order

    def stored(self, name: str) -> str:
        if name not in self.operands:
            return ""
        if self.operands[name].role == "constant":
            return self.constant(self.constants[name], self.operands[name].element)
        order, value = self.open_port(name), self.with_sign_flipped(name, name)
        if order is None:
            return value
        value = self.add("Transpose", value, perm=numpy.argsort(order).tolist())
        return self.reshape(value, self.reshaped[name]) if name in self.reshaped else value

    def quantization(self, name: str) -> tuple[str, str]:
        operand = self.operands[name]
        if not operand.format.startswith(("qasymm", "qs", "f8", "s32")):
            self.refuse(f"{self.case.layer} of {operand.format}")
        scales = numpy.squeeze(operand.scales)
        return self.constant(scales, "float32"), self.constant(
            numpy.full(scales.shape, operand.zero_point), operand.element
        )

    def decoded(self, name: str, value: str, axis: int = 0) -> str:
        operand = self.operands[name]
        if self.keeps_codes or operand.format == self.format or not (holds_values(operand) or name == "bias"):
            return value
        if operand.format in FLOATS:
            return self.cast(value, self.element)
        return self.add("DequantizeLinear", value, *self.quantization(name), axis=axis)

    def real(self, name: str) -> str:
        """An input or constant, as the layer computes with it; empty if the case has none."""
        return self.decoded(name, self.stored(name)) if name in self.operands else ""

    def encoded(self, name: str, value: str) -> str:
        operand = self.operands[name]
        if not holds_values(operand) or (operand.format in FLOATS and operand.format != self.format):
            return self.cast(value, operand.element)
        if self.keeps_codes or operand.format in FLOATS:
            return value
        value = self.add("QuantizeLinear", value, *self.quantization(name), axis=0)
        if self.bounds is None:
            return value
        return self.add("Clip", value, *(self.constant(bound, operand.element) for bound in self.bounds))

    def finish(self, values: str | tuple[str, str]) -> None:
        names = [name for name, each in self.operands.items() if each.role == "output"]
        for name, real in zip(names, [values] if isinstance(values, str) else values, strict=True):
            value, order = self.encoded(name, real), self.open_port(name)
            if order is not None:
                value = self.reshape(value, self.shape(name)) if name in self.reshaped else value
                value = self.add("Transpose", value, perm=order)
            value = self.with_sign_flipped(name, value)
            if value in self.operands:
                value = self.add("Identity", value)
            for node in self.nodes:
                for links in (node.input, node.output):
                    links[:] = [name if link == value else link for link in links]

    def model(self) -> Any:
        def described(is_output: bool) -> list[Any]:
            return [
                helper.make_tensor_value_info(port.operand.name, element_type(port.operand.element), port.shape)
                for port in self.ports
                if (port.operand.role == "output") == is_output
            ]

        graph = helper.make_graph(self.nodes, self.case.layer, described(False), described(True), self.initializers)
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)
