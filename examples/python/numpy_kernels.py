"""Three layers in NumPy. See docs/python.md.

layercheck run softmax --shape 8x1000,3x21 --plugin numpy_kernels.py
layercheck bench fully_connected --shape 64x512 --out-features 512 --plugin numpy_kernels.py --backend cpu,numpy_kernels
"""

from collections.abc import Callable
from typing import Any

import layercheck
import numpy
from numpy.typing import NDArray


def softmax(src: NDArray[Any], axis: int) -> Any:
    """It names neither `beta` nor `log`, so a case that sets one of them is unsupported."""
    wide = src.astype(numpy.float32)
    e = numpy.exp(wide - wide.max(axis, keepdims=True, initial=-numpy.inf))
    return (e / e.sum(axis, keepdims=True, dtype=numpy.float64)).astype(src.dtype)


def convert(src: NDArray[Any], dst: NDArray[Any], src_scale: Any, src_zero_point: int) -> None:
    """It names `dst`, and writes into it. Naming the quantization of `src` brings it the cases that dequantize."""
    if dst.dtype != numpy.float32:
        raise NotImplementedError("only to f32")
    scales = numpy.reshape(src_scale, [-1] + [1] * (src.ndim - 1))
    dst[...] = (src.astype(numpy.float32) - src_zero_point) * scales


@layercheck.prepared
def fully_connected(weights: NDArray[Any], bias: NDArray[Any] | None) -> Callable[..., None]:
    """This runs once for a case, and is not timed. The function that it returns is."""
    if weights.dtype != numpy.float32:
        raise NotImplementedError("only f32")
    packed = numpy.ascontiguousarray(weights.T)

    def run(src: NDArray[Any], dst: NDArray[Any]) -> None:
        numpy.matmul(src.reshape(*dst.shape[:-1], len(packed)), packed, out=dst)
        if bias is not None:
            dst += bias

    return run
