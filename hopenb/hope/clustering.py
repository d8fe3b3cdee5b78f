"""The two sphere k-means of HOPE (Eq. 4 and 7).

Both add to the cosine a bonus for what a point shares with a cluster's members: overlap in the
picture, or a stretch of time. A cluster that empties is dropped.
"""

from collections.abc import Callable

import numpy as np

from hopenb import _jit
from hopenb._boxes import overlaps
from hopenb._dense import BLOCK, block_dots, unit
from hopenb._jit import prange

Clustering = tuple[np.ndarray, np.ndarray]  # Unit prototypes (k, d), and each point's cluster (n,).


@_jit.serial
def _best_cluster(cosines: np.ndarray, bonus: np.ndarray) -> int:
    best, best_score = 0, np.float32(-np.inf)
    for k in range(len(cosines)):
        if cosines[k] + bonus[k] > best_score:
            best, best_score = k, cosines[k] + bonus[k]
    return best


@_jit.parallel
def _assign(
    points: np.ndarray, prototypes: np.ndarray, bonus: np.ndarray, groups: np.ndarray, labels: np.ndarray
) -> None:
    """The assignment step. Point u adds row `groups[u]` of `bonus` to its cosines."""
    for block in prange(-(-len(points) // BLOCK)):
        start, cosines = block * BLOCK, block_dots(points, prototypes, block)
        for i in range(len(cosines)):
            labels[start + i] = _best_cluster(cosines[i], bonus[groups[start + i]])


@_jit.parallel
def _add_members(rows: np.ndarray, by_cluster: np.ndarray, starts: np.ndarray, sums: np.ndarray) -> None:
    for k in prange(len(sums)):
        for member in range(starts[k], starts[k + 1]):
            for j in range(rows.shape[1]):
                sums[k, j] += rows[by_cluster[member], j]


def _cluster_means(rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    sizes = np.bincount(labels)
    sums = np.zeros((len(sizes), rows.shape[1]), np.float32)
    _add_members(rows, np.argsort(labels, kind="stable"), np.append(0, sizes.cumsum()), sums)
    return sums / sizes[:, None].astype(np.float32)


def _sphere_kmeans(
    points: np.ndarray,
    seeds: np.ndarray,
    groups: np.ndarray,
    bonus_of: Callable[[np.ndarray], np.ndarray],
    iterations: int,
) -> Clustering:
    prototypes = points[seeds]
    bonus = np.zeros((groups.max() + 1, len(seeds)), np.float32)  # No cluster has members yet.
    labels = np.full(len(points), -1)
    for _ in range(iterations):
        assigned = np.empty(len(points), np.int64)
        _assign(points, prototypes, bonus, groups, assigned)
        if np.array_equal(assigned, labels):
            break
        labels = (np.cumsum(np.bincount(assigned) > 0) - 1)[assigned]
        prototypes = unit(_cluster_means(points, labels))
        bonus = np.ascontiguousarray(bonus_of(labels), np.float32)
    return prototypes, labels


def sphere_kmeans(points: np.ndarray, seeds: np.ndarray, iterations: int) -> Clustering:
    """Cluster unit vectors by their cosines alone, starting from the rows `seeds`."""
    return temporal_kmeans(points, np.zeros(len(points), np.int64), seeds, 0, iterations)


def spatial_kmeans(
    features: np.ndarray, boxes: np.ndarray, seeds: np.ndarray, weight: float, iterations: int
) -> Clustering:
    """Cluster one frame's unit features, starting from the rows `seeds` (Eq. 4, `weight` is lambda_s)."""
    overlap = overlaps(np.array(boxes, np.float32, order="C"))

    def mean_overlap(labels: np.ndarray) -> np.ndarray:
        return weight * _cluster_means(overlap, labels).T

    return _sphere_kmeans(features, seeds, np.arange(len(features)), mean_overlap, iterations)


def temporal_kmeans(
    points: np.ndarray, chunks: np.ndarray, seeds: np.ndarray, weight: float, iterations: int
) -> Clustering:
    """Cluster frame-level prototypes, each labelled with its chunk (Eq. 7, `weight` is lambda_t)."""
    names, chunks = np.unique(chunks, return_inverse=True)

    def share_in_chunk(labels: np.ndarray) -> np.ndarray:
        sizes = np.bincount(labels)
        shared = np.bincount(chunks * len(sizes) + labels, minlength=len(names) * len(sizes))
        return shared.reshape(len(names), -1) * (weight / sizes)

    return _sphere_kmeans(points, seeds, chunks, share_in_chunk, iterations)
