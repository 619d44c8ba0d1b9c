from collections.abc import Callable
from typing import Any

import torch

from ...kernels.case import Case
from ..job import FLOATS, FP8, Job, holds_values

# From the inputs that change, in order, to `dst` or to all outputs in order.
Run = Callable[..., Any]


class TorchJob(Job):
    def __init__(self, case: Case, settings: dict[str, str], on_cuda: bool) -> None:
        super().__init__(case, "PyTorch", settings)
        self.on_cuda = on_cuda
        self.device = "cuda" if on_cuda else "cpu"
        self.dtype: Any = {"f16": torch.float16, "bf16": torch.bfloat16}.get(self.format, torch.float32)

    def dtype_of(self, operand: str) -> Any:
        return getattr(torch, self.operands[operand].element)

    def tensor(self, values: Any, dtype: Any = None) -> Any:
        return torch.as_tensor(values, dtype=dtype or self.dtype, device=self.device)

    def scales_of(self, name: str) -> Any:
        """In f32, shaped to broadcast over the operand."""
        operand = self.operands[name]
        shape = (-1, *[1] * (len(operand.shape) - 1)) if len(operand.scales) > 1 else ()
        return self.tensor(operand.scales, torch.float32).reshape(shape)

    def note_detour(self, through: str) -> None:
        """The run converts the data itself, so its time is not that of one of PyTorch's kernels for the case's type."""
        self.case.implementation += f", in {through}"

    def uses_onednn(self) -> bool:
        if self.on_cuda or not torch.backends.mkldnn.is_available() or 0 in self.shape("src"):
            return False
        if self.dtype == torch.bfloat16:
            return bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())
        return bool(torch.ops.mkldnn._is_mkldnn_fp16_supported() if self.is_narrow else self.dtype == torch.float32)

    def decoder(self, name: str) -> Run:
        """From an operand's stored numbers to real values of `dtype`."""
        operand, scales, dtype = self.operands[name], self.scales_of(name), self.dtype
        if not holds_values(operand):
            return lambda stored: stored
        if operand.format in FLOATS:
            return lambda stored: stored.to(dtype)
        if not operand.format.startswith(("qasymm", "qs", "f8")):
            self.refuse(f"{self.case.layer} of {operand.format}")
        if operand.zero_point == 0:
            return lambda stored: stored.to(dtype, copy=True).mul_(scales)
        return lambda stored: stored.to(dtype, copy=True).sub_(operand.zero_point).mul_(scales)

    def encoder(self, name: str) -> Run:
        operand, scales, dtype = self.operands[name], self.scales_of(name), self.dtype_of(name)
        if operand.format in FLOATS or not holds_values(operand):
            return lambda real: real.to(dtype)
        if operand.format in FP8:
            largest = torch.finfo(dtype).max  # PyTorch's own casts do not saturate.
            return lambda real: (real / scales).clamp_(-largest, largest).to(dtype)
        limits = torch.iinfo(dtype)
        return lambda real: (real / scales).round_().add_(operand.zero_point).clamp_(limits.min, limits.max).to(dtype)
