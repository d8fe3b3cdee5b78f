"""Slide deformable templates over frames' cell codes.

A frame is laid out as one flat row with gaps between its lines, so that every inner loop is a long,
straight run that the compiler vectorises.
"""

from typing import NamedTuple

import numpy as np

from hopenb import _jit
from hopenb._jit import prange
from hopenb.matching.bits import CHANCE, distance

MOVE_COST = 2  # In wrong bits, for each axis along which a cell moves by one
OVERHANG = 4  # A template may hang over the frame's edge by one part in this many.
_RUN = 64  # Loop lengths are rounded up to this, so that none has a scalar tail.


class Cells(NamedTuple):
    """n frames."""

    codes: np.ndarray  # (n, capacity, 2) uint64, row by row, then unused
    grids: np.ndarray  # (n, 2) int64: rows, columns


class Limits(NamedTuple):
    """Where placements may be, in shares of each frame."""

    regions: np.ndarray  # (n, 4) float32: holds the centre
    taken: np.ndarray  # (n, k, 4) float32: neither holds the centre nor has its own centre covered

    @classmethod
    def within(cls, regions: np.ndarray) -> "Limits":
        return cls(np.array(regions, np.float32), np.empty((len(regions), 0, 4), np.float32))


class Packed(NamedTuple):
    """t templates, their cells end to end."""

    words: np.ndarray  # (4, cells) uint64, from `bits.ternary`
    weights: np.ndarray  # (cells,) int32
    layouts: np.ndarray  # (t, 4) int64: first cell, rows, columns, times that the frame is halved


