"""Checks neural-network kernels that are written in Python. See docs/python.md."""

from .kernels.case import Absent, Case, Operand, declares, prepared
from .testing import CheckFailed, check

__all__ = ["Absent", "Case", "CheckFailed", "Operand", "check", "declares", "prepared"]
