#!/usr/bin/env python3
"""Compares layercheck's decoding of the block formats with the gguf package's, and of fp8 with ml_dtypes', bit for bit.

Needs gguf, ml_dtypes and numpy.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes
import numpy as np

ROWS, LENGTH = 64, 4096
GGUF_FORMATS = ("q8_0", "q4_0", "mxfp4", "q4_k", "q6_k")
FP8_FORMATS = {"f8e4m3": ml_dtypes.float8_e4m3fn, "f8e5m2": ml_dtypes.float8_e5m2}


def their_values(name: str, stored: Any) -> Any:
    if name in FP8_FORMATS:
        return stored.view(FP8_FORMATS[name]).astype(np.float32)
    with np.errstate(all="ignore"):
        return gguf.quants.dequantize(stored, gguf.GGMLQuantizationType[name.upper()])


def dumped_weights(layercheck: str, name: str, source: str, folder: Path) -> tuple[Any, Any]:
    """The stored bytes, and the values that the reference takes them for."""
    flags = f"--shape 1x{LENGTH} --out-features {ROWS} --type weights={name} --backend cpu".split()
    command = [layercheck, "run", "fully_connected", *flags, "--input", f"weights={source}", "--dump", str(folder)]
    subprocess.run(command, check=False, capture_output=True)
    return np.fromfile(folder / "0001/weights.bin", np.uint8).reshape(ROWS, -1), np.load(folder / "0001/weights.npy")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layercheck", default="build/layercheck", help="the binary")
    layercheck = parser.parse_args().layercheck
    differences = 0
    for name in (*GGUF_FORMATS, *FP8_FORMATS):
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            samples = [dumped_weights(layercheck, name, fill, folder / "out") for fill in ("full_range", "normal:0:1")]
            # Any bytes at all, so also subnormal, infinite and NaN scales.
            np.random.default_rng(1).integers(0, 256, samples[0][0].shape, np.uint8).tofile(folder / "any.bin")
            samples.append(dumped_weights(layercheck, name, str(folder / "any.bin"), folder / "any"))
        stored, ours = (np.concatenate(part) for part in zip(*samples, strict=True))
        theirs = their_values(name, stored)
        count = int(np.sum((ours != theirs) & ~(np.isnan(ours) & np.isnan(theirs))))
        print(f"{name}: {count} of {ours.size} values differ")
        differences += count
    return int(differences > 0)


if __name__ == "__main__":
    sys.exit(main())
