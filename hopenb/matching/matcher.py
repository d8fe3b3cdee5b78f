"""Template matching whose scores mean the same for every template."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hopenb._boxes import WHOLE, iou
from hopenb.matching import bits
from hopenb.matching.sliding import Cells, Limits, Packed, best_placements
from hopenb.matching.templates import Template

_MIN_SPREAD = 0.01  # Of cosines; keeps a template that fits few frames from scoring without bound.
_VOTE_OVERLAP = 0.2


class Placements(NamedTuple):
    """Candidates for an object in n frames: (n,) and (n, 4), or with an axis of alternatives after n."""

    scores: np.ndarray  # Standard deviations above the best match in an unrelated photo; -inf for none
    boxes: np.ndarray  # In shares of the frame

    def vote(self) -> "Placements":
        """The best alternative's score, and the mean of the boxes that agree with it.

        This is what puts boxes between the templates' sizes.
        """
        scores = self.scores.max(axis=1)
        best = self.boxes[np.arange(len(scores)), self.scores.argmax(axis=1)]
        lead = scores.clip(-1e9)[:, None] - self.scores
        votes = np.exp(-lead) * (iou(self.boxes, best[:, None]) > _VOTE_OVERLAP) + 1e-12
        return Placements(scores, np.einsum("nt,ntk->nk", votes / votes.sum(axis=1, keepdims=True), self.boxes))


@dataclass(frozen=True)
class Matcher:
    """Templates, with what each scores by chance."""

    packed: Packed
    extents: np.ndarray  # (t, 2): the object's width and height in frame cells
    chance: np.ndarray  # (t,): the mean best cosine in an unrelated photo
    gains: np.ndarray  # (t,): score per unit of cosine above that

    @classmethod
    def calibrated(cls, templates: Sequence[Template], unrelated: Cells) -> "Matcher":
        """Measure the templates on `unrelated` frames, which are at the default resolution."""
        sizes = [template.weights.size for template in templates]
        layouts = np.column_stack(
            [np.cumsum(sizes) - sizes, [t.weights.shape for t in templates], [t.level for t in templates]]
        )
        packed = Packed(
            bits.ternary(np.vstack([template.features.reshape(-1, bits.BITS) for template in templates])),
            np.concatenate([template.weights.ravel() for template in templates]),
            layouts,
        )
        fitting = layouts.copy()
        fitting[:, 3] = layouts[:, 3].clip(max=1)  # Halved twice, these frames would be too small.
        cosines = best_placements(
            unrelated,
            packed._replace(layouts=fitting),
            Limits.within(np.tile(WHOLE, (len(unrelated.codes), 1))),
        )
        fits = np.isfinite(cosines[..., 0])
        counts, cosines = fits.sum(axis=0), np.where(fits, cosines[..., 0], 0)
        chance = cosines.sum(axis=0) / counts.clip(1)
        spread = np.sqrt((fits * (cosines - chance) ** 2).sum(axis=0) / counts.clip(1))
        rare = counts < 8  # Too long or tall for most photos: assume what a typical template scores.
        chance[rare], spread[rare] = 0.15, 0.04
        extents = np.array([np.multiply(t.extent, 2**t.level) for t in templates])
        return cls(packed, extents, chance, 1 / spread.clip(_MIN_SPREAD))

    @classmethod
    def joined(cls, matchers: Sequence["Matcher"]) -> "Matcher":
        words, weights, layouts = zip(*(matcher.packed for matcher in matchers), strict=True)
        firsts = np.cumsum([0, *map(len, weights)])
        shifted = [rows + np.array([first, 0, 0, 0]) for rows, first in zip(layouts, firsts, strict=False)]
        packed = Packed(np.hstack(words), np.concatenate(weights), np.vstack(shifted))
        return cls(
            packed,
            *(np.concatenate([getattr(m, name) for m in matchers]) for name in ("extents", "chance", "gains")),
        )

    def scaled(self, factor: float) -> "Matcher":
        return replace(self, gains=self.gains * factor)

    def match(self, cells: Cells, limits: Limits) -> Placements:
        """Each template's best placement in each frame."""
        found = best_placements(cells, self.packed, limits)
        centres, halves = found[..., 1:], self.extents / (2 * cells.grids[:, None, ::-1])
        boxes = np.concatenate([centres - halves, centres + halves], axis=-1).clip(0, 1)
        return Placements((found[..., 0] - self.chance) * self.gains, boxes)
