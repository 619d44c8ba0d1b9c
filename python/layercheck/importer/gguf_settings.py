"""What a GGUF file's metadata says about its model, and what only the architecture's name implies."""

import math
from dataclasses import dataclass
from typing import Any

from .gguf_file import GgufError

LARGEST_SETTING = 2**31 - 1


@dataclass(frozen=True)
class Architecture:
    interleaved_rope: bool = False  # Converters reorder the rows of q and k for it.
    has_rope: bool = True
    ropeless_period: int = 0  # The last block of each period has no rope.
    activation: str = "swish"
    scales_embeddings: bool = False  # By the root of their width.
    window_period: int = 0  # The last block of each period sees all keys.
    windowed_theta: float = 0  # Blocks with a window have this base, and no scaling.
    blocks_when_scaled_by_width: int = 0  # The size of this many blocks scales scores by width / heads.


_LLAMA = Architecture(interleaved_rope=True)
ARCHITECTURES = {
    **dict.fromkeys(("llama", "mistral", "mistral3", "granite", "granitemoe", "internlm2"), _LLAMA),
    **dict.fromkeys(("qwen2", "qwen2moe", "qwen3", "qwen3moe", "phi3", "exaone", "stablelm"), Architecture()),
    **dict.fromkeys(("phi2", "starcoder2"), Architecture(activation="gelu_tanh")),
    "olmo2": Architecture(window_period=4),
    "smollm3": Architecture(interleaved_rope=True, ropeless_period=4),
    "gpt2": Architecture(has_rope=False, activation="gelu_tanh"),
    "gemma": Architecture(activation="gelu_tanh", scales_embeddings=True),
    "gemma2": Architecture(
        activation="gelu_tanh", scales_embeddings=True, window_period=2, blocks_when_scaled_by_width=46
    ),
    "gemma3": Architecture(
        activation="gelu_tanh",
        scales_embeddings=True,
        window_period=6,
        windowed_theta=10000,
        blocks_when_scaled_by_width=62,
    ),
}


class Settings:
    """The keys under the architecture's name. One without a default must be there."""

    def __init__(self, metadata: dict[str, Any]) -> None:
        name = metadata.get("general.architecture")
        if not isinstance(name, str):
            raise GgufError("the metadata has no general.architecture")
        self.name = name
        self.architecture = ARCHITECTURES.get(name)
        self._metadata = metadata

    def get(self, key: str) -> Any:
        return self._metadata.get(f"{self.name}.{key}")

    def number(self, key: str, default: float | None = None, block: int = 0) -> float:
        """A list has a value for each block."""
        value = self.get(key)
        if value is None:
            if default is None:
                raise GgufError(f"the metadata has no {self.name}.{key}")
            return default
        if isinstance(value, list) and block < len(value):
            value = value[block]
        if not isinstance(value, int | float) or not math.isfinite(value) or not 0 <= value <= LARGEST_SETTING:
            raise GgufError(f"{self.name}.{key} is {str(value)[:40]}, not a number from 0 to {LARGEST_SETTING}")
        return value if isinstance(value, int) else float(f"{value:.7g}")  # It was stored in 32 bits.

    def extent(self, key: str, default: int | None = None, block: int = 0) -> int:
        value = self.number(key, default, block)
        if value < 1 or value != int(value):
            raise GgufError(f"{self.name}.{key} is {value}, not a positive whole number")
        return int(value)

    def window(self, block: int, usual_period: int) -> int:
        """0 if the block sees all keys."""
        pattern = int(self.number("attention.sliding_window_pattern", usual_period, block))
        if isinstance(self.get("attention.sliding_window_pattern"), list):
            slides = pattern != 0
        else:
            slides = pattern == 0 or (block + 1) % pattern != 0
        return int(self.number("attention.sliding_window", 0)) if slides else 0
