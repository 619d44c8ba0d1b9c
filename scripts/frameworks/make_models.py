#!/usr/bin/env python3
"""Makes the models of docs/importing-models.md, each as NAME.onnx with an input in NAME.npz.

It needs torch, torchvision, transformers, timm, onnxscript and onnxruntime, and fetches weights from Hugging Face.
"""

import argparse
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np
import timm
import torch
import torchvision
import transformers
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

TEXT = "A kernel that is fast and wrong is of no use, so each layer of the model is checked first, and only then timed."
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
MINILM = "Xenova/all-MiniLM-L6-v2"


def picture(*shape: int) -> Any:
    """Noise at every scale, which is nearer to a photograph than white noise is."""
    torch.manual_seed(1)
    octaves = (torch.randn(*shape[:2], side, side) for side in (3, 7, 14, 28, 56, 112))
    return sum(torch.nn.functional.interpolate(octave, shape[2:], mode="bilinear") for octave in octaves) / 2


class FirstOutput(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, model: Any, **options: Any) -> None:
        super().__init__()
        self.model, self.options = model, options

    def forward(self, x: Any) -> Any:
        return self.model(x, **self.options)[0]


def export(model: Any, name: str, example: Any, path: Path, **options: Any) -> None:
    with torch.no_grad():
        torch.onnx.export(model.eval(), (example,), path, input_names=[name], **options)
    np.savez(path.with_suffix(".npz"), **{name: example.numpy()})


def resnet50(path: Path) -> None:
    model = timm.create_model("resnet50.a1_in1k", pretrained=True)
    export(model, "image", picture(1, 3, 224, 224), path, dynamo=False, opset_version=17)


def mobilenet_v3(path: Path) -> None:
    """With random weights. One pass in training mode gives its batch norms statistics that keep the values alive."""
    model, image = torchvision.models.mobilenet_v3_large(), picture(1, 3, 224, 224)
    torch.optim.swa_utils.update_bn([image], model)
    export(model, "image", image, path, dynamo=False, opset_version=13)


def vit(path: Path) -> None:
    model = transformers.AutoModelForImageClassification.from_pretrained("google/vit-base-patch16-224")
    export(FirstOutput(model), "image", picture(1, 3, 224, 224), path, dynamo=True)


def whisper_encoder(path: Path) -> None:
    model = transformers.WhisperModel.from_pretrained("openai/whisper-tiny").encoder
    export(FirstOutput(model), "features", picture(1, 1, 80, 3000)[0], path, dynamo=False, opset_version=14)


def smollm2(path: Path) -> None:
    model = transformers.AutoModelForCausalLM.from_pretrained(SMOLLM2, dtype=torch.float32)
    tokens = transformers.AutoTokenizer.from_pretrained(SMOLLM2)(TEXT, return_tensors="pt").input_ids
    export(FirstOutput(model, use_cache=False), "input_ids", tokens, path, dynamo=True)


def minilm(file: str, path: Path) -> None:
    shutil.copyfile(huggingface_hub.hf_hub_download(MINILM, f"onnx/{file}.onnx"), path)
    tokenizer = transformers.AutoTokenizer.from_pretrained(MINILM)
    np.savez(path.with_suffix(".npz"), **tokenizer(TEXT, return_tensors="np", return_token_type_ids=True))


def source_of(name: str, path: Path) -> Path:
    """Makes the float model that `path` is quantized from, and gives `path` the same input."""
    source = make(name, path.parent)
    shutil.copyfile(source.with_suffix(".npz"), path.with_suffix(".npz"))
    return source


class Calibration(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, path: Path) -> None:
        self.feeds = [dict(np.load(path))]

    def get_next(self) -> dict[str, Any] | None:
        return self.feeds.pop() if self.feeds else None


def quantized_resnet50(path: Path, **options: Any) -> None:
    source = source_of("resnet50", path)
    quantization.quantize_static(source, path, Calibration(path.with_suffix(".npz")), **options)


def smollm2_int4(path: Path) -> None:
    quantizer = MatMulNBitsQuantizer(str(source_of("smollm2", path)), block_size=32, is_symmetric=True)
    quantizer.process()
    quantizer.model.save_model_to_file(str(path), use_external_data_format=True)


MODELS: dict[str, Callable[[Path], None]] = {
    "resnet50": resnet50,
    "resnet50-qdq": partial(quantized_resnet50, quant_format=quantization.QuantFormat.QDQ, per_channel=True),
    "resnet50-qoperator": partial(
        quantized_resnet50,
        quant_format=quantization.QuantFormat.QOperator,
        activation_type=quantization.QuantType.QUInt8,
    ),
    "mobilenet_v3": mobilenet_v3,
    "minilm": partial(minilm, "model"),
    "minilm-int8": partial(minilm, "model_quantized"),
    "whisper_encoder": whisper_encoder,
    "smollm2": smollm2,
    "smollm2-int4": smollm2_int4,
    "vit": vit,
}


def make(name: str, folder: Path) -> Path:
    path = folder / f"{name}.onnx"
    if not path.exists():
        MODELS[name](path)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the models go; those that are there stay")
    parser.add_argument("--only", nargs="+", choices=MODELS, default=list(MODELS))
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name in arguments.only:
        print(make(name, arguments.folder), flush=True)


if __name__ == "__main__":
    main()
