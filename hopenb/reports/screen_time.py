"""How long, how often and how large each object is on screen."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from hopenb._boxes import area
from hopenb.errors import ArgumentError
from hopenb.index import Index
from hopenb.search.hits import Hit
from hopenb.search.ranking import PRESENT


class ScreenTime(NamedTuple):
    """One object in one video or stream."""

    query: str
    source: str
    seconds: float
    appearances: int
    share: float  # Of the picture that its best box covers, averaged over the samples that show it


def screen_time(
    index: Index, queries: Mapping[str, Any], min_score: float = PRESENT, gap: float = 2.0, **options: Any
) -> list[ScreenTime]:
    """A row for each named query and each video that shows it. `options` are those of `Index.search`.

    A sample stands for the time until the next. An absence of up to `gap` seconds counts as on screen.
    A moment counts once, however many examples or copies of the object match in it.
    """
    if not gap >= 0:
        raise ArgumentError(f"the gap must be 0 or more, not {gap}")
    rows = []
    results = index.search_many(queries.values(), top=None, frames=True, min_score=min_score, **options)
    for name, hits in zip(queries, results, strict=True):
        videos: dict[str, dict[float, Hit]] = {}
        for hit in hits:
            if hit.time is not None:
                videos.setdefault(hit.source, {}).setdefault(hit.time, hit)
        rows += [_row(name, seen, index.times(source), gap) for source, seen in sorted(videos.items())]
    return rows


def _row(name: str, seen: dict[float, Hit], sampled: np.ndarray, gap: float) -> ScreenTime:
    starts, source = np.array(sorted(seen)), next(iter(seen.values())).origin
    usual = 1 / source.fps if source.fps else float(np.median(np.diff(sampled))) if len(sampled) > 1 else 0.0
    following = np.append(sampled, source.duration or np.inf)[np.searchsorted(sampled, starts, "right")]
    # A stream that pauses, or a range that was removed, is no evidence.
    ends = np.maximum(np.where(following - starts <= 1.5 * usual, following, starts + usual), starts)
    absences = starts[1:] - ends[:-1]
    bridged = absences <= gap + 1e-6
    share = np.mean([area(np.array(hit.box)) / np.prod(hit.size) for hit in seen.values()])
    seconds = (ends - starts).sum() + absences[bridged].sum()
    return ScreenTime(name, source.id, round(float(seconds), 3), 1 + int((~bridged).sum()), float(share))
