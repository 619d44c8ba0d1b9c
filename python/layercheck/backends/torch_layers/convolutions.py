import math
from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

from .functions import activation_after
from .products import declare_tensor_cores, post_op
from .torch_job import Run, TorchJob


def even_padding(job: TorchJob, value: float = 0) -> tuple[list[int], Run, list[int]]:
    """The pads that PyTorch's operators take, a function that adds the rest to `src`, and the shape after it."""
    top, left, bottom, right = job["pad"]
    rows, columns = min(top, bottom), min(left, right)
    rest = (left - columns, right - columns, top - rows, bottom - rows)
    batch, channels, height, width = job.shape("src")
    shape = [batch, channels, height + abs(top - bottom), width + abs(left - right)]
    return (
        [rows, columns],
        (lambda src: functional.pad(src, rest, value=value)) if any(rest) else (lambda src: src),
        shape,
    )


def in_layout(job: TorchJob, weights: Any) -> Any:
    return weights.contiguous(memory_format=torch.channels_last) if job.case.layout == "nhwc" else weights


def declare_cudnn(job: TorchJob) -> None:
    declare_tensor_cores(job)
    if job.on_cuda and job.shape("src")[1] >= 1024:
        job.declare_if_narrow("rounded_partial_sums")  # cuDNN splits deep sums over few pixels.


def convolution(job: TorchJob, weights: Any, bias: Any = None) -> Run:
    job.refuse_winograd()
    pad, padded, shape = even_padding(job)
    stride, dilation, groups = job["stride"], job["dilation"], job["groups"]
    if job.uses_onednn():
        job.case.implementation = "torch.mkldnn.convolution"
        window = (pad, stride, dilation, groups)
        # Packed weights make the result channels-last. To transpose a large one costs more than to pack in each run.
        packs = job.case.layout == "nhwc" or 2 * math.prod(job.shape("dst")) < weights.numel()
        filters = torch.ops.mkldnn._reorder_convolution_weight(weights, *window, shape) if packs else weights
        fused, rest = post_op(job)
        operator = torch.ops.mkldnn._convolution_pointwise.default
        return lambda src: rest(operator(padded(src), filters, bias, *window, *fused))
    declare_cudnn(job)
    filters, function = in_layout(job, weights), activation_after(job)
    return lambda src: function(torch.conv2d(padded(src), filters, bias, stride, pad, dilation, groups))


def transposed_convolution(job: TorchJob, weights: Any, bias: Any = None) -> Run:
    declare_cudnn(job)
    if job.on_cuda:
        job.declare("nondeterministic")  # cuDNN's search may choose a kernel that adds atomically.
    else:
        job.declare_if_narrow("rounded_partial_sums")  # Each tap's sum may be added to the stored output.
    top, left, bottom, right = job["pad"]
    rows, columns = min(top, bottom), min(left, right)
    height, width = job.shape("dst")[2:]
    kept = (..., slice(top - rows, top - rows + height), slice(left - columns, left - columns + width))
    settings = job["stride"], (rows, columns), job["output_pad"], job["groups"], job["dilation"]
    filters, function = in_layout(job, weights), activation_after(job)
    return lambda src: function(torch.conv_transpose2d(src, filters, bias, *settings)[kept])


LAYERS: dict[str, Callable[..., Run]] = {"convolution": convolution, "transposed_convolution": transposed_convolution}
