"""Opens a graph on one execution provider, and runs it on the case's buffers."""

import functools
import os
import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy
import onnx
import onnxruntime

from ...kernels.case import Absent
from ...kernels.problem import KernelError
from .graph import IS_X86, Graph, element_type

LARGEST_MODEL = 2**31 - 2**20
REFUSALS = "NOT_IMPLEMENTED|Type Error|fallback to CPU EP has been explicitly disabled"


@dataclass
class Provider:
    name: str
    options: dict[str, str]

    @property
    def is_cpu(self) -> bool:
        return self.name == "CPUExecutionProvider"


def find_provider(selector: str, options: str) -> Provider:
    """`selector` is its name in any letter case, with or without the ending. `options` is KEY=VALUE,KEY=VALUE."""
    names = {name.lower().removesuffix("executionprovider"): name for name in onnxruntime.get_available_providers()}
    name = names.get(selector.lower().removesuffix("executionprovider"))
    if name is None:
        raise Absent(f"ONNX Runtime {onnxruntime.__version__} has only the providers {', '.join(names)}")
    pairs = [each.split("=", 1) for each in options.split(",") if each]
    if any(len(pair) != 2 for pair in pairs):
        raise KernelError(f'onnxruntime.provider_options is "{options}"; it must be KEY=VALUE,KEY=VALUE')
    return Provider(name, {key: value for key, value in pairs})


@functools.cache
def sums_saturate() -> bool:
    """Whether the fastest 8-bit kernels add pairs of products in 16 bits, as on x86-64 without VNNI."""
    return IS_X86 and "vnni" not in Path("/proc/cpuinfo").read_text()


def session_options(graph: Graph) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = graph.case.threads
    options.log_severity_level = 4  # An error is an exception too.
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "0" if graph.on_cpu else "1")
    options.add_session_config_entry("session.qdqisint8allowed", "1")
    options.add_session_config_entry("session.x64quantprecision", "1" if sums_saturate() else "0")
    return options


def open_session(graph: Graph, provider: Provider) -> Any:
    """Also names the implementation: on the CPU, by the nodes that the runtime has made of the graph."""
    if sum(each.nbytes for each in graph.constants.values() if isinstance(each, numpy.ndarray)) > LARGEST_MODEL:
        graph.refuse("model of 2 GiB in one piece")
    options = session_options(graph)
    provider_options = {"use_tf32": "0"} if provider.name == "CUDAExecutionProvider" else {}
    with tempfile.TemporaryDirectory() as folder:
        if graph.on_cpu:
            options.optimized_model_filepath = os.path.join(folder, "model.onnx")
            options.add_session_config_entry("session.optimized_model_external_initializers_file_name", "weights")
        try:
            session = onnxruntime.InferenceSession(
                graph.model().SerializeToString(),
                options,
                [(provider.name, provider_options | provider.options)],
                enable_fallback=0,
            )
        except Exception as error:
            if re.search(REFUSALS, str(error)):
                raise NotImplementedError(
                    f"{provider.name} declines: {str(error).split(' : ', 3)[-1].splitlines()[0]}"
                ) from None
            raise
        nodes = (
            onnx.load(options.optimized_model_filepath, load_external_data=False).graph.node
            if graph.on_cpu
            else graph.nodes
        )
    if session.get_providers()[0] != provider.name:
        raise KernelError(f"{provider.name} did not start; its libraries may be missing")
    copies = ", with copies" if any(port.needs_copy for port in graph.ports) else ""
    graph.case.implementation = "+".join(dict.fromkeys(node.op_type for node in nodes)) + copies
    return session


def bound_run(graph: Graph, session: Any) -> Callable[..., None]:
    """It keeps nothing of the graph, whose constants the session has copied."""
    names = [name for name, each in graph.operands.items() if each.role == "input"] + ["dst", "sum"]
    ports, on_cpu = graph.ports, graph.on_cpu
    stand_ins = {
        port.operand.name: numpy.empty(port.operand.shape, port.operand.element) for port in ports if port.needs_copy
    }
    gathered = [(index, stand_ins[name]) for index, name in enumerate(names[:-2]) if name in stand_ins]
    scattered = [(name, stand_ins[name]) for name in names[-2:] if name in stand_ins]
    binding, execute = session.io_binding(), session.run_with_iobinding
    bound_dst = None

    def bind(*views: Any) -> None:
        arrays = dict(zip(names, views, strict=True)) | stand_ins
        for port in ports:
            name = port.operand.name
            attach = binding.bind_input if port.operand.role == "input" else binding.bind_output
            attach(name, "cpu", 0, element_type(port.operand.element), port.shape, arrays[name].ctypes.data)

    def run(dst: Any, sum: Any = None, *inputs: Any) -> None:
        nonlocal bound_dst
        for index, stand_in in gathered:
            stand_in[...] = inputs[index]
        # Each set of buffers has views of its own. Other providers copy an input to their device as it is bound.
        if dst is not bound_dst or not on_cpu:
            bind(*inputs, dst, sum)
            bound_dst = dst
        try:
            execute(binding)
        except RuntimeError as error:
            # The CPU's kernels check their arguments only as they run.
            if on_cpu and (refusal := re.search("Status Message: (?!.*alloc)(.+)", str(error))):
                raise NotImplementedError(f"ONNX Runtime declines: {refusal[1]}") from None
            raise
        for name, stand_in in scattered:
            (dst if name == "dst" else sum)[...] = stand_in

    return run
