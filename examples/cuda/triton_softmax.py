"""A Triton kernel: softmax along the last axis, with a program for each row.

layercheck bench softmax --shape 8x1000,4096x4096 --dtype f32,f16 --plugin triton_softmax.py
"""

from typing import Any

import triton
import triton.language as tl

DEVICE = "cuda"


@triton.jit  # type: ignore[misc]
def softmax_rows(src, dst, length, BLOCK: tl.constexpr):  # type: ignore[no-untyped-def]
    columns = tl.arange(0, BLOCK)
    at = tl.program_id(0).to(tl.int64) * length + columns
    x = tl.load(src + at, mask=columns < length, other=-float("inf")).to(tl.float32)
    e = tl.exp(x - tl.max(x))
    tl.store(dst + at, e / tl.sum(e), mask=columns < length)


def softmax(src: Any, dst: Any) -> None:
    length = src.shape[-1]
    if not (src.is_contiguous() and dst.is_contiguous() and src.numel() > 0 and length <= 65536):
        raise NotImplementedError("only dense rows of 1 to 65,536 values")
    block = triton.next_power_of_2(length)
    softmax_rows[(src.numel() // length,)](src, dst, length, block, num_warps=min(max(block // 512, 4), 32))
