"""A snapshot's frames under one numbering, checked before any kernel reads them."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hopenb import _files
from hopenb.hope.model import Hope
from hopenb.indexing.library import settings_of
from hopenb.matching.gist import PROTOTYPES, Gists
from hopenb.matching.sliding import Cells
from hopenb.store.selection import Selection
from hopenb.store.snapshot import Segment, Snapshot
from hopenb.vision.resizing import cell_budget


class Part(NamedTuple):
    """A segment that has frames."""

    segment: Segment
    hope: Hope
    start: int  # The number of its first frame

    @property
    def gists(self) -> Gists:
        return Gists(self.segment.columns["gists"], self.segment.columns["gist_zones"])


class Corpus:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.settings = snapshot, settings_of(snapshot)
        self.frame_cells = cell_budget(self.settings.resolution)
        segments = [segment for segment in snapshot.segments if len(segment)]
        self._starts = np.cumsum([0, *map(len, segments)])
        self.parts = [self._checked(s, int(start)) for s, start in zip(segments, self._starts, strict=False)]

    def __len__(self) -> int:
        return int(self._starts[-1])

    def _checked(self, segment: Segment, start: int) -> Part:
        path = self.snapshot.folder / (segment.codes_file.name if segment.codes_file else "")
        n, columns = len(segment), segment.columns
        layout = {
            "sizes": (np.int32, (n, 2)),
            "starts_shot": (np.uint8, (n,)),
            "boxes": (np.uint8, (n, self.settings.proposals, 4)),
            "prototypes": (np.int8, ("t2", 512)),
        }
        cell_layout = {
            "cells": (np.uint64, (n, self.frame_cells, 2)),
            "grids": (np.uint16, (n, 2)),
            "gists": (np.uint64, (n, PROTOTYPES, 2)),
            "gist_zones": (np.uint16, (n, PROTOTYPES)),
        }
        with _files.parsing(path):
            _files.check_layout(columns, layout | cell_layout if self.settings.cells else layout)
        return Part(segment, Hope(columns, path), start)

    def each(self, column_of: Callable[[Part], np.ndarray]) -> np.ndarray:
        """A value for every frame."""
        return np.concatenate([column_of(part) for part in self.parts])

    def by_part(self, frames: np.ndarray) -> Iterator[tuple[Part, np.ndarray, np.ndarray]]:
        """Each part that holds some of `frames`, their rows in it, and their positions in `frames`."""
        order = np.argsort(frames, kind="stable")
        bounds = np.searchsorted(frames[order], self._starts)
        for number in np.flatnonzero(np.diff(bounds)):
            positions = order[bounds[number] : bounds[number + 1]]
            yield self.parts[number], frames[positions] - self._starts[number], positions

    def cells(self, frames: np.ndarray) -> Cells:
        cells = Cells(np.empty((len(frames), self.frame_cells, 2), np.uint64), np.empty((len(frames), 2), np.int64))
        for part, rows, positions in self.by_part(frames):
            cells.codes[positions] = part.segment.columns["cells"][rows]
            cells.grids[positions] = part.segment.columns["grids"][rows]
        with _files.parsing(self.snapshot.folder):
            if (cells.grids < 1).any() or (cells.grids.prod(axis=1) > self.frame_cells).any():
                raise ValueError("a frame's grid does not fit its cells")
        return cells

    @cached_property
    def owners(self) -> np.ndarray:
        """A number for each frame's source within its segment, distinct between segments; -1 if removed."""
        owners, first = np.full(len(self), -1, np.int32), 0
        for segment, _, start in self.parts:
            owners[start + segment.catalog.frames] = first + segment.catalog.owners
            first += segment.catalog.source_count
        return owners

    @cached_property
    def shot_starts(self) -> np.ndarray:
        cuts = self.each(lambda part: part.segment.columns["starts_shot"]) > 0
        return np.flatnonzero(cuts | (np.diff(self.owners, prepend=-2) != 0))

    def selected(self, selection: Selection) -> np.ndarray:
        """A mask of the frames that have a selected sample."""
        if selection.is_all:
            return self.owners >= 0
        mask = np.zeros(len(self), bool)
        for segment, _, start in self.parts:
            mask[start + segment.catalog.frames[selection.samples(segment.catalog)]] = True
        return mask
