"""After `pip install .`, run pytest here."""

import layercheck
import numpy_kernels
import pytest


def test_softmax() -> None:
    layercheck.check(numpy_kernels.softmax, shape=[(8, 1000), (3, 21)], dtype=["f32", "f16"])


def test_a_lost_term_is_found() -> None:
    terms = 32
    with pytest.raises(layercheck.CheckFailed, match="diagnosis"):
        layercheck.check(lambda a, b: a[:, :terms] @ b[:terms], "gemm", m=5, n=7, k=terms + 1)
