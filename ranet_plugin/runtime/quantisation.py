"""Rewriting a torch graph's layers so that OpenVINO runs them in int8.

Inputs become 8-bit and weights 7-bit: with eight, sums overflow on processors without VNNI. The
rest of the graph (attention, norms, residuals) stays in floating point.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

_WEIGHT_LEVELS = 63  # to each side of zero
_WIDEST_COMPENSATED = 1536  # a wider layer's covariance costs much, and too few samples fill it


class Observer:
    """Statistics of a layer's input channels over the calls that it sees."""

    def __init__(self, layer: nn.Linear | nn.Conv2d) -> None:
        self.layer, channels = layer, layer.weight.shape[1]
        self.count, self.total = 0, torch.zeros(channels)
        self.low, self.high = (
            torch.full((channels,), torch.inf),
            torch.full((channels,), -torch.inf),
        )
        compensated = isinstance(layer, nn.Linear) and channels <= _WIDEST_COMPENSATED
        self.products = torch.zeros(channels, channels) if compensated else None
        self.hook = layer.register_forward_pre_hook(lambda _, inputs: self._see(inputs[0]))

    def _see(self, x: Tensor) -> None:
        rows = (x if isinstance(self.layer, nn.Linear) else x.movedim(1, -1)).flatten(0, -2)
        self.count += len(rows)
        self.total += rows.sum(0)
        self.low, self.high = self.low.minimum(rows.amin(0)), self.high.maximum(rows.amax(0))
        if self.products is not None:
            self.products.addmm_(rows.T, rows)


def observe(module: nn.Module) -> dict[str, Observer]:
    """Start watching the layers worth quantising. Those that read an image are too sensitive."""
    return {
        name: Observer(layer)
        for name, layer in module.named_modules()
        if isinstance(layer, nn.Linear | nn.Conv2d) and layer.weight.shape[1] >= 32
        if getattr(layer, "groups", 1) == 1
    }


def quantise(module: nn.Module, observers: dict[str, Observer]) -> None:
    """Replace each layer that was seen at work, and empty `observers`."""
    while observers:
        name, seen = observers.popitem()
        seen.hook.remove()
        if seen.count:
            kind = _Linear if isinstance(seen.layer, nn.Linear) else _Convolution
            module.set_submodule(name, kind(seen))


class _Quantised(nn.Module):
    def __init__(self, weight: Tensor, step: Tensor, low: float, high: float) -> None:
        super().__init__()
        self.weight, self.weight_step = nn.Buffer(weight), nn.Buffer(step)
        self.weight_zero = nn.Buffer(torch.zeros(len(step), dtype=torch.int32))
        self.step = max(max(high, 0) - min(low, 0), 1e-6) / 255
        self.zero = round(-min(low, 0) / self.step)

    def operands(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The input and the weights, marked in the way that OpenVINO turns into integers."""
        return (
            torch.fake_quantize_per_tensor_affine(x, self.step, self.zero, 0, 255),
            torch.fake_quantize_per_channel_affine(
                self.weight, self.weight_step, self.weight_zero, 0, -127, 127
            ),
        )


class _Convolution(_Quantised):
    def __init__(self, seen: Observer) -> None:
        layer = seen.layer
        super().__init__(
            layer.weight.data, _steps(layer.weight), float(seen.low.min()), float(seen.high.max())
        )
        self.bias = layer.bias
        self.geometry: tuple[Any, ...] = (layer.stride, layer.padding, layer.dilation)

    def forward(self, x: Tensor) -> Tensor:
        return functional.conv2d(*self.operands(x), self.bias, *self.geometry)


class _Linear(_Quantised):
    """Runs as a 1×1 convolution: without VNNI, OpenVINO's int8 matrix product is no faster than
    fp32, while its convolution is twice as fast."""

    def __init__(self, seen: Observer) -> None:
        layer, mean = seen.layer, seen.total / seen.count
        # Centre each channel, and share its range with the weights (SmoothQuant).
        reach = torch.maximum(seen.high - mean, mean - seen.low)
        reach, strength = (
            v.clamp(min=0.05 * v.mean() + 1e-9) for v in (reach, layer.weight.abs().amax(0))
        )
        gain = (strength / reach).sqrt()
        weight = layer.weight / gain
        step = _steps(weight)
        if seen.products is not None:
            covariance = seen.products / seen.count - mean.outer(mean)
            weight = _round_compensating(weight, step, covariance * gain.outer(gain))
        low, high = ((seen.low - mean) * gain).min(), ((seen.high - mean) * gain).max()
        super().__init__(weight[..., None, None], step, float(low), float(high))
        self.gain, self.shift = nn.Buffer(gain), nn.Buffer(-mean * gain)
        self.bias = nn.Buffer(layer(mean))

    def forward(self, x: Tensor) -> Tensor:
        image = (x.reshape(1, 1, -1, x.shape[-1]) * self.gain + self.shift).permute(0, 3, 1, 2)
        result = functional.conv2d(*self.operands(image), self.bias)
        return result.permute(0, 2, 3, 1).reshape(*x.shape[:-1], -1)


def _steps(weight: Tensor) -> Tensor:
    return weight.flatten(1).abs().amax(1).clamp(min=1e-12) / _WEIGHT_LEVELS


def _round_compensating(weight: Tensor, step: Tensor, covariance: Tensor) -> Tensor:
    """Round column by column, letting the later columns make up for each error (GPTQ)."""
    damping = 0.1 * covariance.diag().mean() + 1e-9
    factor = torch.linalg.cholesky(covariance + damping * torch.eye(len(covariance)))
    spread = torch.linalg.cholesky(torch.cholesky_inverse(factor), upper=True)
    spread = (spread / spread.diag()[:, None]).T.contiguous()
    columns = (weight / step[:, None]).T.contiguous()
    errors = torch.zeros_like(columns)
    for i, column in enumerate(columns):
        wanted = column - spread[i, :i] @ errors[:i]
        column.copy_(wanted.round().clamp(-_WEIGHT_LEVELS, _WEIGHT_LEVELS))
        errors[i] = wanted - column
    return columns.T * step[:, None]
