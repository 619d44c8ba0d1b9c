"""A case as both frameworks' layers see it."""

import math
from typing import Any, NoReturn

import numpy

from ..kernels.case import Case, Operand

FLOATS = ("f32", "f16", "bf16")
EIGHT_BIT = ("qasymm8", "qasymm8_signed")
FP8 = ("f8e4m3", "f8e5m2")
MOVING_LAYERS = ("concatenate", "gather", "pad", "permute", "reshape", "slice")


def holds_values(operand: Operand) -> bool:
    """As opposed to indices, truth values, and an 8-bit layer's bias."""
    return operand.format not in ("s32", "bool")


class Job:
    def __init__(self, case: Case, framework: str, settings: dict[str, str]) -> None:
        self.case = case
        self.operands = case.operands
        self.framework = framework
        self.settings = settings
        values = [each for each in case.operands.values() if holds_values(each)]
        self.formats = {each.format for each in values}
        self.is_float = self.formats <= set(FLOATS)
        selects = self.fields_are(op=("max", "min", "argmax"), mode=("nearest",)) and case.layer != "elementwise"
        is_alike = len({(each.format, each.scales, each.zero_point) for each in values}) == 1
        # The outputs are some of the inputs' stored numbers, so nothing need be decoded.
        self.keeps_codes = is_alike and (case.layer in MOVING_LAYERS or (selects and self.formats <= set(EIGHT_BIT)))
        # That of the values between the operators: the operands' if they have one, else f32.
        self.format = values[0].format if self.keeps_codes or (self.is_float and is_alike) else "f32"
        self.is_narrow = self.format in ("f16", "bf16")

    def fields_are(self, **words: tuple[str, ...]) -> bool:
        return any(self.case.fields.get(name) in wanted for name, wanted in words.items())

    def __getitem__(self, field: str) -> Any:
        return self.case.fields[field]

    def shape(self, operand: str) -> tuple[int, ...]:
        return self.operands[operand].shape

    def refuse(self, what: str) -> NoReturn:
        raise NotImplementedError(f"{self.framework} has no {what}")

    def declare(self, *roundings: str) -> None:
        self.case.declare(*(word for word in roundings if word not in self.case.roundings))

    def declare_if_narrow(self, *roundings: str) -> None:
        if self.is_narrow:
            self.declare(*roundings)

    def declare_stored_before_activation(self) -> None:
        self.declare_if_narrow("rounded_before_bias" if "weights" in self.operands else "rounded_intermediates")

    def code_of(self, value: float, operand: str = "dst") -> float:
        """The 8-bit number nearest to a real one."""
        target = self.operands[operand]
        lowest = -128 if target.format == "qasymm8_signed" else 0
        return (
            round(min(max(value / target.scales[0], lowest - target.zero_point), lowest + 255 - target.zero_point))
            + target.zero_point
        )

    def pad_value(self) -> float:
        return self.code_of(self["constant_value"]) if self.format in EIGHT_BIT else float(self["constant_value"])

    def chosen_axes(self, count: int) -> list[int]:
        """Those of the field `axes`, or else the first `count`."""
        return [axis % len(self.shape("src")) for axis in self["axes"] or range(count)]

    def matrix_shapes(self) -> tuple[tuple[int, int], tuple[int, int]]:
        """Of a fully connected layer's `src` and `dst`, as rows."""
        src, dst = self.shape("src"), self.shape("dst")
        rows = math.prod(dst[:-1])
        return (rows, math.prod(src[len(dst) - 1 :])), (rows, dst[-1])

    def visible_keys(self, keys: int) -> Any:
        """[queries, keys], true where attention's `causal` and `window` let a query see a key."""
        first = keys - self["queries"] if self["causal"] == "bottom_right" else 0
        ahead = numpy.arange(keys) - numpy.arange(first, first + self["queries"])[:, None]
        reach = self["window"] or math.inf
        return (ahead > -reach) & (ahead < (reach if self["causal"] == "none" else 1))

    def rope_tables(self) -> tuple[Any, Any]:
        """The cosines and sines of [1, L, pairs], in float64. Models compute them once."""
        size = self["rotary_size"] or self.shape("src")[3]
        frequencies = self["theta"] ** (-numpy.arange(0, size, 2) / size)
        angles = numpy.outer(self["position"] + numpy.arange(self.shape("src")[2]), frequencies)[None]
        return numpy.cos(angles), numpy.sin(angles)

    def refuse_winograd(self) -> None:
        if self.fields_are(algorithm=("winograd",)) or any(self.case.fields.get("tile") or ()):
            self.refuse("way to force Winograd")
