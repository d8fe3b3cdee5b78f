"""One view of an object, encoded."""

from dataclasses import dataclass

import cv2
import numpy as np

from hopenb._boxes import WHOLE
from hopenb._files import Arrays, check_layout
from hopenb.matching.bits import BITS
from hopenb.matching.templates import Rendering
from hopenb.vision.cells import cell_features
from hopenb.vision.regions import region_features
from hopenb.vision.resizing import render
from hopenb.vision.subject import Subject

_SIDES = (32, 64, 128, 256)  # Pixels. Templates between these are resampled, at no cost in accuracy.


@dataclass(frozen=True)
class Example:
    renderings: list[Rendering]
    vector: np.ndarray  # (512,): the whole object as a region, for HOPE
    aspect: float  # Width over height
    rgb: np.ndarray | None  # None if it came from stored codes

    @classmethod
    def of(cls, subject: Subject) -> "Example":
        renderings = []
        for side in _SIDES:
            maps = render(subject.rgb, side)
            alpha = cv2.resize(subject.alpha, maps.conv5.shape[1::-1], interpolation=cv2.INTER_AREA)
            # An outline says as much as a filled cell.
            renderings.append(Rendering(cell_features(maps), np.minimum(alpha / np.float32(64), 1)))
        vector = region_features(maps.conv5, np.array([WHOLE]))[0]
        return cls(renderings, vector, subject.rgb.shape[1] / subject.rgb.shape[0], subject.rgb)

    def to_arrays(self) -> Arrays:
        arrays = {"vector": self.vector, "aspect": np.array(self.aspect)}
        for number, (features, cover) in enumerate(self.renderings):
            arrays |= {f"features{number}": features, f"cover{number}": cover}
        return arrays if self.rgb is None else arrays | {"rgb": self.rgb}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Example":
        check_layout(arrays, {"vector": (np.float32, (512,))})
        renderings = []
        for number in range(sum(name.startswith("cover") for name in arrays)):
            features, cover = f"features{number}", f"cover{number}"
            check_layout(arrays, {features: (np.float32, ("r", "c", BITS)), cover: (np.float32, ("r", "c"))})
            renderings.append(Rendering(arrays[features], arrays[cover]))
        return cls(renderings, arrays["vector"], float(arrays["aspect"]), arrays.get("rgb"))
