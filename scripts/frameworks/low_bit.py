"""Each framework's own low-bit products, from the stored bytes of a dump."""

from typing import Any

import numpy as np
import torch

from scripts.frameworks.description import Operator, Settings

FP8_TYPES = {"f8e4m3": torch.float8_e4m3fn, "f8e5m2": torch.float8_e5m2}


def stored(params: Settings, name: str, rows: int) -> Any:
    return np.fromfile(params["dump"] / f"{name}.bin", np.uint8).reshape(rows, -1)


def int4_block(params: Settings) -> int:
    return int(params["types"]["weights"].split(":")[1])


def low_bit_declarations(framework: str, params: Settings) -> list[str]:
    if framework == "onnxruntime":
        return list(params.get("declares") or [])
    on_gpu = framework == "pytorch_cuda"
    if params["types"]["weights"] in FP8_TYPES:
        return ["fp8_accumulator"] if on_gpu else []
    return (["rounded_weights"] if params["dtype"] == "bf16" else []) + (["truncating_accumulator"] if on_gpu else [])


def fp8_product(params: Settings, src: Any) -> Any:
    factors = [
        torch.from_numpy(stored(params, name, rows)).to(src.device).view(FP8_TYPES[params["types"][name]])
        for name, rows in (("src", len(src)), ("weights", params["out_features"]))
    ]
    scales = [torch.tensor(float(params["quant"][name]["scale"]), device=src.device) for name in ("src", "weights")]
    return torch._scaled_mm(factors[0], factors[1].T, *scales, out_dtype=src.dtype)


def int4_product(params: Settings, src: Any) -> Any:
    pairs = torch.from_numpy(stored(params, "weights", params["out_features"])).to(src.device)
    scales = torch.from_numpy(np.load(params["dump"] / "weights_scales.npy")).to(src).T
    scales_and_zeros = torch.stack([scales, torch.zeros_like(scales)], -1).contiguous()
    if src.is_cuda:
        packed = torch._convert_weight_to_int4pack(pairs << 4 | pairs >> 4, 2)
        return torch._weight_int4pack_mm(src, packed, int4_block(params), scales_and_zeros)
    codes = torch.stack([pairs & 15, pairs >> 4], -1).flatten(1).int()
    packed = torch._convert_weight_to_int4pack_for_cpu(codes, 1)
    return torch._weight_int4pack_mm_for_cpu(src, packed, int4_block(params), scales_and_zeros)


def low_bit_product(params: Settings, src: Any) -> Any:
    if params["bias"] or params.get("declares"):
        return None
    if params["types"]["weights"] in FP8_TYPES:
        return fp8_product(params, src)
    has_whole_blocks = src.shape[-1] % int4_block(params) == 0 and not params["types"]["weights"].endswith(":zp")
    return int4_product(params, src) if has_whole_blocks and (params["dtype"] == "bf16" or not src.is_cuda) else None


def low_bit_product_in_onnx(params: Settings, src: Any, bias: Any) -> Operator | None:
    """A case that declares int8 activations asks for them."""
    if params["types"]["weights"] in FP8_TYPES:
        return None
    outputs, block = params["out_features"], int4_block(params)
    codes = stored(params, "weights", outputs).reshape(outputs, -1, block // 2)
    scales = np.load(params["dump"] / "weights_scales.npy").astype(src.dtype)
    zero_points = stored(params, "weights_zero_points", outputs) if params["types"]["weights"].endswith(":zp") else None
    level = 4 if params.get("declares") else 1
    sizes = {"K": src.shape[-1], "N": outputs, "bits": 4, "block_size": block, "accuracy_level": level}
    return Operator("MatMulNBits", [src, codes, scales, zero_points, None, bias], sizes, "com.microsoft", 1)
