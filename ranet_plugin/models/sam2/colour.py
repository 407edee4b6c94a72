"""The colour branch: SAM 2's masks for one object, and its memory of that object."""

from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from ranet_plugin.data.boxes import AxisMap, Box, iou
from ranet_plugin.data.frame import Layer
from ranet_plugin.models.sam2 import masks
from ranet_plugin.models.sam2.shapes import CROP, POINTERS, RECENT_FRAMES
from ranet_plugin.runtime import Programs

_FILL = (124, 116, 104)  # the colour that the network's normalisation makes zero
_SAME_HUE = 0.12  # the most by which a channel's share may differ
_EVEN_ODDS = 2.5  # on a crop, the presence logit reaches 3 for clutter and exceeds 4 for the target


class Sighting(NamedTuple):
    window: Box
    logits: np.ndarray
    """All negative if the object is not present."""
    present: bool
    confidence: float
    """The IoU that the network expects of the mask, times the chance that the object is there."""
    crop: np.ndarray
    features: np.ndarray
    pointer: np.ndarray


class ColourBranch:
    def __init__(self, programs: Programs, layer: Layer, window: Box, box: Box) -> None:
        """Segment the object in `box`; `first` is then its mask."""
        self._programs = programs
        crop = layer.crop(window, CROP, _FILL)
        levels = programs["encode"](crop)
        x, y, w, h = AxisMap.between(window, Box(0, 0, CROP, CROP))(box)
        corners = np.array([x, y, x + w, y + h], np.float32)
        candidates, quality, pointers = programs["prompt"](*levels, corners)
        # A user's box fits the object, and as a rule has it in the middle.
        middle = masks.cells(Box.around(box.centre, box.size / 2), window)
        merit = [
            _fit(masks.without_islands(logits), window, box) + 0.5 * (logits[middle] > 0).mean()
            for logits in candidates
        ]
        best = int(np.argmax(quality + merit))
        outside = ~masks.cells(box, window)
        self.first = masks.without_islands(masks.cleared(candidates[best], outside))
        if _fit(self.first, window, box) < 0.3:  # no object stands out: follow the whole box
            self.first = masks.cleared(np.full_like(self.first, masks.CERTAIN), outside)
        self._first = self._memorise(levels[0], self.first * 100), pointers[best]
        self._hues = [_hue(crop, self.first)] * 2  # the first and the latest
        self._memories = deque([self._first[0]] * RECENT_FRAMES, RECENT_FRAMES)
        self._pointers = deque([self._first[1]] * (POINTERS - 1), POINTERS - 1)

    def look(self, layer: Layer, window: Box, expected: Box, bounds: tuple[int, int]) -> Sighting:
        """Return the best of the network's three masks, given the box that is expected and the
        frame's width and height."""
        crop = layer.crop(window, CROP, _FILL)
        features, *finer = self._programs["encode"](crop)
        memories = np.stack([self._first[0], *self._memories])
        pointers = np.stack([self._first[1], *self._pointers])
        (recalled,) = self._programs["recall"](features, memories, pointers)
        candidates, quality, pointers, presence = self._programs["segment"](recalled, *finer)
        tidy = [masks.without_islands(candidate) for candidate in candidates]
        fits = np.array([_fit(candidate, window, expected) for candidate in tidy])
        best = int(np.argmax(0.75 * quality + 0.25 * fits))
        present = bool(presence[0] > 0)
        logits = masks.cleared(tidy[best], ~(present & masks.cells(Box(0, 0, *bounds), window)))
        confidence = float(quality[best] * (1 + np.tanh((presence[0] - _EVEN_ODDS) / 2)) / 2)
        return Sighting(window, logits, present, confidence, crop, features, pointers[best])

    def remember(self, sighting: Sighting, logits: np.ndarray, *, pointer: bool) -> None:
        """Store a frame with the mask that was settled on, and its pointer if that is sound."""
        self._memories.appendleft(self._memorise(sighting.features, logits))
        if pointer:
            self._pointers.appendleft(sighting.pointer)
            self._hues[1] = _hue(sighting.crop, logits)

    def knows_hue(self, sighting: Sighting, logits: np.ndarray) -> bool:
        """The network goes by shape, and may take any lone object of that shape for the target."""
        return np.abs(_hue(sighting.crop, logits) - self._hues).max(1).min() < _SAME_HUE

    def _memorise(self, features: np.ndarray, logits: np.ndarray) -> np.ndarray:
        return self._programs["memorise"](features, logits)[0]


def _hue(crop: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """The mean colour under a mask, over its brightness."""
    step = CROP // len(logits)
    colour = np.add(
        cv2.mean(crop[step // 2 :: step, step // 2 :: step], (logits > 0).view(np.uint8))[:3], 10
    )
    return colour / colour.mean()


def _fit(logits: np.ndarray, window: Box, box: Box) -> float:
    extent = masks.extent(logits, window)
    return float(iou(extent, box)) if extent else 0.0
