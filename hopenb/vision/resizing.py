"""Bring pictures to the sizes at which the network sees them."""

import math

import cv2
import numpy as np

from hopenb._boxes import grid_for
from hopenb.vision.network import STRIDE, Maps, feature_maps

_MAX_ENLARGEMENT = 2


def cell_budget(resolution: int) -> int:
    """The cells of a 4:3 picture that is `resolution` pixels high."""
    return resolution**2 * 4 // (3 * STRIDE**2)


def working_size(size: tuple[int, int], resolution: int) -> tuple[int, int]:
    """The (width, height) in whole cells that keeps a picture's shape and fits the budget."""
    width, height = size
    cells = max(min(cell_budget(resolution), width * height * _MAX_ENLARGEMENT**2 // STRIDE**2), 1)
    short = max(round(math.sqrt(cells * min(size) / max(size))), 1)
    sides = short * STRIDE, cells // short * STRIDE
    return sides if width < height else sides[::-1]


def resize(picture: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    shrinking = size[0] * size[1] < picture.shape[0] * picture.shape[1]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC)


def render(rgb: np.ndarray, side: int, margin: int = 1) -> Maps:
    """An object's maps at `side` pixels. `margin` cells of its mean colour stand in for its surroundings."""
    rows, columns = grid_for(rgb.shape[1] / rgb.shape[0], side / STRIDE)
    small = resize(rgb, (columns * STRIDE, rows * STRIDE))
    if not margin:
        return feature_maps(small)
    pad = margin * STRIDE
    return feature_maps(cv2.copyMakeBorder(small, pad, pad, pad, pad, cv2.BORDER_CONSTANT, value=cv2.mean(small))).crop(
        margin
    )
