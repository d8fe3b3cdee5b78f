"""Search by stored regions: HOPE's proposals, or a category's."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hopenb._boxes import WHOLE, Box, area, centred_in
from hopenb._files import check_layout, parsing
from hopenb.category.model import Category
from hopenb.errors import ArgumentError
from hopenb.search.corpus import Corpus, Part
from hopenb.search.example import Example
from hopenb.search.request import Found
from hopenb.vision.proposals import BOX_STEPS

_SAME_OBJECT = 0.3  # The share of the smaller box that two boxes of one object have in common

Rows = np.ndarray | slice


@dataclass(frozen=True)
class RegionScorer:
    """Scores for one query."""

    regions: Callable[[Part, Rows], np.ndarray]  # (frames, m)
    boxes_column: str
    frames: Callable[[Part], np.ndarray] | None = None  # A quicker score for whole frames
    tightness_column: str | None = None  # Added to the regions' scores in choosing the box

    @classmethod
    def hope(cls, vectors: list[np.ndarray]) -> "RegionScorer":
        """The paper's scheme s3, taking the best of several examples."""
        return cls(
            lambda part, rows: np.maximum.reduce([part.hope.proposal_scores(v, rows) for v in vectors]),
            "boxes",
            lambda part: np.maximum.reduce([part.hope.frame_scores(v) for v in vectors]),
        )

    @classmethod
    def category(cls, corpus: Corpus, category: Category, examples: list[Example]) -> "RegionScorer":
        """Eq. 3 of the attributes paper, taking the best of several examples."""
        folder = corpus.snapshot.folder
        if category.key not in corpus.snapshot.attachments:
            raise ArgumentError(
                f"{folder}: lacks the category {category.name!r}; add it with `hopenb index INDEX --category FILE`"
                " or Index.add_category"
            )
        if any(example.rgb is None for example in examples):
            raise ArgumentError("a search by category needs the query's pixels, and its file is gone")
        for part in corpus.parts:
            with parsing(folder):
                check_layout(part.segment.columns, category.layout(len(part.segment)))
        vectors = [category.query_vector(example.rgb) for example in examples if example.rgb is not None]
        return cls(
            lambda part, rows: category.scores(part.segment.columns, rows, vectors),
            category.column("boxes"),
            None,
            category.column("responses"),
        )

    def _within(self, part: Part, rows: Rows, region: Box) -> tuple[np.ndarray, np.ndarray]:
        boxes, scores = part.segment.columns[self.boxes_column][rows], self.regions(part, rows)
        if region != WHOLE:
            scores[~centred_in(boxes.astype(np.float32) / BOX_STEPS, region)] = -np.inf
        return scores, boxes

    def scan(self, corpus: Corpus, region: Box) -> np.ndarray:
        """Every frame's score; -inf where no box is centred in `region`."""
        if self.frames and region == WHOLE:
            return corpus.each(self.frames)
        return corpus.each(lambda part: self._within(part, slice(None), region)[0].max(axis=1))

    def locate(self, corpus: Corpus, frames: np.ndarray, scores: np.ndarray, region: Box, per_frame: int) -> Found:
        """Each frame's best box at the given score, then other objects, lower by their boxes' shortfall."""
        found = [Found.of(frames[:0], scores[:0], np.empty((0, 4)), 0, False)]
        for part, rows, positions in corpus.by_part(frames):
            candidates, boxes = self._within(part, rows, region)
            if self.tightness_column:
                candidates += part.segment.columns[self.tightness_column][rows]
            each, lead = np.arange(len(rows)), candidates.max(axis=1).clip(-1e9)
            for instance in range(per_frame):
                best = candidates.argmax(axis=1)
                score = scores[positions] + (candidates[each, best] - lead)
                found.append(Found.of(frames[positions], score, boxes[each, best] / BOX_STEPS, instance, False))
                if instance + 1 < per_frame:
                    candidates[_same_object(boxes.astype(int), boxes[each, best, None].astype(int))] = -np.inf
        return Found.joined(found)


def _same_object(boxes: np.ndarray, box: np.ndarray) -> np.ndarray:
    sides = np.minimum(boxes[..., 2:], box[..., 2:]) - np.maximum(boxes[..., :2], box[..., :2])
    return sides.clip(0).prod(axis=-1) >= _SAME_OBJECT * np.minimum(area(boxes), area(box))
