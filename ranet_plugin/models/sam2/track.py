"""One account of where the object is, and all that was learnt along it.

Both branches answer with logits for the same grid of cells, so the loop's aggregation is a
weighted vote per cell. The mask that wins is what the colour branch remembers.
"""

from copy import copy, deepcopy
from typing import Self

import numpy as np

from ranet_plugin.data.boxes import AxisMap, Box, iou
from ranet_plugin.data.frame import Frame, Layer
from ranet_plugin.models.base import Estimate, Evidence, Mask
from ranet_plugin.models.sam2 import masks, search, vote
from ranet_plugin.models.sam2.colour import ColourBranch, Sighting
from ranet_plugin.models.sam2.glide import Glide
from ranet_plugin.models.sam2.motion import Motion
from ranet_plugin.models.sam2.shapes import CROP
from ranet_plugin.models.sam2.spectral import SpectralBranch, Vote
from ranet_plugin.runtime import Programs

_GOOD = 0.5  # the confidence from which a frame is remembered
_FAINT = 0.2  # the least that takes up a lost target again, or follows a leap
_GLIMPSE, _SWOLLEN = 0.08, 1.5  # of the target's area: too little to count, and too much to learn


class Track:
    def __init__(self, programs: Programs, frame: Frame, picture: Layer, box: Box) -> None:
        self.frame, self._picture, self._motion = frame, picture, Motion(box)
        window = search.window_around(box.centre, box.size, frame)
        self._colour = ColourBranch(programs, picture, window, box)
        self._sighting = self._colour.first
        first = self._sighting.logits
        self.first_mask = self._mask = Mask(first, window)
        self._ruler = masks.Ruler(first, window, box)
        self._fill = masks.area(first, window) / box.scale**2
        self._spectral = None
        if "hsi" in frame.layers:
            self._spectral = SpectralBranch(frame, picture, window, first > 0, box)
        self._vote: Vote | None = None
        self._glide: Glide | None = None
        self._placed = True
        self.lost = 0
        """Frames since the object was seen."""
        self.recognition = 0.0
        """The spectrum's own confidence in the last mask."""
        self.steady = self.sure = True
        """Whether the last frame followed on from the one before, and showed the whole object."""

    @property
    def expected(self) -> Box:
        return self._motion.expected

    def copy(self) -> Self:
        """Return a track that knows the object as this one does now, but not where it is."""
        twin = copy(self)
        twin._colour, twin._motion = copy(self._colour), deepcopy(self._motion)
        twin._spectral, twin._glide = deepcopy(self._spectral), None
        twin.lost, twin._placed = 1, False
        return twin

    def search(self) -> search.Search:
        """Prepare to find the object as it looked in the last frame."""
        window = self._mask.window
        picture = Layer(self._sighting.crop, AxisMap.between(window, Box(0, 0, CROP, CROP)))
        return search.Search(self.frame, picture, self._mask, self._motion.box, self._spectral)

    def opinion_of(self, other: "Track") -> float:
        """Return the confidence that what another track last saw is this one's object."""
        seen, bounds = other._sighting, (self.frame.width, self.frame.height)
        own = self._colour.segment(seen.window, seen.crop, seen.levels, other._motion.box, bounds)
        return own.confidence * _agreement(own.logits > 0, other._mask.logits > 0)

    def look(self, frame: Frame, picture: Layer, window: Box) -> Sighting:
        return self._colour.look(picture, window, self.expected, (frame.width, frame.height))

    def observe(self, frame: Frame, picture: Layer, sighting: Sighting | None = None) -> Evidence:
        """Run both branches: on a sighting, or else at the expected place."""
        self.frame, self._picture = frame, picture
        carried = self._glide and self._glide.look(picture, self._motion.velocity)
        if not carried:
            self._glide = None
        self._sighting = sighting = sighting or carried or self._look_ahead()
        colour = sighting.logits.clip(-vote.COLOUR, vote.COLOUR)
        self._vote = None
        if not self._spectral or "hsi" not in frame.layers:
            return Evidence({"rgb": colour})

        self._vote = self._spectral.vote(
            frame.layers["hsi"], self._picture, sighting.window, colour > 0, self._area
        )
        spectrum, separation = vote.SPECTRUM * self._vote.score, self._vote.separation
        trust = sighting.confidence * (1 - self._vote.objection)
        if "rgb" not in frame.layers:  # both branches read the cube, and settle it between them
            share = separation / (separation + trust + 1e-9)
            return Evidence({"hsi": (1 - share) * colour + share * spectrum})
        return Evidence({"rgb": colour, "hsi": spectrum}, {"rgb": trust, "hsi": separation})

    def decode(self, response: np.ndarray) -> Estimate:
        sighting, window = self._sighting, self._sighting.window
        logits = vote.settle(response, sighting.logits, window, self.expected)
        mask, claimed = logits > 0, sighting.logits > 0
        agreement = _agreement(mask, claimed)
        voted = self._vote.sight * self._vote.score[mask].mean() if self._vote and mask.any() else 0
        confidence = max(sighting.confidence * agreement, voted)
        visible = masks.area(logits, window) / self._area
        seen = self._ruler(logits, window, visible)
        overlap = float(iou(seen, self.expected)) if seen and self._placed else 0
        if not (
            seen and visible >= _GLIMPSE and self._believes(overlap, logits, visible, confidence)
        ):
            return self.miss(self.frame)

        if self.lost and not overlap:
            self._motion.jump(seen.centre)
        self.lost, self._placed, self._mask = 0, True, Mask(logits, window)
        self.steady = overlap > 0 and confidence > _GOOD
        box = self._motion.correct(seen, hidden=(claimed & ~mask).sum() > 0.1 * mask.sum())
        self._learn(logits, confidence, agreement, visible)
        self.recognition = float(np.clip(voted, 0, 1))
        return Estimate(box, float(np.clip(confidence, 0, 1)), self._mask)

    def miss(self, frame: Frame) -> Estimate:
        """Pass a frame without the object."""
        self.lost, self.steady, self.sure, self._glide = self.lost + 1, False, False, None
        self._motion.coast(frame.width, frame.height)
        return Estimate(self._motion.box, 0.2 * 0.8**self.lost, lost=True)

    def _learn(
        self, logits: np.ndarray, confidence: float, agreement: float, visible: float
    ) -> None:
        sighting = self._sighting
        # A corrected mask is remembered however unsure, or the colour branch would keep its error.
        if not self._glide and (confidence > _GOOD or agreement < 0.9) and visible < _SWOLLEN:
            self._colour.remember(sighting, logits, pointer=agreement > 0.8)
        self.sure = sighting.confidence > _GOOD and agreement > 0.9 and abs(visible - 1) < 0.25
        if self._spectral and self._vote:
            self._spectral.learn(
                self._vote, logits > 0, sighting.window, self._motion.box, sure=self.sure
            )
        if agreement < 1:
            self._glide = None
        elif self.sure and not self._glide:
            self._glide = Glide(self._picture, sighting)

    @property
    def _area(self) -> float:
        """The area that the whole object's mask should have."""
        return self._fill * self._motion.box.scale**2

    def _look_ahead(self) -> Sighting:
        def around(zoom: float) -> Sighting:
            window = search.window_around(
                self.expected.centre, self.expected.size, self.frame, zoom
            )
            return self.look(self.frame, self._picture, window)

        # The network knows the target best at its usual size, so a wider look only takes turns.
        sighting = around(1 + self.lost % 2)
        if not self.lost and not sighting.present:  # it may only have leapt out of the window
            wider = around(2)
            return wider if wider.present else sighting
        return sighting

    def _believes(
        self, overlap: float, logits: np.ndarray, visible: float, confidence: float
    ) -> bool:
        """The less a sighting follows on from the last, the better it has to be."""
        if visible > _SWOLLEN and self._sighting.confidence < _FAINT:
            return False  # the ground, which may share the target's spectrum
        if overlap > 0.5 and not self.lost:
            return True
        mask, spectral, opinion = logits > 0, self._spectral, self._vote
        if spectral and opinion and spectral.disowns(opinion, mask, nearby=overlap > 0):
            return False
        vouched = bool(spectral and opinion and spectral.vouches(opinion, mask))
        if overlap > 0:
            return not self.lost or vouched or confidence > _FAINT
        if not self.lost:
            return confidence > _FAINT
        recognised = opinion is not None and opinion.score[mask].mean() > 0.5
        familiar = recognised or self._colour.knows_hue(self._sighting, logits)
        needed = _FAINT if vouched and recognised else 0.6
        return familiar and 1 / 3 < visible < 3 and self._sighting.confidence > needed


def _agreement(one: np.ndarray, other: np.ndarray) -> float:
    return float((one & other).sum() / max((one | other).sum(), 1))
