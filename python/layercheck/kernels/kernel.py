"""One case of one function."""

from collections.abc import Callable
from typing import Any

from .arrays import Arrays
from .parameters import Parameters
from .problem import KernelError, Problem
from .results import Deliveries, Results


def prepares(function: Callable[..., Any]) -> bool:
    return hasattr(function, "layercheck_prepares")


def accepted(function: Callable[..., Any], problem: Problem, arrays: Arrays) -> Parameters:
    """Raises NotImplementedError for a case that the function should not see. It calls nothing."""
    parameters = Parameters(function, problem)
    for operand in problem.case.operands.values():
        arrays.dtype(operand)
    parameters.require_settings()
    if not prepares(function):
        parameters.require_operands(problem.names("input", "constant"))
    return parameters


class Kernel:
    def __init__(self, function: Callable[..., Any], problem: Problem, deliveries: Deliveries) -> None:
        self.problem = problem
        self.deliveries = deliveries
        self.arrays = deliveries.arrays
        self.addresses = problem.addresses
        self.parameters = accepted(function, problem, self.arrays)
        problem.case.declare(*getattr(function, "layercheck_roundings", ()))
        packed = self.prepare() if prepares(function) else []
        problem.case.roundings = tuple(problem.case.roundings)
        self.operands = self.parameters.taken(
            [name for name in problem.case.operands if name not in packed or name in self.parameters.named]
        )
        # Making views costs more than a small kernel, and a case has only a few sets of buffers.
        self.calls: dict[tuple[int, ...], tuple[Callable[[], Any], Results]] = {}
        self.empty_calls: dict[tuple[int, ...], Callable[[], Any]] = {}
        self.replaced: set[str] = set()

    def prepare(self) -> list[str]:
        """Replaces the function with the one that it returns. Gives the constants that it took."""
        problem, outer = self.problem, self.parameters
        packed = outer.taken(problem.names("constant"))
        constants = {
            name: self.arrays.copy_of(operand, address, problem.cuda_device)
            for (name, operand), address in zip(problem.case.operands.items(), self.addresses(), strict=True)
            if name in packed
        }
        inner = outer.bind(constants, self.arrays)()
        if not callable(inner):
            raise KernelError("a prepared function must return the function that computes")
        problem.case.declare(*getattr(inner, "layercheck_roundings", ()))
        self.parameters = Parameters(inner, problem, is_inner=True)
        self.parameters.require_operands([name for name in problem.names("input", "constant") if name not in packed])
        return packed

    def bind(self, addresses: tuple[int, ...]) -> tuple[Callable[[], Any], Results]:
        problem = self.problem
        places = zip(problem.case.operands.values(), addresses, problem.byte_offsets, strict=True)
        views = {each.name: self.arrays.view(each, start + skip, problem.cuda_device) for each, start, skip in places}
        outputs = {name: views[name] for name in problem.names("output")}
        call = self.parameters.bind({name: views[name] for name in self.operands}, self.arrays)
        self.calls[addresses] = call, Results(problem.case, self.deliveries, outputs, self.operands, self.replaced)
        return self.calls[addresses]

    def run(self) -> None:
        addresses = self.addresses()
        call, results = self.calls.get(addresses) or self.bind(addresses)
        if self.deliveries.waiting:
            self.deliveries.before_run(results)
        if self.replaced and not self.deliveries.is_timing:
            results.store_watching(call, sorted(self.replaced))
        else:
            results.store(call())

    def run_empty(self) -> None:
        """As `run`, but after the first time the function only hands back what it returned then."""
        addresses = self.addresses()
        call, results = self.calls.get(addresses) or self.bind(addresses)
        if self.deliveries.waiting:
            self.deliveries.before_run(results)
        if addresses not in self.empty_calls:
            result = call()
            self.empty_calls[addresses] = lambda: result
        results.store(self.empty_calls[addresses]())

    def remark(self) -> str:
        return next((results.remark for _, results in self.calls.values() if results.remark), "")
