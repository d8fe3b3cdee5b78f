"""Soft assignment (Eq. 5): a vector as a convex mix of its nearest prototypes."""

from typing import NamedTuple

import numpy as np

from hopenb import _jit
from hopenb._dense import BLOCK, block_dots
from hopenb._jit import prange

FULL_WEIGHT = 255


class Codes(NamedTuple):
    """A CSR matrix whose rows all hold z values, so that its row pointer is implicit."""

    indices: np.ndarray  # (..., z) unsigned: prototypes, nearest first
    weights: np.ndarray  # (..., z) uint8: each row sums to FULL_WEIGHT

    def decode(self, prototypes: np.ndarray) -> np.ndarray:
        """The vectors that the codes stand for."""
        return np.einsum("...z,...zd->...d", self.weights / FULL_WEIGHT, prototypes[self.indices])


@_jit.serial
def _encode(cosines: np.ndarray, softness: float, indices: np.ndarray, weights: np.ndarray) -> None:
    count = min(len(indices), len(cosines))
    shares, total, nearest = np.empty(count), 0.0, 0.0
    for slot in range(count):
        best = 0
        for k in range(len(cosines)):
            if cosines[k] > cosines[best]:
                best = k
        if slot == 0:
            nearest = cosines[best]
        total += np.exp(softness * (cosines[best] - nearest))
        indices[slot], shares[slot], cosines[best] = best, total, -np.inf
    given = 0
    for slot in range(count):  # Rounding the running sum keeps the total exact.
        reached = int(FULL_WEIGHT * shares[slot] / total + 0.5)
        weights[slot], given = reached - given, reached


@_jit.parallel
def _soft_assign(
    points: np.ndarray, prototypes: np.ndarray, softness: float, indices: np.ndarray, weights: np.ndarray
) -> None:
    for block in prange(-(-len(points) // BLOCK)):
        start, cosines = block * BLOCK, block_dots(points, prototypes, block)
        for i in range(len(cosines)):
            _encode(cosines[i], softness, indices[start + i], weights[start + i])


def soft_assign(points: np.ndarray, prototypes: np.ndarray, nonzeros: int, softness: float) -> Codes:
    """Code each point by its z = `nonzeros` nearest prototypes, weighted by exp(beta * cosine)."""
    shape = len(points), nonzeros
    codes = Codes(np.zeros(shape, np.uint16), np.zeros(shape, np.uint8))
    _soft_assign(points, prototypes, float(softness), *codes)
    return codes
