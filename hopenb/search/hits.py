"""What a search returns."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from hopenb._boxes import Box
from hopenb.errors import MediaError
from hopenb.media.files import Fit, Media, Size
from hopenb.media.frames import frame_at
from hopenb.store.catalog import Source


@dataclass(frozen=True)
class Hit:
    """An object in a photo or frame, or the best frame of its appearance in a video."""

    source: str  # The source's id, which is its absolute path unless the caller gave one
    time: float | None  # Seconds from the start of the video; None for a photo
    box: Box  # In the upright source's pixels
    score: float
    start: float | None  # The times of the appearance's first and last samples
    end: float | None
    verified: bool  # Whether template matching made the score and the box
    size: Size  # The frame's width and height
    origin: Source = field(repr=False, compare=False)

    @property
    def tags(self) -> dict[str, str]:
        return dict(self.origin.tags)

    @property
    def when(self) -> datetime | None:
        """The wall-clock time, if the source was given a start."""
        start = self.origin.start
        return None if start is None else datetime.fromtimestamp(start + (self.time or 0), UTC)

    def frame(self, fit: Fit = lambda size: size) -> np.ndarray:
        """The upright RGB frame, read from the source's file."""
        if self.origin.path is None:
            raise MediaError(f"{self.source}: was added from memory, so there is no file to read")
        return frame_at(Media(Path(self.origin.path), self.origin.path), self.time, fit).rgb

    def crop(self) -> np.ndarray:
        """The box's pixels."""
        x1, y1, x2, y2 = map(round, self.box)
        return self.frame()[y1 : max(y2, y1 + 1), x1 : max(x2, x1 + 1)]

    def to_record(self) -> dict[str, Any]:
        """Plain values, as JSON can hold them."""
        names = "source", "time", "box", "score", "start", "end", "verified", "tags"
        return {name: getattr(self, name) for name in names} | {"when": self.when and self.when.isoformat()}
