#!/usr/bin/env python3
"""Writes a config of layers whose sizes are drawn from real models.

So a benchmark meets shapes that no kernel was tuned on. Each test has the tag of its row in the benchmark's table.
"""

import argparse
import json
import random
from collections.abc import Callable
from typing import Any

from model_sizes import CONVOLUTIONS, ENCODERS, LANGUAGE_MODELS, MOBILE_CONVOLUTIONS, Transformer

Test = dict[str, Any]
Draw = Callable[[random.Random], Test]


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


def gpu_tests(dice: random.Random) -> list[Test]:
    draws: list[tuple[Draw, int]] = [
        (model_product, 16),
        (model_convolution, 12),
        (prefill, 6),
        (decode, 5),
        (low_bit, 4),
    ]
    tests = [draw(dice) | {"tags": [draw.__name__]} for draw, count in draws for _ in range(count)]
    return tests + [test | {"page_size": 16} for test in tests if test["tags"] == ["decode"]]


LOW_BIT = ["q4_0", "q4_k", "q6_k", "q8_0", "int4:32"]
WITH_INT8 = {"dtype": ["f32", "qasymm8_signed"], "quant": {"weights": "symmetric"}}
# This keeps one core's run of a case under a fifth of a second.
MOST_CPU_PRODUCTS = 6e9


def cpu_projection(dice: random.Random, models: list[Transformer], fewest: int, most: int) -> Test:
    while True:
        rows = round(fewest * (most / fewest) ** dice.random())
        test = projection(dice, dice.choice(models), rows)
        if rows * test["shape"][1] * test["out_features"] <= MOST_CPU_PRODUCTS:
            return test


def cpu_prefill(dice: random.Random) -> Test:
    while True:
        model = dice.choice(LANGUAGE_MODELS + ENCODERS)
        tokens = model.tokens or dice.randrange(128, 1500)
        if model.heads * model.head_size * tokens**2 <= MOST_CPU_PRODUCTS:
            return attention(model, 1, tokens, tokens) | ({} if model.tokens else {"causal": "top_left"})


def cpu_decode(dice: random.Random) -> Test:
    return attention(dice.choice(LANGUAGE_MODELS), 1, 1, round(1000 * 32 ** dice.random()))


def cpu_convolution(dice: random.Random, kind: str) -> Test:
    channels, side, outputs, kernel, stride, groups = dice.choice(MOBILE_CONVOLUTIONS[kind])
    window = {"kernel": kernel, "stride": stride, "pad": kernel // 2, "groups": groups}
    return {
        "layer": "convolution",
        "shape": [1, channels, side, side],
        "out_channels": outputs,
        **window,
        "layout": "nhwc",
    }


def streaming_layers(dice: random.Random) -> dict[str, Test]:
    """One of each layer that does little arithmetic, around the sizes of one language model and one image."""
    model, rows = dice.choice(LANGUAGE_MODELS), dice.choice([1, dice.randrange(2, 64), dice.randrange(64, 512)])
    channels, side = dice.choice(MOBILE_CONVOLUTIONS["3x3"] + MOBILE_CONVOLUTIONS["1x1"])[:2]
    tokens, image = [rows, model.width], [1, channels, side, side]
    of_tokens = {"shape": tokens, "dtype": dice.choice(["f32", "f16"])}
    of_image = {"shape": image, "layout": dice.choice(["nchw", "nhwc"])}
    windows: list[Test] = [
        {"op": "max", "kernel": 3, "stride": 2, "pad": 1},
        {"op": "max", "kernel": 5, "pad": 2},
        {"op": dice.choice(["max", "average"]), "kernel": 2, "stride": 2},
        {"op": "average", "kernel": side},
    ]
    norms: list[Test] = [{"layer": layer, **of_tokens} for layer in ("rms_norm", "layer_norm")]
    return {
        "norm": dice.choice([*norms, {"layer": "group_norm", **of_image, "groups": 8}]),
        "rope": of_tokens | {"shape": [1, model.heads, rows, model.head_size], "interleaved": dice.random() < 0.3},
        "elementwise": {
            "op": dice.choice(["add", "mul"]),
            "shapes": [tokens, dice.choice([tokens, tokens[1:]])],
            "dtype": of_tokens["dtype"],
        },
        "glu": of_tokens | {"shape": [rows, model.hidden], "activation": dice.choice(["swish", "gelu_tanh"])},
        "reduce": dice.choice([of_tokens | {"axes": [1]}, of_image | {"axes": [2, 3]}])
        | {"op": dice.choice(["mean", "max"])},
        "pooling": of_image | dice.choice(windows),
        "resize": of_image | {"size": [2 * side, 2 * side], "mode": dice.choice(["nearest", "bilinear"])},
    }


def cpu_tests(dice: random.Random) -> list[Test]:
    def one_of_each() -> dict[str, Test]:
        floats = {"dtype": ["f32", "f16"]}
        return {
            "one_row": cpu_projection(dice, LANGUAGE_MODELS, 1, 1)
            | {"bias": False, "types": {"weights": ["f32", *LOW_BIT]}},
            "many_rows": cpu_projection(dice, LANGUAGE_MODELS, 32, 512)
            | {"bias": False, "types": {"weights": LOW_BIT}},
            "batched": cpu_projection(dice, ENCODERS, 4, 1024) | WITH_INT8,
            "prefill": cpu_prefill(dice) | floats,
            "decode": cpu_decode(dice) | floats,
            **{
                kind: cpu_convolution(dice, kind) | (WITH_INT8 if kind == "1x1" else {}) for kind in MOBILE_CONVOLUTIONS
            },
        }

    rounds = [one_of_each() for _ in range(4)] + [streaming_layers(dice) for _ in range(8)]
    return [{"layer": tag} | test | {"tags": [tag, "drawn"]} for tests in rounds for tag, test in tests.items()]


def drawn_config(seed: int, for_cpu: bool) -> str:
    tests = (cpu_tests if for_cpu else gpu_tests)(random.Random(seed))
    return json.dumps({"version": 1, "description": f"Layers of real models, from seed {seed}.", "tests": tests})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("--cpu", action="store_true", help="sizes and types for a processor, not for a GPU")
    options = parser.parse_args()
    print(drawn_config(options.seed, options.cpu))


if __name__ == "__main__":
    main()
