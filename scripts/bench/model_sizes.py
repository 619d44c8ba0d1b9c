"""The sizes of real models' layers, from their published configurations."""

from typing import NamedTuple


class Transformer(NamedTuple):
    name: str
    width: int
    hidden: int
    heads: int
    kv_heads: int
    head_size: int
    tokens: int = 0  # An encoder's; a language model takes any number.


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
# Convolutions of models that processors run, an image at a time, by kind and in the same form.
MOBILE_CONVOLUTIONS = {
    "3x3": [
        (48, 160, 48, 3, 1, 1),
        (96, 80, 96, 3, 1, 1),
        (192, 40, 192, 3, 1, 1),
        (288, 20, 288, 3, 1, 1),
        (64, 80, 64, 3, 1, 1),
        (320, 32, 320, 3, 1, 1),
        (256, 38, 256, 3, 1, 1),
        (32, 160, 32, 3, 1, 1),
    ],
    "1x1": [
        (96, 56, 384, 1, 1, 1),
        (768, 28, 192, 1, 1, 1),
        (384, 14, 1536, 1, 1, 1),
        (576, 40, 192, 1, 1, 1),
        (40, 28, 240, 1, 1, 1),
        (672, 14, 112, 1, 1, 1),
        (192, 7, 1152, 1, 1, 1),
        (320, 64, 320, 1, 1, 1),
        (216, 28, 216, 1, 1, 1),
        (24, 56, 144, 1, 1, 1),
    ],
    "strided": [
        (48, 320, 96, 3, 2, 1),
        (96, 160, 192, 3, 2, 1),
        (192, 80, 384, 3, 2, 1),
        (384, 40, 576, 3, 2, 1),
        (3, 640, 48, 3, 2, 1),
        (320, 64, 320, 3, 2, 1),
        (64, 56, 128, 3, 2, 1),
        (3, 300, 40, 3, 2, 1),
    ],
    "depthwise": [
        (96, 56, 96, 7, 1, 96),
        (192, 28, 192, 7, 1, 192),
        (384, 14, 384, 7, 1, 384),
        (768, 7, 768, 7, 1, 768),
        (144, 56, 144, 5, 2, 144),
        (240, 28, 240, 5, 1, 240),
        (672, 14, 672, 5, 1, 672),
        (1152, 7, 1152, 3, 1, 1152),
    ],
}  # From YOLOv8, ResNet, Stable Diffusion, ConvNeXt, EfficientNet and RegNetY.
