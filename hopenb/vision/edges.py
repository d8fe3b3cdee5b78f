"""Thin edges, joined into curves and nested contours: the evidence that Edge Boxes weighs."""

from typing import NamedTuple

import cv2
import numpy as np

from hopenb import _jit

_BLUR = 1.5  # pixels
_CANNY_THRESHOLDS = (20, 40)
_GROUP_TURN = np.pi / 2  # A group ends once it has turned this far.
_GROUP_PIXELS = 24  # A straight one ends too, so that it has one position and one direction.
_MIN_AFFINITY = 0.05
_REACH = 2  # Groups this many pixels apart are neighbours.


class Contours(NamedTuple):
    """Edge mass by the smallest box that it counts for."""

    extents: np.ndarray  # (4, n) int16: x1, y1, x2, y2
    masses: np.ndarray  # (n,) float32


def thin_edges(rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's edge strength (zero off the edges) and the direction along its edge."""
    smooth = cv2.GaussianBlur(rgb, (0, 0), _BLUR)
    dx, dy = cv2.Sobel(smooth, cv2.CV_16S, 1, 0), cv2.Sobel(smooth, cv2.CV_16S, 0, 1)
    return _measure(cv2.Canny(dx, dy, *_CANNY_THRESHOLDS, L2gradient=True), dx, dy)


@_jit.serial
def _measure(is_edge: np.ndarray, dx: np.ndarray, dy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    height, width = is_edge.shape
    strength, direction = np.zeros((height, width), np.float32), np.zeros((height, width), np.float32)
    for y in range(_REACH, height - _REACH):
        for x in range(_REACH, width - _REACH):
            if is_edge[y, x]:
                across = down = 0.0
                for channel in range(3):  # The steepest channel speaks for the pixel.
                    u, v = float(dx[y, x, channel]), float(dy[y, x, channel])
                    if u * u + v * v > across * across + down * down:
                        across, down = u, v
                strength[y, x] = np.sqrt(across * across + down * down)
                direction[y, x] = np.arctan2(across, -down) % np.pi
    return strength, direction


@_jit.serial
def _group(strength: np.ndarray, direction: np.ndarray) -> tuple[np.ndarray, int]:
    """Label edge pixels from 1, growing each group until it has turned or run too far."""
    labels, count = np.zeros(strength.shape, np.int32), 0
    queue = np.empty((_GROUP_PIXELS, 2), np.int64)
    for seed_y in range(strength.shape[0]):
        for seed_x in range(strength.shape[1]):
            if strength[seed_y, seed_x] == 0 or labels[seed_y, seed_x]:
                continue
            count += 1
            labels[seed_y, seed_x], queue[0, 0], queue[0, 1] = count, seed_y, seed_x
            head, size, turned = 0, 1, 0.0
            while head < size:
                y, x = queue[head, 0], queue[head, 1]
                head += 1
                for v in range(y - 1, y + 2):
                    for u in range(x - 1, x + 2):
                        if strength[v, u] == 0 or labels[v, u] or size == _GROUP_PIXELS:
                            continue
                        turn = abs(direction[v, u] - direction[y, x])
                        turn = min(turn, np.pi - turn)
                        if turned + turn < _GROUP_TURN:
                            labels[v, u], queue[size, 0], queue[size, 1] = count, v, u
                            size, turned = size + 1, turned + turn
    return labels, count


@_jit.serial
def _survey(
    labels: np.ndarray, strength: np.ndarray, direction: np.ndarray, moments: np.ndarray, extents: np.ndarray
) -> np.ndarray:
    """Fill in each group's moments and extent. Returns the pairs of neighbours, with repeats."""
    pairs, count = np.empty((labels.size, 2), np.int64), 0
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            group = labels[y, x] - 1
            if group < 0:
                continue
            mass, doubled = strength[y, x], np.float32(2) * direction[y, x]
            for k, value in enumerate((np.float32(1), np.float32(x), np.float32(y), np.cos(doubled), np.sin(doubled))):
                moments[group, k] += mass * value
            extents[group, 0], extents[group, 1] = min(extents[group, 0], x), min(extents[group, 1], y)
            extents[group, 2], extents[group, 3] = max(extents[group, 2], x + 1), y + 1
            last = group
            for v in range(y, y + _REACH + 1):
                for u in range(x - _REACH, x + _REACH + 1):
                    other = labels[v, u] - 1
                    if other >= 0 and other != group and other != last and count < len(pairs):
                        pairs[count, 0], pairs[count, 1] = min(group, other), max(group, other)
                        count, last = count + 1, other
    return pairs[:count]


@_jit.serial
def _nest(pairs: np.ndarray, affinities: np.ndarray, extents: np.ndarray, masses: np.ndarray, out: np.ndarray) -> int:
    """Join groups along their strongest links first, writing a row (extent, mass) for each tree node."""
    parent, born, count = np.arange(len(masses)), np.ones(len(masses)), 0
    for link in range(len(pairs)):
        first, second = pairs[link, 0], pairs[link, 1]
        while parent[first] != first:
            parent[first] = parent[parent[first]]
            first = parent[first]
        while parent[second] != second:
            parent[second] = parent[parent[second]]
            second = parent[second]
        if first == second:
            continue
        for root in (first, second):
            for side in range(4):
                out[count, side] = extents[root, side]
            out[count, 4] = masses[root] * (born[root] - affinities[link])
            count += 1
        for side in range(2):
            extents[first, side] = min(extents[first, side], extents[second, side])
            extents[first, side + 2] = max(extents[first, side + 2], extents[second, side + 2])
        parent[second], born[first] = first, affinities[link]
        masses[first] += masses[second]
    for root in range(len(masses)):
        if parent[root] == root:
            for side in range(4):
                out[count, side] = extents[root, side]
            out[count, 4] = masses[root] * born[root]
            count += 1
    return count


def contours(strength: np.ndarray, direction: np.ndarray) -> Contours:
    """Spread the edges' mass over nested extents, so that a box's worth is the mass that it contains.

    Edge Boxes discounts a group by its strongest chain of affinities to a group that leaves the box.
    Take a chain to be as strong as its weakest link. Then a group keeps the share of thresholds at
    which its whole connected contour fits in the box, and those contours form one tree for all boxes.
    """
    labels, count = _group(strength, direction)
    moments = np.zeros((count, 5))
    extents = np.tile([*strength.shape[::-1], 0, 0], (count, 1))
    pairs = _survey(labels, strength, direction, moments, extents)
    first, second = np.divmod(np.unique(pairs[:, 0] * count + pairs[:, 1]), max(count, 1))

    masses = moments[:, 0].copy()
    x, y, angle = moments[:, 1] / masses, moments[:, 2] / masses, np.arctan2(moments[:, 4], moments[:, 3]) / 2
    between = np.arctan2(y[first] - y[second], x[first] - x[second])
    affinities = (np.cos(angle[first] - between) * np.cos(angle[second] - between)) ** 2
    links = np.argsort(-affinities)[: np.count_nonzero(affinities > _MIN_AFFINITY)]

    nodes = np.empty((2 * count, 5), np.float32)
    nodes = nodes[: _nest(np.column_stack([first, second])[links], affinities[links], extents, masses, nodes)]
    return Contours(np.ascontiguousarray(nodes[:, :4].T, np.int16), nodes[:, 4].copy())
