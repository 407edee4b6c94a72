"""The paper's models with random weights, for benchmarks and tests. They cannot track."""

import math
import zlib
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import torch

from ranet_plugin.models.paper import network_class, target_class
from ranet_plugin.models.paper.graphs import example_inputs
from ranet_plugin.models.paper.model import PaperModel, assemble
from ranet_plugin.models.paper.network import BaseNetwork
from ranet_plugin.runtime import choose_engine
from ranet_plugin.settings import Settings


def random_network(model: str, *, narrow: bool = False) -> BaseNetwork:
    """Build a network with the weights for which the tests hold its authors' outputs."""
    kind = network_class(model)
    return fill(kind(**(kind.NARROW if narrow else {})), kind.GAINS)


def random_model(settings: Settings, *, narrow: bool = False) -> PaperModel:
    """Return `settings.model` on random weights; give it to `Tracker` in place of a name."""
    build = partial(random_network, settings.model, narrow=narrow)
    identity = "random, narrow" if narrow else "random"
    return assemble(settings, choose_engine(settings), identity, build)


def reference_pass(model: str, device: str = "cpu") -> Callable[[], object]:
    """Return a function that runs one frame of the base tracker as its authors' code does.

    That is one branch and both heads in eager fp32 torch, with the template's backbone features
    kept from the first frame. Cropping and decoding are left out.
    """
    network = random_network(model).plain().to(device)
    template, corners, search = (x.to(device) for x in example_inputs(target_class(model)))
    with torch.no_grad():
        memory = network.remember(template, corners)

    @torch.no_grad()
    def run() -> object:
        representation = network.represent(search, *memory)
        return network.classify(representation).cpu(), network.regress(representation).cpu()

    return run


def fill(network: BaseNetwork, gains: Mapping[str, float]) -> BaseNetwork:
    """Give each entry values seeded by its key, scaled by the gain for the key's ending."""
    for key, tensor in network.state_dict().items():
        if not tensor.is_floating_point():
            continue
        values = np.random.RandomState(zlib.crc32(key.encode())).uniform(-1, 1, tensor.shape)
        if tensor.ndim > 1:
            gain = next(gain for ending, gain in gains.items() if key.endswith(ending))
            values *= gain * math.sqrt(3 * len(tensor) / tensor.numel())
        else:
            values = 1 + values / 4 if key.endswith(("running_var", "weight")) else values / 10
        tensor.copy_(torch.from_numpy(values))
    return network.eval()
