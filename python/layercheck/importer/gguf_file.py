"""Reads the metadata and the tensor list of a GGUF file, with the standard library alone."""

import math
import mmap
import re
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any


class GgufError(Exception):
    """The file cannot be used; the message says why."""


# By GGUF's code: the name, and the values and bytes of a block.
FORMATS = {
    0: ("f32", 1, 4), 1: ("f16", 1, 2), 2: ("q4_0", 32, 18), 3: ("q4_1", 32, 20), 6: ("q5_0", 32, 22),
    7: ("q5_1", 32, 24), 8: ("q8_0", 32, 34), 10: ("q2_k", 256, 84), 11: ("q3_k", 256, 110), 12: ("q4_k", 256, 144),
    13: ("q5_k", 256, 176), 14: ("q6_k", 256, 210), 15: ("q8_k", 256, 292), 16: ("iq2_xxs", 256, 66),
    17: ("iq2_xs", 256, 74), 18: ("iq3_xxs", 256, 98), 19: ("iq1_s", 256, 50), 20: ("iq4_nl", 32, 18),
    21: ("iq3_s", 256, 110), 22: ("iq2_s", 256, 82), 23: ("iq4_xs", 256, 136), 24: ("i8", 1, 1), 25: ("i16", 1, 2),
    26: ("i32", 1, 4), 27: ("i64", 1, 8), 28: ("f64", 1, 8), 29: ("iq1_m", 256, 56), 30: ("bf16", 1, 2),
    34: ("tq1_0", 256, 54), 35: ("tq2_0", 256, 66), 39: ("mxfp4", 32, 17),
}  # fmt: skip
NUMBER_CODES = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}
STRING, ARRAY = 8, 9
MOST_AXES = 4


@dataclass(frozen=True)
class StoredTensor:
    name: str
    shape: tuple[int, ...]  # Outermost first, the reverse of the file's order.
    format: str
    path: Path
    start: int
    size: int  # In bytes; 0 if the format is unknown.

    def read(self) -> bytes:
        with self.path.open("rb") as file:
            file.seek(self.start)
            return file.read(self.size)


@dataclass
class GgufFile:
    metadata: dict[str, Any]
    tensors: dict[str, StoredTensor]


class _Cursor:
    def __init__(self, data: mmap.mmap) -> None:
        self.data = data
        self.position = 0
        self.subject = "the header"

    def take(self, size: int) -> bytes:
        if self.position + size > len(self.data):
            raise GgufError(f"byte {self.position}: the file ends within {self.subject}; it is cut short or damaged")
        self.position += size
        return self.data[self.position - size : self.position]

    def integer(self, size: int) -> int:
        return int.from_bytes(self.take(size), "little")

    def string(self) -> str:
        return self.take(self.integer(8)).decode(errors="replace")

    def count(self) -> int:
        count = self.integer(8)
        if count > len(self.data):
            raise GgufError(f"byte {self.position - 8}: {self.subject} counts {count} items; the file is damaged")
        return count

    def value(self, kind: int, depth: int = 0) -> Any:
        if kind == STRING:
            return self.string()
        if kind in NUMBER_CODES:
            code = "<" + NUMBER_CODES[kind]
            return struct.unpack(code, self.take(struct.calcsize(code)))[0]
        if kind != ARRAY or depth > MOST_AXES:
            raise GgufError(f"byte {self.position}: {self.subject} has the unknown type {kind}; the file is damaged")
        item_kind = self.integer(4)
        return [self.value(item_kind, depth + 1) for _ in range(self.count())]


def _read_header(cursor: _Cursor, path: Path) -> GgufFile:
    if cursor.take(4) != b"GGUF":
        is_pointer = cursor.data[:24] == b"version https://git-lfs."
        raise GgufError("this is a Git LFS pointer; fetch the model" if is_pointer else "this is not a GGUF file")
    version = cursor.integer(4)
    if version not in (2, 3):
        raise GgufError(
            "big-endian GGUF is not read" if version % 65536 == 0 else f"GGUF version {version} is not read"
        )
    tensor_count, key_count = cursor.count(), cursor.count()
    metadata = {}
    for _ in range(key_count):
        cursor.subject = "a metadata key"
        key = cursor.string()
        cursor.subject = f"the value of {key[:80]!r}"
        metadata[key] = cursor.value(cursor.integer(4))

    cursor.subject = "the list of tensors"
    listed = []
    for _ in range(tensor_count):
        name, rank = cursor.string(), cursor.integer(4)
        if not 1 <= rank <= MOST_AXES:
            raise GgufError(f"tensor {name[:80]!r} has {rank} axes; the file is damaged")
        extents = [cursor.integer(8) for _ in range(rank)]
        listed.append((name, extents, cursor.integer(4), cursor.integer(8)))

    alignment = metadata.get("general.alignment", 32)
    if not isinstance(alignment, int) or alignment < 1:
        raise GgufError(f"general.alignment is {alignment!r}, not a positive whole number")
    data_start = -(-cursor.position // alignment) * alignment
    tensors = {}
    for name, extents, code, offset in listed:
        format_name, block_values, block_bytes = FORMATS.get(code, (f"type {code}", 1, 0))
        if extents[0] % block_values != 0 or 0 in extents:
            raise GgufError(f"tensor {name}: {format_name} cannot hold the shape {extents[::-1]}")
        size = math.prod(extents) // block_values * block_bytes
        if (end := data_start + offset + size) > len(cursor.data):
            raise GgufError(f"tensor {name} ends at byte {end}, but the file has {len(cursor.data)}; it is cut short")
        if name in tensors:
            raise GgufError(f"tensor {name} is listed twice")
        tensors[name] = StoredTensor(name, tuple(extents[::-1]), format_name, path, end - size, size)
    return GgufFile(metadata, tensors)


def _read_one_file(path: Path) -> GgufFile:
    if path.stat().st_size == 0:
        raise GgufError("the file is empty")
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return _read_header(_Cursor(data), path)


def read_gguf(path: Path) -> GgufFile:
    """A model that is split over files is named by its first. Raises GgufError or OSError."""
    model = _read_one_file(path)
    count = model.metadata.get("split.count", 1)
    if not isinstance(count, int) or count <= 1:
        return model
    first = re.fullmatch(r"(.*)-00001(-of-\d{5}\.gguf)", path.name)
    if first is None or model.metadata.get("split.no", 0) != 0:
        raise GgufError(f"this is one of {count} parts; name the one that ends in -00001-of-{count:05}.gguf")
    for number in range(2, count + 1):
        part = path.with_name(f"{first[1]}-{number:05}{first[2]}")
        try:
            model.tensors |= _read_one_file(part).tensors
        except GgufError as error:
            raise GgufError(f"{part.name}: {error}") from error
    return model
