"""Turns a GGUF file into a config of the distinct layers of its decode and prefill steps."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from .gguf_file import GgufError, StoredTensor, read_gguf
from .gguf_layers import FLOAT_FORMATS, Layer, Step, step_layers

USUAL_CONTEXT = 512
LONGEST_CONTEXT = 2**20


def _token_count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= LONGEST_CONTEXT:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 to {LONGEST_CONTEXT}, got {text!r}")
    return int(text)


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="layercheck", description=__doc__, allow_abbrev=False)
    parser.add_argument("model", type=Path, metavar="MODEL.gguf")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="the config [standard output]")
    parser.add_argument(
        "--context",
        "--context-length",
        type=_token_count,
        default=USUAL_CONTEXT,
        metavar="N",
        help=f"tokens in the cache, with the new ones [{USUAL_CONTEXT}]",
    )
    parser.add_argument("--prefill-tokens", type=_token_count, metavar="N", help="in the prefill step [the context]")
    parser.add_argument("--kv-type", choices=(*FLOAT_FORMATS, "q8_0"), default="f16", help="the cache's format [f16]")
    parser.add_argument("--weights", action="store_true", help="save the real weights beside the config")
    options = parser.parse_args(argv)
    if options.weights and options.output is None:
        parser.error("--weights needs -o, to know where the files go")
    if (options.prefill_tokens or 0) > options.context:
        parser.error("--prefill-tokens cannot exceed --context")
    return options


def _npy_bytes(tensor: StoredTensor) -> bytes:
    data: bytes | bytearray = tensor.read()
    if tensor.format == "bf16":  # NumPy lacks it, and it is the upper half of a float32.
        halves, data = data, bytearray(2 * len(data))
        data[2::4], data[3::4] = halves[0::2], halves[1::2]
    header = repr({"descr": "<f2" if tensor.format == "f16" else "<f4", "fortran_order": False, "shape": tensor.shape})
    header += " " * (-(len(header) + 11) % 64) + "\n"
    return b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header.encode() + data


class _SavedTensors:
    def __init__(self, config: Path) -> None:
        self._folder = config.with_name(f"{config.stem}-weights")
        self._paths: dict[str, str] = {}

    def path_of(self, tensor: StoredTensor) -> str:
        """Relative to the config."""
        if tensor.name not in self._paths:
            is_float = tensor.format in FLOAT_FORMATS
            name = "".join(letter if letter.isalnum() else "_" for letter in tensor.name[:80])
            file = self._folder / f"{len(self._paths)}-{name}.{'npy' if is_float else 'bin'}"
            self._folder.mkdir(exist_ok=True)
            file.write_bytes(_npy_bytes(tensor) if is_float else tensor.read())
            self._paths[tensor.name] = f"{self._folder.name}/{file.name}"
        return self._paths[tensor.name]


def _distinct_tests(phase: str, layers: list[Layer], saved: _SavedTensors | None) -> list[dict[str, Any]]:
    tests: dict[str, dict[str, Any]] = {}
    for layer in layers:
        fields = dict(layer.fields)
        if saved and layer.tensors:
            fields["inputs"] = {name: saved.path_of(tensor) for name, tensor in layer.tensors.items()}
        first = {"name": layer.node, "phase": phase, "tags": [phase], **fields, "occurrences": 0, "nodes": []}
        test = tests.setdefault(json.dumps(fields), first)
        test["occurrences"] += 1
        test["nodes"].append(layer.node)
    return list(tests.values())


def _import_model(options: argparse.Namespace) -> int:
    if options.output is not None and options.output.exists() and options.output.samefile(options.model):
        raise GgufError("-o names the model itself")
    file = read_gguf(options.model)
    token_counts = {"decode": 1, "prefill": options.prefill_tokens or options.context}
    steps = {
        phase: step_layers(file, Step(tokens, options.context, options.kv_type))
        for phase, tokens in token_counts.items()
    }
    left_out = [
        {"operator": operator, "count": len(nodes), "reason": reason, "nodes": nodes}
        for (operator, reason), nodes in steps["decode"].left_out.items()
    ]
    saved = _SavedTensors(options.output) if options.weights else None
    tests = [test for phase, step in steps.items() for test in _distinct_tests(phase, step.layers, saved)]
    print(
        f"{len(steps['decode'].layers)} layers a step, {len(tests)} tests: decode of 1 token and prefill of "
        f"{token_counts['prefill']}, in a context of {options.context}",
        file=sys.stderr,
    )
    if left_out:
        kinds = ", ".join(f"{each['count']} {each['operator']}" for each in left_out)
        print(f"left out: {ascii(kinds)[1:-1]}", file=sys.stderr)
    if not tests:
        print(f"error: {options.model} has no layer to import", file=sys.stderr)
        return 3

    model = json.dumps({"name": options.model.name, "left_out": left_out})
    lines = ",\n".join(f"    {json.dumps(test)}" for test in tests)
    text = f'{{\n  "version": 1,\n  "model": {model},\n  "tests": [\n{lines}\n  ]\n}}\n'
    if options.output is None:
        sys.stdout.write(text)
    else:
        options.output.write_text(text)
    return 0


def main(argv: list[str]) -> int:
    options = _parse(argv)
    try:
        return _import_model(options)
    except GgufError as error:
        message = f"{options.model}: {error}"
    except OSError as error:
        message = f"{error.filename or options.model}: {error.strerror}"
    print("error:", "".join(each if each.isprintable() else ascii(each)[1:-1] for each in message), file=sys.stderr)
    return 2
