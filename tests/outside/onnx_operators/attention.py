import numpy as np

from onnx_operators.common import Inexpressible, run_layer


def with_heads_apart(array, heads):
    return array if array.ndim == 4 else array.reshape(*array.shape[:2], heads, -1).swapaxes(1, 2)


def alignment_and_window(node, offset_from_end):
    """`offset_from_end` is None if the first query lies at the first key."""
    left, right = node.get("left_window_size", -1), node.get("right_window_size", -1)
    window = {"window": left + 1} if left >= 0 else {}
    if node.get("is_causal") or right == 0:
        if offset_from_end:
            raise Inexpressible("a causal diagonal through neither corner")
        return {"causal": "top_left" if offset_from_end is None else "bottom_right", **window}
    if left != right or (window and offset_from_end is not None):
        raise Inexpressible("a window that is neither causal nor centred")
    return window


def attention(node):
    q = with_heads_apart(node.input(0), node.get("q_num_heads"))
    k, v = (with_heads_apart(node.input(index), node.get("kv_num_heads")) for index in (1, 2))
    mask, past_k, past_v, lengths = (node.input(index) for index in range(3, 7))
    offset_from_end = None if lengths is None else 0
    if past_k is not None:
        offset_from_end = k.shape[2] - q.shape[2]
        k, v = np.concatenate([past_k, k], 2), np.concatenate([past_v, v], 2)
    fields = dict(zip(("batch", "heads", "queries", "head_size"), q.shape, strict=True))
    fields |= {"kv_heads": k.shape[1], "keys": k.shape[2], "value_size": v.shape[3], "ragged": lengths is not None}
    fields |= {"scale": node.get("scale", 0), "softcap": node.get("softcap", 0)}
    fields |= alignment_and_window(node, offset_from_end)
    if mask is not None:
        fields["mask"] = "boolean" if mask.dtype == bool else "additive"
        hidden = np.full((*mask.shape[:-1], k.shape[2] - mask.shape[-1]), False if mask.dtype == bool else -np.inf)
        mask = np.broadcast_to(np.concatenate([mask, hidden.astype(mask.dtype)], -1), (*q.shape[:3], k.shape[2]))
    operands = {"q": q, "k": k, "v": v, "mask": mask}
    operands = {name: each.astype(np.float32) for name, each in operands.items() if each is not None}
    output = run_layer("attention", operands | {"lengths": lengths}, **fields)
    return output if node.input(0).ndim == 4 else output.swapaxes(1, 2).reshape(q.shape[0], q.shape[2], -1)


OPERATORS = {"Attention": attention}
