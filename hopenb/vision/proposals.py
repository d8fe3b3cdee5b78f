"""Object proposals. Edge Boxes (Zitnick and Dollár, 2014) wholly contain many contours."""

from functools import lru_cache

import cv2
import numpy as np

from hopenb import _jit
from hopenb._boxes import WHOLE, suppress
from hopenb._dense import best_first
from hopenb._jit import prange
from hopenb.errors import ModelError
from hopenb.vision.edges import Contours, contours, thin_edges

BOX_STEPS = 255  # A stored box is in these parts of the frame's sides.

_AREA = 320 * 240  # Edges are found at about this size.
_MIN_SIDE = 16  # The geometric mean of the smallest window's sides, at that size.
_MAX_ASPECT = 3.0
_STEP_OVERLAP = 0.65  # alpha: the IoU of neighbouring windows
_MAX_OVERLAP = 0.65  # beta: the IoU above which the weaker box goes
_PERIMETER_POWER = 1.5  # kappa
_REFINED_PER_KEPT = 4
_HALF = 0.4999  # For rounding windows' corners to pixels; no corner falls exactly on it.
_SHIFT = (1 - _STEP_OVERLAP) / (1 + _STEP_OVERLAP)  # The share of a side by which windows slide.


@_jit.inline
def _score(contained: float, integral: np.ndarray, x1: int, y1: int, x2: int, y2: int) -> float:
    """Contained mass, less the mass in the middle, over a power of the perimeter."""
    dx, dy = (x2 - x1) // 4, (y2 - y1) // 4
    left, top, right, bottom = x1 + dx, y1 + dy, x2 - dx, y2 - dy
    middle = integral[bottom, right] - integral[top, right] - integral[bottom, left] + integral[top, left]
    return (contained - middle) / float(x2 - x1 + y2 - y1) ** _PERIMETER_POWER


@_jit.serial
def _slide_one(edges: Contours, integral: np.ndarray, size: np.ndarray, out: np.ndarray) -> None:
    """Score every window of one size. A contour counts for a rectangle of them: mark its corners."""
    width, height, columns, rows = size[0], size[1], size[2], size[3]
    step_x = max(integral.shape[1] - 1 - width, 1) / max(columns - 1, 1)
    step_y = max(integral.shape[0] - 1 - height, 1) / max(rows - 1, 1)
    marks = np.zeros((rows + 1, columns + 1))
    for i in range(len(edges.masses)):
        x1, y1, x2, y2 = edges.extents[0, i], edges.extents[1, i], edges.extents[2, i], edges.extents[3, i]
        if x2 - x1 > width or y2 - y1 > height:
            continue
        left, top = (
            max(int((x2 - width - 1 + _HALF) / step_x + 1), 0),
            max(int((y2 - height - 1 + _HALF) / step_y + 1), 0),
        )
        right, bottom = min(int((x1 + _HALF) / step_x) + 1, columns), min(int((y1 + _HALF) / step_y) + 1, rows)
        marks[top, left] += edges.masses[i]
        marks[top, right] -= edges.masses[i]
        marks[bottom, left] -= edges.masses[i]
        marks[bottom, right] += edges.masses[i]
    for row in range(rows):
        contained = 0.0
        for column in range(columns):
            marks[row + 1, column] += marks[row, column]
            contained += marks[row, column]
            x, y, window = int(column * step_x + 1 - _HALF), int(row * step_y + 1 - _HALF), out[row * columns + column]
            window[0], window[1], window[2], window[3] = x, y, x + width, y + height
            window[4] = _score(contained, integral, x, y, x + width, y + height)


@_jit.parallel
def _slide(edges: Contours, integral: np.ndarray, sizes: np.ndarray, starts: np.ndarray, out: np.ndarray) -> None:
    for i in prange(len(sizes)):
        _slide_one(edges, integral, sizes[i], out[starts[i] :])


@_jit.serial
def _score_box(edges: Contours, integral: np.ndarray, box: np.ndarray) -> float:
    x1, y1, x2, y2 = np.int16(box[0]), np.int16(box[1]), np.int16(box[2]), np.int16(box[3])
    if x1 < 0 or y1 < 0 or x2 >= integral.shape[1] or y2 >= integral.shape[0]:
        return -np.inf
    if min(x2 - x1, y2 - y1) < _MIN_SIDE // 2:
        return -np.inf
    extents, contained = edges.extents, np.float32(0)
    for i in range(len(edges.masses)):
        inside = (extents[0, i] >= x1) & (extents[1, i] >= y1) & (extents[2, i] <= x2) & (extents[3, i] <= y2)
        contained += edges.masses[i] * np.float32(inside)
    return _score(float(contained), integral, int(x1), int(y1), int(x2), int(y2))


