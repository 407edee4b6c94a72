"""SAM 2's image encoder, rearranged for a crop of fixed size.

Until its third stage, Hiera attends within the same tiles of 32 pixels; from then on a window
holds the whole crop. So the tiles are cut once, as a batch, and joined once.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import Sam2VideoModel

from ranet_plugin.models.sam2.recall import linear
from ranet_plugin.models.sam2.shapes import CROP, GRID, MASK

_TILES = CROP // 32  # along a side


class Encode(nn.Module):
    """CROP×CROP×3 uint8 RGB → features, detail, fine."""

    def __init__(self, network: Sam2VideoModel) -> None:
        super().__init__()
        hiera = network.vision_encoder.backbone
        self.embed, self.stage_ends = hiera.patch_embed, hiera.stage_ends
        self.blocks = nn.ModuleList(map(_Block, hiera.blocks))
        positions = functional.interpolate(hiera.pos_embed, (MASK, MASK), mode="bicubic")
        windows = hiera.pos_embed_window.tile([MASK // hiera.pos_embed_window.shape[-1]] * 2)
        self.positions = nn.Buffer(_tiled((positions + windows).permute(0, 2, 3, 1)))
        coarsest, main, detail, fine = network.vision_encoder.neck.convs
        self.coarsest, self.main = _merged(coarsest), _merged(main)
        self.detail = _merged(detail, network.mask_decoder.conv_s1)
        self.fine = _merged(fine, network.mask_decoder.conv_s0)
        self.mean = nn.Buffer(255 * torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1))
        self.deviation = nn.Buffer(255 * torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1))

    def forward(self, crop: Tensor) -> tuple[Tensor, ...]:
        image = (crop.permute(2, 0, 1)[None].float() - self.mean) / self.deviation
        tokens, stages = _tiled(self.embed(image)) + self.positions, []
        for index, block in enumerate(self.blocks):
            tokens = block(tokens)
            if tokens.shape[1] * _TILES == GRID:
                tokens = _joined(tokens)
            if index in self.stage_ends:
                stages.append(tokens)
        fine, detail, main, coarsest = stages
        blocks = self.main(main).reshape(GRID // 2, 2, GRID // 2, 2, -1)
        features = blocks + self.coarsest(coarsest).reshape(GRID // 2, 1, GRID // 2, 1, -1)
        return (
            features.reshape(GRID**2, -1),
            _joined(self.detail(detail))[0].permute(2, 0, 1),
            _joined(self.fine(fine))[0].permute(2, 0, 1),
        )


class _Block(nn.Module):
    """A block of Hiera on windows×h×w×C tokens. The first of a stage halves h and w.

    Queries, keys and values have a projection each: OpenVINO 2026.5 compiles the packed form
    wrongly where there is a single head.
    """

    def __init__(self, source: Any) -> None:
        super().__init__()
        attention = source.attn
        self.heads, self.out = attention.num_attention_heads, attention.proj
        self.query, self.key, self.value = map(
            linear, attention.qkv.weight.chunk(3), attention.qkv.bias.chunk(3)
        )
        self.widen = source.proj if source.query_stride else None
        self.norm1, self.norm2, self.mlp = source.layer_norm1, source.layer_norm2, source.mlp

    def forward(self, x: Tensor) -> Tensor:
        normed = self.norm1(x.flatten(0, 2)).reshape(x.shape)
        query = self.query(normed)
        if self.widen:
            x, query = _pooled(self.widen(normed)), _pooled(query)
        query, key, value = map(self._by_head, (query, self.key(normed), self.value(normed)))
        mixed = functional.scaled_dot_product_attention(query, key, value)
        x = x + self.out((mixed if self.heads == 1 else mixed.transpose(1, 2)).reshape(x.shape))
        return x + self.mlp(self.norm2(x.flatten(0, 2))).reshape(x.shape)

    def _by_head(self, x: Tensor) -> Tensor:
        if self.heads == 1:
            return x.reshape(len(x), 1, -1, x.shape[-1])
        return x.reshape(len(x), -1, self.heads, x.shape[-1] // self.heads).transpose(1, 2)


def _tiled(x: Tensor) -> Tensor:
    side = x.shape[1] // _TILES
    tiles = x.reshape(_TILES, side, _TILES, side, -1).transpose(1, 2)
    return tiles.reshape(_TILES**2, side, side, -1)


def _joined(x: Tensor) -> Tensor:
    side = x.shape[1]
    rows = x.reshape(_TILES, _TILES, side, side, -1).transpose(1, 2)
    return rows.reshape(1, _TILES * side, _TILES * side, -1)


def _pooled(x: Tensor) -> Tensor:
    """The maximum of each 2×2 tokens, with the channels left last."""
    windows, side, _, channels = x.shape
    rows = torch.maximum(*x.reshape(-1, 2 * side * channels).chunk(2, 1))
    both = torch.maximum(*rows.reshape(-1, 2 * channels).chunk(2, 1))
    return both.reshape(windows, side // 2, side // 2, channels)


def _merged(first: nn.Conv2d, second: nn.Conv2d | None = None) -> nn.Linear:
    """One linear layer for a 1×1 convolution, or for two in a row."""
    assert first.bias is not None
    weight, bias = first.weight.flatten(1), first.bias.data
    if second is not None:
        weight, bias = second.weight.flatten(1) @ weight, second(bias.view(1, -1, 1, 1)).flatten()
    return linear(weight, bias)
