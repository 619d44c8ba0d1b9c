"""A case as the worker describes it; see app/python/description.cpp."""

import ctypes
import functools
import json
import struct
from typing import Any

from .case import Case, Operand

# By DLPack's type code.
ELEMENTS = {0: "int{}", 1: "uint{}", 2: "float{}", 4: "bfloat16", 6: "bool", 10: "float8_e4m3fn", 12: "float8_e5m2"}


class KernelError(Exception):
    """A function that breaks the rules for kernels. The message says all, so no traceback is shown."""


def natural(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(natural, value))
    return float(value["real"]) if isinstance(value, dict) else value


def operand_of(entry: dict[str, Any]) -> Operand:
    return Operand(
        element=ELEMENTS[entry["type_code"]].format(entry["bits"]),
        **{key: natural(entry[key]) for key in ("name", "role", "format", "shape", "strides", "scales", "zero_point")},
    )


def fill_in_defaults(case: Case) -> None:
    """Where a field that is not set is empty, a function gets what that stands for."""
    fields = case.fields
    if case.layer == "slice":
        fields["axes"] = fields["axes"] or tuple(range(len(fields["starts"])))
        fields["steps"] = fields["steps"] or (1,) * len(fields["starts"])
    elif case.layer == "pad":
        fields["axes"] = fields["axes"] or tuple(range(len(fields["shape"])))
    elif case.layer == "rope":
        fields["rotary_size"] = fields["rotary_size"] or fields["shape"][-1]


class Problem:
    def __init__(self, text: bytes) -> None:
        given = json.loads(text)
        entries = given["operands"]
        self.case = Case(
            **{key: given[key] for key in ("layer", "dtype", "layout", "in_place", "threads")},
            fields={name: natural(value) for name, value in given["fields"].items()},
            operands={entry["name"]: operand_of(entry) for entry in entries},
        )
        fill_in_defaults(self.case)
        self.set_fields: list[str] = given["set_fields"]
        self.optional_inputs: list[str] = given["optional_inputs"]
        self.cuda_device: int = given["cuda_device"]
        self.own_formats = {entry["name"] for entry in entries if entry["has_own_format"]}
        self.byte_offsets: list[int] = [entry["byte_offset"] for entry in entries]

        # The worker stores each buffer's address before a call. One unpacking reads them all.
        step = given["address_step"]
        layout = struct.Struct(f"{step - struct.calcsize('P')}x".join("P" * len(entries)))
        memory = (ctypes.c_char * layout.size).from_address(given["first_address"])
        self.addresses = functools.partial(layout.unpack_from, memory)

    def names(self, *roles: str) -> list[str]:
        return [operand.name for operand in self.case.operands.values() if operand.role in roles]
