"""Puts what a function returns into the outputs' buffers, without changing what it says."""

from collections.abc import Callable, Collection
from typing import Any

from .arrays import Arrays
from .case import Case
from .problem import KernelError


class Deliveries:
    """Many operators can only return a new array. Its plain copy is our work, so it waits for the clock to stop."""

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self.is_timing = False
        self.sender: Results | None = None
        self.waiting: list[tuple[Any, Any]] = []

    def send(self, sender: "Results", target: Any, array: Any) -> None:
        if self.is_timing and array.dtype == target.dtype and self.arrays.could_replace(target, array):
            self.sender = sender
            self.waiting.append((target, array))
        else:
            self.arrays.copy(target, array)

    def before_run(self, sender: "Results") -> None:
        """The next step of a chain needs what is waiting. A repeated run replaces it."""
        if sender is not self.sender:
            self.complete()
        self.waiting.clear()

    def complete(self) -> None:
        while self.waiting:
            self.arrays.copy(*self.waiting.pop())


class Results:
    def __init__(
        self, case: Case, deliveries: Deliveries, outputs: dict[str, Any], named: Collection[str], replaced: set[str]
    ) -> None:
        self.case = case
        self.deliveries = deliveries
        self.arrays = deliveries.arrays
        self.outputs = outputs
        self.owed = [name for name in outputs if name not in named]
        self.dst = outputs["dst"]
        self.usual_type = type(self.dst) if self.owed == ["dst"] and len(outputs) == 1 else None
        self.remark = ""
        self.replaced = replaced
        """The outputs that the function names, and for which it has returned other arrays, in any run of the case."""

    def store(self, result: Any) -> None:
        dst = self.dst
        if type(result) is self.usual_type and result.dtype == dst.dtype and result.shape == dst.shape:
            self.deliveries.send(self, dst, self.arrays.adopt(result))
        elif self.owed or (result is not None and result is not dst):
            self.store_each(self.by_name(result))

    def by_name(self, result: Any) -> dict[str, Any]:
        if isinstance(result, dict):
            return result
        values = list(result) if isinstance(result, tuple) else [result]
        while values and values[-1] is None:
            values.pop()
        if len(values) > len(self.outputs):
            raise KernelError(f"it returned {len(values)} values for {' and '.join(self.outputs)}")
        return dict(zip(self.owed if len(values) == len(self.owed) else self.outputs, values, strict=False))

    def store_each(self, results: dict[str, Any]) -> None:
        for name, target in self.outputs.items():
            value = results.get(name)
            array = self.arrays.adopt(value)
            if name in self.owed and array is None:
                returned = "nothing" if value is None else f"a {type(value).__name__}"
                raise KernelError(f"it returned {returned} for {name}; return an array, or name {name} and write to it")
            # A function that has written its output may return a view of it, or whatever its last call did.
            if name in self.owed or (array is not None and self.arrays.address(array) != self.arrays.address(target)):
                self.check(name, array, target)
                self.deliveries.send(self, target, array)
                if name not in self.owed:
                    self.replaced.add(name)

    def store_watching(self, call: Callable[[], Any], names: Collection[str]) -> None:
        """A returned array must not hide other values that the function has written to one of these outputs."""

        def contents() -> list[bytes]:
            return [self.arrays.bits(self.outputs[name]) for name in names]

        before, result, written = contents(), call(), contents()
        self.store(result)
        for name, old, own, final in zip(names, before, written, contents(), strict=True):
            if own not in (old, final):
                raise KernelError(f"it wrote to {name} and returned other values for it; do only one of the two")

    def check(self, name: str, array: Any, target: Any) -> None:
        shape, wanted = tuple(array.shape), tuple(target.shape)
        if shape != wanted and (shape, wanted) != ((), (1,)):  # No tensor of a case has rank 0.
            raise KernelError(f"it returned the shape {shape} for {name}, which has the shape {wanted}")
        if array.dtype == target.dtype:
            return
        given = str(array.dtype).removeprefix("torch.")
        output = self.case.operands[name]
        first = next(iter(self.case.operands.values()))
        if given.startswith(("int", "uint")) and output.element.startswith(("int", "uint")):
            bits = 8 * target.dtype.itemsize
            lowest = 0 if output.element.startswith("u") else -(2 ** (bits - 1))
            if 0 not in shape and not lowest <= int(array.min()) <= int(array.max()) < lowest + 2**bits:
                raise KernelError(f"it returned {given} values for {name} that do not fit {output.element}")
        elif "float" in given and "float" in output.element and output.element == first.element:
            self.remark = f"{name} converted from {given}"
        else:
            # Here the conversion is the kernel's own job.
            raise KernelError(f"it returned {given} for {name}, which is {output.element}")
