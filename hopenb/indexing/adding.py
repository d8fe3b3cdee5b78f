"""Add files to an index: plan, encode, commit, report."""

import logging
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from hopenb._progress import OnProgress, Progress
from hopenb.errors import ArgumentError, MediaError
from hopenb.indexing import distributed, library, pipeline
from hopenb.indexing.jobs import DEFAULT_FPS, Job, find, plan
from hopenb.indexing.pipeline import Trouble
from hopenb.indexing.stream import Stream
from hopenb.media.pictures import as_file
from hopenb.store.catalog import Source
from hopenb.store.writer import Store

_log = logging.getLogger(__name__)


@dataclass
class Added:
    """What an add did."""

    frames: int = 0
    sources: int = 0  # New, changed or resumed
    unchanged: int = 0
    failed: list[MediaError] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    cancelled: bool = False

    def counter(self, progress: OnProgress | None, total: int) -> Callable[[int], bool]:
        """A function that counts frames, tells `progress`, and says whether to go on."""

        def advance(frames: int) -> bool:
            self.frames += frames
            if progress and progress(Progress(self.frames, max(total, self.frames))) is False:
                self.cancelled = True
            return not self.cancelled

        return advance

    def note(self, trouble: Trouble) -> None:
        self.failed, self.warnings = (
            list(dict(trouble.failures).values()),
            list(dict.fromkeys(trouble.warnings)),
        )
        for problem in [*self.warnings, *self.failed]:
            _log.warning("%s", problem)


def add_arrays(stream: Stream, frames: Iterable[np.ndarray], fps: float | None, progress: OnProgress | None) -> Added:
    """Append frames that are 1 / `fps` apart, after any that the stream has."""
    added, fps = Added(sources=1), fps or DEFAULT_FPS
    advance, first = added.counter(progress, 0), max(stream.last_time + 1 / fps, 0)
    for number, frame in enumerate(frames):
        stream.append(frame, first + number / fps)
        if not advance(1):
            break
    return added


def add_files(
    store: Store,
    items: Iterable[Any],
    wanted: Source,
    channels: str,
    strict: bool,
    progress: OnProgress | None,
    executor: Executor | None,
) -> Added:
    """With `strict`, a failure of a file that the caller named is raised, once the rest is committed."""
    added, trouble = Added(), Trouble()
    items = (as_file(item, channels) if isinstance(item, np.ndarray) else item for item in items)
    jobs, named = _plan_all(store, items, wanted, added, trouble)
    advance = added.counter(progress, sum(job.expected for job in jobs))
    if jobs and advance(0):
        touched: set[str] = set()
        arguments = jobs, library.recipe_of(store.snapshot()), trouble, advance
        for segment in (
            distributed.build_segments(*arguments, executor) if executor else pipeline.build_segments(*arguments)
        ):
            library.append(store, segment, growth=0)  # More is coming, so fit again only to seal.
            touched |= segment.catalog.numbers.keys()
        added.sources = len(touched)
    store.commit(lambda snapshot: library.tidied(store, snapshot))

    added.note(trouble)
    for name, error in trouble.failures:
        if strict and name in named:
            raise error
    return added


def _plan_all(
    store: Store, items: Iterable[Any], wanted: Source, added: Added, trouble: Trouble
) -> tuple[list[Job], set[str]]:
    """The jobs, and the names of the files that the caller named. Brings unchanged sources' records up to date."""
    snapshot = store.snapshot()
    found = list(find(items, lambda error: trouble.failures.append((str(error), error))))
    if wanted.id and len(found) > 1:
        raise ArgumentError(f"the id {wanted.id!r} can name one source, not {len(found)}")
    jobs: dict[str, list[Job]] = {}
    updates, named = {}, set()
    for media, is_named in found:
        named |= {media.name, wanted.id} if is_named else set()
        try:
            source, its_jobs = plan(media, wanted, snapshot)
        except MediaError as error:
            trouble.failures.append((media.name, error))
            continue
        jobs[source.id] = its_jobs
        if source.spans and source != snapshot.source(source.id):
            updates[source.id] = source
    added.unchanged = sum(not its_jobs for its_jobs in jobs.values())
    if updates:
        library.revise_sources(store, lambda old: replace(updates.get(old.id, old), spans=old.spans))
    return [job for its_jobs in jobs.values() for job in its_jobs], named
