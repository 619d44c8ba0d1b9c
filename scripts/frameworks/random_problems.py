"""The settings of random problems, for each layer that PyTorch has."""

import random
from collections.abc import Callable
from typing import Any

Settings = dict[str, Any]
ACTIVATIONS = (
    "identity relu clip:-0.5:2 leaky_relu:0.125 elu:1.5 sigmoid tanh:2:0.5 softplus swish hard_swish gelu abs square "
    "sqrt linear:0.5:-1 gelu_tanh hard_sigmoid:0.25:0.5 exp log rsqrt erf"
).split()
CASTS = ("f32", "f16", "bf16", "f8e4m3", "f8e5m2")
BINARY = ("add", "sub", "mul", "div", "min", "max", "pow")
REDUCTIONS = ("sum", "mean", "max", "min")


class Dice(random.Random):
    def extents(self, count: int, low: int = 1, high: int = 7) -> list[int]:
        return [self.randint(low, high) for _ in range(count)]

    def shape(self) -> list[int]:
        return self.extents(self.randint(1, 5))

    def shape_and_axis(self) -> Settings:
        shape = self.shape()
        return {"shape": shape, "axis": self.randrange(-len(shape), len(shape))}

    def coin(self) -> bool:
        return self.random() < 0.5


def draw_activation(dice: Dice) -> Settings:
    return {"activation": dice.choice(ACTIVATIONS)}


def draw_attention(dice: Dice) -> Settings:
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


def draw_elementwise(dice: Dice) -> Settings:
    shape = dice.shape()
    shapes = [[extent if dice.random() < 0.7 else 1 for extent in shape] for _ in range(2)]
    del dice.choice(shapes)[: dice.randrange(len(shape))]
    return {"shapes": shapes, "op": dice.choice(BINARY), **(draw_activation(dice) if dice.coin() else {})}


def draw_reduce(dice: Dice) -> Settings:
    shape = dice.shape()
    axes = dice.sample(range(len(shape)), dice.randint(1, len(shape)))
    axes = [axis - len(shape) if dice.coin() else axis for axis in axes]
    return {"shape": shape, "axes": axes, "op": dice.choice([*REDUCTIONS, "argmax"]), "keep_dims": dice.coin()}


def draw_resize(dice: Dice) -> Settings:
    mode, coordinates = dice.choice(
        [
            ("nearest", "half_pixel"),
            ("nearest", "asymmetric"),
            ("bilinear", "half_pixel"),
            ("bilinear", "align_corners"),
        ]
    )
    return {"shape": dice.extents(4), "size": dice.extents(2, 1, 16), "mode": mode, "coordinates": coordinates}


