"""Turns an ONNX model into a layercheck config of its distinct layers."""

import argparse
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .from_onnx.layers.finding import CONVERTERS, find_layers
from .from_onnx.node import Array, ModelError, Shape
from .from_onnx.reading.model import data_files, load_model, set_shapes
from .from_onnx.reading.reader import read_graph
from .from_onnx.reading.recording import load_feeds, record, shapes_of
from .from_onnx.writing.config import config_text, summary
from .from_onnx.writing.data_folder import DataFolder
from .from_onnx.writing.retyping import DTYPES
from .from_onnx.writing.tests import Choices, distinct_tests

EXIT_BAD_INPUT = 2
EXIT_NO_LAYERS = 3
LARGEST_CONFIG = 64 << 20


def named_shape(text: str) -> tuple[str, Shape]:
    name, _, extents = text.rpartition("=")
    if not name or not re.fullmatch(r"[0-9]{1,9}(x[0-9]{1,9})*", extents):
        raise argparse.ArgumentTypeError(f'"{text}" is not a name, "=" and a size of 0 to 999999999')
    return name, [int(extent) for extent in extents.split("x")]


def named_size(text: str) -> tuple[str, int]:
    name, (size,) = named_shape(text)
    return name, size


def words_among(meanings: dict[str, str]) -> Callable[[str], list[str]]:
    def words(text: str) -> list[str]:
        given = [word.strip().lower() for word in text.split(",")]
        if unknown := [word for word in given if word not in meanings]:
            raise argparse.ArgumentTypeError(f'"{unknown[0]}" is none of {", ".join(dict.fromkeys(meanings.values()))}')
        return list(dict.fromkeys(meanings[word] for word in given))

    return words


def parse_arguments(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("layercheck-import-onnx", description=__doc__)
    add = parser.add_argument
    repeated: dict[str, Any] = {"action": "append", "default": []}
    layouts = words_among({"nchw": "nchw", "nhwc": "nhwc"})
    add("model", type=Path, help="an .onnx file")
    add("-o", "--output", type=Path, help="the config to write (default: standard output)")
    add("--dim", type=named_size, metavar="NAME=N", help="the size of a dynamic dimension", **repeated)
    add("--shape", type=named_shape, metavar="INPUT=NxN", help="the shape of an input", **repeated)
    add("--dtype", type=words_among(DTYPES), default=[], help="types to sweep in place of the model's own, with commas")
    add("--layout", type=layouts, default=[], help="layouts to sweep, with commas")
    add("--weights", action="store_true", help="save the real weights in a folder beside the config")
    add(
        "--activations",
        metavar="[INPUT=]FILE",
        help="run the model on a .npy or .npz file, and save each layer's inputs",
        **repeated,
    )
    arguments = parser.parse_args(argv)
    if (arguments.weights or arguments.activations) and not arguments.output:
        parser.error(f"{'--weights' if arguments.weights else '--activations'} needs --output")
    return arguments


def refuse_overwriting(output: Path | None, inputs: set[Path]) -> None:
    if output and output.exists() and any(each.exists() and output.samefile(each) for each in inputs):
        raise ModelError("--output names the model itself, or a file that is read with it")


def import_model(arguments: argparse.Namespace, saves_outputs: bool) -> int:
    path, output = arguments.model, arguments.output
    model, dimensions, shapes = load_model(path), dict(arguments.dim), dict(arguments.shape)
    arrays = {Path(each) for text in arguments.activations for each in (text, text.partition("=")[2])}
    refuse_overwriting(output, {path, *data_files(model, path.parent), *arrays})
    feeds: dict[str, Array] = {}
    if arguments.activations:
        feeds = load_feeds(model, arguments.activations)
        shapes = shapes_of(feeds, model, dimensions, shapes)
    is_reshaped = set_shapes(model, dimensions, shapes)
    recorded = record(model, path.parent, feeds) if feeds else {}
    found = find_layers(read_graph(model, path.parent, recorded, set(CONVERTERS), is_reshaped))
    folder = DataFolder(output) if arguments.weights or feeds else None
    tests = distinct_tests(found.layers, Choices(arguments.dtype, arguments.layout, folder, saves_outputs))
    report(*summary(found, tests, folder))
    if not tests and any(0 in shape for shape in [list(dimensions.values()), *shapes.values()]):
        raise ModelError("with a size of 0 it computes nothing")
    if not tests:
        return EXIT_NO_LAYERS
    text = config_text(path.name, found, tests)
    if len(text) > LARGEST_CONFIG:
        raise ModelError(f"its scales and names make a config of more than {LARGEST_CONFIG >> 20} MiB")
    output.write_text(text) if output else sys.stdout.write(text)
    return 0


def report(*lines: str) -> None:
    for line in lines:
        print("".join(each if each.isprintable() else ascii(each)[1:-1] for each in line), file=sys.stderr)


def main(argv: list[str], saves_outputs: bool = False) -> int:
    """`saves_outputs` is for checking the importer: each test gets ONNX Runtime's result as its `actual`."""
    arguments = parse_arguments(argv)
    try:
        with np.errstate(all="ignore"):  # Models hold infinities on purpose.
            return import_model(arguments, saves_outputs)
    except OSError as error:
        report(f"error: {error.filename or arguments.output}: {error.strerror}")
    except ModelError as error:
        report(f"error: {arguments.model}: {' '.join(str(error).split())}")
    except Exception as error:  # A damaged model can fail anywhere in onnx and NumPy.
        report(f"error: {arguments.model}: it cannot be read ({type(error).__name__}: {' '.join(str(error).split())})")
    return EXIT_BAD_INPUT
