"""Attention, and the rotary embedding before it."""

import functools
import re
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.attention.bias import causal_lower_right

from .torch_job import Run, TorchJob

SDPA_KERNELS = {
    "flash": SDPBackend.FLASH_ATTENTION,
    "cudnn": SDPBackend.CUDNN_ATTENTION,
    "efficient": SDPBackend.EFFICIENT_ATTENTION,
    "math": SDPBackend.MATH,
}


def masking(job: TorchJob, keys: int) -> Run:
    """From the input `mask` or None to all that is added to the scores."""
    has_band = job["causal"] != "none" or job["window"]
    zero, hidden = job.tensor(0), job.tensor(-torch.inf)
    band = torch.where(job.tensor(job.visible_keys(keys), torch.bool), zero, hidden) if has_band else zero
    if job["mask"] == "boolean":
        return lambda mask: torch.where(mask, band, hidden)
    return lambda mask: band if mask is None else mask + band if has_band else mask


def attend_to(job: TorchJob, keys: int) -> Run:
    """For sequences of that length, from q, k, v and mask."""
    queries, scale, cap, sharers = job["queries"], job["scale"], job["softcap"], job["heads"] // job["kv_heads"]
    if keys == 0 or 0 in job.shape("dst"):
        return lambda q, k, v, mask: q.new_zeros(*q.shape[:3], v.shape[3])
    if cap:
        bias = masking(job, keys)

        def unfused(q: Any, k: Any, v: Any, mask: Any) -> Any:
            scores = cap * torch.tanh(q @ k.repeat_interleave(sharers, 1).mT * scale / cap) + bias(mask)
            return scores.softmax(-1).masked_fill(scores.isneginf().all(-1, True), 0) @ v.repeat_interleave(sharers, 1)

        return unfused

    fused = functools.partial(functional.scaled_dot_product_attention, scale=scale, enable_gqa=sharers > 1)
    # Some kernels take no mask, so the causal forms go without one where they can.
    is_from_end = job["causal"] == "bottom_right" and queries != keys
    if job["mask"] != "none" or job["window"] or (is_from_end and queries > 1 and (queries > keys or not job.on_cuda)):
        bias = masking(job, keys)
        return lambda q, k, v, mask: fused(q, k, v, bias(mask))
    band = causal_lower_right(queries, keys) if is_from_end and queries > 1 else None
    is_causal = job["causal"] != "none" and not is_from_end
    return lambda q, k, v, mask: fused(q, k, v, band, is_causal=is_causal)


def only_with(job: TorchJob, kernel: str, run: Run) -> Run:
    def forced(*inputs: Any) -> Any:
        try:
            with sdpa_kernel(SDPA_KERNELS[kernel]), warnings.catch_warnings():
                warnings.simplefilter("ignore")  # Each kernel says why it was not used.
                return run(*inputs)
        except RuntimeError as error:
            if re.search("No available kernel|No viable backend|No execution plans", str(error)):
                job.refuse(f"{kernel} attention for this case")
            raise

    return forced


def attention(job: TorchJob) -> Run:
    keys, kernel = job["keys"], job.settings.get("torch.sdpa")
    job.case.implementation = f"torch.sdpa/{kernel}" if kernel else "torch.sdpa"
    if job["softcap"]:
        if kernel:
            job.refuse("fused attention with a softcap")
        job.case.implementation = "torch.attention, unfused"
        job.declare_if_narrow("rounded_intermediates")
    if job.on_cuda and (job.is_narrow or not job["softcap"]) and kernel != "math":
        job.declare("truncating_accumulator")
    attend = functools.cache(functools.partial(attend_to, job))
    present = [name in job.operands for name in ("mask", "lengths", "block_table")]

    def run(q: Any, k: Any, v: Any, *optional: Any) -> Any:
        given = iter(optional)
        mask, lengths, block_table = (next(given) if is_there else None for is_there in present)
        if block_table is not None:
            k, v = (cache[block_table].transpose(1, 2).flatten(2, 3)[:, :, :keys] for cache in (k, v))
        if lengths is None or len(q) == 0:
            return attend(keys)(q, k, v, mask)
        # Unused rows hold NaN, which no mask would hide.
        return torch.cat(
            [
                attend(end)(
                    q[i, None],
                    k[i, None, :, :end],
                    v[i, None, :, :end],
                    None if mask is None else mask[i, None, ..., :end],
                )
                for i, end in enumerate(lengths.tolist())
            ]
        )

    return only_with(job, kernel, run) if kernel else run


def rope(job: TorchJob, cos: Any = None, sin: Any = None) -> Run:
    """As models write it, with every step in the data's type."""
    job.declare_if_narrow("rounded_intermediates")
    if cos is None:
        cos, sin = map(job.tensor, job.rope_tables())
    size = 2 * cos.shape[-1]
    side, pairs = (-1, (size // 2, 2)) if job["interleaved"] else (-2, (2, size // 2))

    def run(src: Any, positions: Any = None) -> Any:
        c, s = ((table if positions is None else table[positions])[:, None] for table in (cos, sin))
        one, other = src[..., :size].unflatten(3, pairs).unbind(side)
        turned = torch.stack([one * c - other * s, other * c + one * s], side).flatten(3)
        return turned if size == src.shape[3] else torch.cat([turned, src[..., size:]], 3)

    return run


LAYERS: dict[str, Callable[..., Run]] = {"attention": attention, "rope": rope}
