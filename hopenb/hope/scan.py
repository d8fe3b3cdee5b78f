"""The sparse matrix-vector products that search is made of (Eq. 9 to 11)."""

import numpy as np

from hopenb import _jit
from hopenb._jit import prange
from hopenb.hope.coding import FULL_WEIGHT, Codes

# A tuple's length is part of its type, so passing one of length z unrolls the sum over a row.
Unroll = tuple[int, ...]

_FIXED_ONE = 2**22  # Cosines in fixed point: a weighted row fits int32, and needs no conversions.


@_jit.inline
def _row(values: np.ndarray, indices: np.ndarray, weights: np.ndarray, i: int, j: int, z: Unroll) -> int:
    total = 0
    for k in range(len(z)):
        total += values[indices[i, j, k]] * weights[i, j, k]
    return total


@_jit.parallel
def _frame_maxima(values: np.ndarray, indices: np.ndarray, weights: np.ndarray, z: Unroll, out: np.ndarray) -> None:
    for frame in prange(len(indices)):
        best = -FULL_WEIGHT * 2 * _FIXED_ONE
        for row in range(indices.shape[1]):
            best = max(best, _row(values, indices, weights, frame, row, z))
        out[frame] = best / (FULL_WEIGHT * _FIXED_ONE)


@_jit.parallel
def _frame_rows(values: np.ndarray, indices: np.ndarray, weights: np.ndarray, z: Unroll, out: np.ndarray) -> None:
    for frame in prange(len(indices)):
        own = values[frame % len(values)]
        for row in range(indices.shape[1]):
            out[frame, row] = _row(own, indices, weights, frame, row, z) / (FULL_WEIGHT * _FIXED_ONE)


def _fixed(cosines: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore", over="ignore"):
        return (cosines * np.float32(_FIXED_ONE)).astype(np.int32)


def frame_maxima(cosines: np.ndarray, codes: Codes) -> np.ndarray:
    """Each frame's best row of `codes` (n, rows, z) times `cosines` (k,), never storing the rest."""
    out = np.empty(len(codes.indices), np.float32)
    _frame_maxima(_fixed(cosines), *codes, (0,) * codes.indices.shape[2], out)
    return out


def frame_rows(cosines: np.ndarray, codes: Codes) -> np.ndarray:
    """Every row of `codes` (n, rows, z) times `cosines`, which are shared (k,) or by frame (n, k)."""
    out = np.empty(codes.indices.shape[:2], np.float32)
    _frame_rows(np.atleast_2d(_fixed(cosines)), *codes, (0,) * codes.indices.shape[2], out)
    return out
