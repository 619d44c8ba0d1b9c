"""The layers of one step of a decoder, from the tensors that its GGUF file holds."""

import math
import re
from dataclasses import dataclass, field, replace
from typing import Any

from .gguf_file import GgufError, GgufFile, StoredTensor
from .gguf_settings import Architecture, Settings

FLOAT_FORMATS = ("f32", "f16", "bf16")
WEIGHT_FORMATS = (*FLOAT_FORMATS, "q8_0", "q4_0", "q4_k", "q6_k", "mxfp4")
RMS_EPSILON = "attention.layer_norm_rms_epsilon"
ROPE_FACTORS = ("rope_freqs.weight", "rope_factors_long.weight", "rope_factors_short.weight")


@dataclass(frozen=True)
class Step:
    """The last `tokens` of a `context`, whose keys and values are cached in `cache_format`."""

    tokens: int
    context: int
    cache_format: str


@dataclass
class Layer:
    node: str
    fields: dict[str, Any]
    tensors: dict[str, StoredTensor]  # By operand.


@dataclass
class StepLayers:
    layers: list[Layer] = field(default_factory=list)
    left_out: dict[tuple[str, str], list[str]] = field(default_factory=dict)  # Nodes, by operator and reason.


class _Walk:
    def __init__(self, file: GgufFile, step: Step) -> None:
        self.tensors = file.tensors
        self.unused = set(file.tensors)
        self.settings = Settings(file.metadata)
        self.step = step
        self.result = StepLayers()

    def leave_out(self, node: str, operator: str, reason: str) -> None:
        self.result.left_out.setdefault((operator, reason), []).append(node)

    def has(self, node: str) -> bool:
        return f"{node}.weight" in self.tensors

    def weight(self, node: str, rank: int) -> StoredTensor:
        if not self.has(node):
            raise GgufError(f"the tensor {node}.weight is missing")
        tensor = self.tensors[f"{node}.weight"]
        if len(tensor.shape) == 1 and rank == 2:
            return replace(tensor, shape=(1, *tensor.shape))
        if len(tensor.shape) != rank:
            raise GgufError(f"tensor {tensor.name} has the shape {list(tensor.shape)}, but should have {rank} axes")
        return tensor

    def bias(self, node: str, size: int) -> StoredTensor | None:
        bias = self.tensors.get(f"{node}.bias")
        if bias is not None and bias.shape != (size,):
            raise GgufError(f"tensor {bias.name} has the shape {list(bias.shape)}, but should have [{size}]")
        return bias

    def add(self, node: str, fields: dict[str, Any], **operands: StoredTensor | None) -> None:
        tensors = {name: tensor for name, tensor in operands.items() if tensor is not None}
        self.unused -= {tensor.name for tensor in tensors.values()}
        for name, tensor in tensors.items():
            if tensor.format not in (WEIGHT_FORMATS if name in ("weights", "src") else FLOAT_FORMATS):
                return self.leave_out(node, f"{fields['layer']} in {tensor.format}", "layercheck lacks this format")
        if tensors:
            fields["types"] = {name: tensor.format for name, tensor in tensors.items()}
        self.result.layers.append(Layer(node, fields, tensors))

    def product(self, node: str, width: int, rows: int, outputs: int = 0, source: str = "", **more: str) -> int:
        """Returns its number of outputs. `source` is the node whose weights it shares."""
        weights = self.weight(source or node, 2)
        outputs = outputs or weights.shape[0]
        if weights.shape != (outputs, width):
            raise GgufError(
                f"tensor {weights.name} has the shape {list(weights.shape)}, but the model needs {[outputs, width]}"
            )
        bias = self.bias(node, outputs)
        fields = {"layer": "fully_connected", "shape": [rows, width], "out_features": outputs, "bias": bool(bias)}
        self.add(node, fields | more, weights=weights, bias=bias)
        return outputs

    def norm(self, node: str, values: int) -> None:
        """If the model has it. Its scale says how long a row is: a token's values, or a head's."""
        if not self.has(node) or len(self.tensors[f"{node}.weight"].shape) != 1:
            return
        scale = self.weight(node, 1)
        if values % scale.shape[0] != 0:
            raise GgufError(f"tensor {scale.name} has {scale.shape[0]} values, which does not fit the model's width")
        fields: dict[str, Any] = {"layer": "rms_norm", "shape": [values // scale.shape[0], scale.shape[0]]}
        if self.settings.get("attention.layer_norm_epsilon") is None or self.settings.get(RMS_EPSILON) is not None:
            return self.add(node, fields | {"epsilon": self.settings.number(RMS_EPSILON, 1e-5)}, scale=scale)
        bias = self.bias(node, scale.shape[0])
        epsilon = self.settings.number("attention.layer_norm_epsilon")
        self.add(node, fields | {"layer": "layer_norm", "epsilon": epsilon, "bias": bool(bias)}, scale=scale, bias=bias)

    def lookup(self, node: str) -> None:
        table = self.weight(node, 2)
        fields = {"shape": list(table.shape), "indices_shape": [self.step.tokens], "negative_indices": False}
        self.add(node, {"layer": "gather", **fields}, src=table)

    def scale(self, node: str, shape: list[int], factor: float) -> None:
        if factor not in (0, 1):
            self.add(node, {"layer": "activation", "shape": shape, "activation": f"linear:{factor:.7g}:0"})

    def sum(self, node: str, width: int) -> None:
        self.add(node, {"layer": "elementwise", "shapes": [[self.step.tokens, width]] * 2, "op": "add"})

    def leave_out_unused(self, reason: str) -> None:
        """A bias belongs to the node of its weights."""
        for node in dict.fromkeys(
            re.sub(r"\.(weight|bias)$", "", name) for name in self.tensors if name in self.unused
        ):
            kind = re.sub(r"^blk\.\d+\.", "", node)
            self.leave_out(node, kind, "layercheck has no layer for routed experts" if "_exps" in kind else reason)


class _Decoder:
    def __init__(self, walk: _Walk, architecture: Architecture) -> None:
        self.walk = walk
        self.architecture = architecture
        self.settings = walk.settings
        self.tokens = walk.step.tokens
        self.width = self.settings.extent("embedding_length")
        self.blocks = self.settings.extent("block_count")

    def run(self) -> None:
        walk, settings, width = self.walk, self.settings, self.width
        walk.lookup("token_embd")
        usual_scale = math.sqrt(width) if self.architecture.scales_embeddings else 1
        walk.scale("embedding_scale", [self.tokens, width], settings.number("embedding_scale", usual_scale))
        if walk.has("position_embd"):
            walk.lookup("position_embd")
            walk.sum("position_add", width)
        for block in range(self.blocks):
            at = f"blk.{block}."
            walk.norm(at + "attn_norm", self.tokens * width)
            self.attention(at, block)
            self.end_branch(at + "post_attention_norm", at + "attn_add")
            walk.norm(at + "ffn_norm", self.tokens * width)
            self.feed_forward(at)
            self.end_branch(at + "post_ffw_norm", at + "ffn_add")

        # Only the last token's logits are needed.
        walk.norm("output_norm", width)
        words = walk.product("output", width, 1, source="" if walk.has("output") else "token_embd")
        walk.scale("logit_scale", [1, words], 1 / (settings.number("logit_scale", 1) or 1))
        if cap := settings.number("final_logit_softcapping", 0):
            walk.add(
                "logit_cap", {"layer": "activation", "shape": [1, words], "activation": f"tanh:{cap}:{1 / cap:.7g}"}
            )

    def end_branch(self, norm: str, addition: str) -> None:
        self.walk.norm(norm, self.tokens * self.width)
        self.walk.scale(addition + "_scale", [self.tokens, self.width], self.settings.number("residual_scale", 1))
        self.walk.sum(addition, self.width)

    def attention(self, at: str, block: int) -> None:
        walk, settings, tokens, context = self.walk, self.settings, self.tokens, self.walk.step.context
        heads = settings.extent("attention.head_count", block=block)
        kv_heads = settings.extent("attention.head_count_kv", heads, block)
        if heads % kv_heads != 0:
            raise GgufError(f"{heads} heads cannot share {kv_heads} heads of keys and values")
        head_size = settings.extent("attention.key_length", self.width // heads)
        value_size = settings.extent("attention.value_length", head_size)
        sizes = {"q": heads * head_size, "k": kv_heads * head_size, "v": kv_heads * value_size}
        for name, size in ({"qkv": sum(sizes.values())} if walk.has(at + "attn_qkv") else sizes).items():
            walk.product(f"{at}attn_{name}", self.width, tokens, size)

        window = settings.window(block, self.architecture.window_period)
        for name, count in (("q", heads), ("k", kv_heads)):
            walk.norm(f"{at}attn_{name}_norm", tokens * sizes[name])
            self.rope(f"{at}rope_{name}", [1, count, tokens, head_size], block, window > 0)
        cache = walk.step.cache_format
        for name in "kv":
            if cache in FLOAT_FORMATS:
                shape = [tokens, sizes[name]]
                walk.add(f"{at}cache_{name}", {"layer": "convert", "shape": shape, "types": {"dst": cache}})
            elif head_size % 32 != 0 or value_size % 32 != 0:
                raise GgufError(f"--kv-type: {cache} needs heads of whole blocks, and these have {head_size} values")
            else:
                walk.leave_out(f"{at}cache_{name}", f"convert to {cache}", "layercheck does not quantize to blocks")

        by_width = self.blocks == self.architecture.blocks_when_scaled_by_width
        optional = {
            "value_size": value_size if value_size != head_size else 0,
            "scale": settings.number("attention.scale", math.sqrt(heads / self.width) if by_width else 0),
            "window": window if window < context else 0,
            "softcap": settings.number("attn_logit_softcapping", 0),
        }
        fields: dict[str, Any] = {
            "layer": "attention",
            "heads": heads,
            "kv_heads": kv_heads,
            "queries": tokens,
            "keys": context,
        }
        fields |= {"head_size": head_size, "causal": "bottom_right", "types": {"k": cache, "v": cache}}
        walk.add(at + "attention", fields | {key: value for key, value in optional.items() if value})
        walk.product(at + "attn_output", heads * value_size, tokens, self.width)

    def rope(self, node: str, shape: list[int], block: int, has_window: bool) -> None:
        architecture, settings = self.architecture, self.settings
        period = architecture.ropeless_period
        if not architecture.has_rope or (period and (block + 1) % period == 0):
            return
        rotary_size = settings.extent("rope.dimension_count", shape[-1])
        if rotary_size > shape[-1] or rotary_size % 2 != 0:
            raise GgufError(f"rope cannot turn {rotary_size} values of a head of {shape[-1]}")
        fields: dict[str, Any] = {"layer": "rope", "shape": shape, "interleaved": architecture.interleaved_rope}
        if rotary_size != shape[-1]:
            fields["rotary_size"] = rotary_size
        factors = {name for name in ROPE_FACTORS if name in self.walk.tensors}
        self.walk.unused -= factors
        position = self.walk.step.context - self.tokens
        if has_window and architecture.windowed_theta:
            fields |= {
                "position": position,
                "theta": settings.number("rope.freq_base_swa", architecture.windowed_theta),
            }
        elif factors or settings.get("rope.scaling.type") not in (None, "none"):
            fields["tables"] = True  # Scaled frequencies follow from no theta.
        else:
            fields |= {"position": position, "theta": settings.number("rope.freq_base", 0) or 10000}
        self.walk.add(node, fields)

    def feed_forward(self, at: str) -> None:
        walk = self.walk
        if not walk.has(at + "ffn_gate_inp"):
            return self.gated_products(at, "")
        walk.product(at + "ffn_gate_inp", self.width, self.tokens)
        if walk.has(at + "ffn_up_shexp"):
            self.gated_products(at, "_shexp")

    def gated_products(self, at: str, suffix: str) -> None:
        walk, activation = self.walk, self.architecture.activation
        gate, up, down = (f"{at}ffn_{name}{suffix}" for name in ("gate", "up", "down"))
        inner = walk.weight(down, 2).shape[1]
        if walk.has(gate):
            walk.product(gate, self.width, self.tokens, inner)
        holds_gate = not walk.has(gate) and walk.weight(up, 2).shape[0] == 2 * inner
        if walk.has(gate) or holds_gate:
            walk.product(up, self.width, self.tokens, 2 * inner if holds_gate else inner)
            walk.add(f"{at}ffn_glu{suffix}", {"layer": "glu", "shape": [self.tokens, inner], "activation": activation})
        else:
            walk.product(up, self.width, self.tokens, inner, activation=activation)
        walk.product(down, inner, self.tokens, self.width)


def step_layers(file: GgufFile, step: Step) -> StepLayers:
    """Every tensor ends up in a layer or among those left out. Raises GgufError."""
    walk = _Walk(file, step)
    if walk.settings.architecture is not None:
        _Decoder(walk, walk.settings.architecture).run()
        walk.leave_out_unused("the importer does not know what this tensor does")
        return walk.result

    reason = f"of the architecture {walk.settings.name}, only the attention and feed-forward products are imported"
    for name, tensor in file.tensors.items():
        if len(tensor.shape) == 2 and re.fullmatch(r"(blk\.\d+\.(attn|ffn)_(?!.*norm)\w+|output)\.weight", name):
            walk.product(name.removesuffix(".weight"), tensor.shape[1], 1 if name == "output.weight" else step.tokens)
    walk.leave_out_unused(reason)
    walk.leave_out(walk.settings.name, "all layers without weights", reason)
    return walk.result
