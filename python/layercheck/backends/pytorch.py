"""The backends `torch`, `torch:cuda` and `torch:cuda:N`."""

from typing import Any

import torch

from ..kernels.case import Absent, Case, prepared
from ..kernels.problem import KernelError
from .torch_layers import LAYERS, prepare_case
from .torch_layers.attention import SDPA_KERNELS
from .torch_layers.torch_job import Run, TorchJob

SELECTOR: str = globals()["SELECTOR"]
SETTINGS: dict[str, str] = globals()["SETTINGS"]

ARRAYS = "torch"
DEVICE = SELECTOR or "cpu"
VERSION = f"PyTorch {torch.__version__}"

if DEVICE != "cpu" and DEVICE.partition(":")[0] != "cuda":
    raise Absent("there are torch, torch:cuda and torch:cuda:N")
if SETTINGS.get("torch.sdpa", "math") not in SDPA_KERNELS:
    raise KernelError(f"torch.sdpa must be one of {', '.join(SDPA_KERNELS)}")
if DEVICE != "cpu" and torch.cuda.is_available():
    VERSION += f", cuDNN {torch.backends.cudnn.version()}"
    torch.backends.cudnn.benchmark = True
    # By default cuDNN cuts f32 to TF32, and cuBLAS may join the parts of a split sum in 16 bits.
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False


@prepared
def any_layer(case: Case, **given: Any) -> Run:
    constants = {name: given[name] for name, operand in case.operands.items() if operand.role == "constant"}
    return prepare_case(TorchJob(case, SETTINGS, on_cuda=DEVICE != "cpu"), constants)


globals().update(dict.fromkeys(LAYERS, any_layer))
