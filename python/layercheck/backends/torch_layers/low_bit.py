"""Products with fp8 factors, or with int4 or 8-bit weights beside floats."""

import math
from typing import Any

import torch

from ..job import FLOATS
from .torch_job import Run, TorchJob


def fp8_product(job: TorchJob, first: str, second: str) -> Run:
    """From [m, k] and [k, n]."""
    (rows, columns), depth = (
        (math.prod(job.shape("dst")[:-1]), job.shape("dst")[-1]),
        job.case.fields.get("k") or job.shape(second)[-1],
    )
    scales = [job.tensor(job.operands[name].scales, torch.float32) for name in (first, second)]
    if len(scales[0]) > 1 or len(scales[1]) > 1 or 0 in (rows, columns, depth):
        job.refuse("fp8 product that is empty, or has a scale for each channel")
    if job.on_cuda:
        if depth % 16 or columns % 16 or job.operands[first].format == job.operands[second].format == "f8e5m2":
            job.refuse("fp8 product on CUDA of two f8e5m2 factors, or with n or k no multiple of 16")
        job.declare("fp8_accumulator")
    job.case.implementation = "torch._scaled_mm"
    dtype, scale_a, scale_b = job.dtype_of("dst"), scales[0][0], scales[1][0]
    return lambda a, b: torch._scaled_mm(a.contiguous(), b.mT.contiguous().mT, scale_a, scale_b, out_dtype=dtype)


def int4_product(job: TorchJob, pairs: Any, scales: Any, zero_points: Any) -> Run:
    """PyTorch's value is (code - 8) * scale + offset."""
    block, dtype = int(job.operands["weights"].format.split(":")[1]), job.dtype_of("src")
    (_, depth), (_, outputs) = job.matrix_shapes()
    if block < 32 or depth % block or outputs % (8 if job.on_cuda else 16) or depth == 0:
        job.refuse("int4 product with blocks of 16, a partly used block, or a ragged tile of outputs")
    if job.on_cuda and dtype != torch.bfloat16:
        job.refuse("int4 product on CUDA but in bf16")
    points = torch.full_like(scales, 8) if zero_points is None else nibbles(zero_points)[:, : scales.shape[1]]
    factors = torch.stack([scales, (8 - points.float()) * scales], -1).transpose(0, 1).to(dtype).contiguous()
    if dtype == torch.bfloat16 or (dtype == torch.float16 and zero_points is not None):
        job.declare("rounded_weights")
    job.case.implementation = "torch._weight_int4pack_mm"
    if not job.on_cuda:
        packed = torch._convert_weight_to_int4pack_for_cpu(nibbles(pairs).int(), 1)
        return lambda rows: torch._weight_int4pack_mm_for_cpu(rows.contiguous(), packed, block, factors)
    job.declare("truncating_accumulator")
    tiles = next(count for count in (8, 4, 2) if depth % (16 * count) == 0)
    packed = torch._convert_weight_to_int4pack(pairs << 4 | pairs >> 4, tiles)
    return lambda rows: torch._weight_int4pack_mm(rows.contiguous(), packed, block, factors)


def nibbles(pairs: Any) -> Any:
    return torch.stack([pairs & 15, pairs >> 4], -1).flatten(1)


def int8_weights_product(job: TorchJob, weights: Any) -> Run:
    (_, depth), (_, outputs) = job.matrix_shapes()
    if weights.dtype != torch.int8 or job.operands["weights"].zero_point or depth % 16 or depth == 0:
        job.refuse("product of floats and 8-bit weights, unless those are signed, symmetric and in rows of 16")
    job.case.implementation = "torch._weight_int8pack_mm"
    dtype = job.dtype_of("src")
    if dtype != torch.float32:
        job.declare("rounded_weights")
    scales = job.tensor(job.operands["weights"].scales, dtype).expand(outputs).contiguous()
    return lambda rows: torch._weight_int8pack_mm(rows.contiguous(), weights, scales)


def low_bit_product(job: TorchJob, weights: Any, weights_scales: Any = None, weights_zero_points: Any = None) -> Run:
    """A fully connected layer's, from the rows of `src`."""
    src, stored, dst = (job.operands[name].format for name in ("src", "weights", "dst"))
    if src.startswith("f8") and stored.startswith("f8"):
        multiply = fp8_product(job, "src", "weights")
        return lambda rows: multiply(rows, weights.T)
    if src == dst and src in FLOATS and stored.startswith("int4"):
        return int4_product(job, weights, weights_scales, weights_zero_points)
    if src == dst and src in FLOATS and stored.startswith("qasymm8"):
        return int8_weights_product(job, weights)
    job.refuse(f"product of {src} and {stored} into {dst}")
