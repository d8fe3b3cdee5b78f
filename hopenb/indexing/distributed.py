"""Share jobs among an executor's workers. They build segments and never touch the index."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from dataclasses import replace
from pathlib import Path

from hopenb import _host
from hopenb.errors import MediaError
from hopenb.indexing import pipeline
from hopenb.indexing.encoder import Recipe
from hopenb.indexing.jobs import Job
from hopenb.indexing.pipeline import Trouble
from hopenb.store.snapshot import Segment

_MAX_TASK = 128  # Frames: about half a minute on one core
_MIN_TASK = 16
_TASKS_WANTED = 32  # A small add is still cut finely enough to keep several workers busy.
_MAX_QUEUED = 256


def _work(jobs: list[Job], recipe: Recipe) -> tuple[list[Segment], Trouble]:
    trouble = Trouble()
    with _host.limit_threads(1):  # The executor decides how many tasks share a machine.
        return list(pipeline.build_segments(jobs, recipe, trouble)), trouble


def _tasks(jobs: Iterable[Job], frames: int, trouble: Trouble) -> Iterator[list[Job]]:
    task: list[Job] = []
    for job in jobs:
        try:
            job = job.identified()
            if not isinstance(job.media.content, Path | bytes):
                with job.media.open() as file:
                    job = replace(job, media=job.media._replace(content=file.read()))
        except MediaError as error:
            trouble.failures.append((job.media.name, error))
            continue
        for piece in job.split(frames):
            task.append(piece)
            if sum(piece.expected for piece in task) >= frames:
                yield task
                task = []
    if task:
        yield task


def build_segments(
    jobs: list[Job], recipe: Recipe, trouble: Trouble, advance: Callable[[int], bool], executor: Executor
) -> Iterator[Segment]:
    """As `pipeline.build_segments`, in the order that tasks finish."""
    frames = min(max(sum(job.expected for job in jobs) // _TASKS_WANTED, _MIN_TASK), _MAX_TASK)
    tasks = _tasks(jobs, frames, trouble)
    queued: set[Future[tuple[list[Segment], Trouble]]] = set()
    try:
        while True:
            while len(queued) < _MAX_QUEUED and (task := next(tasks, None)):
                queued.add(executor.submit(_work, task, recipe))
            if not queued:
                return
            for future in wait(queued, return_when=FIRST_COMPLETED).done:
                queued.remove(future)
                segments, theirs = future.result()
                trouble.failures += theirs.failures
                trouble.warnings += theirs.warnings
                yield from segments
                if not advance(sum(len(segment.catalog.times) for segment in segments)):
                    return
    finally:
        for future in queued:
            future.cancel()
