"""Merging SAM 2's layers into fewer that compute the same."""

import torch
from torch import Tensor, nn

from ranet_plugin.runtime.layers import Fork, Perceptron


def linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], weight.shape[0], device="meta")
    layer.load_state_dict({"weight": weight.clone(), "bias": bias.clone()}, assign=True)
    return layer.requires_grad_(False)


def fork(*layers: nn.Linear) -> Fork:
    joined = Fork(layers[0].in_features, layers[0].out_features, len(layers))
    state = {name: torch.cat([getattr(x, name) for x in layers]) for name in ("weight", "bias")}
    joined.load_state_dict(state)
    return joined.requires_grad_(False)


def with_affine(norm: nn.LayerNorm, layer: nn.Linear) -> nn.Linear:
    """A layer that follows `bare(norm)` as `layer` follows `norm`."""
    return linear(layer.weight * norm.weight, layer(norm.bias))


def bare(norm: nn.LayerNorm) -> nn.LayerNorm:
    return nn.LayerNorm(list(norm.normalized_shape), norm.eps, elementwise_affine=False)


def perceptron(
    norm: nn.LayerNorm, first: nn.Linear, activation: nn.Module, second: nn.Linear
) -> nn.Sequential:
    return nn.Sequential(bare(norm), Perceptron(with_affine(norm, first), activation, second))
