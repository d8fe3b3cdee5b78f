"""Turn candidate objects into hits: single samples, or appearances."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from hopenb._dense import best_first
from hopenb.search.corpus import Corpus
from hopenb.search.hits import Hit
from hopenb.search.request import Found, Request
from hopenb.store.catalog import Catalog, Source

PRESENT = 7.0  # A verified score from which the object is likely there; docs/accuracy.md measures it.
_PEAK_SHARE = 0.7  # A frame continues an appearance if it scores PRESENT, or this share of its peak.
_MAX_GAP = 10.0  # Seconds with no evidence either way that an appearance may span


class _Sighting(NamedTuple):
    """Where a candidate's frame was seen."""

    catalog: Catalog
    owner: int
    times: np.ndarray
    size: np.ndarray


def rank(corpus: Corpus, found: Found, request: Request) -> list[Hit]:
    if request.min_score is not None:
        found = found.where(found.scores >= request.min_score)
    found = found.where(best_first(found.scores, request.top if request.frames and request.top else len(found.scores)))
    sightings = _sightings(corpus, found.frames, request)
    hits = _samples(found, sightings) if request.frames else _appearances(found, sightings, request)
    return list(islice(hits, request.top))


def _sightings(corpus: Corpus, frames: np.ndarray, request: Request) -> list[_Sighting]:
    sightings = {}
    for part, rows, positions in corpus.by_part(frames):
        catalog, sizes = part.segment.catalog, part.segment.columns["sizes"][rows]
        chosen = request.selection.samples(catalog) if request.selection.is_timed else None
        firsts, ends = (np.searchsorted(catalog.frames, rows.astype(np.int32), side) for side in ("left", "right"))
        for position, first, end, size in zip(positions.tolist(), firsts.tolist(), ends.tolist(), sizes, strict=True):
            times = catalog.times[first:end] if chosen is None else catalog.times[first:end][chosen[first:end]]
            sightings[position] = _Sighting(catalog, int(catalog.owners[first]), times, size)
    return [sightings[position] for position in range(len(frames))]


def _hit(found: Found, at: int, sighting: _Sighting, source: Source, time: float, start: float, end: float) -> Hit:
    width, height = sighting.size.tolist()
    x1, y1, x2, y2 = found.boxes[at].tolist()
    box = round(x1 * width, 1), round(y1 * height, 1), round(x2 * width, 1), round(y2 * height, 1)
    moment, first, last = (None if np.isnan(value) else float(value) for value in (time, start, end))
    return Hit(
        source.id,
        moment,
        box,
        float(found.scores[at]),
        first,
        last,
        bool(found.verified[at]),
        (width, height),
        source,
    )


def _samples(found: Found, sightings: list[_Sighting]) -> Iterator[Hit]:
    for at, sighting in enumerate(sightings):
        source = sighting.catalog.source(sighting.owner)
        for time in sighting.times:
            yield _hit(found, at, sighting, source, time, time, time)


def _appearances(found: Found, sightings: list[_Sighting], request: Request) -> Iterator[Hit]:
    """Grow each unclaimed candidate, best first, through the neighbours in time that score well enough."""
    sources = [sighting.catalog.source(sighting.owner) for sighting in sightings]
    starts, ends = (np.array([sighting.times[end] for sighting in sightings]) for end in (0, -1))
    tracks = np.unique([source.id for source in sources], return_inverse=True)[1] * request.per_frame + found.instances
    order = np.lexsort((starts, ~found.verified, tracks))
    places = np.argsort(order)

    earlier, later = order[:-1], order[1:]
    gaps = starts[later] - ends[earlier]
    intervals = np.array([1 / (source.fps or np.inf) for source in sources])[later]
    unseen_between = found.verified[later] & (request.min_score is None)
    near = (gaps <= _MAX_GAP) & (unseen_between | (np.abs(found.frames[later] - found.frames[earlier]) == 1))
    same_track = (tracks[later] == tracks[earlier]) & (found.verified[later] == found.verified[earlier])
    links = same_track & (near | (gaps <= 1.5 * intervals))

    claimed = np.zeros(len(order), bool)
    spans: dict[int, list[tuple[float, float]]] = {}
    for at, place in enumerate(places.tolist()):
        if claimed[place]:
            continue
        peak = found.scores[at]
        floor = min(peak - (1 - _PEAK_SHARE) * abs(peak), PRESENT) if request.min_score is None else request.min_score
        first = last = place
        while first > 0 and links[first - 1] and not claimed[first - 1] and found.scores[order[first - 1]] >= floor:
            first -= 1
        while last < len(links) and links[last] and not claimed[last + 1] and found.scores[order[last + 1]] >= floor:
            last += 1
        claimed[first : last + 1] = True
        start, end = starts[order[first]], ends[order[last]]
        if found.verified[at]:
            spans.setdefault(tracks[at], []).append((start, end))
        elif any(since <= starts[at] <= until for since, until in spans.get(tracks[at], ())):
            continue
        yield _hit(found, at, sightings[at], sources[at], starts[at], start, end)
