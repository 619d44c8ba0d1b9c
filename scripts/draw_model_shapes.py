#!/usr/bin/env python3
"""Writes a config of layers whose sizes are drawn from real models.

So a benchmark meets shapes that no kernel was tuned on. Each test has the tag of its row in the benchmark's table.
"""

import argparse
import json
import random
from collections.abc import Callable
from typing import Any, NamedTuple

Test = dict[str, Any]


class Transformer(NamedTuple):
    name: str
    width: int
    hidden: int
    heads: int
    kv_heads: int
    head_size: int
    tokens: int = 0  # An encoder's; a language model takes any number.


# The sizes are those of the models' published configurations.
LANGUAGE_MODELS = [
    Transformer("Llama 3.2 1B", 2048, 8192, 32, 8, 64),
    Transformer("Llama 3.2 3B", 3072, 8192, 24, 8, 128),
    Transformer("Llama 3 8B", 4096, 14336, 32, 8, 128),
    Transformer("Llama 2 7B", 4096, 11008, 32, 32, 128),
    Transformer("Llama 2 13B", 5120, 13824, 40, 40, 128),
    Transformer("Qwen2.5 1.5B", 1536, 8960, 12, 2, 128),
    Transformer("Qwen2.5 7B", 3584, 18944, 28, 4, 128),
    Transformer("Qwen3 4B", 2560, 9728, 32, 8, 128),
    Transformer("Gemma 2 2B", 2304, 9216, 8, 4, 256),
    Transformer("Gemma 2 9B", 3584, 14336, 16, 8, 256),
    Transformer("Phi-3 mini", 3072, 8192, 32, 32, 96),
    Transformer("Mistral NeMo", 5120, 14336, 32, 8, 128),
]
ENCODERS = [
    Transformer("BERT-large", 1024, 4096, 16, 16, 64, 512),
    Transformer("ViT-B/16", 768, 3072, 12, 12, 64, 197),
    Transformer("ViT-L/14", 1024, 4096, 16, 16, 64, 257),
    Transformer("SigLIP 400M", 1152, 4304, 16, 16, 72, 729),
    Transformer("Whisper small", 768, 3072, 12, 12, 64, 1500),
    Transformer("Whisper large", 1280, 5120, 20, 20, 64, 1500),
]
# A model's batches, and its convolutions as (channels, side, output channels, kernel, stride, groups).
CONVOLUTIONS = {
    "Stable Diffusion's U-Net": (
        (2, 8),
        [(320, 64, 320, 3, 1, 1), (640, 32, 640, 3, 1, 1), (960, 32, 640, 3, 1, 1), (1280, 16, 1280, 3, 1, 1)],
    ),
    "its decoder": ((1, 2), [(512, 64, 512, 3, 1, 1), (512, 128, 512, 3, 1, 1), (256, 256, 256, 3, 1, 1)]),
    "YOLOv8m": (
        (8, 16),
        [(48, 160, 48, 3, 1, 1), (96, 160, 192, 3, 2, 1), (192, 40, 192, 3, 1, 1), (576, 80, 192, 1, 1, 1)],
    ),
    "ResNeXt-50": (
        (16, 64),
        [(128, 56, 128, 3, 1, 32), (256, 28, 256, 3, 1, 32), (512, 28, 512, 3, 2, 32), (1024, 7, 1024, 3, 1, 32)],
    ),
    "RegNetY-3.2GF": ((16, 64), [(216, 28, 216, 3, 1, 9), (576, 14, 576, 3, 1, 24), (576, 14, 576, 1, 1, 1)]),
    "ConvNeXt-T": ((16, 64), [(96, 56, 96, 7, 1, 96), (384, 14, 384, 7, 1, 384)]),
}


def projection(dice: random.Random, model: Transformer, rows: int) -> Test:
    packed = (model.heads + 2 * model.kv_heads) * model.head_size
    sides = [
        (model.width, packed),
        (model.width, model.width),
        (model.width, model.hidden),
        (model.hidden, model.width),
    ]
    features, outputs = dice.choice(sides)
    return {"name": model.name, "layer": "fully_connected", "shape": [rows, features], "out_features": outputs}


def attention(model: Transformer, batch: int, queries: int, keys: int) -> Test:
    heads = {"heads": model.heads, "kv_heads": model.kv_heads, "head_size": model.head_size}
    sizes = {"batch": batch, "queries": queries, "keys": keys}
    return {"name": model.name, "layer": "attention", **heads, **sizes, "dtype": "f16"}


def model_product(dice: random.Random) -> Test:
    model = dice.choice(LANGUAGE_MODELS + ENCODERS)
    rows = model.tokens * dice.choice([1, 4, 16]) or dice.choice([128, 256, 512, 1024, 2048, dice.randrange(100, 2048)])
    return projection(dice, model, rows) | {"dtype": dice.choice(["f16", "bf16"]), "bias": model.tokens > 0}


def model_convolution(dice: random.Random) -> Test:
    name, (batches, layers) = dice.choice(list(CONVOLUTIONS.items()))
    channels, side, outputs, kernel, stride, groups = dice.choice(layers)
    window = {"kernel": kernel, "stride": stride, "pad": kernel // 2, "groups": groups}
    sizes = {"shape": [dice.choice(batches), channels, side, side], "out_channels": outputs}
    return {"name": name, "layer": "convolution", **sizes, **window, "layout": "nhwc", "dtype": "f16", "bias": False}


def prefill(dice: random.Random) -> Test:
    model = dice.choice(LANGUAGE_MODELS + ENCODERS)
    if model.tokens:
        return attention(model, dice.choice([4, 16]), model.tokens, model.tokens)
    tokens = dice.choice([512, 1024, 2048, dice.randrange(300, 3000)])
    return attention(model, dice.choice([1, 2]), tokens, tokens) | {"causal": "top_left"}


def decode(dice: random.Random) -> Test:
    batch = dice.choice([1, 4, 16])
    keys = dice.randrange(1000, max(2000, 32000 // batch))
    return attention(dice.choice(LANGUAGE_MODELS), batch, 1, keys)


def low_bit(dice: random.Random) -> Test:
    test = projection(dice, dice.choice(LANGUAGE_MODELS), 1)
    shapes = [[rows, test["shape"][1]] for rows in (1, 16)]
    return test | {"shape": shapes, "dtype": "bf16", "bias": False, "types": {"weights": ["int4:32", "bf16"]}}


DRAWS: list[tuple[Callable[[random.Random], Test], int]] = [
    (model_product, 16),
    (model_convolution, 12),
    (prefill, 6),
    (decode, 5),
    (low_bit, 4),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    seed = parser.parse_args().seed
    dice = random.Random(seed)
    tests = [draw(dice) | {"tags": [draw.__name__]} for draw, count in DRAWS for _ in range(count)]
    tests += [test | {"page_size": 16} for test in tests if test["tags"] == ["decode"]]
    print(json.dumps({"version": 1, "description": f"Layers of real models, from seed {seed}.", "tests": tests}))


if __name__ == "__main__":
    main()
