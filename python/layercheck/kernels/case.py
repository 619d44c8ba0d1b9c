"""What a kernel's file may use."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


class Absent(Exception):
    """Raised while a file loads, it says that the backend's library or device is missing."""


@dataclass(frozen=True)
class Operand:
    """A tensor without its data. One that is made of blocks is described as rows of bytes."""

    name: str
    role: Literal["input", "constant", "output"]
    format: str
    """As in `types`: "f32", "qasymm8", "q4_0"."""
    element: str
    """The array's dtype: "float32", "uint8"."""
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    """In elements."""
    scales: tuple[float, ...]
    """One, or one for each channel: of the output, in weights. real = scale * (stored - zero_point)."""
    zero_point: int


@dataclass
class Case:
    """What a function gets if it names `case`."""

    layer: str
    dtype: str
    layout: str
    in_place: bool
    threads: int
    fields: dict[str, Any]
    operands: dict[str, Operand]
    implementation: str = ""
    """For the report. A `prepared` function may set it."""
    roundings: list[str] | tuple[str, ...] = field(default_factory=list)

    def declare(self, *roundings: str) -> None:
        """States extra roundings of this case. See docs/error-budgets.md."""
        if isinstance(self.roundings, tuple):
            raise RuntimeError("it is too late to declare: do it in a prepared function, or use @layercheck.declares")
        self.roundings.extend(roundings)


def prepared(function: Function) -> Function:
    """Marks a function that is called once for a case, untimed, and returns the function that computes."""
    function.__dict__["layercheck_prepares"] = True
    return function


def declares(*roundings: str) -> Callable[[Function], Function]:
    """States a kernel's extra roundings for all its cases. See docs/error-budgets.md."""

    def mark(function: Function) -> Function:
        function.__dict__["layercheck_roundings"] = (*getattr(function, "layercheck_roundings", ()), *roundings)
        return function

    return mark
