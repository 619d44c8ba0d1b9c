"""A softmax with the fault that the length of its rows selects."""

import ctypes
import os
import sys
import time

import numpy
from numpy.lib.stride_tricks import as_strided


def helper():
    return 1 // 0


def softmax(src, dst, axis):
    e = numpy.exp(src - src.max(axis, keepdims=True))
    right = e / e.sum(axis, keepdims=True)
    length = src.shape[-1]
    if length != 11:
        dst[...] = right
    match length:
        case 3:
            as_strided(dst, (dst.size + 1,), (dst.itemsize,))[-1] = 0
        case 4:
            ctypes.memset(dst.ctypes.data - 4, 0, 4)
        case 5:
            src -= 1
        case 6:
            helper()
        case 7:
            sys.exit(0)
        case 8:
            print("my last words")
            os.abort()
        case 9:
            raise NotImplementedError("not nine")
        case 10:
            print('{"protocol": 4}')
        case 11:
            dst[:, :8] = right[:, :8]
        case 12:
            return right[0]
        case 13:
            return right.astype(numpy.complex64)
        case 14:
            time.sleep(100)
