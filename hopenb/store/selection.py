"""Choose samples by source, tag, time and wall-clock time."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import numpy as np

from hopenb._files import PathLike
from hopenb.store.catalog import Catalog, Source

Moment = datetime | float  # Or seconds since 1970


def seconds(moment: Moment | None) -> float | None:
    return moment.timestamp() if isinstance(moment, datetime) else moment


@dataclass(frozen=True)
class Selection:
    """Samples that meet every condition given."""

    sources: PathLike | Iterable[PathLike] | None = None  # Ids, files or folders
    tags: Mapping[str, str] | None = None
    start: float | None = None  # Seconds into a source, both ends included; leaves out photos
    end: float | None = None
    after: Moment | None = None  # From `after` until just `before`; leaves out sources with no start
    before: Moment | None = None

    @property
    def is_timed(self) -> bool:
        return any(bound is not None for bound in (self.start, self.end, self.after, self.before))

    @property
    def is_all(self) -> bool:
        return self.sources is None and not self.tags and not self.is_timed

    @cached_property
    def _names(self) -> tuple[set[str], tuple[str, ...]]:
        given = [self.sources] if isinstance(self.sources, str | os.PathLike) else list(self.sources or ())
        paths = [os.path.realpath(name) for name in given if os.fspath(name)]
        return {*map(str, given), *paths}, tuple(path.rstrip(os.sep) + os.sep for path in paths)

    def has_source(self, source: Source) -> bool:
        names, folders = self._names
        is_named = source.id in names or source.path in names or (source.path or "").startswith(folders)
        return (self.sources is None or is_named) and (self.tags or {}).items() <= source.tags.items()

    def samples(self, catalog: Catalog) -> np.ndarray:
        """A mask over the catalog's samples."""
        chosen = np.ones(len(catalog.times), bool)
        if self.sources is not None or self.tags:
            chosen &= np.array([self.has_source(source) for source in catalog.sources], bool)[catalog.owners]
        if self.start is not None:
            chosen &= catalog.times >= self.start
        if self.end is not None:
            chosen &= catalog.times <= self.end
        if self.after is not None or self.before is not None:
            starts = np.array([math.nan if s.start is None else s.start for s in catalog.sources])
            clock = starts[catalog.owners] + np.nan_to_num(catalog.times)
            after, before = seconds(self.after), seconds(self.before)
            chosen &= (clock >= (-math.inf if after is None else after)) & (
                clock < (math.inf if before is None else before)
            )
        return chosen
