"""The front door: an index of videos and photos."""

import io
import itertools
import os
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from hopenb import _host
from hopenb._boxes import Box
from hopenb._files import PathLike
from hopenb._progress import OnProgress
from hopenb.category.model import Category
from hopenb.errors import ArgumentError
from hopenb.hope.parameters import Parameters
from hopenb.indexing import library, upkeep
from hopenb.indexing.adding import Added, add_arrays, add_files
from hopenb.indexing.categories import add_category
from hopenb.indexing.jobs import check_fps, path_id
from hopenb.indexing.settings import PRESETS, Settings
from hopenb.indexing.stream import Stream
from hopenb.reports.results import Results
from hopenb.search import engine
from hopenb.search.corpus import Corpus
from hopenb.search.indexed import indexed_example
from hopenb.search.query import Query
from hopenb.search.request import Request
from hopenb.store import snapshot as snapshots
from hopenb.store.catalog import Source
from hopenb.store.selection import Moment, Selection, seconds
from hopenb.store.writer import Store
from hopenb.vision import network


class Index(AbstractContextManager["Index"]):
    """A folder that the first add creates. Threads may share one Index. docs/api.md has the details.

    `preset`, `resolution`, `cells`, `proposals` and `hope` are fixed at creation.
    """

    def __init__(
        self,
        path: PathLike,
        *,
        preset: str | None = None,
        resolution: int | None = None,
        cells: bool | None = None,
        proposals: int | None = None,
        hope: Parameters | None = None,
        threads: int | None = None,
    ) -> None:
        if preset is not None and (preset not in PRESETS or resolution is not None):
            raise ArgumentError(f"give a resolution or one of the presets {', '.join(PRESETS)}")
        if threads is not None and threads < 1:
            raise ArgumentError(f"threads must be 1 or more, not {threads}")
        self.path, self.threads = Path(path).absolute(), threads
        choices = {
            "resolution": PRESETS[preset] if preset else resolution,
            "cells": cells,
            "proposals": proposals,
            "hope": hope,
        }
        self._choices: dict[str, Any] = {name: value for name, value in choices.items() if value is not None}
        Settings(**self._choices)
        self._store = Store(self.path)
        self._corpus: Corpus | None = None

    def add(
        self,
        media: Any,
        fps: float | None = None,
        *,
        id: str | None = None,
        tags: Mapping[str, str] | None = None,
        start: Moment | None = None,
        channels: str = "rgb",
        strict: bool = True,
        progress: OnProgress | None = None,
        executor: Executor | None = None,
    ) -> Added:
        """Index paths, folders, bytes, binary files or uint8 arrays; one, or an iterable of them.

        `fps` is 1 for a new video, and stays as it was for a known one. What is unchanged is skipped.
        A bad file in a folder is listed in the result. One given by name raises MediaError, after the
        rest are committed, unless `strict` is false.
        """
        wanted = _source(id, tags, start, None if fps is None else check_fps(fps))
        is_picture = isinstance(media, np.ndarray) and media.ndim < 4
        is_single = isinstance(media, str | bytes | bytearray | memoryview | io.IOBase) or hasattr(media, "read")
        items = iter([media] if is_picture or is_single or not isinstance(media, Iterable) else media)
        first = list(itertools.islice(items, 1))
        with self._writing():
            if first and isinstance(first[0], np.ndarray) and not is_picture:
                with self.stream(id or "stream", channels=channels, tags=tags, start=start) as stream:
                    return add_arrays(stream, itertools.chain(first, items), wanted.fps, progress)
            return add_files(self._store, itertools.chain(first, items), wanted, channels, strict, progress, executor)

    def stream(
        self,
        id: str,
        *,
        channels: str,
        tags: Mapping[str, str] | None = None,
        start: Moment | None = None,
        delay: float = 5.0,
    ) -> Stream:
        """Open a live source of "rgb" or "bgr" frames. Each is committed `delay` seconds after it came."""
        with _host.limit_threads(self.threads):
            holding = library.writing(self._store, self._choices)
            return Stream(self._store, holding, _source(id, tags, start, None), channels, delay)

    def add_category(self, category: Category | PathLike, progress: OnProgress | None = None) -> Added:
        """Make a learned category searchable, in what is indexed (by reading it again) and what is to come."""
        loaded = Category.of(category)
        with self._writing():
            return add_category(self._store, loaded, progress)

    def search(
        self, query: Any, box: Box | None = None, top: int | None = 10, *, negatives: Any = (), **options: Any
    ) -> Results:
        """The best appearances of an object, given as a Query or as what Query takes.

        Options: frames, method, budget, min_score, region, per_frame, expand, category, and the
        filters sources, tags, start, end, after and before.
        """
        return self.search_many([query], box, top, negatives=negatives, **options)[0]

    def search_many(
        self,
        queries: Iterable[Any],
        box: Box | None = None,
        top: int | None = 10,
        *,
        negatives: Any = (),
        category: Category | PathLike | None = None,
        **options: Any,
    ) -> list[Results]:
        """As `search` for each query, side by side on one snapshot."""
        filters = {field.name: options.pop(field.name) for field in fields(Selection) if field.name in options}
        request = Request(top, selection=Selection(**filters), **options)
        corpus, queries = self._current(), list(queries)
        selected, loaded = (
            corpus.selected(request.selection),
            None if category is None else Category.of(category),
        )
        with _host.limit_threads(self.threads):
            threads = _host.threads()
        workers = max(min(len(queries), threads), 1)

        def answer(given: Any) -> Results:
            with _host.limit_threads(threads // workers):
                query = Query.of(given, box, negatives)
                return Results(engine.search(corpus, query, request, selected, loaded), query)

        if workers == 1:
            return [answer(query) for query in queries]
        with ThreadPoolExecutor(workers, "hopenb") as pool:
            return list(pool.map(answer, queries))

    def query(self, source: PathLike, box: Box, time: float | None = None) -> Query:
        """The object in a box of an indexed photo, or of the frame nearest to `time`."""
        with _host.limit_threads(self.threads):
            return Query(indexed_example(self._current(), source, box, time), name=os.fspath(source))

    def remove(self, sources: PathLike | Iterable[PathLike] | None = None, **filters: Any) -> int:
        """Remove the samples that meet all of `search`'s filters given, and count them."""
        selection = Selection(sources, **filters)
        if selection.is_all:
            raise ArgumentError("say what to remove: sources, tags or times")
        return upkeep.remove(self._store, selection)

    def relocate(self, old: PathLike, new: PathLike) -> int:
        """Follow a file or folder that has moved, and count its sources."""
        with self._store.writing():
            return upkeep.relocate(self._store, Path(path_id(old)), Path(path_id(new)))

    def compact(self) -> None:
        """Take what was removed off the disk."""
        with self._store.writing(), _host.limit_threads(self.threads):
            upkeep.compact(self._store)

    def merge(self, other: "Index | PathLike") -> None:
        """Copy in another index's frames, without running the network."""
        theirs = snapshots.read(other.path if isinstance(other, Index) else Path(other))
        with self._writing(vars(library.settings_of(theirs))):
            upkeep.merge(self._store, theirs)

    def check(self) -> None:
        """Read every byte, and raise FormatError if any is damaged."""
        snapshots.verify(self.path)
        self._current()

    def sources(self) -> list[Source]:
        return list(self._store.snapshot().sources().values())

    def times(self, source: str) -> np.ndarray:
        """The times at which the source with this id has samples; NaN for a photo."""
        return self._store.snapshot().times(source)

    def info(self) -> dict[str, Any]:
        corpus = self._current()
        snapshot = corpus.snapshot
        return {
            "sources": len(snapshot.sources()),
            "frames": sum(len(segment.catalog.times) for segment in snapshot.segments),
            "stored_frames": len(corpus),
            "segments": len(snapshot.segments),
            "bytes": sum(file.size for file in snapshot.files()) + len(snapshot.manifest),
            "categories": [category.name for category in library.recipe_of(snapshot).categories],
            "model": snapshot.header["model"],
            "settings": asdict(corpus.settings),
        }

    def close(self) -> None:
        """Free the index's maps and the network. Both load again if they are needed."""
        self._corpus = None
        self._store.forget()
        network.release()

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Index({str(self.path)!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (self.path, self.threads, self._choices)

    def _current(self) -> Corpus:
        snapshot, corpus = self._store.snapshot(), self._corpus
        if corpus is None or corpus.snapshot is not snapshot:
            self._corpus = corpus = Corpus(snapshot)
        return corpus

    @contextmanager
    def _writing(self, defaults: dict[str, Any] | None = None) -> Iterator[None]:
        with (
            library.writing(self._store, (defaults or {}) | self._choices),
            _host.limit_threads(self.threads),
        ):
            yield


def _reopen(path: Path, threads: int | None, choices: dict[str, Any]) -> Index:
    return Index(path, threads=threads, **choices)


def _source(id: str | None, tags: Mapping[str, str] | None, start: Moment | None, fps: float | None) -> Source:
    if not all(isinstance(text, str) for text in [id or "", *itertools.chain(*(tags or {}).items())]):
        raise ArgumentError("an id, and the names and values of tags, must be strings")
    return Source(id or "", fps=fps, tags=dict(tags or {}), start=seconds(start))
