"""Arrays that are views of the worker's buffers."""

import ctypes
import importlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

from .case import Operand


def span_of(operand: Operand) -> int:
    """The elements from the first to the last, with the padding between them."""
    return 1 + sum((extent - 1) * stride for extent, stride in zip(operand.shape, operand.strides, strict=True))


def same_steps(shape: Sequence[int], one: Sequence[int], other: Sequence[int]) -> bool:
    return one == other or all(extent == 1 or a == b for extent, a, b in zip(shape, one, other, strict=False))


class Arrays(ABC):
    """A library of arrays, on one device."""

    version: str

    @abstractmethod
    def dtype(self, operand: Operand) -> Any:
        """Raises NotImplementedError if the library has none."""

    @abstractmethod
    def view(self, operand: Operand, address: int, device: int) -> Any: ...

    @abstractmethod
    def copy_of(self, operand: Operand, host_address: int, device: int) -> Any: ...

    @abstractmethod
    def vector(self, values: tuple[float, ...], device: int) -> Any:
        """In float32."""

    @abstractmethod
    def adopt(self, value: Any) -> Any:
        """An array of this library, or None if the value is no array of any."""

    @abstractmethod
    def address(self, array: Any) -> int: ...

    @abstractmethod
    def copy(self, target: Any, source: Any) -> None: ...

    @abstractmethod
    def bits(self, array: Any) -> bytes: ...

    @abstractmethod
    def could_replace(self, target: Any, array: Any) -> bool:
        """Whether `array` is no view of the worker's buffers, and lies in its memory as `target` does."""


class NumPyArrays(Arrays):
    def __init__(self, with_ml_dtypes: bool) -> None:
        self.numpy = importlib.import_module("numpy")
        self.more_types = importlib.import_module("ml_dtypes") if with_ml_dtypes else None
        self.version = f"NumPy {self.numpy.__version__}"

    def dtype(self, operand: Operand) -> Any:
        if not operand.element.startswith(("bfloat", "float8")):
            return self.numpy.dtype(operand.element)
        if self.more_types is None:
            raise NotImplementedError(f'NumPy has no {operand.format}; set ARRAYS to "ml_dtypes" or "torch"')
        return self.numpy.dtype(getattr(self.more_types, operand.element))

    def view(self, operand: Operand, address: int, device: int) -> Any:
        dtype = self.dtype(operand)
        if 0 in operand.shape:
            return self.numpy.empty(operand.shape, dtype)
        memory = (ctypes.c_char * (span_of(operand) * dtype.itemsize)).from_address(address)
        array = self.numpy.ndarray(operand.shape, dtype, memory, 0, [step * dtype.itemsize for step in operand.strides])
        # The worker finds a change to an input, but does not read the constants back.
        array.flags.writeable = operand.role != "constant"
        return array

    def copy_of(self, operand: Operand, host_address: int, device: int) -> Any:
        return self.view(operand, host_address, device).copy()

    def vector(self, values: tuple[float, ...], device: int) -> Any:
        return self.numpy.array(values, "float32")

    def adopt(self, value: Any) -> Any:
        return self.numpy.asarray(value) if hasattr(value, "__array__") else None

    def address(self, array: Any) -> int:
        return int(array.ctypes.data)

    def copy(self, target: Any, source: Any) -> None:
        target[...] = source

    def bits(self, array: Any) -> bytes:
        return bytes(array.tobytes())

    def could_replace(self, target: Any, array: Any) -> bool:
        owner = array.base if isinstance(array.base, self.numpy.ndarray) else array
        return owner.base is None and same_steps(target.shape, target.strides, array.strides)


class TorchArrays(Arrays):
    def __init__(self, on_cuda: bool) -> None:
        self.torch = importlib.import_module("torch")
        self.on_cuda = on_cuda
        self.version = f"PyTorch {self.torch.__version__}"

    def place(self, device: int) -> str:
        return f"cuda:{device}" if self.on_cuda else "cpu"

    def dtype(self, operand: Operand) -> Any:
        if not hasattr(self.torch, operand.element):
            raise NotImplementedError(f"{self.version} has no {operand.element}")
        return getattr(self.torch, operand.element)

    def view(self, operand: Operand, address: int, device: int) -> Any:
        return self.view_in(self.place(device), operand, address)

    def view_in(self, place: str, operand: Operand, address: int) -> Any:
        dtype = self.dtype(operand)
        if 0 in operand.shape:
            return self.torch.empty(operand.shape, dtype=dtype, device=place)
        size = span_of(operand) * dtype.itemsize
        if place == "cpu":
            memory = self.torch.frombuffer((ctypes.c_char * size).from_address(address), dtype=self.torch.uint8)
        else:
            interface = {"shape": (size,), "typestr": "|u1", "data": (address, False), "version": 2}
            memory = self.torch.as_tensor(SimpleNamespace(__cuda_array_interface__=interface), device=place)
        return memory.view(dtype).as_strided(operand.shape, operand.strides)

    def copy_of(self, operand: Operand, host_address: int, device: int) -> Any:
        return self.view_in("cpu", operand, host_address).to(self.place(device), copy=True)

    def vector(self, values: tuple[float, ...], device: int) -> Any:
        return self.torch.tensor(values, dtype=self.torch.float32, device=self.place(device))

    def adopt(self, value: Any) -> Any:
        if isinstance(value, self.torch.Tensor):
            return value.detach() if value.requires_grad else value
        is_array = hasattr(value, "__array__") or hasattr(value, "__cuda_array_interface__")
        return self.torch.as_tensor(value) if is_array else None

    def address(self, array: Any) -> int:
        return int(array.data_ptr())

    def copy(self, target: Any, source: Any) -> None:
        target.copy_(source)

    def bits(self, array: Any) -> bytes:
        dense = array.cpu().contiguous()
        return bytes((ctypes.c_char * (dense.numel() * dense.element_size())).from_address(dense.data_ptr()))

    def could_replace(self, target: Any, array: Any) -> bool:
        is_own = array.device == target.device and array.untyped_storage().resizable()
        return bool(is_own) and same_steps(target.shape, target.stride(), array.stride())
