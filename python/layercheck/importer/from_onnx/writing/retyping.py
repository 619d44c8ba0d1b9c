"""A layer in another type than the model's, for --dtype."""

import functools
from dataclasses import replace

from ..layers.layer import BYTES, FIXED, FLOATS, OUTPUTS, Layer, Quantization
from ..layers.quantization import WEIGHTED, has_8_bit_form, with_integer_bias
from ..layers.requantizing import in_bytes, real_values

ALIASES = {
    "f32": "fp32 float32 float",
    "f16": "fp16 float16 half",
    "bf16": "bfloat16",
    "qasymm8": "u8 uint8 quint8",
    "qasymm8_signed": "s8 int8 qint8",
    "qs8": "",
    "qs16": "",
}
DTYPES = {alias: name for name, aliases in ALIASES.items() for alias in [name, *aliases.split()]}


def has_type(layer: Layer, dtype: str) -> bool:
    if dtype in BYTES:
        has_blocks = any(each.format not in (FIXED, *FLOATS, *BYTES) for each in layer.operands.values())
        return (has_8_bit_form(layer) or layer.kind == "roi_align") and not has_blocks
    return layer.kind != "convert" if dtype in FLOATS else layer.kind == "softmax"


def retyped(layer: Layer, dtype: str, saves_data: bool) -> Layer:
    """A layer that lacks the type stays as it is, and so do the low-bit operands of a float layer."""
    was_8_bit = layer.dst.format in BYTES or (layer.dst.format == FIXED and layer.first.format in BYTES)
    if not has_type(layer, dtype) or (was_8_bit and layer.dst.format == dtype):
        return layer
    operands = dict(layer.operands)
    has_bias = layer.kind in WEIGHTED and "bias" in operands
    if was_8_bit and has_bias:
        bias, src, weights = operands["bias"], layer.first.quantization, operands["weights"].quantization
        scaled = Quantization(src.scales * weights.scales, 0) if src and weights else None
        operands["bias"] = replace(bias, format="qasymm8", quantization=scaled)
    for role, operand in operands.items():
        if operand.format == FIXED or (dtype in FLOATS and operand.format not in FLOATS and not was_8_bit):
            continue
        if dtype in FLOATS or role == "bias":
            values = functools.partial(real_values, operand)
            operands[role] = operand.computed(values, format=dtype, quantization=None)
        else:
            is_needed = operand.is_known or (has_bias and role == "src")
            is_saved = dtype in BYTES and role not in OUTPUTS and (operand.is_setting or (saves_data and is_needed))
            operands[role] = in_bytes(operand, dtype, is_saved)
    result = replace(layer, operands=operands)
    return with_integer_bias(result) if dtype in BYTES else result
