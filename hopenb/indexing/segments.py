"""Gather encoded frames into segments, and small segments into larger ones.

An open segment keeps its frames' prototypes, so that it can be fitted again together with others.
At SEALED_FRAMES it drops them, and its codes never change again.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hopenb._files import Arrays
from hopenb.hope.encoding import encode_dataset
from hopenb.hope.parameters import Parameters
from hopenb.store.catalog import Catalog, Source, Span
from hopenb.store.snapshot import Segment, Snapshot, join_sources

SEALED_FRAMES = 4096
_GROWTH = 8  # An open segment is fitted again when the later ones reach one part in this many of it.
_NO_FRAMES = {"sizes": np.empty((0, 2), np.int32)}


class Batch:
    """Frames that have yet to be committed."""

    def __init__(self) -> None:
        self._sources: list[Source] = []
        self._rows: list[Arrays] = []
        self._samples: list[tuple[int, int, float]] = []

    def __len__(self) -> int:
        return len(self._rows)

    def __bool__(self) -> bool:
        return bool(self._sources)

    def add(self, source: Source, span: Span, time: float | None, row: Arrays | None) -> None:
        """Record `span` of `source` as done, with its sample if it has one."""
        record = replace(source, spans=(span,))
        if self._sources and self._sources[-1].id == source.id:
            self._sources[-1] = self._sources[-1].joined(record)
        else:
            self._sources.append(record)
        if row is not None:
            if not self._rows or row is not self._rows[-1]:
                self._rows.append(row)
            self._samples.append((len(self._rows) - 1, len(self._sources) - 1, np.nan if time is None else time))

    def segment(self, parameters: Parameters) -> Segment:
        columns = (
            {name: np.stack([row[name] for row in self._rows]) for name in self._rows[0]} if self._rows else _NO_FRAMES
        )
        frames, owners, times = np.array(self._samples).reshape(-1, 3).T
        return combine([Segment(columns, Catalog.of(self._sources, frames, owners, times))], parameters)


def is_open(segment: Segment) -> bool:
    return "frame_prototypes" in segment.columns or not len(segment)


def combine(segments: Sequence[Segment], parameters: Parameters) -> Segment:
    """The live frames of open segments as one, by source and time, with new dataset-level prototypes."""
    sources = join_sources(source for segment in segments for source in segment.catalog.sources)
    numbers = {id: number for number, id in enumerate(sources)}
    starts = np.cumsum([0, *map(len, segments)])
    catalogs = [segment.catalog for segment in segments]
    frames = np.concatenate([catalog.frames + start for catalog, start in zip(catalogs, starts, strict=False)])
    owners = np.concatenate([np.array([numbers[s.id] for s in c.sources], np.int64)[c.owners] for c in catalogs])
    times = np.concatenate([catalog.times for catalog in catalogs])
    if not len(frames):
        return Segment(_NO_FRAMES, Catalog.of(list(sources.values()), frames, owners, times))

    order = np.lexsort((times, owners))
    frames, owners, times = frames[order], owners[order], times[order]
    filled = [segment.columns for segment in segments if len(segment)]

    def gathered(name: str, rows: np.ndarray) -> np.ndarray:
        return np.concatenate([columns[name] for columns in filled])[rows]

    digests = gathered("digests", frames)
    is_new = np.append(True, (digests[1:] != digests[:-1]) | (owners[1:] != owners[:-1]))
    rows = frames[is_new]
    shots = np.cumsum((gathered("starts_shot", rows) > 0) | (np.diff(owners[is_new], prepend=-1) != 0))
    # Fitting comes first, so that its memory is free again before the large columns are copied.
    columns = encode_dataset(gathered("frame_prototypes", rows), shots, parameters)
    dropped = {*columns, "frame_prototypes"} if len(rows) >= SEALED_FRAMES else set(columns)
    columns |= {name: gathered(name, rows) for name in filled[0] if name not in dropped}
    return Segment(columns, Catalog.of(list(sources.values()), is_new.cumsum() - 1, owners, times))


def with_segment(snapshot: Snapshot, new: Segment) -> Snapshot:
    """With `new` at the end, and without any other version of its sources."""
    fresh = {source.id: source for source in new.catalog.sources}

    def current(source: Source) -> Source | None:
        return source if source.same_content(fresh.get(source.id, source)) else None

    segments = [
        s if s.catalog.numbers.keys().isdisjoint(fresh) else s.with_catalog(s.catalog.revised(current))
        for s in snapshot.segments
    ]
    return replace(snapshot, segments=[*segments, new])


def merge_runs(segments: Sequence[Segment], growth: float = _GROWTH) -> list[list[Segment]]:
    """Group open segments that are due to be fitted together. Other segments stand alone.

    A group forms when it would seal, or when the later ones reach 1 / `growth` of the one before. So
    a frame is fitted again only a logarithmic number of times, however small the steps.
    """
    runs: list[list[Segment]] = [[segment] for segment in segments if not is_open(segment)]
    tail: list[Segment] = []
    for segment in filter(is_open, segments):
        tail.append(segment)
        if sum(map(len, tail)) >= SEALED_FRAMES:
            runs.append(tail)
            tail = []
    split = len(tail) - 1
    while split > 0 and growth * max(sum(map(len, tail[split:])), 1) >= len(tail[split - 1]):
        split -= 1
    return runs + [[segment] for segment in tail[:split]] + [tail[split:]] * bool(tail)
