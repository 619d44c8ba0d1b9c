"""A plugin with bench_cpu.py's peers from NumPy: the products of its BLAS, and memcpy."""

from collections.abc import Callable
from typing import Any

import layercheck
import numpy


@layercheck.prepared
def fully_connected(weights: Any, bias: Any) -> Callable[..., Any]:
    columns = weights.T
    return lambda src, dst: numpy.add(numpy.matmul(src, columns, out=dst), bias, out=dst)


def gemm(a: Any, b: Any, dst: Any, alpha: float, transpose_a: bool, transpose_b: bool, batch: int) -> None:
    numpy.matmul(a.swapaxes(-1, -2) if transpose_a else a, b.swapaxes(-1, -2) if transpose_b else b, out=dst)
    if alpha != 1:
        dst *= alpha


def reshape(src: Any, dst: Any) -> None:
    dst[...] = src.reshape(dst.shape)
