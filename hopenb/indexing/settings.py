"""What is fixed when an index is created."""

from dataclasses import dataclass, field
from typing import Any

from hopenb.errors import ArgumentError
from hopenb.hope.parameters import Parameters
from hopenb.media.files import Size
from hopenb.vision.resizing import working_size

PRESETS = {"default": 480, "fast": 288, "fine": 720}  # Resolutions


@dataclass(frozen=True)
class Settings:
    resolution: int = PRESETS["default"]  # Frames are seen at the area of a 4:3 picture this high.
    cells: bool = True  # Without cell codes an index has the paper's size and the paper's search only.
    proposals: int = 300  # m
    hope: Parameters = field(default_factory=Parameters)

    def __post_init__(self) -> None:
        if not 128 <= self.resolution <= 1440:
            raise ArgumentError(f"the resolution must be from 128 to 1440, not {self.resolution}")
        if not 1 <= self.proposals <= 2000:
            raise ArgumentError(f"proposals must be from 1 to 2000, not {self.proposals}")

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Settings":
        return cls(record["resolution"], record["cells"], record["proposals"], Parameters(**record["hope"]))

    def fit(self, size: Size) -> Size:
        return working_size(size, self.resolution)
