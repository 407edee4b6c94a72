"""Converting torch graphs to OpenVINO models, in int8 if asked."""

import warnings
from collections.abc import Iterator

import numpy as np
import torch

from ranet_plugin.errors import RanetError
from ranet_plugin.runtime import quantisation
from ranet_plugin.runtime.engine import Engine
from ranet_plugin.runtime.network import Graph, Network
from ranet_plugin.runtime.openvino_backend import (
    OpenVinoProgram,
    configuration,
    core,
    ov,
    release_memory,
)
from ranet_plugin.runtime.torch_backend import TorchProgram

_EAGER = Engine("cpu", "torch", "fp32")
_TOLERANCES = {"fp32": 0.01, "bf16": 0.05, "int8": 0.15}  # of the norm of each result


def export(network: Network, precision: str) -> Iterator[tuple[str, str, ov.CompiledModel]]:
    """Yield each graph's name, precision and model, one at a time, so that each can be freed."""
    graphs = dict(network.build())
    if precision == "int8":
        _quantise(network, graphs)
    while graphs:
        name, graph = graphs.popitem()
        release_memory()
        result = _compile(f"{network.name} {name}", graph, precision if graph.reducible else "fp32")
        del graph
        release_memory()
        yield name, *result
        del result


def _compile(name: str, graph: Graph, precision: str) -> tuple[str, ov.CompiledModel]:
    """Compare with torch: OpenVINO's rewrites depend on the processor, and some have been wrong.
    A graph whose weights do not bear bf16 stays in fp32."""
    model = _convert(graph)
    release_memory()
    for attempt in ("bf16", "fp32") if precision == "bf16" else (precision,):
        compiled = core().compile_model(model, "CPU", configuration(attempt))
        release_memory()
        if _agrees(graph, compiled, _TOLERANCES[attempt]):
            return attempt, compiled
    raise RanetError(
        f"OpenVINO {ov.__version__} computes {name} wrongly on this processor: use backend torch,"
        " or another version of openvino"
    )


@torch.no_grad()
def _quantise(network: Network, graphs: dict[str, Graph]) -> None:
    observers = [(g.module, quantisation.observe(g.module)) for g in graphs.values() if g.reducible]
    network.calibrate({name: TorchProgram(graph, _EAGER) for name, graph in graphs.items()})
    for module, watching in observers:
        quantisation.quantise(module, watching)


def _convert(graph: Graph) -> ov.Model:
    example = tuple(torch.tensor(value) for value in graph.example)
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        program = torch.export.export(graph.module.eval(), example)
        return ov.convert_model(program, input=[ov.Shape(value.shape) for value in graph.example])


def _agrees(graph: Graph, model: ov.CompiledModel, tolerance: float) -> bool:
    rng = np.random.default_rng(0)

    def probe(example: np.ndarray) -> np.ndarray:
        if example.dtype == np.uint8:
            return rng.integers(256, size=example.shape, dtype=np.uint8)
        if example.dtype == np.float32:
            return example + rng.standard_normal(example.shape, np.float32)
        return example

    inputs = [probe(example) for example in graph.example]
    results = (
        program(*inputs) for program in (OpenVinoProgram(model), TorchProgram(graph, _EAGER))
    )
    return all(
        np.linalg.norm(got - wanted) <= tolerance * (np.linalg.norm(wanted) + 1)
        for got, wanted in zip(*results, strict=True)
    )
