"""What a search is asked for, and what each method hands back."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hopenb._boxes import WHOLE, Box
from hopenb.errors import ArgumentError
from hopenb.store.selection import Selection

METHODS = ("match", "hope")


@dataclass(frozen=True)
class Request:
    """docs/api.md describes the fields."""

    top: int | None = 10
    frames: bool = False
    method: str = "match"
    budget: int = 1000
    min_score: float | None = None
    region: Box = WHOLE
    per_frame: int = 1
    expand: bool = True
    selection: Selection = field(default_factory=Selection)

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise ArgumentError(f"the method must be one of {', '.join(METHODS)}, not {self.method!r}")
        for name in ("top", "budget", "per_frame"):
            if (value := getattr(self, name)) is not None and value < 1:
                raise ArgumentError(f"{name} must be 1 or more, not {value}")
        region = self.region
        if len(region) != 4 or not (0 <= region[0] < region[2] <= 1 and 0 <= region[1] < region[3] <= 1):
            raise ArgumentError(f"the region must be x1 y1 x2 y2 in shares of the picture, 0 to 1, not {region}")


class Found(NamedTuple):
    """Candidate objects, in no order."""

    frames: np.ndarray  # (k,) numbers in the corpus
    scores: np.ndarray  # (k,)
    boxes: np.ndarray  # (k, 4) in shares of the frame
    instances: np.ndarray  # (k,): 0 for a frame's first object, 1 for its second, ...
    verified: np.ndarray  # (k,) bool: whether template matching confirmed it

    @classmethod
    def of(cls, frames: np.ndarray, scores: np.ndarray, boxes: np.ndarray, instance: int, verified: bool) -> "Found":
        found = cls(frames, scores, boxes, np.full(len(frames), instance), np.full(len(frames), verified))
        return found.where(np.isfinite(scores))

    @classmethod
    def joined(cls, parts: list["Found"]) -> "Found":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def where(self, chosen: np.ndarray) -> "Found":
        return Found(*(column[chosen] for column in self))
