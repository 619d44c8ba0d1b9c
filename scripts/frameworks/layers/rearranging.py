import torch

from scripts.frameworks.description import FLOAT_AND_8BIT_TYPES, Dice, Layer, Operator, Settings


def draw_permute(dice: Dice) -> Settings:
    shape = dice.shape()
    return {"shape": shape, "order": dice.sample(range(len(shape)), len(shape))}


LAYERS = {
    "reshape": Layer(
        lambda dice: {"shape": dice.extents(4), "to": dice.choice([[0, -1], [0, 0, -1], [-1], [0, 1, -1]])},
        lambda params, src: src.reshape([extent or src.shape[axis] for axis, extent in enumerate(params["to"])]),
        dtypes=FLOAT_AND_8BIT_TYPES,
    ),
    "concatenate": Layer(
        lambda dice: {**dice.shape_and_axis(), "count": dice.randint(2, 4)},
        lambda params, **inputs: torch.cat(list(inputs.values()), params["axis"]),
        lambda params, **inputs: Operator("Concat", list(inputs.values()), {"axis": params["axis"]}),
        FLOAT_AND_8BIT_TYPES,
    ),
    "permute": Layer(
        draw_permute,
        lambda params, src: src.permute(params["order"]),
        lambda params, src: Operator("Transpose", [src], {"perm": params["order"]}),
        FLOAT_AND_8BIT_TYPES,
    ),
}
