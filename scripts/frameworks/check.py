"""Runs a config on PyTorch and ONNX Runtime, in this interpreter. Other arguments go to `layercheck run`."""

import argparse
import os
import sys

BACKENDS = {"pytorch": "torch", "pytorch_cuda": "torch:cuda", "onnxruntime": "onnxruntime"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layercheck", default="build/layercheck")
    parser.add_argument("--config", default="configs/frameworks.json")
    parser.add_argument("--framework", choices=BACKENDS, action="append", help="default: those on the CPU")
    arguments, flags = parser.parse_known_args()
    backends = ",".join(BACKENDS[name] for name in arguments.framework or ["pytorch", "onnxruntime"])
    words = ["run", arguments.config, "--backend", backends, "--python", sys.executable, *flags]
    os.execvp(arguments.layercheck, [arguments.layercheck, *words])


if __name__ == "__main__":
    main()
