"""Box arithmetic. A box is (x1, y1, x2, y2), and its far edges are exclusive."""

import math

import numpy as np

from hopenb import _jit

Box = tuple[float, float, float, float]

WHOLE: Box = (0.0, 0.0, 1.0, 1.0)  # In shares of the picture


@_jit.inline
def _overlap(boxes: np.ndarray, i: int, j: int) -> np.float32:
    zero = np.float32(0)
    width = max(min(boxes[i, 2], boxes[j, 2]) - max(boxes[i, 0], boxes[j, 0]), zero)
    height = max(min(boxes[i, 3], boxes[j, 3]) - max(boxes[i, 1], boxes[j, 1]), zero)
    first = (boxes[i, 2] - boxes[i, 0]) * (boxes[i, 3] - boxes[i, 1])
    second = (boxes[j, 2] - boxes[j, 0]) * (boxes[j, 3] - boxes[j, 1])
    return width * height / max(first + second - width * height, np.float32(1e-20))


@_jit.serial
def overlaps(boxes: np.ndarray) -> np.ndarray:
    """The IoU of every pair of float32 boxes."""
    out = np.empty((len(boxes), len(boxes)), np.float32)
    for i in range(len(boxes)):
        for j in range(len(boxes)):
            out[i, j] = _overlap(boxes, i, j)
    return out


@_jit.serial
def suppress(boxes: np.ndarray, max_overlap: float, limit: int) -> np.ndarray:
    """The rows of up to `limit` float32 boxes, given best first, that overlap no better kept one."""
    kept, count = np.empty(limit, np.int64), 0
    for i in range(len(boxes)):
        rival = 0
        while rival < count and _overlap(boxes, i, kept[rival]) <= max_overlap:
            rival += 1
        if rival == count and count < limit:
            kept[count] = i
            count += 1
    return kept[:count]


def grid_for(aspect: float, side: float) -> tuple[int, int]:
    """The (rows, columns) of an object whose sides have the ratio `aspect` and geometric mean `side` cells."""
    return max(round(side / math.sqrt(aspect)), 1), max(round(side * math.sqrt(aspect)), 1)


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The IoU of boxes (..., 4) that broadcast against each other."""
    sides = np.minimum(first[..., 2:], second[..., 2:]) - np.maximum(first[..., :2], second[..., :2])
    shared = sides.clip(0).prod(axis=-1)
    return shared / np.maximum(area(first) + area(second) - shared, 1e-20)


def area(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2:] - boxes[..., :2]).prod(axis=-1)


def centred_in(boxes: np.ndarray, region: Box) -> np.ndarray:
    centres = (boxes[..., :2] + boxes[..., 2:]) / 2
    return ((centres >= region[:2]) & (centres <= region[2:])).all(axis=-1)
