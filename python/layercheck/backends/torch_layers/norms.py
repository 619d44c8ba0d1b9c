from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

from .functions import activation_after
from .torch_job import Run, TorchJob


def after_residual(job: TorchJob, normalize: Run) -> Run:
    if not job["residual"]:
        return normalize

    def run(src: Any, residual: Any) -> Any:
        total = src + residual
        return normalize(total), total

    return run


def rms_norm(job: TorchJob, scale: Any) -> Run:
    shape, epsilon = scale.shape, job["epsilon"]
    return after_residual(job, lambda src: functional.rms_norm(src, shape, scale, epsilon))


def layer_norm(job: TorchJob, scale: Any, bias: Any = None) -> Run:
    shape, epsilon = scale.shape, job["epsilon"]
    return after_residual(job, lambda src: functional.layer_norm(src, shape, scale, bias, epsilon))


def group_norm(job: TorchJob, scale: Any, bias: Any) -> Run:
    if 0 in job.shape("src")[1:]:
        job.refuse("group_norm of empty groups")
    groups, epsilon, function = job["groups"], job["epsilon"], activation_after(job)
    if job.on_cuda:
        job.declare_if_narrow("rounded_intermediates")  # Each group's statistics are stored in the data's type.
    return lambda src: function(torch.group_norm(src, groups, scale, bias, epsilon))


LAYERS: dict[str, Callable[..., Run]] = {"rms_norm": rms_norm, "layer_norm": layer_norm, "group_norm": group_norm}
