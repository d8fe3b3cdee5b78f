"""The second stage: template matching on the shortlist, then with the best hits as further views."""

import math
from typing import NamedTuple

import numpy as np

from hopenb._dense import best_first
from hopenb.matching import bits
from hopenb.matching.matcher import Matcher, Placements
from hopenb.matching.sliding import Cells, Limits
from hopenb.matching.templates import Rendering, blend, nearest, template_for
from hopenb.search.corpus import Corpus
from hopenb.search.query import Query, unrelated
from hopenb.search.request import Found, Request
from hopenb.search.shortlist import CONFIDENT
from hopenb.vision.regions import cell_spans

_CHUNK_CELLS = 300_000  # Frames are matched this many cells at a time, which bounds memory.
_NEGATIVE_WEIGHT = 2
_VIEWS = 4
_VIEW_SHARE = 0.6  # Of the best score, for a hit to serve as a view
_VIEW_SIZES = (0.8, 1.25)
_VIEW_WEIGHT = 0.7
_VIEW_REACH = 4  # A view is scaled to score its own frame at no more than this many times the hit.
_HEAD_START = 1  # In the vote on the box, for the query's own placement: a view's outline is second-hand.


class _Views(NamedTuple):
    matcher: Matcher
    ceiling: float  # The score of the weakest hit that gave a view


def stored_rendering(cells: Cells, box: np.ndarray) -> Rendering:
    """The part of the first frame's codes in `box`, which is in shares."""
    rows, columns = cells.grids[0]
    x1, y1, x2, y2 = cell_spans(box, rows, columns)
    features = bits.unpack(cells.codes[0, : rows * columns].reshape(rows, columns, 2)[y1:y2, x1:x2])
    return Rendering(features, np.ones(features.shape[:2], np.float32))


class Verifier:
    """Collects one query's matches, frame by frame."""

    def __init__(self, corpus: Corpus, query: Query, request: Request, support: np.ndarray) -> None:
        """`support` is what the first stage adds to each frame's score."""
        self._corpus, self._query, self._request, self._support = corpus, query, request, support
        self._matcher = query.matcher(corpus.frame_cells)
        self._frames: list[np.ndarray] = []
        self._placements: list[Placements] = []

    def verify(self, frames: np.ndarray) -> np.ndarray:
        placements = self._match(self._matcher, frames, self._limits(len(frames)))
        self._frames.append(frames)
        self._placements.append(placements)
        return placements.scores + self._support[frames]

    def found(self) -> Found:
        frames = np.concatenate(self._frames)
        own = Placements(*map(np.concatenate, zip(*self._placements, strict=True)))
        views = self._views(frames, own) if self._request.expand else None
        found, limits, floor = [], self._limits(len(frames)), self._request.min_score
        for instance in range(self._request.per_frame):
            if instance:
                own = self._match(self._matcher, frames, limits)
            best = _with_views(own, self._match(views.matcher, frames, limits), views.ceiling) if views else own
            scores = best.scores - self._penalty(frames, Placements(own.scores, best.boxes)) + self._support[frames]
            found.append(Found.of(frames, scores, best.boxes, instance, True))
            more = np.isfinite(scores) if floor is None else scores >= floor
            taken = np.concatenate([limits.taken, best.boxes[:, None].astype(np.float32)], axis=1)
            frames, limits = frames[more], Limits(limits.regions[more], taken[more])
        return Found.joined(found)

    def _limits(self, frames: int) -> Limits:
        return Limits.within(np.tile(self._request.region, (frames, 1)))

    def _match(self, matcher: Matcher, frames: np.ndarray, limits: Limits) -> Placements:
        best = Placements(np.empty(len(frames), np.float32), np.empty((len(frames), 4), np.float32))
        step = math.ceil(_CHUNK_CELLS / self._corpus.frame_cells)
        for chunk in (np.s_[start : start + step] for start in range(0, len(frames), step)):
            placements = matcher.match(self._corpus.cells(frames[chunk]), Limits(*(part[chunk] for part in limits)))
            best.scores[chunk], best.boxes[chunk] = placements.vote()
        return best

    def _penalty(self, frames: np.ndarray, own: Placements) -> np.ndarray:
        """Grows with how much a negative example fits each box better than the query does."""
        if not self._query.negatives:
            return np.zeros(len(frames), np.float32)
        matcher = self._query.matcher(self._corpus.frame_cells, negative=True)
        rival = self._match(matcher, frames, Limits.within(own.boxes)).scores
        return _NEGATIVE_WEIGHT * (rival - own.scores.clip(0)).clip(0)

    def _views(self, frames: np.ndarray, own: Placements) -> _Views | None:
        """Templates that mix the query with its best hits, which show the object as this footage does."""
        own = own._replace(scores=own.scores - self._penalty(frames, own))
        floor = max(CONFIDENT, _VIEW_SHARE * own.scores.max(initial=0))
        hits = [hit for hit in best_first(own.scores, _VIEWS) if own.scores[hit] >= floor]
        if not hits:
            return None
        matchers = []
        for hit in hits:
            cells = self._corpus.cells(frames[[hit]])
            seen = stored_rendering(cells, own.boxes[hit])
            asked = [nearest(example.renderings, seen.side) for example in self._query.examples]
            view = max((blend(seen, rendering) for rendering in asked), key=lambda mix: (mix.features**2).sum())
            aspect = view.cover.shape[1] / view.cover.shape[0]
            matcher = Matcher.calibrated(
                [template_for(view, aspect, view.side * k) for k in _VIEW_SIZES], unrelated()[0]
            )
            itself = matcher.match(cells, self._limits(1)).scores.max()
            matchers.append(matcher.scaled(min(_VIEW_REACH * own.scores[hit] / max(itself, 1e-6), 1)))
        return _Views(Matcher.joined(matchers), own.scores[hits[-1]])


def _with_views(own: Placements, views: Placements, ceiling: float) -> Placements:
    """A view lifts a frame part of the way to its own score, and never above the hits that it came from."""
    seen = np.minimum(views.scores, ceiling)
    lifted = own.scores + _VIEW_WEIGHT * (seen - own.scores.clip(-1e9)).clip(0)
    both = Placements(np.column_stack([own.scores + _HEAD_START, seen]), np.stack([own.boxes, views.boxes], axis=1))
    return Placements(lifted, both.vote().boxes)
