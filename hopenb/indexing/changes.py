"""What changed since the last frame: nothing, a few patches, or the whole shot."""

from typing import NamedTuple

import cv2
import numpy as np

from hopenb.vision import network
from hopenb.vision.network import STRIDE

_SAMPLE = 4  # Pixels are compared as means of this many squared, which hides noise but no object.
_THRESHOLD = 12  # Of 255, in any channel of any sample
_POOL3 = 8  # Pixels to a position of pool3
_SPREAD = 1  # Positions around a change that it disturbs
_CONTEXT = 2  # Positions around those that the early layers must see
_WORTHWHILE = 0.75  # Patches that cover more than this share cost as much as the whole.
_CUT = 0.5  # The share of the colour histogram that moves at a cut


class Change(NamedTuple):
    patches: np.ndarray | None  # (n, 4) boxes in positions of pool3; None for the whole frame
    starts_shot: bool


class ChangeDetector:
    """Compares each cell with the pixels that its features were made from, so slow drift adds up."""

    def __init__(self) -> None:
        self._reference: np.ndarray = np.empty((0, 0, 3), np.uint8)

    def update(self, rgb: np.ndarray) -> Change:
        rows, columns = rgb.shape[0] // STRIDE, rgb.shape[1] // STRIDE
        per_cell = STRIDE // _SAMPLE
        samples = cv2.resize(rgb, (columns * per_cell, rows * per_cell), interpolation=cv2.INTER_AREA)
        if samples.shape == self._reference.shape:
            difference = cv2.absdiff(samples, self._reference).reshape(rows, per_cell, columns, -1)
            changed = difference.max(axis=1).max(axis=2) > _THRESHOLD
            stats = cv2.connectedComponentsWithStats(changed.astype(np.uint8))[2][1:].astype(np.int64)
            cells = np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]])
            patches = cells * (STRIDE // _POOL3)
            work = (patches[:, 2:] - patches[:, :2] + 2 * (_SPREAD + _CONTEXT)).prod(axis=1).sum() * _POOL3**2
            if work < _WORTHWHILE * rgb.shape[0] * rgb.shape[1]:
                for x1, y1, x2, y2 in cells * per_cell:
                    self._reference[y1:y2, x1:x2] = samples[y1:y2, x1:x2]
                return Change(patches, False)
        is_cut = samples.shape != self._reference.shape or _moved(samples, self._reference) > _CUT
        self._reference = samples
        return Change(None, is_cut)


def _moved(first: np.ndarray, second: np.ndarray) -> float:
    counts = [cv2.calcHist([picture], [0, 1, 2], None, [4] * 3, [0, 256] * 3) for picture in (first, second)]
    return float(np.abs(counts[0] - counts[1]).sum() / (2 * counts[0].sum()))


def early_patches(rgb: np.ndarray, patches: np.ndarray) -> list[tuple[tuple[slice, slice], np.ndarray]]:
    """New values of pool3 around each patch, with the place where they go."""
    limits = np.tile(rgb.shape[1::-1], 2) // _POOL3
    results = []
    for patch in patches:
        x1, y1, x2, y2 = (patch + np.array([-1, -1, 1, 1]) * _SPREAD).clip(0, limits)
        left, top, right, bottom = (patch + np.array([-1, -1, 1, 1]) * (_SPREAD + _CONTEXT)).clip(0, limits)
        (values,) = network.run("early", rgb[top * _POOL3 : bottom * _POOL3, left * _POOL3 : right * _POOL3])
        results.append((np.s_[y1:y2, x1:x2], values[y1 - top : y2 - top, x1 - left : x2 - left]))
    return results
