"""Gives a function what it names, and tells which cases it does not understand."""

import functools
import inspect
import re
from collections.abc import Callable, Mapping
from inspect import Parameter
from typing import Any

from .arrays import Arrays
from .case import Operand
from .problem import KernelError, Problem

# A function that has the operands sees these fields in them.
SHOWN_BY_OPERANDS = {
    "gemm": {"m", "n", "k"},
    "fully_connected": {"out_features"},
    "convolution": {"out_channels", "kernel"},
    "transposed_convolution": {"out_channels", "kernel"},
    "attention": {"batch", "heads", "queries", "keys", "head_size", "ragged", "page_size"},
    "rope": {"tables", "table_rows"},
    "roi_align": {"boxes"},
    "gather": {"indices_shape", "negative_indices"},
    "softmax": {"fraction_bits"},
}
SHOWN_BY_DST = {"to", "size", "pooled"}
CASE_NAMES = ("dtype", "layout", "in_place", "threads")
DETAILS = ("_format", "_scale", "_zero_point")


def absent_operands(problem: Problem) -> list[str]:
    """Those that only other cases of the layer have."""
    possible = list(problem.optional_inputs)
    if "residual" in possible:
        possible.append("sum")
    if "weights" in problem.case.operands:
        possible += ["weights_scales", "weights_zero_points"]
    return [name for name in possible if name not in problem.case.operands]


def needed_details(problem: Problem, operand: Operand) -> list[str]:
    """What must be known besides its array to make sense of an operand."""
    is_quantized = operand.format.startswith(("qasymm", "qs"))
    is_blocks = operand.element == "uint8" and not is_quantized and not operand.name.endswith("_zero_points")
    # An int32 bias has the product of its factors' scales.
    is_scaled = is_quantized or (operand.element != "int32" and any(scale != 1 for scale in operand.scales))
    is_unusual = operand.name in problem.own_formats and not (problem.case.layer == "convert" and operand.name == "src")
    needs = (is_blocks or (is_unusual and not is_quantized), is_scaled, operand.zero_point != 0)
    return [detail for detail, is_needed in zip(DETAILS, needs, strict=True) if is_needed]


class Parameters:
    """Those of one function, for one case."""

    def __init__(self, function: Callable[..., Any], problem: Problem, is_inner: bool = False) -> None:
        self.function = function
        self.problem = problem
        self.layer = problem.case.layer
        try:
            self.all = list(inspect.signature(function).parameters.values())
        except (TypeError, ValueError):
            raise KernelError(f"{self.layer} has no named parameters; wrap it in a function that has") from None
        kinds = {each.kind for each in self.all}
        self.takes_other_operands = bool(kinds & {Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD})
        self.takes_other_fields = Parameter.VAR_KEYWORD in kinds and not is_inner
        self.named = {
            each.name: each for each in self.all if each.kind not in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
        }
        self.absent = absent_operands(problem)
        operands = [*problem.case.operands, *self.absent]
        self.fields = {name: value for name, value in problem.case.fields.items() if name not in operands}
        self.details = {name + detail: (name, detail) for name in operands for detail in DETAILS}

        known = {*operands, *self.fields, *self.details, *CASE_NAMES, "case"}
        for name, each in self.named.items():
            if name in known or each.default is not Parameter.empty:
                continue
            if self.layer == "concatenate" and re.match(r"src\d", name):
                raise NotImplementedError(f"concatenate names {name}, and the case has fewer inputs")
            raise KernelError(
                f"{self.layer} takes {name}, which is neither one of its operands ({', '.join(operands)}) "
                f"nor one of its fields ({', '.join(self.fields)})"
            )

    def refuse(self, what: str) -> NotImplementedError:
        return NotImplementedError(f"the case {what}, which the function {self.layer} does not name")

    def require_settings(self) -> None:
        """Raises NotImplementedError unless the function names every field, format and quantization that matters."""
        shown = {"shape", "shapes", *SHOWN_BY_OPERANDS.get(self.layer, ())}
        if "dst" in self.named:
            shown |= SHOWN_BY_DST
        for name in self.problem.set_fields:
            if name in self.fields and not (name in self.named or name in shown or self.takes_other_fields):
                raise self.refuse(f"sets the field {name}")
        for operand in () if "case" in self.named else self.problem.case.operands.values():
            for detail in needed_details(self.problem, operand):
                is_shown = detail == "_format" and operand.role == "output" and operand.name in self.named
                if not is_shown and operand.name + detail not in self.named:
                    raise self.refuse(f"has {operand.name} in {operand.format} and so needs {operand.name}{detail}")

    def taken(self, offered: list[str]) -> list[str]:
        """Those of these operands that it gets."""
        outputs = self.problem.names("output")
        return [name for name in offered if name in self.named or (self.takes_other_operands and name not in outputs)]

    def require_operands(self, names: list[str]) -> None:
        taken = self.taken(names)
        for name in names:
            if name not in taken:
                raise self.refuse(f"has the operand {name}")

    def value_of(self, name: str, arrays: Arrays) -> Any:
        case = self.problem.case
        if name in case.operands:
            raise KernelError(f"{name} has no data while {self.layer} prepares; name it in the function it returns")
        if name in self.fields:
            return self.fields[name]
        if name in CASE_NAMES or name == "case":
            return getattr(case, name, case)
        owner, detail = self.details.get(name, (name, ""))
        if owner not in case.operands:
            default = self.named[name].default
            return None if default is Parameter.empty else default
        operand = case.operands[owner]
        if detail != "_scale":
            return getattr(operand, detail[1:])
        is_one = len(operand.scales) == 1
        return operand.scales[0] if is_one else arrays.vector(operand.scales, self.problem.cuda_device)

    def bind(self, operands: Mapping[str, Any], arrays: Arrays) -> Callable[[], Any]:
        others = {name: array for name, array in operands.items() if name not in self.named}
        positional: list[Any] = []
        keywords: dict[str, Any] = {}
        for each in self.all:
            if each.kind is Parameter.VAR_POSITIONAL:
                positional += others.values()
                others = {}
            elif each.kind is Parameter.VAR_KEYWORD:
                fields = self.fields if self.takes_other_fields else {}
                keywords |= others | {name: value for name, value in fields.items() if name not in self.named}
            else:
                value = operands[each.name] if each.name in operands else self.value_of(each.name, arrays)
                if each.kind is Parameter.KEYWORD_ONLY:
                    keywords[each.name] = value
                else:
                    positional.append(value)
        return functools.partial(self.function, *positional, **keywords)