@_jit.serial
def _refine_one(edges: Contours, integral: np.ndarray, box: np.ndarray) -> None:
    """Move each side in turn while that helps, halving the step."""
    step_x, step_y = (box[2] - box[0]) * _SHIFT / 2, (box[3] - box[1]) * _SHIFT / 2
    while max(step_x, step_y) >= 1.5:
        for side in range(4):
            start, step = box[side], max(int(step_y if side % 2 else step_x), 1)
            for move in (step, -step):
                box[side] = start + move
                score = _score_box(edges, integral, box)
                if score > box[4]:
                    box[4] = score
                    break
                box[side] = start
        step_x, step_y = step_x / 2, step_y / 2


@_jit.parallel
def _refine(edges: Contours, integral: np.ndarray, boxes: np.ndarray) -> None:
    for i in prange(len(boxes)):
        _refine_one(edges, integral, boxes[i])


@lru_cache(64)
def _window_sizes(width: int, height: int) -> np.ndarray:
    """Rows of (width, height, positions across, positions down)."""
    aspect_step = ((1 + _STEP_OVERLAP) / (2 * _STEP_OVERLAP)) ** 2
    reach = round(np.log(_MAX_ASPECT) / np.log(aspect_step))
    stretch = aspect_step ** (np.arange(-reach, reach + 1) / 2)
    sides = np.exp(np.arange(np.log(_MIN_SIDE), np.log(max(width, height, 2 * _MIN_SIDE)), -np.log(_STEP_OVERLAP) / 2))
    frame = np.array([width, height])
    sizes = np.stack([np.outer(sides, stretch), np.outer(sides, 1 / stretch)], -1).reshape(-1, 2)
    sizes = np.unique(np.minimum(sizes, frame).astype(np.int64), axis=0)
    return np.hstack([sizes, np.ceil((frame - sizes) / (sizes * _SHIFT)).astype(np.int64) + 1])


def _windows(edges: Contours, integral: np.ndarray) -> np.ndarray:
    """Every sliding window, as rows of (x1, y1, x2, y2, score)."""
    sizes = _window_sizes(integral.shape[1] - 1, integral.shape[0] - 1)
    starts = np.append(0, np.cumsum(sizes[:, 2] * sizes[:, 3]))
    windows = np.empty((starts[-1], 5), np.float32)
    _slide(edges, integral, sizes, starts, windows)
    return windows


def _best(boxes: np.ndarray, count: int) -> np.ndarray:
    boxes = boxes[best_first(boxes[:, 4], count)]
    return boxes[boxes[:, 4] > 0]


def stored_boxes(boxes: np.ndarray) -> np.ndarray:
    """Boxes in shares of the frame, as an index stores them."""
    return np.rint(boxes * BOX_STEPS).astype(np.uint8)


def _shrunk(rgb: np.ndarray) -> np.ndarray:
    scale = np.sqrt(_AREA / (rgb.shape[0] * rgb.shape[1]))
    height, width = (max(round(side * scale), 1) for side in rgb.shape[:2])
    return cv2.resize(rgb, (width, height), interpolation=cv2.INTER_AREA)


def edge_boxes(rgb: np.ndarray, count: int = 300) -> np.ndarray:
    """Up to `count` boxes (n, 4) as shares of the picture's sides: the whole, then the best first."""
    strength, direction = thin_edges(_shrunk(rgb))
    height, width = strength.shape
    edges, integral = contours(strength, direction), cv2.integral(strength, sdepth=cv2.CV_64F)

    promising = _best(_windows(edges, integral), count * _REFINED_PER_KEPT)
    _refine(edges, integral, promising)

    whole = np.array([[0, 0, width, height]], np.float32)
    boxes = np.vstack([whole, _best(promising, len(promising))[:, :4]])
    return boxes[suppress(boxes, _MAX_OVERLAP, count)] / np.tile(whole[0, 2:], 2)


def selective_search(rgb: np.ndarray) -> np.ndarray:
    """Boxes from OpenCV's selective search (Uijlings et al., 2013), as shares: the whole, then the rest."""
    if not hasattr(cv2, "ximgproc"):
        raise ModelError(
            "selective search needs opencv-contrib-python-headless, which another OpenCV wheel has overwritten"
        )
    search = cv2.ximgproc.segmentation.createSelectiveSearchSegmentation()
    search.setBaseImage(bgr := np.ascontiguousarray(_shrunk(rgb)[..., ::-1]))
    search.switchToSelectiveSearchFast()
    found = np.unique(np.reshape(search.process(), (-1, 4)), axis=0)  # OpenCV's order is random.
    found = found[found[:, 2:].min(axis=1) >= _MIN_SIDE]
    boxes = np.hstack([found[:, :2], found[:, :2] + found[:, 2:]]) / np.tile(bgr.shape[1::-1], 2)
    return np.vstack([WHOLE, boxes]).astype(np.float32)
