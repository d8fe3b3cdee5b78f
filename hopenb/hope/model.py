"""A fitted HOPE model, and the four ways to search it."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from hopenb import _files
from hopenb._dense import best_first, byte_dots, dots, unit
from hopenb._files import Arrays, PathLike
from hopenb.errors import ArgumentError, FormatError
from hopenb.hope import scan
from hopenb.hope.coding import Codes
from hopenb.hope.encoding import encode_dataset, encode_frame, fill_rows
from hopenb.hope.parameters import Parameters

Scheme = Literal["s0", "s1", "s2", "s3"]

LAYOUT: _files.Layout = {
    "prototypes": (np.int8, ("t2", "d")),  # G, each row to be multiplied by its scale
    "prototype_scales": (np.float32, ("t2",)),
    "frame_indices": (np.uint16, ("n", "t1", "z2")),  # E
    "frame_weights": (np.uint8, ("n", "t1", "z2")),
    "proposal_indices": (np.uint8, ("n", "m", "z1")),  # H
    "proposal_weights": (np.uint8, ("n", "m", "z1")),
    "boxes": (np.number, ("n", "m", 4)),
}


class Matches(NamedTuple):
    """Frames, best first, each with its best proposal."""

    frames: np.ndarray  # (k,) positions in the fitted sequence
    scores: np.ndarray  # (k,) cosines
    boxes: np.ndarray  # (k, 4) as they were given


class Hope:
    """n frames of m proposals, factorised as P_i = G E_i H_i. `arrays` follows LAYOUT."""

    def __init__(self, arrays: Arrays, origin: PathLike = "HOPE model") -> None:
        with _files.parsing(origin):
            _files.check_layout(arrays, LAYOUT)
        self.arrays, self._origin = arrays, origin

    @classmethod
    def fit(
        cls,
        features: Iterable[np.ndarray],
        boxes: Iterable[np.ndarray],
        chunks: int | Sequence[int] | np.ndarray = 1,
        parameters: Parameters | None = None,
        keep_features: bool = False,
    ) -> "Hope":
        """Encode frames, each given as features (m, d) and boxes (m, 4). m may vary.

        `chunks` is a number of equal groups of frames, or a label for each frame, such as its shot.
        `keep_features` keeps what the exhaustive schemes s0 and s1 need, at about 150 times the size.
        """
        parameters = parameters or Parameters()
        frames = []
        for number, given in enumerate(zip(features, boxes, strict=True)):
            vectors, corners = _checked_frame(number, *given)
            frames.append(encode_frame(vectors, corners, parameters) | {"boxes": corners})
            if keep_features:
                frames[-1]["features"] = vectors
        if len({frame["frame_prototypes"].shape for frame in frames}) != 1:
            raise ArgumentError("fit needs one frame or more, all with features of one length")
        labels = np.arange(len(frames)) * chunks // len(frames) if np.ndim(chunks) == 0 else np.asarray(chunks)
        if labels.shape != (len(frames),):
            raise ArgumentError(f"{len(frames)} frames need as many chunk labels, not {labels.shape}")

        arrays = {name: _stack([frame[name] for frame in frames]) for name in frames[0]}
        arrays |= encode_dataset(arrays["frame_prototypes"], labels, parameters)
        if not keep_features:
            del arrays["frame_prototypes"]
        with np.errstate(invalid="ignore"):
            whole_pixels = arrays["boxes"].astype(np.int16)
        if np.array_equal(whole_pixels, arrays["boxes"]):
            arrays["boxes"] = whole_pixels
        return cls(arrays)

    @classmethod
    def load(cls, path: PathLike) -> "Hope":
        return cls(_files.load(path, "HOPE model")[0], path)

    def save(self, path: PathLike) -> None:
        _files.save(path, "HOPE model", self.arrays)

    def __len__(self) -> int:
        return len(self.arrays["boxes"])

    @property
    def nbytes(self) -> int:
        """The size of the prototypes, codes and boxes."""
        return sum(self.arrays[name].nbytes for name in LAYOUT)

    @property
    def prototypes(self) -> np.ndarray:
        """G, as (t2, d)."""
        return self.arrays["prototypes"] * self.arrays["prototype_scales"][:, None]

    @cached_property
    def frame_codes(self) -> Codes:
        """E, as (n, t1, z2)."""
        return self._codes("frame", slice(None), len(self.arrays["prototypes"]))

    def proposal_codes(self, frames: np.ndarray | slice = slice(None)) -> Codes:
        """H, as (frames, m, z1)."""
        return self._codes("proposal", frames, self.arrays["frame_indices"].shape[1])

    def decode(self, frame: int) -> np.ndarray:
        """The features (m, d) that stand for a frame's proposals."""
        frame_prototypes = Codes(*(part[frame] for part in self.frame_codes)).decode(self.prototypes)
        return self.proposal_codes(np.array([frame])).decode(frame_prototypes)[0]

    def frame_scores(self, query: np.ndarray) -> np.ndarray:
        """Each frame's best prototype against a unit query (Eq. 10)."""
        return scan.frame_maxima(self._cosines(query), self.frame_codes)

    def proposal_scores(self, query: np.ndarray, frames: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Every proposal of `frames` against a unit query (Eq. 8 and 11)."""
        cosines = scan.frame_rows(self._cosines(query), Codes(*(part[frames] for part in self.frame_codes)))
        return scan.frame_rows(cosines, self.proposal_codes(frames))

    def search(self, query: np.ndarray, top: int | None = None, scheme: Scheme = "s3", share: float = 0.05) -> Matches:
        """The `top` frames for one feature vector; by default the paper's `share` (alpha) of them."""
        width = self.arrays["prototypes"].shape[1]
        if np.shape(query) != (width,) or not np.isfinite(query).all():
            raise ArgumentError(f"the query must be {width} finite numbers, not an array of {np.shape(query)}")
        query, top = unit(query), math.ceil(share * len(self)) if top is None else top
        if scheme == "s3":
            scores = self.frame_scores(query)
            frames = best_first(scores, top)
            proposals = self.proposal_scores(query, frames)
        else:
            proposals = self._exhaustive_scores(query, scheme)
            scores = proposals.max(axis=1)
            frames = best_first(scores, top)
            proposals = proposals[frames]
        return Matches(frames, scores[frames], self.arrays["boxes"][frames, proposals.argmax(axis=1)])

    def _exhaustive_scores(self, query: np.ndarray, scheme: str) -> np.ndarray:
        if scheme == "s2":
            return self.proposal_scores(query)
        if scheme not in ("s0", "s1"):
            raise ArgumentError(f"the scheme must be s0, s1, s2 or s3, not {scheme!r}")
        if "features" not in self.arrays:
            raise ArgumentError(f"{scheme} needs a model fitted with keep_features=True")
        vectors = self.arrays["features" if scheme == "s0" else "frame_prototypes"]  # Eq. 2, or Eq. 6
        cosines = dots(vectors.reshape(-1, len(query)), query[None]).reshape(len(self), -1)
        return cosines if scheme == "s0" else scan.frame_rows(cosines, self.proposal_codes())

    def _cosines(self, query: np.ndarray) -> np.ndarray:
        return byte_dots(self.arrays["prototypes"], self.arrays["prototype_scales"], query)

    def _codes(self, level: str, frames: np.ndarray | slice, prototypes: int) -> Codes:
        codes = Codes(self.arrays[f"{level}_indices"][frames], self.arrays[f"{level}_weights"][frames])
        if codes.indices.size and codes.indices.max() >= prototypes:  # The kernels do not check bounds.
            raise FormatError(f"{self._origin}: damaged (a code names a prototype that does not exist)")
        return codes


def _checked_frame(number: int, features: np.ndarray, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    features, boxes = np.ascontiguousarray(features, np.float32), np.asarray(boxes, np.float32)
    if features.ndim != 2 or not features.size or boxes.shape != (len(features), 4):
        raise ArgumentError(
            f"frame {number}: expected features (m, d) and boxes (m, 4) with m of 1 or more,"
            f" not {features.shape} and {boxes.shape}"
        )
    if not (np.isfinite(features).all() and np.isfinite(boxes).all()):
        raise ArgumentError(f"frame {number}: features and boxes must be finite")
    return unit(features), boxes


def _stack(arrays: list[np.ndarray]) -> np.ndarray:
    rows = max(map(len, arrays))
    return np.stack([array if len(array) == rows else fill_rows(array, rows) for array in arrays])
