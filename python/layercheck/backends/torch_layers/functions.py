"""Activations, and the other layers that map or reduce values."""

from typing import Any

import torch
from torch.nn import functional

from .torch_job import Run, TorchJob

SINGLE_OPERATORS: dict[str, Run] = {
    "identity": lambda x: x,
    "relu": torch.relu,
    "sigmoid": torch.sigmoid,
    "softplus": lambda x: functional.softplus(x, threshold=50),
    "hard_swish": functional.hardswish,
    "gelu": functional.gelu,
    "gelu_tanh": lambda x: functional.gelu(x, approximate="tanh"),
    **{name: getattr(torch, name) for name in ("abs", "square", "sqrt", "exp", "log", "rsqrt", "erf", "sin", "cos")},
}
BINARY = {"min": "minimum", "max": "maximum"}
REDUCTIONS = {"max": "amax", "min": "amin"}


def activation_of(job: TorchJob) -> Run:
    name, a, b = job["activation"], job["activation_a"], job["activation_b"]
    # In 16 bits, PyTorch's CPU erf is 1 less a short polynomial. Near 0 that is off by up to 5 steps of f16.
    if name == "erf" and not job.on_cuda:
        job.declare_if_narrow("approximate_functions")
    if name in SINGLE_OPERATORS:
        return SINGLE_OPERATORS[name]
    match name:
        case "clip":
            return lambda x: x.clamp(a, b)
        case "leaky_relu" | "elu":
            operator = getattr(functional, name)
            return lambda x: operator(x, a)
        case "tanh" if a == b == 1:
            return lambda x: x.tanh()
        case "swish" if a == 1:
            return lambda x: functional.silu(x)
        case "hard_sigmoid" if abs(6 * a - 1) < 1e-7 and b == 0.5 and job.dtype != torch.float64:
            return lambda x: functional.hardsigmoid(x)
    formulas: dict[str, Run] = {
        "tanh": lambda x: a * torch.tanh(b * x),
        "swish": lambda x: x * torch.sigmoid(a * x),
        "hard_sigmoid": lambda x: (a * x + b).clamp(0, 1),
        "linear": lambda x: a * x + b,
    }
    formula = formulas[name]
    if not job.is_narrow:
        return formula
    job.note_detour("f32" if job.case.layer == "activation" else "f32 for the activation")
    return lambda x: formula(x.float()).to(x.dtype)


def activation_after(job: TorchJob) -> Run:
    """For a layer's activation that runs as an operator of its own."""
    if job["activation"] not in ("identity", "relu", "abs"):
        job.declare_stored_before_activation()
    return activation_of(job)


def activation(job: TorchJob) -> Run:
    function = activation_of(job)
    return lambda src: function(src)


def glu(job: TorchJob) -> Run:
    function = activation_after(job)
    return lambda gate, up: function(gate) * up


def elementwise(job: TorchJob) -> Run:
    operator, function = getattr(torch, BINARY.get(job["op"], job["op"])), activation_after(job)
    return lambda a, b: function(operator(a, b))


def softmax(job: TorchJob) -> Run:
    operator: Any = torch.log_softmax if job["log"] else torch.softmax
    axis, beta = job["axis"], job["beta"]
    # PyTorch's CPU softmax stores some exponentials, and log-softmax its sum, in the data's own type.
    if not job.on_cuda and beta == 1:
        job.declare_if_narrow("softmax_f16_exp")
    if beta == 1:
        return lambda src: operator(src, axis)
    job.declare("softmax_scales_first")
    if job.is_narrow:
        job.note_detour("f32")
    wide = torch.promote_types(job.dtype, torch.float32)
    return lambda src: operator(beta * src.to(wide), axis).to(src.dtype)


def reduce(job: TorchJob) -> Run:
    axes, shape = sorted(job.chosen_axes(0)), job.shape("dst")
    if job["op"] == "argmax":
        run_of = list(range(axes[0], axes[0] + len(axes)))
        return lambda src: src.movedim(axes, run_of).flatten(axes[0], run_of[-1]).argmax(axes[0]).int().reshape(shape)
    if job["op"] in REDUCTIONS and any(job.shape("src")[axis] == 0 for axis in axes):
        job.refuse("extreme of no values")
    operator = getattr(torch, REDUCTIONS.get(job["op"], job["op"]))
    return lambda src: operator(src, axes, True).reshape(shape)


LAYERS = {each.__name__: each for each in (activation, glu, elementwise, softmax, reduce)}
