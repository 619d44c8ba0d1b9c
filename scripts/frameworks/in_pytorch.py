"""A case as one PyTorch operator."""

from typing import Any

import torch
import torchvision
from torch.nn import functional

DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
ACTIVATIONS = {
    "relu": functional.relu,
    "clip": torch.clamp,
    "leaky_relu": functional.leaky_relu,
    "elu": functional.elu,
    "sigmoid": torch.sigmoid,
    "tanh": lambda x, *_: torch.tanh(x),
    "softplus": functional.softplus,
    "hard_swish": functional.hardswish,
    "gelu": functional.gelu,
    "abs": torch.abs,
    "sqrt": torch.sqrt,
}


def gemm(params: dict[str, Any], a: Any, b: Any, c: Any = None) -> Any:
    a = a.mT if params["transpose_a"] else a
    b = b.mT if params["transpose_b"] else b
    return a @ b if c is None else torch.addmm(c, a, b, alpha=params["alpha"], beta=params["beta"])


def convolution(params: dict[str, Any], src: Any, weights: Any, bias: Any = None) -> Any:
    top, left, bottom, right = params["pad"]
    padded = functional.pad(src, (left, right, top, bottom))
    return functional.conv2d(padded, weights, bias, params["stride"], 0, params["dilation"], params["groups"])


def apply(params: dict[str, Any], tensors: list[Any]) -> Any:
    match params["layer"]:
        case "softmax":
            return (torch.log_softmax if params["log"] else torch.softmax)(tensors[0], params["axis"])
        case "fully_connected":
            return functional.linear(tensors[0].flatten(1), *tensors[1:])
        case "gemm":
            return gemm(params, *tensors)
        case "activation":
            name, *numbers = params["activation"].split(":")
            return ACTIVATIONS[name](tensors[0], *map(float, numbers))
        case "concatenate":
            return torch.cat(tensors, params["axis"])
        case "permute":
            return tensors[0].permute(params["order"])
        case "roi_align":
            options = [params[key] for key in ("pooled", "spatial_scale", "sampling_ratio", "aligned")]
            return torchvision.ops.roi_align(*tensors, *options)
        case "convolution":
            return convolution(params, *tensors)
    return None


def compute(params: dict[str, Any], inputs: dict[str, Any], device: str = "cpu") -> Any:
    output = apply(params, [torch.from_numpy(array).to(device, DTYPES[params["dtype"]]) for array in inputs.values()])
    return None if output is None else output.float().cpu().numpy()


def compute_on_cuda(params: dict[str, Any], inputs: dict[str, Any]) -> Any:
    """By default cuDNN cuts f32 to TF32, and cuBLAS may join the parts of a split sum in 16 bits."""
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
    return compute(params, inputs, "cuda")
