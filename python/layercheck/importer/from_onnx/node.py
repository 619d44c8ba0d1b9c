"""Nodes, and the two ways in which an import can fall short."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy.typing as npt
import onnx

Array: TypeAlias = npt.NDArray[Any]
Shape: TypeAlias = list[int]

STANDARD_DOMAINS = ("", "ai.onnx")
# Two operators of our own. The first gives the outputs of a lowered node that nothing else stands for.
SIDE_OUTPUTS = "layercheck.SideOutputs"
# Reads q, k, v and any masks, and has the fields of the layer as attributes. Heads may lie inside positions.
ATTENTION = "layercheck.Attention"


class ModelError(Exception):
    """The model, or what the user said about it, cannot be used."""


class LeftOut(Exception):
    """No layer stands for a node. The text is the reason."""


def require(condition: object, reason: str) -> None:
    if not condition:
        raise LeftOut(reason)


@contextlib.contextmanager
def if_possible() -> Iterator[None]:
    """For a step that the import can do without."""
    try:
        yield
    except (ModelError, OSError):
        raise
    except Exception:
        return


def reason_of(error: Exception) -> str:
    """Any other error than LeftOut comes from a node that breaks the rules of its operator."""
    text = " ".join(str(error).split())
    return text if isinstance(error, LeftOut) else f"it cannot be read: {text[:200] or type(error).__name__}"


@dataclass(frozen=True)
class Origin:
    """A node as the model has it. One may become several `Node`s."""

    place: int
    name: str
    op: str


@dataclass(eq=False)
class Node:
    op: str  # With its domain, unless that is the standard one.
    inputs: list[str]
    outputs: list[str]
    attributes: list[onnx.AttributeProto]
    opset: int
    origin: Origin
    obstacle: str = field(default="")  # Why it cannot become a layer, if reading it already showed that.

    def input(self, index: int) -> str:
        return self.inputs[index] if index < len(self.inputs) else ""

    def output(self, index: int = 0) -> str:
        return self.outputs[index] if index < len(self.outputs) else ""

    def get(self, name: str, default: Any = None) -> Any:
        for each in self.attributes:
            if each.name == name:
                value = onnx.helper.get_attribute_value(each)
                return value.decode() if isinstance(value, bytes) else value
        return default

    def settings(self, *names: str) -> dict[str, Any]:
        return {name: value for name in names if (value := self.get(name)) is not None}

    def refuse_attributes_but(self, *known: str) -> None:
        """For operators that gain attributes with each release, any of which may change the result."""
        for each in self.attributes:
            is_off = onnx.helper.get_attribute_value(each) in (0, -1, b"NONE")
            require(each.name in known or is_off, f"its attribute {each.name} has no counterpart")

    def subgraphs(self) -> list[onnx.GraphProto]:
        return subgraphs_of(self.attributes)

    def values_read(self) -> list[str]:
        names = names_read_by(self.to_proto()) if self.subgraphs() else self.inputs
        return [name for name in dict.fromkeys(names) if name]

    def to_proto(self) -> onnx.NodeProto:
        return onnx.NodeProto(op_type=self.op, input=self.inputs, output=self.outputs, attribute=self.attributes)


def operator_of(proto: onnx.NodeProto) -> str:
    return str(proto.op_type) if proto.domain in STANDARD_DOMAINS else f"{proto.domain}.{proto.op_type}"


def subgraphs_of(attributes: Iterable[onnx.AttributeProto]) -> list[onnx.GraphProto]:
    return [each.g for each in attributes if each.type == onnx.AttributeProto.GRAPH]


def names_read_by(node: onnx.NodeProto) -> list[str]:
    """Its inputs, and all that its bodies name."""
    names = list(node.input)
    for body in subgraphs_of(node.attribute):
        names += [each.name for each in body.output] + [name for inner in body.node for name in names_read_by(inner)]
    return names
