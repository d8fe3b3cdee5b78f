"""Jobs in, segments out. One thread decodes while the others each encode a frame."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

from hopenb import _host
from hopenb._files import Arrays
from hopenb.errors import MediaError
from hopenb.indexing.encoder import FrameEncoder, Recipe
from hopenb.indexing.jobs import Job
from hopenb.indexing.segments import Batch
from hopenb.media.files import Fit
from hopenb.media.frames import read_frames
from hopenb.store.catalog import Source, Span
from hopenb.store.snapshot import Segment
from hopenb.vision.network import Maps

COMMIT_SECONDS = 30
_BATCH_FRAMES = 512
_MAX_WAITING = 4096  # Samples, most of them repeats that hold no picture


@dataclass
class Trouble:
    """What went wrong along the way, by the media's name."""

    failures: list[tuple[str, MediaError]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class Sample(NamedTuple):
    """Progress through a source. The last of a job has no row, and only closes its span."""

    source: Source
    span: Span
    time: float | None
    row: Future[Arrays] | None


def _started(
    jobs: Iterable[Job],
    columns_of: Callable[[Maps], Arrays],
    fit: Fit,
    pool: ThreadPoolExecutor,
    trouble: Trouble,
) -> Iterator[Sample]:
    for job in jobs:
        encoder, row, done = FrameEncoder(columns_of), None, job.span[0]
        try:
            source = job.identified().source
            for frame in read_frames(job.media, source.fps, fit, job.span, trouble.warnings.append):
                if work := encoder.plan(frame):
                    row = pool.submit(_host.alone, work)
                # A photo's one sample finishes it, so that no commit can fall between the two.
                end = math.inf if source.fps is None else round((frame.time or 0) * source.fps) + 1
                yield Sample(source, (done, end), frame.time, row)
                done = int(min(end, 2**62))
            if done < job.span[1] and source.fps is not None:
                yield Sample(source, (done, job.span[1]), None, None)
        except MediaError as error:
            trouble.failures.append((job.media.name, error))


def encode_jobs(
    jobs: Iterable[Job], columns_of: Callable[[Maps], Arrays], fit: Fit, trouble: Trouble
) -> Iterator[Sample]:
    """The jobs' samples in order, with a bounded number of frames under way."""
    threads = _host.threads()
    waiting: deque[Sample] = deque()
    under_way: deque[Future[Arrays]] = deque()
    pool = ThreadPoolExecutor(threads, "hopenb")
    try:
        for sample in _started(jobs, columns_of, fit, pool, trouble):
            waiting.append(sample)
            if sample.row and not (under_way and under_way[-1] is sample.row):
                under_way.append(sample.row)
            if len(under_way) > 2 * threads or (under_way and len(waiting) > _MAX_WAITING):
                under_way.popleft().result()
            while waiting and (waiting[0].row is None or waiting[0].row.done()):
                yield waiting.popleft()
        yield from waiting
    finally:
        pool.shutdown(cancel_futures=True)


def build_segments(
    jobs: Iterable[Job], recipe: Recipe, trouble: Trouble, advance: Callable[[int], bool] = lambda _: True
) -> Iterator[Segment]:
    """A segment every so often. `advance` hears of each sample, and stops the work by returning False."""
    batch, began = Batch(), time.monotonic()
    for source, span, moment, row in encode_jobs(jobs, recipe.columns, recipe.settings.fit, trouble):
        batch.add(source, span, moment, row.result() if row else None)
        if row and not advance(1):
            break
        if len(batch) >= _BATCH_FRAMES or time.monotonic() - began > COMMIT_SECONDS:
            yield batch.segment(recipe.settings.hope)
            batch, began = Batch(), time.monotonic()
    if batch:
        yield batch.segment(recipe.settings.hope)
