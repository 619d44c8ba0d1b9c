"""The command line: `python -m layercheck.importer MODEL ...`."""

import sys


def main() -> int:
    if any(word.lower().endswith(".gguf") for word in sys.argv[1:]):
        from . import gguf_command

        return gguf_command.main(sys.argv[1:])
    try:
        from . import onnx_command
    except ImportError as missing:
        print(
            f"error: {missing}; this needs a current onnx: {sys.executable} -m pip install --upgrade onnx\n"
            "With `layercheck run`, --python PROGRAM chooses another interpreter.",
            file=sys.stderr,
        )
        return 2
    return onnx_command.main(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
