"""Cutting a window out of an image or a cube, touching only the pixels inside it."""

import math
from collections.abc import Callable
from typing import Any, Protocol

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ranet_plugin.data.boxes import Box

_CHANNELS_AT_ONCE = 128  # the most that every supported OpenCV holds in one image


class Pixels(Protocol):
    """H×W×C values: a NumPy array, or something that makes one of `pixels[rows, columns]`."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype: ...

    def __getitem__(self, key: Any, /) -> np.ndarray: ...


def context_side(size: ArrayLike, factor: float = 2) -> float:
    """The side of the square that holds a (w, h) target with `factor` times its context."""
    w, h = np.asarray(size, float)
    margin = (factor - 1) * (w + h) / 2
    return math.sqrt((w + margin) * (h + margin))


def whole_window(centre: ArrayLike, side: int) -> Box:
    """The square of whole pixels around a centre, as the paper's base trackers place it."""
    x, y = np.floor(np.asarray(centre, float) - side / 2)
    return Box(float(x), float(y), side, side)


def crop(pixels: Pixels, window: Box, size: int | tuple[int, int], fill: ArrayLike) -> np.ndarray:
    """Resample a window bilinearly to `size`: one side, or (width, height).

    What lies outside the frame takes the value `fill`, one number or one per channel. The result
    is uint8 for uint8 pixels and float32 otherwise. A window of whole pixels gives exactly what
    padding, cutting and `cv2.resize` give; any other costs no more than the result's size.
    """
    shape = (size, size) if isinstance(size, int) else size
    if all(float(value).is_integer() for value in window):
        x, y, w, h = map(int, window)
        return _by_channels(lambda part: cv2.resize(part, shape), _block(pixels, x, y, w, h, fill))

    step_x, step_y = window.w / shape[0], window.h / shape[1]
    skip = max(1, int(min(step_x, step_y) / 2))
    x, y = math.floor(window.x) - skip, math.floor(window.y) - skip
    w, h = math.ceil(window.w / skip) + 4, math.ceil(window.h / skip) + 4
    left, top = window.x + step_x / 2 - 0.5 - x, window.y + step_y / 2 - 0.5 - y
    to_block = np.array([[step_x, 0, left], [0, step_y, top]]) / skip
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return _by_channels(
        lambda part: cv2.warpAffine(part, to_block, shape, flags=flags),
        _block(pixels, x, y, w, h, fill, skip),
    )


def _block(
    pixels: Pixels, x: int, y: int, w: int, h: int, fill: ArrayLike, skip: int = 1
) -> np.ndarray:
    """Return h×w×C values: every `skip`-th pixel from (x, y) on, and `fill` outside the frame."""
    height, width, channels = pixels.shape
    left, right = (min(max(-((x - edge) // skip), 0), w) for edge in (0, width))
    top, bottom = (min(max(-((y - edge) // skip), 0), h) for edge in (0, height))
    block = np.empty((h, w, channels), np.uint8 if pixels.dtype == np.uint8 else np.float32)
    if (right - left, bottom - top) != (w, h):
        block[:] = np.broadcast_to(fill, (w, channels)).astype(block.dtype)
    if left < right and top < bottom:
        rows = slice(y + top * skip, y + bottom * skip, skip)
        columns = slice(x + left * skip, x + right * skip, skip)
        inside = block[top:bottom, left:right]
        inside[:] = pixels[rows, columns]
        if pixels.dtype.kind == "f":
            np.copyto(inside, 0, where=~np.isfinite(inside))
    return block


def _by_channels(resample: Callable[[np.ndarray], np.ndarray], block: np.ndarray) -> np.ndarray:
    starts = range(0, block.shape[2], _CHANNELS_AT_ONCE)
    return np.dstack([resample(block[..., i : i + _CHANNELS_AT_ONCE]) for i in starts])
