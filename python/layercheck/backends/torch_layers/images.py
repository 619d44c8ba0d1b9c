"""Pooling, resizing and ROI align."""

from typing import Any

import torch
from torch.nn import functional

from .torch_job import Run, TorchJob

RESIZE_MODES: dict[tuple[str, str], dict[str, Any]] = {
    ("nearest", "half_pixel"): {"mode": "nearest-exact"},
    ("nearest", "asymmetric"): {"mode": "nearest"},
    ("bilinear", "half_pixel"): {"mode": "bilinear", "align_corners": False},
    ("bilinear", "align_corners"): {"mode": "bilinear", "align_corners": True},
}


def through_floats(job: TorchJob, run: Run) -> Run:
    """For an operator that selects values, and takes 8-bit ones only in some sizes or on some devices."""
    if job.is_float or not job.keeps_codes:
        return run
    job.note_detour("f16")
    return lambda src: run(src.half()).to(src.dtype)


def pooling(job: TorchJob) -> Run:
    kernel, stride, pad, dilation = job["kernel"], job["stride"], job["pad"], job["dilation"]
    ceil_mode, count_pad = job["ceil_mode"], job["count_pad"]
    if pad[:2] != pad[2:] or pad[0] > kernel[0] // 2 or pad[1] > kernel[1] // 2:
        job.refuse("pooling with uneven pads, or pads beyond half the kernel")
    if job["op"] == "max":
        return through_floats(job, lambda src: torch.max_pool2d(src, kernel, stride, pad[:2], dilation, ceil_mode))
    if dilation != (1, 1):
        job.refuse("dilated average")
    if kernel == job.shape("src")[2:] and not any(pad):
        return lambda src: functional.adaptive_avg_pool2d(src, 1)
    return lambda src: functional.avg_pool2d(src, kernel, stride, pad[:2], ceil_mode, count_pad)


def resize(job: TorchJob) -> Run:
    size, options = job["size"], RESIZE_MODES.get((job["mode"], job["coordinates"]))
    if options is None:
        job.refuse(f"{job['mode']} resize with {job['coordinates']}")
    # For all but small images, PyTorch's CPU kernel keeps its weights in the data's own type.
    if job["mode"] == "bilinear" and not job.on_cuda:
        job.declare_if_narrow("rounded_intermediates")
    if job.keeps_codes and not job.is_float:  # Of the 8-bit types it takes only this one.
        return lambda src: functional.interpolate(src.view(torch.uint8), size, **options).view(src.dtype)
    return lambda src: functional.interpolate(src, size, **options)


def roi_align(job: TorchJob) -> Run:
    try:
        import torchvision  # No other layer needs it.
    except ImportError:
        job.refuse("roi_align without torchvision")
    options = [job[key] for key in ("pooled", "spatial_scale", "sampling_ratio", "aligned")]
    # Its 16-bit kernels place the samples in 16 bits too.
    wide = torch.promote_types(job.dtype, torch.float32)
    job.case.implementation = "torchvision.roi_align"
    if job.is_narrow:
        job.note_detour("f32")
    # Decoding has scaled the batch index along with the corners.
    restore = job.tensor([1 / job.operands["rois"].scales[0], 1, 1, 1, 1], wide)
    is_scaled = job.operands["rois"].scales != (1,)

    def run(src: Any, rois: Any) -> Any:
        boxes = rois * restore if is_scaled else rois.to(wide)
        return torchvision.ops.roi_align(src.to(wide), boxes, *options).to(src.dtype)

    return run


LAYERS = {each.__name__: each for each in (pooling, resize, roi_align)}
