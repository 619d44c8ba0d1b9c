"""Writes a config of the layers of ResNet-18 and GPT-2, with their trained weights and the inputs they really meet."""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
import skimage
import timm
import torch
import transformers

TEXT = (
    "A kernel that is fast and wrong is worth nothing. On the 3rd of May, the team ran 4,096 cases overnight, and in "
    "the morning one of them had failed. Nobody knew why, so they made it smaller until the cause was plain to see."
)


class Recorder:
    """Collects a test for each layer that a network runs."""

    def __init__(self, folder: Path, most_outputs: int) -> None:
        self.folder = folder
        self.most_outputs = most_outputs
        self.tests: list[dict[str, Any]] = []

    def add(self, name: str, fields: dict[str, Any], **operands: Any) -> None:
        files = {operand: f"{name}.{operand}.npy" for operand, tensor in operands.items() if tensor is not None}
        for operand, file in files.items():
            np.save(self.folder / file, operands[operand].detach().contiguous().numpy())
        self.tests.append({"name": name, "shape": list(operands["src"].shape), **fields, "inputs": files})

    def add_sums(self, name: str, fields: dict[str, Any], src: Any, weights: Any, bias: Any) -> None:
        weights, bias = weights[: self.most_outputs], None if bias is None else bias[: self.most_outputs]
        outputs = "out_channels" if fields["layer"] == "convolution" else "out_features"
        self.add(name, {**fields, outputs: len(weights), "bias": bias is not None}, src=src, weights=weights, bias=bias)

    def watch(self, name: str, module: Any) -> None:
        def record(_: Any, inputs: Any) -> None:
            if isinstance(module, torch.nn.Conv2d):
                window = {"kernel": module.kernel_size, "stride": module.stride, "pad": [module.padding[0]]}
                self.add_sums(name, {"layer": "convolution", **window}, inputs[0], module.weight, module.bias)
            else:
                weights = module.weight if isinstance(module, torch.nn.Linear) else module.weight.T
                self.add_sums(name, {"layer": "fully_connected"}, inputs[0].flatten(0, -2), weights, module.bias)

        if isinstance(module, torch.nn.Conv2d | torch.nn.Linear | transformers.Conv1D):
            module.register_forward_pre_hook(record)


def record_resnet(recorder: Recorder) -> None:
    network = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    for name, module in network.named_modules():
        recorder.watch(f"resnet18.{name}", module)
    photo = skimage.transform.resize(skimage.data.astronaut(), (224, 224))
    image = torch.tensor((photo - 0.45) / 0.225, dtype=torch.float32).permute(2, 0, 1)[None]
    recorder.add("resnet18.softmax", {"layer": "softmax"}, src=network(image))


def record_gpt2(recorder: Recorder) -> None:
    model = "openai-community/gpt2"
    network = transformers.AutoModelForCausalLM.from_pretrained(model).eval()
    for name, module in network.named_modules():
        recorder.watch(f"gpt2.{name}", module)
    logits = network(**transformers.AutoTokenizer.from_pretrained(model)(TEXT, return_tensors="pt")).logits
    recorder.add("gpt2.softmax", {"layer": "softmax", "log": [False, True]}, src=logits[0, -4:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="gets config.json and the .npy files")
    parser.add_argument("--most-outputs", type=int, default=4096, help="output channels kept of each layer")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    recorder = Recorder(arguments.folder, arguments.most_outputs)
    with torch.no_grad():
        record_resnet(recorder)
        record_gpt2(recorder)
    config = {"version": 1, "defaults": {"dtype": ["f32", "f16", "bf16"]}, "tests": recorder.tests}
    (arguments.folder / "config.json").write_text(json.dumps(config, indent=1))


if __name__ == "__main__":
    main()