def draw_pooling(dice: Dice) -> Settings:
    op, kernel = dice.choice(["max", "average"]), dice.extents(2, 1, 4)
    fields: Settings = {"shape": dice.extents(2) + dice.extents(2, 7, 12), "op": op, "kernel": kernel}
    fields |= {"stride": dice.extents(2, 1, 3), "pad": [dice.randint(0, side // 2) for side in kernel]}
    fields |= {"dilation": dice.extents(2, 1, 2 if op == "max" else 1), "count_pad": dice.coin()}
    return {**fields, "ceil_mode": dice.coin()}


def draw_axes(dice: Dice, rank: int) -> list[int]:
    return [axis - rank * dice.coin() for axis in dice.sample(range(rank), dice.randint(1, rank))]


def draw_gather(dice: Dice) -> Settings:
    return {**dice.shape_and_axis(), "indices_shape": dice.extents(dice.randint(1, 2))}


def draw_slice(dice: Dice) -> Settings:
    shape = dice.shape()
    axes = draw_axes(dice, len(shape))
    starts = [dice.randint(-shape[axis] - 2, shape[axis] + 1) for axis in axes]
    steps = [dice.choice([1, 2, 3, -1, -2]) for _ in axes]
    ends = [dice.choice([dice.randint(-8, 8), 99 * step, 99 * step]) for step in steps]
    return {"shape": shape, "starts": starts, "ends": ends, "axes": axes, "steps": steps}


def draw_pad(dice: Dice) -> Settings:
    shape = dice.extents(dice.randint(1, 4), 5, 8)
    axes = draw_axes(dice, len(shape))
    mode = dice.choice(["constant", "reflect", "edge", "wrap"])
    pads = dice.extents(2 * len(axes), -2, 2)
    return {"shape": shape, "axes": axes, "pads": pads, "mode": mode, "constant_value": dice.choice([0, 0.25])}


def draw_convert(dice: Dice) -> Settings:
    src, dst = (dice.choice([*CASTS, "qasymm8", "qasymm8_signed"]) for _ in range(2))
    # The reference of a scaled value is not rounded, so only plain casts go to the narrow floats.
    return {"shape": dice.shape(), "types": {"src": src, "dst": dst if src in CASTS or dst not in CASTS else "f32"}}


def draw_softmax(dice: Dice) -> Settings:
    return {**dice.shape_and_axis(), "beta": dice.choice([0.5, 1, 3]), "log": dice.coin()}


def draw_rms_norm(dice: Dice) -> Settings:
    return {**dice.shape_and_axis(), "epsilon": dice.choice([0, 2**-17, 0.25]), "residual": dice.coin()}


def draw_layer_norm(dice: Dice) -> Settings:
    return {**draw_rms_norm(dice), "epsilon": dice.choice([2**-17, 0.25]), "bias": dice.coin()}


def draw_group_norm(dice: Dice) -> Settings:
    groups = dice.randint(1, 4)
    shape = [dice.randint(1, 3), groups * dice.randint(2, 4), *dice.extents(dice.randint(0, 3))]
    return {"shape": shape, "groups": groups, "epsilon": dice.choice([2**-17, 0.25]), **draw_activation(dice)}


def draw_fully_connected(dice: Dice) -> Settings:
    switches = {"bias": dice.coin(), "keep_dims": dice.coin()}
    return {"shape": dice.shape(), "out_features": dice.randint(1, 20), **switches, **draw_activation(dice)}


def draw_gemm(dice: Dice) -> Settings:
    sizes = dict(zip(("m", "n", "k", "batch"), dice.extents(4), strict=True))
    transposes = {"transpose_a": dice.coin(), "transpose_b": dice.coin()}
    return {
        **sizes,
        **transposes,
        "alpha": -1.5,
        "beta": dice.choice([0, 0.25]),
        "shared": dice.choice(["none", "a", "b"]),
    }


def draw_convolution(dice: Dice) -> Settings:
    groups = dice.randint(1, 3)
    return {
        "shape": [dice.randint(1, 2), groups * dice.randint(1, 4), *dice.extents(2, 7, 14)],
        "out_channels": groups * dice.randint(1, 4),
        "groups": groups,
        "bias": dice.coin(),
        "kernel": dice.extents(2, 1, 4),
        "stride": dice.extents(2, 1, 3),
        "dilation": dice.extents(2, 1, 2),
        "pad": dice.extents(4, 0, 2),
        **draw_activation(dice),
    }


def draw_permute(dice: Dice) -> Settings:
    shape = dice.shape()
    return {"shape": shape, "order": dice.sample(range(len(shape)), len(shape))}


def draw_rope(dice: Dice) -> Settings:
    size = 2 * dice.randint(1, 20)
    angles: list[Settings] = [
        {"position": dice.choice([0, 7, 300]), "theta": dice.choice([100, 10000, 500000])},
        {"tables": True},
        {"table_rows": dice.randint(1, 30)},
    ]
    shape = [*dice.extents(3), size + dice.choice([0, 0, 1, 6])]
    return {"shape": shape, "rotary_size": size, "interleaved": dice.coin(), **dice.choice(angles)}


def draw_roi_align(dice: Dice) -> Settings:
    return {
        "shape": [dice.randint(1, 2), dice.randint(1, 12), *dice.extents(2, 7, 14)],
        "boxes": 18,
        "pooled": dice.extents(2, 1, 4),
        "aligned": dice.coin(),
        "spatial_scale": dice.choice([1, 0.5, 0.375]),
        "sampling_ratio": dice.randint(0, 3),
    }


def draw_transposed_convolution(dice: Dice) -> Settings:
    params = draw_convolution(dice)
    limits = map(max, params["stride"], params["dilation"])
    return params | {"output_pad": [dice.randrange(limit) for limit in limits]}


Draw = Callable[[Dice], Settings]
IN_FLOATS: dict[str, Draw] = {
    "attention": draw_attention,
    "convert": draw_convert,
    "group_norm": draw_group_norm,
    "layer_norm": draw_layer_norm,
    "rms_norm": draw_rms_norm,
    "rope": draw_rope,
    "glu": lambda dice: {"shape": dice.shape(), **draw_activation(dice)},
}
IN_8_BITS_TOO: dict[str, Draw] = {
    "convolution": draw_convolution,
    "elementwise": draw_elementwise,
    "fully_connected": draw_fully_connected,
    "gather": draw_gather,
    "gemm": draw_gemm,
    "pad": draw_pad,
    "permute": draw_permute,
    "pooling": draw_pooling,
    "reduce": draw_reduce,
    "resize": draw_resize,
    "roi_align": draw_roi_align,
    "slice": draw_slice,
    "softmax": draw_softmax,
    "transposed_convolution": draw_transposed_convolution,
    "activation": IN_FLOATS["glu"],
    "concatenate": lambda dice: {**dice.shape_and_axis(), "count": dice.randint(2, 4)},
    "reshape": lambda dice: {"shape": dice.extents(4), "to": dice.choice([[0, -1], [0, 0, -1], [-1], [0, 1, -1]])},
}
LAYERS = IN_FLOATS | IN_8_BITS_TOO


def random_problem(layer: str, dice: Dice) -> Settings:
    dtypes = ["f32", "f16", "bf16"] + (["qasymm8", "qasymm8_signed"] if layer in IN_8_BITS_TOO else [])
    return {"layer": layer, "dtype": dice.choice(dtypes), "seed": dice.randrange(1 << 30)} | LAYERS[layer](dice)