@_jit.serial
def _halve(codes: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """The majority of each 2 x 2 block's bits. The first cell breaks ties."""
    out = np.empty(((rows // 2) * (columns // 2), 2), np.uint64)
    for y in range(rows // 2):
        for x in range(columns // 2):
            for word in range(2):
                at = 2 * y * columns + 2 * x
                a, b = codes[at, word], codes[at + 1, word]
                c, d = codes[at + columns, word], codes[at + columns + 1, word]
                out[y * (columns // 2) + x, word] = (a & (b | c | d)) | (b & c & d)
    return out


@_jit.inline
def _distances(
    low: np.ndarray, high: np.ndarray, inside: np.ndarray, words: np.ndarray, cell: int, out: np.ndarray
) -> None:
    query = words[0, cell], words[1, cell], words[2, cell], words[3, cell]
    for i in range(len(out)):
        wrong = np.uint8(distance((low[i], high[i]), query))
        out[i] = wrong if inside[i] else np.uint8(CHANCE)


@_jit.inline
def _best_move(before: np.uint8, here: np.uint8, after: np.uint8) -> np.uint8:
    return min(here, np.uint8(min(before, after) + MOVE_COST))


@_jit.inline
def _move_across(costs: np.ndarray, out: np.ndarray) -> None:
    here, after = costs[1:], costs[2:]
    for i in range(len(out)):
        out[i] = _best_move(costs[i], here[i], after[i])


@_jit.inline
def _add_moved_down(costs: np.ndarray, stride: int, weight: np.int32, totals: np.ndarray) -> None:
    here, after = costs[stride:], costs[2 * stride :]
    for i in range(len(totals)):
        totals[i] += np.int32(_best_move(costs[i], here[i], after[i])) * weight


@_jit.serial
def _placement_costs(
    codes: np.ndarray, rows: int, columns: int, templates: Packed, template: int
) -> tuple[np.ndarray, int]:
    """The weighted wrong bits of every placement as a flat array, and its stride."""
    first, height, width = (
        templates.layouts[template, 0],
        templates.layouts[template, 1],
        templates.layouts[template, 2],
    )
    top, left = height // OVERHANG + 1, width // OVERHANG + 1
    stride = columns + left
    length = -(-(rows - height + 2 * top - 1) * stride // _RUN) * _RUN
    reach = -(-(length + 2 * stride + 2) // _RUN) * _RUN
    size = reach + height * stride + width
    low, high, inside = np.zeros(size, np.uint64), np.zeros(size, np.uint64), np.zeros(size, np.uint8)
    for y in range(rows):
        at = (y + top) * stride + left
        for x in range(columns):
            low[at + x], high[at + x], inside[at + x] = (
                codes[y * columns + x, 0],
                codes[y * columns + x, 1],
                1,
            )

    totals, exact, moved = (
        np.zeros(length, np.int32),
        np.zeros(reach + 2, np.uint8),
        np.empty(reach, np.uint8),
    )
    for cell in range(height * width):
        at = cell // width * stride + cell % width
        _distances(low[at:], high[at:], inside[at:], templates.words, first + cell, exact[:reach])
        _move_across(exact, moved)
        _add_moved_down(moved, stride, templates.weights[first + cell], totals)
    return totals, stride


@_jit.inline
def _is_allowed(x: float, y: float, width: float, height: float, limits: Limits, frame: int) -> bool:
    regions, taken = limits.regions, limits.taken
    if not (regions[frame, 0] <= x <= regions[frame, 2] and regions[frame, 1] <= y <= regions[frame, 3]):
        return False
    for k in range(taken.shape[1]):
        x1, y1, x2, y2 = taken[frame, k, 0], taken[frame, k, 1], taken[frame, k, 2], taken[frame, k, 3]
        if abs(2 * x - x1 - x2) < max(width, x2 - x1) and abs(2 * y - y1 - y2) < max(height, y2 - y1):
            return False
    return True


@_jit.inline
def _vertex(costs: np.ndarray, at: int, step: int) -> float:
    """How far from `at` the parabola through three costs is lowest."""
    before, here, after = costs[at - step], costs[at], costs[at + step]
    return min(max(0.5 * (before - after) / max(before + after - 2 * here, 1), -0.5), 0.5)


@_jit.serial
def _match_frame(cells: Cells, templates: Packed, limits: Limits, frame: int, out: np.ndarray) -> None:
    codes, rows, columns, level = cells.codes[frame].copy(), cells.grids[frame, 0], cells.grids[frame, 1], 0
    cell_height, cell_width = 1 / rows, 1 / columns
    for template in range(len(templates.layouts)):
        first, height, width = (
            templates.layouts[template, 0],
            templates.layouts[template, 1],
            templates.layouts[template, 2],
        )
        while level < templates.layouts[template, 3]:
            codes, rows, columns, level = _halve(codes, rows, columns), rows // 2, columns // 2, level + 1
            cell_height, cell_width = 2 * cell_height, 2 * cell_width
        top, left = height // OVERHANG, width // OVERHANG
        down, across = rows - height + 2 * top + 1, columns - width + 2 * left + 1
        if down < 1 or across < 1:
            continue
        costs, stride = _placement_costs(codes, rows, columns, templates, template)
        lowest, best_y, best_x = 2**31, -1, -1
        for y in range(down):
            for x in range(across):
                if costs[y * stride + x] < lowest:
                    centre_x, centre_y = (
                        (x - left + width / 2) * cell_width,
                        (y - top + height / 2) * cell_height,
                    )
                    if _is_allowed(centre_x, centre_y, width * cell_width, height * cell_height, limits, frame):
                        lowest, best_y, best_x = costs[y * stride + x], y, x
        if best_y < 0:
            continue
        total = 0
        for cell in range(first, first + height * width):
            total += templates.weights[cell]
        dx = _vertex(costs, best_y * stride + best_x, 1) if 0 < best_x < across - 1 else 0.0
        dy = _vertex(costs, best_y * stride + best_x, stride) if 0 < best_y < down - 1 else 0.0
        out[template, 0] = 1 - lowest / (CHANCE * total)
        out[template, 1] = (best_x + dx - left + width / 2) * cell_width
        out[template, 2] = (best_y + dy - top + height / 2) * cell_height


@_jit.parallel
def _match(cells: Cells, templates: Packed, limits: Limits, order: np.ndarray, out: np.ndarray) -> None:
    for turn in prange(len(order)):
        _match_frame(cells, templates, limits, order[turn], out[order[turn]])


def best_placements(cells: Cells, templates: Packed, limits: Limits) -> np.ndarray:
    """(n, t, 3): each template's best mean cosine in each frame, and its centre (x, y) in shares.

    The cosine is -inf where the template has no place.
    """
    out = np.zeros((len(cells.codes), len(templates.layouts), 3), np.float32)
    out[..., 0] = -np.inf
    by_level = np.argsort(templates.layouts[:, 3], kind="stable")  # So that a frame is halved just once.
    dealt = np.argsort(np.arange(len(out)) % 16, kind="stable")  # Shares large and small frames evenly.
    _match(cells, templates._replace(layouts=templates.layouts[by_level]), limits, dealt, out)
    return out[:, np.argsort(by_level)]
