"""Dense vector arithmetic. Products are kernels: BLAS has a pool that `threads` cannot reach."""

import numpy as np

from hopenb import _jit
from hopenb._jit import prange

BLOCK = 32  # Rows to a task: enough to reuse the other matrix, few enough to stay in the L1 cache.


@_jit.serial
def _fill_dots(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    """out = left @ right.T, in 4 x 4 tiles so that each load feeds four multiplications."""
    last_row, last_column = len(left) - 1, len(right) - 1
    for j0 in range(0, len(right), 4):
        j1, j2, j3 = min(j0 + 1, last_column), min(j0 + 2, last_column), min(j0 + 3, last_column)
        for i0 in range(0, len(left), 4):
            i1, i2, i3 = min(i0 + 1, last_row), min(i0 + 2, last_row), min(i0 + 3, last_row)
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = c0 = c1 = c2 = c3 = d0 = d1 = d2 = d3 = np.float32(0)
            for k in range(left.shape[1]):
                a, b, c, d = left[i0, k], left[i1, k], left[i2, k], left[i3, k]
                r0, r1, r2, r3 = right[j0, k], right[j1, k], right[j2, k], right[j3, k]
                a0, a1, a2, a3 = a0 + a * r0, a1 + a * r1, a2 + a * r2, a3 + a * r3
                b0, b1, b2, b3 = b0 + b * r0, b1 + b * r1, b2 + b * r2, b3 + b * r3
                c0, c1, c2, c3 = c0 + c * r0, c1 + c * r1, c2 + c * r2, c3 + c * r3
                d0, d1, d2, d3 = d0 + d * r0, d1 + d * r1, d2 + d * r2, d3 + d * r3
            out[i0, j0], out[i0, j1], out[i0, j2], out[i0, j3] = a0, a1, a2, a3
            out[i1, j0], out[i1, j1], out[i1, j2], out[i1, j3] = b0, b1, b2, b3
            out[i2, j0], out[i2, j1], out[i2, j2], out[i2, j3] = c0, c1, c2, c3
            out[i3, j0], out[i3, j1], out[i3, j2], out[i3, j3] = d0, d1, d2, d3


@_jit.serial
def block_dots(left: np.ndarray, right: np.ndarray, block: int) -> np.ndarray:
    """One block of rows of left @ right.T."""
    rows = left[block * BLOCK : (block + 1) * BLOCK]
    out = np.empty((len(rows), len(right)), np.float32)
    _fill_dots(rows, right, out)
    return out


@_jit.parallel
def _dots(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    for block in prange(-(-len(left) // BLOCK)):
        start = block * BLOCK
        _fill_dots(left[start : start + BLOCK], right, out[start : start + BLOCK])


def dots(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Every row of `left` times every row of `right`, as float32."""
    if left.shape[1] != right.shape[1]:
        raise ValueError(f"cannot multiply rows of {left.shape[1]} and {right.shape[1]} values")
    out = np.empty((len(left), len(right)), np.float32)
    _dots(np.require(left, np.float32, ["C", "W"]), np.require(right, np.float32, ["C", "W"]), out)
    return out


@_jit.parallel
def _byte_dots(steps: np.ndarray, scales: np.ndarray, vector: np.ndarray, out: np.ndarray) -> None:
    for i in prange(len(steps)):
        total = np.float32(0)
        for k in range(len(vector)):
            total += np.float32(steps[i, k]) * vector[k]
        out[i] = total * scales[i]


def byte_dots(steps: np.ndarray, scales: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """Rows (n, d) from `to_bytes` times a vector, without widening them first."""
    if steps.shape != (len(scales), len(vector)):
        raise ValueError(f"cannot multiply {steps.shape} by {vector.shape}")
    out = np.empty(len(steps), np.float32)
    _byte_dots(steps, scales, np.array(vector, np.float32), out)
    return out


def to_bytes(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row as int8 steps, and the size of its step."""
    scales = np.maximum(np.abs(vectors).max(axis=-1) / 127, 1e-20).astype(np.float32)
    return np.rint(vectors / scales[..., None]).astype(np.int8), scales


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale the last axis to length one, as float32. Zero vectors stay zero."""
    vectors = np.array(vectors, np.float32, order="C")
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    vectors /= np.maximum(lengths, np.float32(1e-20))[..., None]
    return vectors


def best_first(scores: np.ndarray, count: int) -> np.ndarray:
    """The positions of the `count` highest scores. Ties keep their order."""
    if count <= 0:
        return np.empty(0, np.int64)
    if count >= len(scores):
        return np.argsort(-scores, kind="stable")
    contenders = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    return contenders[np.argsort(-scores[contenders], kind="stable")[:count]]
