"""Decide what an add has to do: which sources are new, changed or unfinished."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hopenb.errors import ArgumentError, MediaError
from hopenb.media.files import Media, as_media, walk
from hopenb.media.pictures import is_still
from hopenb.store.catalog import Source, Span
from hopenb.store.snapshot import Snapshot

DEFAULT_FPS = 1.0
MAX_FPS = 240


@dataclass(frozen=True)
class Job:
    """A stretch of one source that is still to be indexed."""

    source: Source
    media: Media
    span: Span

    @property
    def expected(self) -> int:
        length = math.ceil((self.source.duration or 0) * (self.source.fps or 0))
        return int(max(min(self.span[1], length) - self.span[0], 1))

    def identified(self) -> "Job":
        """With the content's digest, which waits until now because it reads the whole file."""
        digest = self.source.digest or self.media.digest()
        return replace(self, source=replace(self.source, digest=digest))

    def split(self, samples: int) -> list["Job"]:
        starts = range(self.span[0], self.span[0] + self.expected, samples)
        return [replace(self, span=span) for span in zip(starts, [*starts[1:], self.span[1]], strict=True)]


def check_fps(fps: float) -> float:
    if not 0 < fps <= MAX_FPS:
        raise ArgumentError(f"fps must be above 0 and at most {MAX_FPS}, not {fps}")
    return float(fps)


def find(items: Iterable[Any], on_error: Callable[[MediaError], None]) -> Iterator[tuple[Media, bool]]:
    """Each file, in memory or on disk, and whether the caller named it or only its folder."""
    for item in items:
        if not isinstance(item, str | os.PathLike):
            yield as_media(item), True
        elif Path(item).is_dir():
            yield from ((Media(path, str(path)), False) for path in walk(Path(item), on_error))
        else:
            yield as_media(item), True


def path_id(path: str | os.PathLike[str]) -> str:
    return os.path.realpath(path)


def plan(media: Media, wanted: Source, snapshot: Snapshot) -> tuple[Source, list[Job]]:
    """The record that `media` should have, and its jobs. `wanted` holds the caller's choices."""
    path = stamp = digest = None
    if isinstance(media.content, Path):
        with media.open() as file:
            status = os.fstat(file.fileno())
        path, stamp = path_id(media.content), (status.st_size, status.st_mtime_ns)
        media = media._replace(content=Path(path))
    else:
        digest = media.digest()
        media = media._replace(name=wanted.id or media.name)
    id = wanted.id or path or str(digest)

    known = snapshot.source(id)
    if known and known.digest is None:
        raise ArgumentError(f"{id}: is a stream in this index; remove it or choose another id")
    if known:
        digest = digest or (known.digest if stamp == known.stamp and path == known.path else media.digest())
        wanted = wanted.inheriting(known)
    still = known.fps is None if known and digest == known.digest else is_still(media)
    fps = None if still else wanted.fps or (known and known.fps) or DEFAULT_FPS
    source = replace(wanted, id=id, path=path, stamp=stamp, digest=digest, fps=fps)
    if known and source.same_content(known):
        source = replace(source, spans=known.spans, duration=known.duration)
    elif not still:
        from hopenb.media import video

        source = replace(source, duration=video.duration(media))
    return source, [Job(source, media, span) for span in source.missing()]
