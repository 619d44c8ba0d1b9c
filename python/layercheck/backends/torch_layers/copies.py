"""The layers that move values. What they return may be a view, whose copy into `dst` is the work."""

from typing import Any

import numpy
import torch
from torch.nn import functional

from .torch_job import Run, TorchJob


def convert(job: TorchJob) -> Run:
    return lambda src: src


def reshape(job: TorchJob) -> Run:
    shape = job.shape("dst")
    return lambda src: src.reshape(shape)


def permute(job: TorchJob) -> Run:
    order = job["order"]
    return lambda src: src.permute(order)


def concatenate(job: TorchJob) -> Run:
    axis = job["axis"]
    return lambda *inputs: torch.cat(inputs, axis)


def gather(job: TorchJob) -> Run:
    axis, shape = job["axis"], job.shape("dst")
    if job["negative_indices"]:
        return lambda src, indices: src[(slice(None),) * axis + (indices,)]
    return lambda src, indices: src.index_select(axis, indices.flatten()).reshape(shape)


def sliced(job: TorchJob) -> Run:
    """PyTorch has no negative steps, so those are a forward slice and a flip."""
    shape, count = job.shape("src"), len(job["starts"])
    parts, flipped = [slice(None)] * len(shape), []
    for axis, start, end, step in zip(
        job.chosen_axes(count), job["starts"], job["ends"], job["steps"] or [1] * count, strict=True
    ):
        # Before the first element, ONNX starts a backward slice at 0, where Python's is empty.
        chosen = range(shape[axis])[max(start, -shape[axis]) : end : step]
        if step < 0:
            chosen = chosen[::-1]
            flipped.append(axis)
        parts[axis] = slice(chosen[0], chosen[-1] + 1, min(chosen.step, shape[axis])) if chosen else slice(0, 0)
    index = tuple(parts)
    return (lambda src: src[index].flip(flipped)) if flipped else (lambda src: src[index])


def pad(job: TorchJob) -> Run:
    shape, pads = job.shape("src"), job["pads"]
    borders = {axis: pads[i :: len(pads) // 2] for i, axis in enumerate(job.chosen_axes(len(shape)))}
    last_first = [side for axis in reversed(range(len(shape))) for side in borders.get(axis, (0, 0))]
    if job["mode"] == "constant":
        value = job.tensor(job.pad_value()).item()  # Rounded, so it may be infinite.
        return lambda src: functional.pad(src, last_first, value=value)
    if len(shape) == 4 and not any(last_first[4:]) and 0 <= min(pads) <= max(pads) < min(shape[2:]) and job.is_float:
        mode = {"edge": "replicate", "wrap": "circular"}.get(job["mode"], job["mode"])
        return lambda src: functional.pad(src, last_first[:4], mode)

    # PyTorch repeats only short borders, of the last axes.
    sources = {
        axis: job.tensor(
            numpy.pad(
                numpy.arange(max(-before, 0), shape[axis] + min(after, 0)), (max(before, 0), max(after, 0)), job["mode"]
            ),
            torch.long,
        )
        for axis, (before, after) in borders.items()
        if before or after
    }

    def run(src: Any) -> Any:
        for axis, indices in sources.items():
            src = src.index_select(axis, indices)
        return src

    return run


LAYERS = {each.__name__: each for each in (convert, reshape, permute, concatenate, gather, pad)} | {"slice": sliced}
