"""Finding a patch in a larger one."""

import cv2
import numpy as np


def correlations(
    image: np.ndarray, template: np.ndarray, marked: np.ndarray | None = None
) -> np.ndarray:
    """The normalised correlation for each place of the template's corner. Only its `marked`
    pixels count. A flat patch matches nothing."""
    scores = cv2.matchTemplate(image, template, cv2.TM_CCOEFF_NORMED, mask=marked)
    scores[~(np.abs(scores) <= 1.001)] = 0
    return scores


def best_match(
    image: np.ndarray, template: np.ndarray, marked: np.ndarray | None = None
) -> tuple[float, np.ndarray]:
    """Return the best correlation, and the corner (x, y) there to a fraction of a pixel."""
    scores = correlations(image, template, marked)
    _, best, _, (x, y) = cv2.minMaxLoc(scores)
    return best, np.array([_peak(scores[y], x), _peak(scores[:, x], y)])


def _peak(scores: np.ndarray, index: int) -> float:
    """Refine the place of a maximum with a parabola."""
    if not 0 < index < len(scores) - 1:
        return index
    left, middle, right = scores[index - 1 : index + 2].tolist()
    return index + (left - right) / (2 * (left - 2 * middle + right) - 1e-9)
