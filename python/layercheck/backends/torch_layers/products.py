"""Matrix products of floats."""

from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

from .functions import activation_after
from .torch_job import Run, TorchJob

# oneDNN's names, and how many arguments each takes.
POST_OPS = {"identity": ("none", 0), "relu": ("relu", 0), "clip": ("hardtanh", 2), "leaky_relu": ("leaky_relu", 1)}
# Up to here, BLAS is done before oneDNN has found its kernel.
MOST_PRODUCTS_FOR_BLAS = 2**18


def post_op(job: TorchJob) -> tuple[tuple[str, list[float], str], Run]:
    """The part of the activation that oneDNN applies, and the function for the rest."""
    if job["activation"] not in POST_OPS:
        return ("none", [], ""), activation_after(job)
    name, count = POST_OPS[job["activation"]]
    return (name, [job["activation_a"], job["activation_b"]][:count], ""), lambda sums: sums


def declare_tensor_cores(job: TorchJob) -> None:
    if job.on_cuda:
        job.declare_if_narrow("truncating_accumulator")
    # PyTorch adds it to what cuDNN has stored, and for some sizes to what cuBLAS has.
    if job.on_cuda and "bias" in job.operands:
        job.declare_if_narrow("rounded_before_bias")


def fully_connected(job: TorchJob, weights: Any, bias: Any = None) -> Run:
    """On the CPU the weights are packed, as torch.compile does for a frozen model."""
    rows, shape = job.matrix_shapes()[0], job.shape("dst")
    is_brief = not job.is_narrow and rows[0] * weights.numel() <= MOST_PRODUCTS_FOR_BLAS
    if job.uses_onednn() and not is_brief:
        job.case.implementation = "torch.mkldnn.linear"
        packed = torch.ops.mkldnn._reorder_linear_weight(weights, rows[0])
        fused, rest = post_op(job)
        operator = torch.ops.mkldnn._linear_pointwise.default
        return lambda src: rest(operator(src.reshape(rows), packed, bias, *fused)).view(shape)
    declare_tensor_cores(job)
    function = activation_after(job)
    return lambda src: function(functional.linear(src.reshape(rows), weights, bias)).view(shape)


def oriented(job: TorchJob, multiply: Run) -> Run:
    turn_a, turn_b = job["transpose_a"], job["transpose_b"]
    return lambda a, b, c=None: multiply(a.mT if turn_a else a, b.mT if turn_b else b, c)


def gemm(job: TorchJob) -> Run:
    declare_tensor_cores(job)
    alpha, beta, batch = job["alpha"], job["beta"], job["batch"]
    if alpha == 1 and beta == 0:
        return oriented(job, lambda a, b, c: a @ b)
    unread = job.tensor(0)

    def scaled(a: Any, b: Any, c: Any) -> Any:
        c = unread if c is None else c
        if batch == 1:
            return torch.addmm(c, a, b, alpha=alpha, beta=beta)
        return torch.baddbmm(c, a.expand(batch, -1, -1), b.expand(batch, -1, -1), alpha=alpha, beta=beta)

    return oriented(job, scaled)


LAYERS: dict[str, Callable[..., Run]] = {"fully_connected": fully_connected, "gemm": gemm}
