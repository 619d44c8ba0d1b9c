"""Walks a model's nodes once. Exported graphs compute their own shapes, so constants are folded on the way."""

import itertools
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx

from ..graph import Graph, static_shape
from ..node import (
    SIDE_OUTPUTS,
    STANDARD_DOMAINS,
    Array,
    LeftOut,
    ModelError,
    Node,
    Origin,
    if_possible,
    operator_of,
    reason_of,
    require,
    subgraphs_of,
)
from . import attention_operators, fused_operators, quantized_operators, standard_operators
from .builder import OPSET, Builder
from .model import true_inputs
from .shapes import OWN_SHAPES, changes_nothing, infer_types

LOWERINGS = (
    standard_operators.LOWERINGS
    | quantized_operators.LOWERINGS
    | fused_operators.LOWERINGS
    | attention_operators.LOWERINGS
)
# Their late versions cover the early ones, which onnx cannot evaluate, or gives other shapes than runtimes do.
ONLY_EXTENDED = ("QuantizeLinear", "DequantizeLinear", "MaxPool", "AveragePool")
DRAWS = ("Random", "Bernoulli", "Multinomial")


class Reader:
    def __init__(self, model: onnx.ModelProto, graph: Graph, native: set[str], is_reshaped: bool) -> None:
        self.graph = graph
        self._native, self._is_reshaped = native, is_reshaped
        self._opset = max((each.version for each in model.opset_import if each.domain in STANDARD_DOMAINS), default=1)
        self._noted = {each.name: each.type for each in [*model.graph.value_info, *model.graph.output]}
        self._aliases: dict[str, str] = {}
        self._numbers = itertools.count()

    def fresh_name(self) -> str:
        return f"\0{next(self._numbers)}"

    def resolve(self, name: str) -> str:
        return self._aliases.get(name, name)

    def read(self, body: onnx.GraphProto) -> None:
        for tensor in body.initializer:
            self.graph.add_stored(tensor.name, tensor)
        for proto in body.node:
            op, outputs = operator_of(proto), list(proto.output)
            origin = Origin(next(self._numbers), str(proto.name or next(filter(None, outputs), op)), op)
            self.add(Node(op, list(proto.input), outputs, list(proto.attribute), self._opset, origin))

    def add(self, node: Node) -> None:
        node.inputs = [self.resolve(name) for name in node.inputs]
        count = len(self.graph.nodes)
        try:
            results = self._rewritten(node)
        except ModelError:
            raise
        except Exception as error:
            results, node.obstacle = None, reason_of(error)
            del self.graph.nodes[count:]
        if results is None:
            return self._add_as_it_is(node)
        for output, result in itertools.zip_longest(node.outputs, results[: len(node.outputs)]):
            if output and result:
                self._alias(output, self.resolve(result))
        if rest := [name for name in node.outputs if name and name not in self._aliases]:
            self._add_side_outputs(node, rest)

    def _rewritten(self, node: Node) -> list[str] | None:
        """The values that stand for the outputs, if the node is a constant or other nodes take its place."""
        graph, build = self.graph, Builder(self, node)
        if node.op == "Constant" and node.attributes[0].name == "value":
            graph.add_stored(name := self.fresh_name(), node.attributes[0].t)
            return [name]
        if node.op in ("Shape", "Size"):
            shape = np.array(graph.shape(node.inputs[0]), np.int64)
            return [build.constant(shape[node.get("start") : node.get("end")] if node.op == "Shape" else shape.prod())]
        if node.op == "If":
            branch = node.get("then_branch" if graph.value(node.inputs[0]).item() else "else_branch")
            self.read(branch)
            return [each.name for each in branch.output]
        if node.op in LOWERINGS:
            try:
                return LOWERINGS[node.op](build, node) or None
            except LeftOut:
                if not self._has_definition(node):
                    raise
                return self._expand(node)
        is_folded = all(map(graph.is_constant, filter(None, node.inputs)))
        return self._expand(node) if node.op not in self._native and not is_folded else None

    def _has_definition(self, node: Node) -> bool:
        if not onnx.defs.has(node.op, node.opset):
            return False
        schema = onnx.defs.get_schema(node.op, node.opset)
        return bool(schema.has_function or schema.has_context_dependent_function)

    def _expand(self, node: Node) -> list[str] | None:
        """Inlines the function by which the standard defines the operator."""
        if not self._has_definition(node) or node.subgraphs() or node.op.startswith(DRAWS):
            return None
        schema = onnx.defs.get_schema(node.op, node.opset)
        function = schema.function_body
        if schema.has_context_dependent_function:
            types = [self.graph.types.get(name, onnx.TypeProto()).SerializeToString() for name in node.inputs]
            version = min(schema.context_dependent_function_opset_versions)
            text = schema.get_context_dependent_function_with_opset_version(
                version, node.to_proto().SerializeToString(), types
            )
            function = onnx.FunctionProto.FromString(text)
        is_flat = function and function.node and not any(subgraphs_of(each.attribute) for each in function.node)
        require(is_flat, "no layer computes it")
        opset = max(each.version for each in function.opset_import if each.domain in STANDARD_DOMAINS)
        given = {name: each.default_value for name, each in schema.attributes.items() if each.default_value.type}
        given |= {each.name: each for each in node.attributes}
        names = dict(zip(function.input, node.inputs, strict=False))
        for proto in function.node:
            names |= {name: self.fresh_name() for name in proto.output if name}
            inputs, outputs = ([names.get(name, "") for name in side] for side in (proto.input, proto.output))
            self.add(Node(operator_of(proto), inputs, outputs, bound(proto.attribute, given), opset, node.origin))
        return [names.get(name, "") for name in function.output]

    def _alias(self, name: str, target: str) -> None:
        graph = self.graph
        self._aliases[name] = target
        if name in graph.values and graph.has_shape(target) and graph.shape(target) == list(graph.values[name].shape):
            graph.values.setdefault(target, graph.values[name])

    def _add_side_outputs(self, node: Node, outputs: list[str]) -> None:
        """Such as a norm's means. This node counts as left out only if the model uses one of them."""
        self._take_shapes(outputs)
        self.graph.add_node(Node(SIDE_OUTPUTS, [], outputs, [], node.opset, node.origin), is_constant=False)

    def _add_as_it_is(self, node: Node) -> None:
        graph = self.graph
        if node.op in ONLY_EXTENDED:
            node.opset = max(node.opset, OPSET)
        is_foldable = onnx.defs.has(node.op) and not node.subgraphs() and not node.op.startswith(DRAWS)
        is_constant = is_foldable and all(map(graph.is_constant, filter(None, node.inputs)))
        for name in node.values_read():  # A body names outer values as the model does.
            if name in self._aliases and name not in node.inputs:
                graph.outputs.add(self._aliases[name])
        try:
            for name, declared in OWN_SHAPES.get(node.op, infer_types)(graph, node).items():
                graph.declare(name, declared)
        except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError) as error:
            if self._is_reshaped:
                raise ModelError(f'{node.origin.op} node "{node.origin.name}": {error}') from error
            node.obstacle = node.obstacle or ("" if graph.has_run else reason_of(error))
        except ModelError:
            raise
        except Exception as error:
            node.obstacle = node.obstacle or reason_of(error)
        self._take_shapes(node.outputs)
        if not node.obstacle and changes_nothing(graph, node):
            return self._alias(node.outputs[0], node.inputs[0])
        graph.add_node(node, is_constant)
        if is_constant:
            self._measure_constants(node)

    def _take_shapes(self, names: list[str]) -> None:
        """A real run knows best. What the exporter noted lets inference go on after an operator that it lacks."""
        for name in filter(None, names):
            if name in self.graph.values:
                self.graph.declare_like(name, self.graph.values[name])
            elif not self.graph.has_shape(name) and (noted := self._noted.get(name)):
                is_better = name not in self.graph.types or static_shape(noted) is not None
                self.graph.declare(name, noted if is_better else self.graph.types[name])
            self._doubt_notes(name)

    def _doubt_notes(self, name: str) -> None:
        """An input that was edited after the export leaves them stale. One that proves wrong discredits all."""
        noted = static_shape(self._noted[name]) if name in self._noted else None
        if noted and self.graph.has_shape(name) and noted != self.graph.shape(name):
            self._noted.clear()

    def _measure_constants(self, node: Node) -> None:
        """The shape of some, such as NonZero's, shows only in the result."""
        for name in node.outputs:
            if name and not self.graph.has_shape(name):
                with if_possible():
                    self.graph.declare_like(name, self.graph.value(name))


def bound(
    attributes: Iterable[onnx.AttributeProto], given: dict[str, onnx.AttributeProto]
) -> list[onnx.AttributeProto]:
    """A function's attributes may refer to those of its caller."""
    result = []
    for each in attributes:
        if source := given.get(each.ref_attr_name) if each.ref_attr_name else each:
            result.append(copy := onnx.AttributeProto())
            copy.CopyFrom(source)
            copy.name = each.name
    return result


def read_graph(
    model: onnx.ModelProto, folder: Path, recorded: dict[str, Array], native: set[str], is_reshaped: bool
) -> Graph:
    """`native` are the operators that have layers. Others are replaced by their definitions where they have one."""
    graph = Graph(folder, recorded)
    for name, declared in true_inputs(model).items():
        graph.inputs.append(name)
        graph.declare(name, declared)
    reader = Reader(model, graph, native, is_reshaped)
    reader.read(model.graph)
    graph.outputs |= {reader.resolve(each.name) for each in model.graph.output}
    graph.link_readers()
    return graph
