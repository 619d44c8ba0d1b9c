"""Each computes a case's `dst` from its params and its inputs, or gives None if it lacks the layer in that type."""

import os
import re
import warnings
from functools import partial
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from scripts.frameworks.description import Layer, Settings

DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}


def on_pytorch(layer: Layer, params: Settings, inputs: dict[str, Any], device: str = "cpu") -> Any:
    tensors = {name: torch.from_numpy(array).to(device) for name, array in inputs.items()}
    dtype = DTYPES[params["dtype"]]
    tensors = {name: each.to(dtype) if each.is_floating_point() else each for name, each in tensors.items()}
    output = layer.in_pytorch(params, **tensors)
    output = output["dst"] if isinstance(output, dict) else output
    if output is None:
        return None
    return (output.float() if output.is_floating_point() else output.int()).cpu().numpy()


def on_pytorch_cuda(layer: Layer, params: Settings, inputs: dict[str, Any]) -> Any:
    """By default cuDNN cuts f32 to TF32, and cuBLAS may join the parts of a split sum in 16 bits."""
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
    return on_pytorch(layer, params, inputs, "cuda")


def on_onnxruntime(layer: Layer, params: Settings, inputs: dict[str, Any]) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime  # A GPU host need not have these two.
    from onnx import helper, numpy_helper

    # The CPU provider has no bf16 arithmetic.
    operator = None if params["dtype"] == "bf16" else layer.in_onnx(params, **inputs)
    if operator is None:
        return None
    names = ["" if array is None else f"input{index}" for index, array in enumerate(operator.inputs)]
    arrays = {name: array for name, array in zip(names, operator.inputs, strict=True) if name}
    fixed = [] if operator.first_constant is None else names[operator.first_constant :]
    constants = [numpy_helper.from_array(arrays.pop(name), name) for name in fixed if name]
    described = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        for name, array in arrays.items()
    ]
    node = helper.make_node(operator.name, names, ["dst"], domain=operator.domain, **operator.attributes)
    graph = helper.make_graph([node], "case", described, [helper.make_empty_tensor_value_info("dst")], constants)
    opsets = [helper.make_opsetid("", operator.opset), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=11)
    session = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
    return session.run(None, arrays)[0]


def on_attention_back_end(back_end: Any, engine: Any, layer: Layer, params: Settings, inputs: dict[str, Any]) -> Any:
    """Leaves scaled_dot_product_attention only that back end."""
    if params["layer"] != "attention" or params["softcap"]:
        return None
    try:
        with sdpa_kernel(back_end), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Each back end says why it was not used.
            return engine(layer, params, inputs)
    except RuntimeError as error:
        if not re.search("No available kernel|No viable backend|No execution plans", str(error)):
            raise
        return None


ENGINES: dict[str, Any] = {
    "pytorch": on_pytorch,
    "onnxruntime": on_onnxruntime,
    "pytorch_cuda": on_pytorch_cuda,
    "sdpa_cpu_flash": partial(on_attention_back_end, SDPBackend.FLASH_ATTENTION, on_pytorch),
    "sdpa_cpu_math": partial(on_attention_back_end, SDPBackend.MATH, on_pytorch),
    "sdpa_cuda_flash": partial(on_attention_back_end, SDPBackend.FLASH_ATTENTION, on_pytorch_cuda),
    "sdpa_cuda_cudnn": partial(on_attention_back_end, SDPBackend.CUDNN_ATTENTION, on_pytorch_cuda),
    "sdpa_cuda_efficient": partial(on_attention_back_end, SDPBackend.EFFICIENT_ATTENTION, on_pytorch_cuda),
    "sdpa_cuda_math": partial(on_attention_back_end, SDPBackend.MATH, on_pytorch_cuda),
}
