"""Which source and time each stored frame shows."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from hopenb import _files
from hopenb._files import Arrays

Span = tuple[int, float]  # Half-open, in samples from a source's start; an infinite end means all the rest.

_LAYOUT: _files.Layout = {
    "sample_frames": (np.int32, ("samples",)),  # Ascending. Samples that look the same share a frame.
    "sample_sources": (np.int32, ("samples",)),
    "sample_times": (np.float64, ("samples",)),  # Seconds; NaN for a photo
    "source_text": (np.uint8, ("bytes",)),  # JSON records, end to end, each parsed only when needed
    "source_ends": (np.int64, ("sources",)),
}


@dataclass(frozen=True)
class Source:
    """A photo, video or stream in an index."""

    id: str  # The caller's, or else the absolute path
    path: str | None = None
    fps: float | None = None  # None for a photo or a stream
    duration: float | None = None  # Seconds, by a video's header
    digest: str | None = None  # Of the content; None for a stream
    stamp: tuple[int, int] | None = None  # The file's size and time of change, to skip the digest
    tags: dict[str, str] = field(default_factory=dict)
    start: float | None = None  # The wall-clock time of second 0, in seconds since 1970
    spans: tuple[Span, ...] = ()  # What has been indexed, including what was removed by time

    def same_content(self, other: "Source") -> bool:
        return (self.digest, self.fps) == (other.digest, other.fps)

    def inheriting(self, known: "Source") -> "Source":
        """With the tags and start of `known` where this has none."""
        return replace(self, tags=self.tags or known.tags, start=known.start if self.start is None else self.start)

    def joined(self, later: "Source") -> "Source":
        """The later record, with the spans of both."""
        spans: list[Span] = []
        for first, end in sorted(self.spans + later.spans):
            if spans and first <= spans[-1][1]:
                spans[-1] = spans[-1][0], max(end, spans[-1][1])
            else:
                spans.append((first, end))
        return replace(later, spans=tuple(spans))

    def missing(self) -> list[Span]:
        starts = [0, *(end for _, end in self.spans)]
        ends = [*(first for first, _ in self.spans), np.inf]
        return [(int(first), end) for first, end in zip(starts, ends, strict=True) if first < end]

    def to_json(self) -> bytes:
        spans = [(first, None if end == np.inf else end) for first, end in self.spans]
        return json.dumps(vars(self) | {"spans": spans}, separators=(",", ":")).encode()

    @classmethod
    def from_json(cls, text: bytes) -> "Source":
        record = json.loads(text)
        spans = tuple((first, np.inf if end is None else end) for first, end in record["spans"])
        return cls(**record | {"spans": spans, "stamp": record["stamp"] and tuple(record["stamp"])})


class Catalog:
    """A segment's sources and samples. A frame that no sample names has been removed."""

    def __init__(self, arrays: Arrays) -> None:
        _files.check_layout(arrays, _LAYOUT)
        self.arrays = arrays
        self._parsed: dict[int, Source] = {}
        self.frames, self.owners, self.times = (arrays[f"sample_{n}"] for n in ("frames", "sources", "times"))
        self.source_count = len(arrays["source_ends"])
        if (np.diff(self.frames, prepend=0) < 0).any() or (self.owners.view(np.uint32) >= self.source_count).any():
            raise ValueError("samples name frames or sources that do not exist")

    @classmethod
    def of(cls, sources: Sequence[Source], frames: np.ndarray, owners: np.ndarray, times: np.ndarray) -> "Catalog":
        records, order = [source.to_json() for source in sources], np.lexsort((times, frames))
        return cls(
            {
                "sample_frames": frames[order].astype(np.int32),
                "sample_sources": owners[order].astype(np.int32),
                "sample_times": times[order].astype(np.float64),
                "source_text": np.frombuffer(b"".join(records), np.uint8),
                "source_ends": np.cumsum([len(record) for record in records], dtype=np.int64),
            }
        )

    def source(self, number: int) -> Source:
        if number not in self._parsed:
            ends = self.arrays["source_ends"]
            text = self.arrays["source_text"][ends[number - 1] if number else 0 : ends[number]]
            self._parsed[number] = Source.from_json(text.tobytes())
        return self._parsed[number]

    @cached_property
    def sources(self) -> list[Source]:
        return [self.source(number) for number in range(self.source_count)]

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {source.id: number for number, source in enumerate(self.sources)}

    def keeping(self, samples: np.ndarray) -> "Catalog":
        """With only the samples where the mask is true."""
        if samples.all():
            return self
        return Catalog.of(self.sources, self.frames[samples], self.owners[samples], self.times[samples])

    def revised(self, revise: Callable[[Source], Source | None]) -> "Catalog":
        """With each source revised. One that becomes None goes, with its samples."""
        sources = [revise(source) for source in self.sources]
        if sources == self.sources:
            return self
        stays = np.array([source is not None for source in sources])
        kept, numbers = stays[self.owners], stays.cumsum() - 1
        return Catalog.of([s for s in sources if s], self.frames[kept], numbers[self.owners[kept]], self.times[kept])
