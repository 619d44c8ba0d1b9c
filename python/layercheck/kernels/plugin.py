"""The table of <layercheck/plugin.h>, filled with Python functions."""

import ctypes
import itertools
import sys
import traceback
from collections.abc import Callable
from ctypes import CFUNCTYPE, c_char_p, c_int32, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

from .kernel import Kernel, accepted
from .problem import KernelError, Problem
from .results import Deliveries
from .source import Source

DL_CPU, DL_CUDA = 1, 2
DECLINED = "NotImplementedError: "  # kDeclinedInPython

# Strings are returned as addresses, since ctypes would leak each one.
OfOne = CFUNCTYPE(c_void_p, c_void_p)
OfFlag = CFUNCTYPE(c_void_p, c_int32)
OfTwo = CFUNCTYPE(c_void_p, c_void_p, c_void_p)
OfThree = CFUNCTYPE(c_void_p, c_void_p, c_void_p, c_void_p)


class KernelTable(ctypes.Structure):
    """lc_kernel"""

    _fields_ = [("size", c_size_t), ("state", c_void_p), ("implementation", c_char_p), ("roundings", c_char_p)]


class PluginTable(ctypes.Structure):
    """lc_plugin, and then the rest of PythonTable in backends/plugin/python_plugin.hpp."""

    _fields_ = [
        ("size", c_size_t),
        ("abi_version", c_int32),
        ("device_type", c_int32),
        ("name", c_char_p),
        ("version", c_char_p),
        ("supports", OfOne),
        ("run", OfThree),
        ("prepare", OfTwo),
        ("release", OfOne),
        ("revision", c_int64),
        ("run_empty", OfThree),
        ("remark", OfOne),
        ("device_selector", c_char_p),
        ("set_clock", OfFlag),
    ]


def encoded(text: str) -> bytes:
    return text.replace("\0", " ").encode(errors="backslashreplace")


def explanation(error: BaseException) -> str:
    """The exception, and then its traceback without the frames that called the user's code."""
    if isinstance(error, KernelError):
        return str(error)
    details = traceback.TracebackException.from_exception(error)
    ours = str(Path(__file__).parent)
    details.stack[:] = itertools.dropwhile(lambda frame: frame.filename.startswith(ours), details.stack)
    summary = "".join(details.format_exception_only())
    return (summary + "".join(details.format()).removesuffix(summary)).rstrip()


class Reply:
    """Keeps a string alive until the next."""

    def __call__(self, text: str) -> int:
        self.buffer = ctypes.create_string_buffer(encoded(text))
        return ctypes.addressof(self.buffer)


class Plugin:
    def __init__(self, source: Source, describe: Callable[[int], bytes]) -> None:
        self.source = source
        self.describe = describe
        self.reply = Reply()
        self.deliveries = Deliveries(source.arrays)
        self.kernels: dict[int, Kernel] = {}
        self.texts: tuple[bytes, ...] = ()
        self.has_set_threads = False
        self.table = PluginTable(
            size=PluginTable.run_empty.offset,
            abi_version=1,
            device_type=DL_CUDA if source.on_cuda else DL_CPU,
            name=encoded(source.name),
            version=encoded(source.version),
            supports=OfOne(self.supports),
            run=OfThree(self.caller_of(Kernel.run)),
            prepare=OfTwo(self.prepare),
            release=OfOne(self.release),
            run_empty=OfThree(self.caller_of(Kernel.run_empty)),
            remark=OfOne(lambda state: self.reply(self.kernels[state].remark())),
            device_selector=encoded(source.device_selector),
            set_clock=OfFlag(self.set_clock),
        )

    def failure(self, error: BaseException) -> int:
        if isinstance(error, NotImplementedError):
            return self.reply(DECLINED + (str(error) or "the function raised NotImplementedError"))
        # By these words `spoils_worker` knows that no driver is at stake.
        return self.reply(("" if self.source.on_cuda else "in Python: ") + explanation(error))

    def supports(self, address: int) -> int | None:
        try:
            problem = Problem(self.describe(address))
            accepted(self.source.function_for(problem), problem, self.source.arrays)
        except NotImplementedError as refusal:
            return self.reply(str(refusal))
        except BaseException:
            pass  # That is an error, which `prepare` will raise again and can report.
        return None

    def prepare(self, address: int, table_address: int) -> int | None:
        try:
            problem = Problem(self.describe(address))
            case = problem.case
            self.set_up_torch(problem)
            self.kernels[address] = Kernel(self.source.function_for(problem), problem, self.deliveries)
            implementation = case.implementation or f"{self.source.name}.{case.layer}"
            self.texts = encoded(implementation), encoded(",".join(case.roundings))
        except BaseException as error:
            return self.failure(error)
        table = KernelTable.from_address(table_address)
        table.state = address
        table.implementation, table.roundings = self.texts
        return None

    def set_up_torch(self, problem: Problem) -> None:
        torch: Any = sys.modules.get("torch")
        if torch and not self.has_set_threads:
            torch.set_num_threads(problem.case.threads)
            self.has_set_threads = True
        if self.source.on_cuda:
            torch.cuda.set_device(problem.cuda_device)

    def caller_of(self, method: Callable[[Kernel], None]) -> Callable[[int, int, int], int | None]:
        kernels = self.kernels

        def call(_problem: int, state: int, _workspace: int) -> int | None:
            try:
                method(kernels[state])
            except BaseException as error:
                return self.failure(error)
            return None

        return call

    def set_clock(self, is_running: int) -> int | None:
        self.deliveries.is_timing = bool(is_running)
        try:
            self.deliveries.complete()
        except BaseException as error:
            return self.failure(error)
        return None

    def release(self, state: int) -> None:
        del self.kernels[state]
