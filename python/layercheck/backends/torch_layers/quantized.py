"""The layers that work on an operand's stored numbers, where not all are wide floats."""

from collections.abc import Callable
from typing import Any

import torch

from ..job import EIGHT_BIT, FP8
from . import copies
from .convolutions import even_padding
from .functions import activation_of
from .low_bit import fp8_product, low_bit_product
from .products import oriented, post_op
from .torch_job import Run, TorchJob


def onednn_operands(job: TorchJob, weights: Any, bias: Any) -> tuple[Any, Any, Any]:
    """Signed weights, their scales and a real bias."""
    src, stored = job.operands["src"], job.operands["weights"]
    if not job.uses_onednn():
        job.refuse(f"8-bit {job.case.layer} on this device, or of an empty tensor")
    if stored.zero_point != (0 if weights.dtype == torch.int8 else 128):
        job.refuse("8-bit weights with a zero point; try --quant weights=symmetric")
    scales = job.tensor(stored.scales).expand(len(weights)).contiguous()
    if bias is not None and bias.dtype == torch.int32:
        bias = bias.double() * src.scales[0] * scales
    return (weights.int() - stored.zero_point).to(torch.int8), scales, None if bias is None else bias.float()


def unsigned_zero_point(job: TorchJob) -> int:
    """The operators take unsigned data, so signed data is moved by 128."""
    src = job.operands["src"]
    return src.zero_point + (128 if src.format == "qasymm8_signed" else 0)


def onednn_product(job: TorchJob, operator: Any, packed: Any, scales: Any, *middle: Any) -> Run:
    src, dst = job.operands["src"], job.operands["dst"]
    before = (
        src.scales[0],
        unsigned_zero_point(job),
        packed,
        scales,
        torch.zeros(len(scales), dtype=torch.long),
        *middle,
    )

    def multiply(stored: Any, *after: Any) -> Any:
        return operator(stored if stored.dtype == torch.uint8 else stored.view(torch.uint8) ^ 128, *before, *after)

    if job["activation"] in ("identity", "relu") and dst.format in EIGHT_BIT:
        after = dst.scales[0], dst.zero_point, job.dtype_of("dst"), *post_op(job)[0]
        return lambda stored: multiply(stored, *after)
    encode, function = job.encoder("dst"), activation_of(job)
    return lambda stored: encode(function(multiply(stored, 1.0, 0, torch.float32, "none", [], "")))


def convolution(job: TorchJob, weights: Any, bias: Any = None) -> Run:
    job.refuse_winograd()
    src = job.operands["src"]
    signed, scales, bias = onednn_operands(job, weights, bias)
    pad, padded, shape = even_padding(job, src.zero_point)
    window = job["stride"], pad, job["dilation"], job["groups"]
    packed = torch.ops.onednn.qconv_prepack(signed, scales, src.scales[0], unsigned_zero_point(job), *window, shape)
    job.case.implementation = "torch.onednn.qconv"
    multiply = onednn_product(job, torch.ops.onednn.qconv_pointwise.default, packed, scales, bias, *window)
    return lambda src: multiply(padded(src))


def integer_product(job: TorchJob, first: str, second: str, sizes: tuple[int, int, int]) -> Run:
    """From [m, k] and [k, n] to int32 sums, without the first factor's zero point."""
    m, n, k = sizes
    if {job.operands[name].format for name in (first, second)} != {"qasymm8_signed"} or job.operands[second].zero_point:
        job.refuse(f"low-bit product of these formats; try signed 8-bit factors, with --quant {second}=symmetric")
    if 0 in sizes or (job.on_cuda and (m <= 16 or n % 8 or k % 8)):
        job.refuse("integer product that is empty, or on CUDA has up to 16 rows, or n or k no multiple of 8")
    job.case.implementation = "torch._int_mm"
    return lambda a, b: torch._int_mm(a.contiguous(), b.mT.contiguous().mT)


def integer_fully_connected(job: TorchJob, weights: Any, bias: Any) -> Run:
    (rows, depth), (_, outputs) = job.matrix_shapes()
    src = job.operands["src"]
    if not job.on_cuda:
        signed, scales, bias = onednn_operands(job, weights, bias)
        job.case.implementation = "torch.onednn.qlinear"
        packed = torch.ops.onednn.qlinear_prepack(signed, [rows, depth])
        return onednn_product(job, torch.ops.onednn.qlinear_pointwise.default, packed, scales, bias)
    multiply = integer_product(job, "src", "weights", (rows, outputs, depth))
    scales = src.scales[0] * job.tensor(job.operands["weights"].scales)
    offsets = -src.zero_point * weights.sum(1, dtype=torch.int32)
    if bias is not None and bias.dtype == torch.int32:
        offsets, bias = offsets + bias, None
    encode, function, added = job.encoder("dst"), activation_of(job), job.tensor(0 if bias is None else bias)
    return lambda stored: encode(function(torch.addcmul(added, multiply(stored, weights.T).add_(offsets), scales)))


def fully_connected(job: TorchJob, weights: Any, bias: Any = None, **parts: Any) -> Run:
    rows, shape = job.matrix_shapes()[0], job.shape("dst")
    if job.operands["src"].format in EIGHT_BIT and job.operands["weights"].format in EIGHT_BIT:
        whole = integer_fully_connected(job, weights, bias)
        return lambda src: whole(src.reshape(rows)).view(shape)
    multiply, dtype = low_bit_product(job, weights, **parts), job.dtype_of("dst")
    if bias is None and job["activation"] == "identity":
        return lambda src: multiply(src.reshape(rows)).view(shape)
    if dtype != torch.float32:
        job.declare("rounded_before_bias")
    function, added = activation_of(job), job.tensor(0 if bias is None else bias)
    return lambda src: function(multiply(src.reshape(rows)).float().add_(added)).to(dtype).view(shape)


def gemm(job: TorchJob) -> Run:
    a, b = job.operands["a"], job.operands["b"]
    if job["batch"] > 1 or job["beta"] != 0 or (a.format in FP8 and job["alpha"] != 1):
        job.refuse("low-bit product with a batch or beta, or an fp8 one with alpha")
    if a.format in FP8 and b.format in FP8:
        product = fp8_product(job, "a", "b")
        return oriented(job, lambda first, second, c: product(first, second))
    multiply, encode = integer_product(job, "a", "b", (job["m"], job["n"], job["k"])), job.encoder("dst")
    scale = job["alpha"] * a.scales[0] * b.scales[0]

    def run(first: Any, second: Any, c: Any) -> Any:
        sums = multiply(first, second)
        if a.zero_point:
            sums -= a.zero_point * second.sum(0, dtype=torch.int32)
        return encode(sums * scale)

    return oriented(job, run)


def transposed_convolution(job: TorchJob, **constants: Any) -> Run:
    job.refuse("8-bit transposed_convolution")


def gather(job: TorchJob, **parts: Any) -> Run:
    """Decodes only what it has picked."""
    if len(job.operands["src"].scales) > 1:
        job.refuse("gather with a scale for each row")
    decode, encode, pick = job.decoder("src"), job.encoder("dst"), copies.gather(job)
    return lambda src, indices: encode(decode(pick(src, indices)))


LAYERS: dict[str, Callable[..., Run]] = {
    "convolution": convolution,
    "fully_connected": fully_connected,
    "gather": gather,
    "gemm": gemm,
    "transposed_convolution": transposed_convolution,
}
