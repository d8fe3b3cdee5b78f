"""Match queries against incoming frames, with no index."""

import math
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from hopenb import _host
from hopenb.indexing.encoder import FrameEncoder, Recipe
from hopenb.indexing.segments import Batch
from hopenb.indexing.settings import Settings
from hopenb.media.frames import Frame
from hopenb.media.pictures import flatten, from_array
from hopenb.search import engine
from hopenb.search.corpus import Corpus
from hopenb.search.hits import Hit
from hopenb.search.query import Query
from hopenb.search.ranking import PRESENT
from hopenb.search.request import Request
from hopenb.store.catalog import Source
from hopenb.store.snapshot import Snapshot
from hopenb.vision.constants import fingerprint


class Watcher:
    """Looks for objects in one camera's frames. Each frame is encoded once, for all the queries."""

    def __init__(
        self,
        queries: Iterable[Any],
        *,
        channels: str,
        min_score: float = PRESENT,
        per_frame: int = 1,
        resolution: int = Settings.resolution,
        threads: int | None = None,
    ) -> None:
        self._channels, self._threads, self._settings = channels, threads, Settings(resolution)
        self._request = Request(None, frames=True, min_score=min_score, per_frame=per_frame, expand=False)
        self._encoder = FrameEncoder(Recipe(self._settings).columns)
        self._hits: list[list[Hit]] = []
        with _host.limit_threads(threads):
            self.queries = [Query.of(query) for query in queries]

    def match(self, frame: np.ndarray) -> list[list[Hit]]:
        """For each query, its hits in a uint8 frame."""
        with _host.limit_threads(self._threads):
            pixels, size = from_array(frame, self._settings.fit, "the given frame", self._channels)
            if work := self._encoder.plan(Frame(flatten(pixels), size, None)):
                batch = Batch()  # A one-frame index in memory, so that scores are those of a search.
                batch.add(Source("frame"), (0, math.inf), None, work())
                header = {"model": fingerprint(), "settings": asdict(self._settings)}
                corpus = Corpus(Snapshot(Path(), header, [batch.segment(self._settings.hope)]))
                self._hits = [engine.search(corpus, query, self._request, np.ones(1, bool)) for query in self.queries]
        return [list(hits) for hits in self._hits]
