from typing import Any

from torch.nn import functional

from scripts.frameworks.activations import activated
from scripts.frameworks.description import FLOAT_AND_8BIT_TYPES, Dice, Layer, Operator, Settings
from scripts.frameworks.layers.products import convolution_in_onnx, draw_convolution, product_declarations


def draw(dice: Dice) -> Settings:
    params = draw_convolution(dice)
    limits = map(max, params["stride"], params["dilation"])
    return params | {"output_pad": [dice.randrange(limit) for limit in limits]}


def in_pytorch(params: Settings, src: Any, weights: Any, bias: Any = None) -> Any:
    top, left, bottom, right = params["pad"]
    settings = params["stride"], 0, params["output_pad"], params["groups"], params["dilation"]
    sums = functional.conv_transpose2d(src, weights, bias, *settings)
    return activated(params, functional.pad(sums, (-left, -right, -top, -bottom)))


def in_onnx(params: Settings, src: Any, weights: Any, bias: Any = None) -> Operator:
    attributes = convolution_in_onnx(params, src, weights).attributes | {"output_padding": params["output_pad"]}
    return Operator("ConvTranspose", [src, weights, bias], attributes)


def declarations(framework: str, params: Settings) -> list[str]:
    # Where oneDNN lacks the type, PyTorch adds each tap's sum to the stored output.
    scatters = framework == "pytorch" and params["dtype"] != "f32"
    return ["rounded_partial_sums"] if scatters else product_declarations(framework, params)


LAYERS = {"transposed_convolution": Layer(draw, in_pytorch, in_onnx, FLOAT_AND_8BIT_TYPES, declarations)}
