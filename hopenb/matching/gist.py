"""A frame's gist: a few prototypes of its cells, cheap enough to scan in every frame.

Proposals miss small objects, but an object unlike its surroundings earns a prototype here.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hopenb import _jit
from hopenb._boxes import WHOLE, Box
from hopenb._dense import dots, unit
from hopenb._jit import prange
from hopenb.hope.clustering import sphere_kmeans
from hopenb.hope.encoding import fill_rows
from hopenb.matching import bits
from hopenb.matching.bits import distance
from hopenb.matching.templates import Rendering, nearest

PROTOTYPES = 32
_PROBES = 32
_PROBE_GRIDS = {2: 1, 4: 2, 8: 3, 16: 4}  # An object this many cells large gives a square of probes.
_ZONES = 4  # To a frame's side
_ITERATIONS = 4
_TASK = 256  # Frames


class Gists(NamedTuple):
    codes: np.ndarray  # (n, PROTOTYPES, 2) uint64
    zones: np.ndarray  # (n, PROTOTYPES) uint16: a bit for each zone of the frame that has a member


def _spread_seeds(points: np.ndarray) -> np.ndarray:
    """Each seed is the point least like the seeds so far."""
    seeds, closest = [len(points) // 2], np.full(len(points), -1, np.float32)
    while len(seeds) < min(PROTOTYPES, len(points)):
        closest = np.maximum(closest, dots(points, points[seeds[-1:]])[:, 0])
        seeds.append(int(closest.argmin()))
    return np.array(seeds)


def encode(features: np.ndarray) -> Gists:
    """One frame's gist, from its cell features (rows, columns, 128)."""
    padded = np.pad(features, ((0, 1), (0, 1), (0, 0)), mode="edge")
    pairs = padded[1:] + padded[:-1]
    points = unit(pairs[:, 1:] + pairs[:, :-1]).reshape(-1, bits.BITS)
    prototypes, labels = sphere_kmeans(points, _spread_seeds(points), _ITERATIONS)
    rows, columns = (np.arange(count) * _ZONES // count for count in features.shape[:2])
    zones = np.zeros(len(prototypes), np.uint16)
    np.bitwise_or.at(zones, labels, (1 << (rows[:, None] * _ZONES + columns)).astype(np.uint16).ravel())
    return Gists(fill_rows(bits.pack(prototypes > 0), PROTOTYPES), fill_rows(zones, PROTOTYPES))


def _zones_of(region: Box) -> int:
    starts = np.arange(_ZONES) / _ZONES
    columns, rows = ((starts < region[axis + 2]) & (starts + 1 / _ZONES > region[axis]) for axis in (0, 1))
    return int((1 << np.flatnonzero(np.outer(rows, columns))).sum())


@_jit.serial
def _scan_frames(
    codes: np.ndarray, zones: np.ndarray, wanted: int, words: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    kept, closest = np.empty((PROTOTYPES, 2), np.uint64), np.empty(_PROBES, np.uint64)
    for frame in range(len(codes)):
        count = 0
        for k in range(PROTOTYPES):
            kept[count, 0], kept[count, 1] = codes[frame, k, 0], codes[frame, k, 1]
            count += (zones[frame, k] & wanted) != 0
        for probe in range(_PROBES):
            closest[probe] = bits.CHANCE
        for k in range(0, count, 4):  # Four at a time, so that a probe is loaded once for all of them.
            i, j, m = min(k + 1, count - 1), min(k + 2, count - 1), min(k + 3, count - 1)
            a, b, c, d = (
                (kept[k, 0], kept[k, 1]),
                (kept[i, 0], kept[i, 1]),
                (kept[j, 0], kept[j, 1]),
                (kept[m, 0], kept[m, 1]),
            )
            for probe in range(words.shape[1]):
                own = words[0, probe], words[1, probe], words[2, probe], words[3, probe]
                closest[probe] = min(
                    closest[probe], distance(a, own), distance(b, own), distance(c, own), distance(d, own)
                )
        best = np.float32(-np.inf)
        for scale in range(len(weights)):
            score = weights[scale, _PROBES]
            for probe in range(_PROBES):
                score += weights[scale, probe] * np.float32(np.int32(closest[probe]))
            best = max(best, score)
        out[frame] = best


@_jit.parallel
def _scan(
    codes: np.ndarray, zones: np.ndarray, wanted: int, words: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    for task in prange(-(-len(codes) // _TASK)):
        start, stop = task * _TASK, (task + 1) * _TASK
        _scan_frames(codes[start:stop], zones[start:stop], wanted, words, weights, out[start:stop])


@dataclass(frozen=True)
class Probes:
    """Parts of an object at four sizes. A size scores by how closely a gist matches each of its parts."""

    words: np.ndarray  # (4, _PROBES) uint64, from `bits.ternary`
    weights: np.ndarray  # (sizes, _PROBES + 1) float32: on each probe's least distance, then a constant

    @classmethod
    def calibrated(cls, renderings: Sequence[Rendering], unrelated: Gists) -> "Probes":
        """Scores are standard deviations above the `unrelated` frames."""
        parts: list[np.ndarray] = []
        weights = np.zeros((len(_PROBE_GRIDS), _PROBES + 1), np.float32)
        for scale, (side, grid) in enumerate(_PROBE_GRIDS.items()):
            whole = nearest(renderings, side)
            part = whole._replace(features=whole.features * whole.weights()[..., None]).resampled(grid, grid)
            weights[scale, len(parts) : len(parts) + grid**2] = -part.cover.ravel()
            parts += list(part.features.reshape(-1, bits.BITS))
        words = bits.ternary(fill_rows(np.array(parts), _PROBES))
        for row in weights:
            chance = cls(words, row[None]).scan(unrelated)
            row[-1] = -chance.mean()
            row /= max(chance.std(), 1e-3)
        return cls(words, weights)

    def scan(self, gists: Gists, region: Box = WHOLE) -> np.ndarray:
        """Each frame's score at its best size, from the prototypes that reach into `region`."""
        out = np.empty(len(gists.codes), np.float32)
        _scan(*gists, _zones_of(region), self.words, self.weights, out)
        return out
