from typing import Any

import numpy as np
import torch
from torch.nn import functional
from torch.nn.attention.bias import causal_lower_right

from scripts.frameworks.description import Dice, Layer, Operator, Settings


def draw(dice: Dice) -> Settings:
    kv_heads, head_size = dice.randint(1, 3), dice.choice([1, 3, 8, 20, 32])
    formats = ["f16", "f8e4m3", "f8e5m2", *(["q8_0"] if head_size == 32 else [])]
    options = {
        "scale": dice.choice([0.25, 1.5]),
        "window": dice.randint(1, 12),
        "softcap": dice.choice([2, 30]),
        "mask": dice.choice(["boolean", "additive"]),
        "ragged": True,
        "page_size": dice.choice([1, 4, 16]),
        "types": {"k": dice.choice(formats), "v": dice.choice(formats[:3])},
    }
    return {
        "batch": dice.randint(1, 5),
        "heads": kv_heads * dice.randint(1, 3),
        "kv_heads": kv_heads,
        "queries": dice.randint(1, 12),
        "keys": dice.randint(1, 40),
        "head_size": head_size,
        "value_size": dice.choice([head_size, 5]),
        "causal": dice.choice(["none", "top_left", "bottom_right"]),
    } | {name: value for name, value in options.items() if dice.random() < 0.35}


def band(params: Settings, keys: int) -> Any:
    """True where `causal` and `window` let a query see a key."""
    diagonal = keys - params["queries"] if params["causal"] == "bottom_right" else 0
    visible = torch.ones(params["queries"], keys, dtype=torch.bool)
    if params["causal"] != "none":
        visible = visible.tril(diagonal)
    if params["window"]:
        visible = visible.tril(diagonal + params["window"] - 1).triu(diagonal - params["window"] + 1)
    return visible


def bias_of(params: Settings, q: Any, keys: int, mask: Any) -> Any:
    visible = band(params, keys).to(q.device)
    if mask is not None and mask.dtype == torch.bool:
        visible, mask = visible & mask, None
    return torch.where(visible, q.new_zeros(()) if mask is None else mask, -torch.inf)


def attend(params: Settings, q: Any, k: Any, v: Any, mask: Any) -> Any:
    queries, keys, scale = q.shape[2], k.shape[2], float(np.float32(params["scale"]))
    if keys == 0:
        return q.new_zeros(*q.shape[:3], v.shape[3])
    if cap := params["softcap"]:  # The fused operator has none.
        k, v = (each.repeat_interleave(q.shape[1] // k.shape[1], 1) for each in (k, v))
        scores = cap * torch.tanh(q @ k.mT * scale / cap) + bias_of(params, q, keys, mask)
        return scores.softmax(-1).nan_to_num(0) @ v

    # Some back ends take no mask, so the causal forms go without one where they can.
    options: Settings = {"scale": scale, "enable_gqa": q.shape[1] != k.shape[1]}
    is_from_end = params["causal"] == "bottom_right" and queries != keys
    if mask is not None or params["window"] or (is_from_end and queries > keys):
        options["attn_mask"] = bias_of(params, q, keys, mask)
    elif is_from_end and queries > 1:
        options["attn_mask"] = causal_lower_right(queries, keys)
    else:
        options["is_causal"] = params["causal"] != "none" and not is_from_end
    return functional.scaled_dot_product_attention(q, k, v, **options)


def in_pytorch(
    params: Settings, q: Any, k: Any, v: Any, mask: Any = None, lengths: Any = None, block_table: Any = None
) -> Any:
    if block_table is not None:
        k, v = (cache[block_table.long()].transpose(1, 2).flatten(2, 3)[:, :, : params["keys"]] for cache in (k, v))
    if lengths is None:
        return attend(params, q, k, v, mask)
    sequences = [
        attend(params, q[[i]], k[[i], :, :end], v[[i], :, :end], None if mask is None else mask[[i], :, :, :end])
        for i, end in enumerate(lengths.tolist())
    ]
    return torch.cat(sequences)


def in_onnx(params: Settings, q: Any, k: Any, v: Any, mask: Any = None, **indices: Any) -> Operator | None:
    if indices:
        return None
    is_causal = params["causal"] == "top_left" and not params["window"]
    if not is_causal and (params["causal"] != "none" or params["window"]):
        given = None if mask is None else torch.from_numpy(mask)
        mask = bias_of(params, torch.from_numpy(q), params["keys"], given).numpy()
    attributes = {"scale": float(params["scale"]), "softcap": float(params["softcap"]), "is_causal": int(is_causal)}
    return Operator("Attention", [q, k, v, mask], attributes)


def declares(framework: str, params: Settings) -> list[str]:
    is_unfused = params["softcap"] or framework == "onnxruntime"
    words = ["rounded_intermediates"] if is_unfused and params["dtype"] != "f32" else []
    return [*words, "truncating_accumulator"] if "cuda" in framework and "math" not in framework else words


LAYERS = {"attention": Layer(draw, in_pytorch, in_onnx, declares=declares)}
