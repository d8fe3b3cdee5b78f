"""A learned category: how it describes regions, and how it scores them (Eq. 3)."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from hopenb import _files
from hopenb._boxes import WHOLE
from hopenb._dense import best_first, byte_dots, to_bytes, unit
from hopenb._files import Arrays, PathLike
from hopenb.category.features import membership_features, vgg_appearance
from hopenb.category.fisher import Vocabulary
from hopenb.category.linear import Projection
from hopenb.hope.encoding import fill_rows
from hopenb.vision.constants import fingerprint, require_fingerprint
from hopenb.vision.network import Maps
from hopenb.vision.proposals import selective_search, stored_boxes
from hopenb.vision.regions import fc7_features
from hopenb.vision.resizing import render

REGIONS = 8  # Kept for each frame: the whole, and the proposals that the category classifier likes best
DIMENSIONS = 128
DEEP_WEIGHT = 0.02  # fc7 mostly compares viewpoints, so it only breaks ties.
SURE = 0.4  # A response from which a region is a member. Beyond it, more would only add noise.
_QUERY_SIDE = 320
_PROJECTIONS = ("attributes", "deep", "membership")


def appearance(maps: Maps, boxes: np.ndarray, vocabulary: Vocabulary | None) -> np.ndarray:
    return vgg_appearance(maps, boxes) if vocabulary is None else vocabulary.appearance(maps.rgb, boxes)


@dataclass(frozen=True, eq=False)
class Category:
    """Made by `hopenb.learn`."""

    name: str
    attributes: Projection  # Appearance to the attribute classifiers' responses, reduced by PCA
    deep: Projection  # fc7, reduced by PCA
    membership: Projection  # To the category classifier's response, less `base_rate`
    base_rate: float
    vocabulary: Vocabulary | None  # For Fisher vectors; None for VGG-16 features
    proposals: str

    @classmethod
    def of(cls, given: "Category | PathLike") -> "Category":
        return given if isinstance(given, Category) else cls.load(given)

    @classmethod
    def load(cls, path: PathLike, contents: bytes | None = None) -> "Category":
        arrays, details = _files.load(path, "category", contents)
        with _files.parsing(path):
            require_fingerprint(details["model"], path)
            attributes, deep, membership = (Projection(**_files.below(arrays, f"{name}.")) for name in _PROJECTIONS)
            vocabulary = Vocabulary(**words) if (words := _files.below(arrays, "vocabulary.")) else None
            name, base_rate, proposals = details["name"], details["base_rate"], details["proposals"]
        return cls(name, attributes, deep, membership, base_rate, vocabulary, proposals)

    def _arrays(self) -> Arrays:
        parts = {name: getattr(self, name) for name in (*_PROJECTIONS, "vocabulary")}
        return {f"{name}.{field}": a for name, part in parts.items() if part for field, a in part._asdict().items()}

    def to_bytes(self) -> bytes:
        details = {"name": self.name, "base_rate": self.base_rate, "proposals": self.proposals}
        return _files.dumps("category", self._arrays(), model=fingerprint(), **details)

    def save(self, path: PathLike) -> None:
        _files.write_atomically(Path(path), self.to_bytes())

    @cached_property
    def key(self) -> str:
        """Names what was learned, whatever the file is called."""
        return f"{_files.checksum(self._arrays(), self.proposals):08x}"

    def responses(self, maps: Maps, boxes: np.ndarray) -> np.ndarray:
        """The category classifier on each box: about its squared IoU with a member."""
        return self.membership(membership_features(maps, boxes))[:, 0] + np.float32(self.base_rate)

    def describe(self, maps: Maps, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each box's unit attribute vector and unit deep vector."""
        attributes = self.attributes(appearance(maps, boxes, self.vocabulary))
        return unit(attributes), unit(self.deep(fc7_features(maps.conv5, boxes)))

    def query_vector(self, rgb: np.ndarray) -> np.ndarray:
        attributes, deep = self.describe(render(rgb, _QUERY_SIDE, margin=0), np.array([WHOLE]))
        return np.append(attributes, DEEP_WEIGHT * deep)

    def column(self, name: str) -> str:
        return f"category.{self.key}.{name}"

    def layout(self, frames: int) -> dict[str, tuple[type, tuple[int, ...]]]:
        return {
            self.column("vectors"): (
                np.int8,
                (frames, REGIONS, len(self.attributes.axes) + len(self.deep.axes)),
            ),
            self.column("scales"): (np.float32, (frames, REGIONS)),
            self.column("responses"): (np.float32, (frames, REGIONS)),  # -inf until the frame has been seen
            self.column("boxes"): (np.uint8, (frames, REGIONS, 4)),
        }

    def columns(self, maps: Maps, edge_boxes: np.ndarray) -> Arrays:
        """What an index stores for one frame."""
        boxes = selective_search(maps.rgb) if self.proposals == "selective-search" else edge_boxes
        responses = self.responses(maps, boxes)
        kept = np.append(0, 1 + best_first(responses[1:], REGIONS - 1))  # The first is the whole frame.
        vectors, scales = to_bytes(np.hstack(self.describe(maps, boxes[kept])))
        values = vectors, scales, responses[kept], stored_boxes(boxes[kept])
        return {name: fill_rows(value, REGIONS) for name, value in zip(self.layout(1), values, strict=True)}

    def blank_columns(self, frames: int) -> Arrays:
        columns: Arrays = {name: np.zeros(shape, dtype) for name, (dtype, shape) in self.layout(frames).items()}
        columns[self.column("responses")][:] = -np.inf
        return columns

    def blank_frames(self, columns: Arrays) -> np.ndarray:
        return np.isneginf(columns[self.column("responses")][:, 0])

    def scores(self, columns: Arrays, rows: np.ndarray | slice, queries: list[np.ndarray]) -> np.ndarray:
        """S_attr + S_deep + S_class for each stored region of `rows`, against the closest query."""
        vectors, scales, responses = (columns[self.column(name)][rows] for name in ("vectors", "scales", "responses"))
        similarities = [byte_dots(vectors.reshape(scales.size, -1), scales.ravel(), query) for query in queries]
        return np.maximum.reduce(similarities).reshape(scales.shape) + np.minimum(responses / SURE, 1)
