"""The files beside a config. They are named by content, so equal data is saved once and equal layers stay equal."""

import hashlib
from pathlib import Path

import numpy as np

from ..layers.layer import FIXED, FP8, Operand
from ..node import Array

# bf16 travels as float32.
STORED_AS = {"f32": np.float32, "f16": np.float16, "bf16": np.float32, "qasymm8": np.uint8, "qasymm8_signed": np.int8}


class DataFolder:
    def __init__(self, config: Path) -> None:
        self.path = config.parent / f"{config.stem}-weights"
        self.sizes: dict[Path, int] = {}
        self.unsaved = 0

    def save(self, operand: Operand) -> str:
        """Gives the path as the config writes it."""
        if operand.blocks:
            blocks = operand.blocks()
            parts = {".bin": blocks.codes, "_scales.npy": blocks.scales.astype(np.float32)}
            return self._write(parts | ({} if blocks.zero_points is None else {"_zero_points.bin": blocks.zero_points}))
        array = operand.read()
        if operand.format in FP8:
            return self._write({".bin": array.view(np.uint8)})
        if operand.format == FIXED:
            return self._write({".npy": array.astype(np.int32) if array.dtype == np.int64 else array})
        return self._write({".npy": array.astype(STORED_AS[operand.format], order="C", copy=False)})

    def _write(self, parts: dict[str, Array]) -> str:
        parts = {suffix: np.ascontiguousarray(array) for suffix, array in parts.items()}
        digest = hashlib.sha256()
        for array in parts.values():
            digest.update(f"{array.dtype}{array.shape}".encode())
            digest.update(array.data)
        paths = [self.path / f"{digest.hexdigest()[:16]}{suffix}" for suffix in parts]
        self.path.mkdir(exist_ok=True)
        for path, array in zip(paths, parts.values(), strict=True):
            if path not in self.sizes:
                partial = path.with_suffix(".partial")  # An earlier config may name the file, so it is never cut short.
                with partial.open("wb") as file:
                    np.save(file, array) if path.suffix == ".npy" else file.write(array.data)
                self.sizes[partial.replace(path)] = array.nbytes
        return f"{self.path.name}/{paths[0].name}"
