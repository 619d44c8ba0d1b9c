"""Each layer in PyTorch.

A module's LAYERS has a function for each of its layers. It takes a TorchJob and the constants, as real values of the
job's dtype, does what can be done beforehand, and returns a Run. The functions in `quantized` take stored numbers.
"""

from collections.abc import Callable
from typing import Any

from . import attention, convolutions, copies, functions, images, norms, products, quantized
from .torch_job import Run, TorchJob

LAYERS: dict[str, Callable[..., Run]] = {
    **attention.LAYERS,
    **convolutions.LAYERS,
    **copies.LAYERS,
    **functions.LAYERS,
    **images.LAYERS,
    **norms.LAYERS,
    **products.LAYERS,
}


def prepare_case(job: TorchJob, constants: dict[str, Any]) -> Run:
    layer = job.case.layer
    job.case.implementation = f"torch.{layer}"
    if job.keeps_codes or (job.is_float and len(job.formats) == 1):
        return LAYERS[layer](job, **constants)
    if not job.is_float and layer in quantized.LAYERS:
        return quantized.LAYERS[layer](job, **constants)

    compute = LAYERS[layer](job, **{name: job.decoder(name)(stored) for name, stored in constants.items()})
    job.note_detour("f32")
    decoders = [job.decoder(name) for name, each in job.operands.items() if each.role == "input"]
    encoders = [job.encoder(name) for name, each in job.operands.items() if each.role == "output"]

    def run(*inputs: Any) -> Any:
        real = compute(*(decode(stored) for decode, stored in zip(decoders, inputs, strict=True)))
        if len(encoders) == 1:
            return encoders[0](real)
        return tuple(encode(each) for encode, each in zip(encoders, real, strict=True))

    return run
