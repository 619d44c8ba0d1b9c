"""Turns an ONNX model into a layercheck config of its distinct layers."""

import argparse
import hashlib
import json
import re
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from .onnx_graph import Array, Graph, ModelError, Shape
from .onnx_layers import Layer, find_layers

EXIT_BAD_INPUT = 2
EXIT_NO_LAYERS = 3


def named_shape(text: str) -> tuple[str, Shape]:
    name, _, extents = text.rpartition("=")
    if not name or not re.fullmatch(r"[1-9][0-9]{0,8}(x[1-9][0-9]{0,8})*", extents):
        raise argparse.ArgumentTypeError(f'"{text}" is not a name, "=" and a size of 1 to 999999999')
    return name, [int(extent) for extent in extents.split("x")]


def named_size(text: str) -> tuple[str, int]:
    name, (size,) = named_shape(text)
    return name, size


def parse_arguments(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("layercheck-import-onnx", description=__doc__)
    parser.add_argument("model", type=Path, help="an .onnx file")
    parser.add_argument("-o", "--output", type=Path, help="the config to write (default: standard output)")
    repeated: dict[str, Any] = {"action": "append", "default": []}
    parser.add_argument("--dim", type=named_size, metavar="NAME=N", help="the size of a dynamic dimension", **repeated)
    parser.add_argument("--shape", type=named_shape, metavar="INPUT=NxN", help="the shape of an input", **repeated)
    parser.add_argument("--dtype", help="types to sweep in place of the model's own, separated by commas")
    parser.add_argument("--layout", help="layouts to sweep, separated by commas")
    parser.add_argument("--weights", action="store_true", help="save the real weights in a folder beside the config")
    arguments = parser.parse_args(argv)
    if arguments.weights and not arguments.output:
        parser.error("--weights needs --output")
    if arguments.weights and not set((arguments.dtype or "f32").split(",")) <= {"f32", "f16", "bf16"}:
        parser.error("--weights goes only with the types f32, f16 and bf16")
    if arguments.output and arguments.output.resolve() == arguments.model.resolve():
        parser.error("--output names the model itself")
    return arguments


def save_array(array: Array, config: Path) -> str:
    """Gives the path as the config writes it. Files are named by content, so equal layers stay equal."""
    values = np.ascontiguousarray(array, np.float32)
    digest = hashlib.sha256(str(values.shape).encode() + values.tobytes()).hexdigest()[:16]
    relative = Path(f"{config.stem}-weights", f"{digest}.npy")
    (config.parent / relative).parent.mkdir(exist_ok=True)
    np.save(config.parent / relative, values)
    return relative.as_posix()


def distinct_tests(layers: list[Layer], arguments: argparse.Namespace) -> list[dict[str, Any]]:
    sweeps = {name: words.split(",") for name in ("dtype", "layout") if (words := getattr(arguments, name))}
    tests: dict[str, dict[str, Any]] = {}
    for layer in layers:
        fields = layer.fields | sweeps
        if arguments.weights and (constants := layer.constants()):
            fields["inputs"] = {operand: save_array(array, arguments.output) for operand, array in constants.items()}
        first = {"name": layer.nodes[0].name or layer.nodes[0].output[0], **fields, "occurrences": 0}
        tests.setdefault(json.dumps(fields), first)["occurrences"] += 1
    return list(tests.values())


def config_text(tests: list[dict[str, Any]]) -> str:
    lines = ",\n".join(f"    {json.dumps(test)}" for test in tests)
    return f'{{\n  "version": 1,\n  "tests": [\n{lines}\n  ]\n}}\n'


def print_counts(heading: str, counts: Counter[str]) -> None:
    print(
        f"{heading}: {', '.join(f'{count} {name}' for name, count in counts.most_common()) or 'none'}", file=sys.stderr
    )


def import_model(arguments: argparse.Namespace) -> int:
    layers, left_out = find_layers(Graph(arguments.model, dict(arguments.dim), dict(arguments.shape)))
    tests = distinct_tests(layers, arguments)
    print_counts(f"{len(layers)} layers, {len(tests)} distinct", Counter(test["layer"] for test in tests))
    print_counts("left out", left_out)
    if not tests:
        return EXIT_NO_LAYERS
    if arguments.output:
        arguments.output.write_text(config_text(tests))
    else:
        sys.stdout.write(config_text(tests))
    return 0


def main(argv: list[str]) -> int:
    arguments = parse_arguments(argv)
    try:
        return import_model(arguments)
    except OSError as error:
        print(f"error: {error.filename or arguments.output}: {error.strerror}", file=sys.stderr)
    except (ModelError, onnx.checker.ValidationError) as error:
        print(f"error: {arguments.model}: {error}", file=sys.stderr)
    return EXIT_BAD_INPUT
