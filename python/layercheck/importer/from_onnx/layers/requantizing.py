"""An operand's data as real values, and real values as bytes."""

from dataclasses import replace

import numpy as np

from ..node import Array
from .conversions import RANGES, SCALE_RANGE
from .layer import Operand, Quantization

# What stands for the range of an input that was not recorded.
GENERATED_RANGE = np.array([-1.8, 2])


def real_values(operand: Operand) -> Array:
    values, quantization = operand.read().astype(np.float32), operand.quantization
    if quantization is None:
        return values
    scales = quantization.scales.reshape(-1, *[1] * (values.ndim - 1 - quantization.axis))
    return np.asarray((values - quantization.zero_point) * scales)


def in_bytes(operand: Operand, dtype: str, is_saved: bool) -> Operand:
    """Quantizes saved data by its range."""
    if not is_saved:
        return replace(operand, format=dtype, quantization=None, is_known=False)
    values = real_values(operand) if operand.is_known else GENERATED_RANGE
    finite = values[np.isfinite(values)].astype(np.float64)
    (lowest, highest), low, high = RANGES[dtype], finite.min(initial=0), finite.max(initial=0)
    scale = np.float32(np.clip((high - low) / 255 or 1, *SCALE_RANGE))
    zero_point = int(np.clip(np.rint(lowest - low / scale), lowest, highest))

    def raw() -> Array:
        return np.asarray(np.clip(np.nan_to_num(np.rint(real_values(operand) / scale)) + zero_point, lowest, highest))

    return operand.computed(raw, format=dtype, quantization=Quantization(np.array([scale]), zero_point))
