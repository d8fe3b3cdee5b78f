"""An object's cell features, resampled into a template for each size at which it may appear."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hopenb._boxes import grid_for
from hopenb._dense import dots, unit

_FINE_SIDE = 9  # Cells; a larger object is matched against the frame at half its resolution,
_LARGEST_SIDE = 17  # and the frame is halved again for as long as the template would be larger than this.
_FULL_WEIGHT = 64


class Rendering(NamedTuple):
    """An object as the network saw it at one size."""

    features: np.ndarray  # (rows, columns, 128) float32
    cover: np.ndarray  # (rows, columns) float32: how much of each cell is the object

    @property
    def side(self) -> float:
        return math.sqrt(self.cover.size)

    def resampled(self, rows: int, columns: int) -> "Rendering":
        stacked = np.dstack([self.features, self.cover])
        for count in (rows, columns):
            stacked = np.einsum("ij,jkd->kid", _area_weights(count, len(stacked)), stacked)
        return Rendering(stacked[..., :-1], stacked[..., -1])

    def weights(self) -> np.ndarray:
        """Favours the middle, where the object is and its surroundings are not."""
        rows, columns = (np.hanning(count + 2)[1:-1] for count in self.cover.shape)
        weights = np.sqrt(np.outer(rows, columns)) * (self.cover + 1e-6)
        return (weights / weights.max()).astype(np.float32)


@dataclass(frozen=True)
class Template:
    features: np.ndarray  # (rows, columns, 128)
    weights: np.ndarray  # (rows, columns) int32
    level: int  # Times that the frame is halved
    extent: tuple[float, float]  # The object's (width, height) in the template's cells


def _area_weights(new: int, old: int) -> np.ndarray:
    edges = np.linspace(0, old, new + 1)[:, None]
    shared = np.minimum(edges[1:], np.arange(1, old + 1)) - np.maximum(edges[:-1], np.arange(old))
    return (shared.clip(0) * new / old).astype(np.float32)


def _decorrelated(features: np.ndarray) -> np.ndarray:
    """Discount what neighbouring cells of any picture share, so that a plain area matches little.

    This is exemplar LDA (Hariharan et al., 2012) with a covariance that falls with distance.
    """
    rows, columns, width = features.shape
    y, x = np.divmod(np.arange(rows * columns), columns)
    apart = np.hypot(y[:, None] - y, x[:, None] - x)
    covariance = (0.24 * 0.3**apart + 0.06 * 0.9**apart).astype(np.float32)
    solution = wanted = features.reshape(-1, width).T
    # Richardson's iteration for (I + covariance) x = features. LAPACK would wake its own threads.
    step = 2 / (2 + covariance.sum(axis=1).max())
    for _ in range(12):
        solution = solution + step * (wanted - solution - dots(solution, covariance))
    return solution.T.reshape(features.shape)


def nearest(renderings: Sequence[Rendering], side: float) -> Rendering:
    """The smallest rendering that is about `side` cells or more, or else the largest."""
    by_size = sorted(renderings, key=lambda rendering: rendering.side)
    return next((rendering for rendering in by_size if rendering.side >= 0.85 * side), by_size[-1])


def template_for(rendering: Rendering, aspect: float, side: float) -> Template:
    """For an object `side` frame cells large, whose width is `aspect` times its height."""
    level = max(int(side > _FINE_SIDE), math.ceil(math.log2(side / _LARGEST_SIDE)))
    side /= 2**level
    sized = rendering.resampled(*grid_for(aspect, side))
    weights = np.rint(sized.weights() * _FULL_WEIGHT).astype(np.int32)
    extent = side * math.sqrt(aspect), side / math.sqrt(aspect)
    return Template(_decorrelated(sized.features), weights, level, extent)


def blend(first: Rendering, second: Rendering) -> Rendering:
    """Two views of one object in equal parts, on the first one's grid."""
    second = second.resampled(*first.cover.shape)
    return Rendering(unit(first.features) + unit(second.features), second.cover)
