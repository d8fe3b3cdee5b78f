"""An object to look for, encoded once."""

import math
from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np

from hopenb import _files
from hopenb._boxes import Box
from hopenb._files import PathLike
from hopenb.errors import ArgumentError
from hopenb.matching.gist import Gists, Probes
from hopenb.matching.matcher import Matcher
from hopenb.matching.sliding import Cells
from hopenb.matching.templates import nearest, template_for
from hopenb.search.example import Example
from hopenb.vision.constants import constants, fingerprint, require_fingerprint
from hopenb.vision.subject import cut_out

_SMALLEST_SIDE = 2  # Cells. Templates grow from here by the square root of two.


@cache
def unrelated() -> tuple[Cells, Gists]:
    """The codes of photos that hold no query's object. They say what a score is worth."""
    cells, grids, gists, zones = (constants()[f"unrelated.{n}"] for n in ("cells", "grids", "gists", "gist_zones"))
    return Cells(cells.copy(), grids.astype(np.int64)), Gists(gists, zones)


class Query:
    """Pictures of one object, and optionally of look-alikes that are not it.

    A picture is a path, bytes, a binary file, a uint8 RGB(A) array, a Pillow image, or a pair of one
    of those and a box. `pictures` and `negatives` each take one picture or a list.
    """

    def __init__(self, pictures: Any, box: Box | None = None, negatives: Any = (), name: str | None = None) -> None:
        listed = _listed(pictures)
        if not listed or (box is not None and len(listed) > 1):
            raise ArgumentError("a query needs a picture; with several, give each its box as (picture, box)")
        encoded = [_encoded(picture, box) for picture in listed]
        self.examples = [example for example, _ in encoded]
        self.negatives = [_encoded(picture, None)[0] for picture in _listed(negatives)]
        self.name = name or encoded[0][1]
        self._matchers: dict[tuple[int, bool], Matcher] = {}

    @classmethod
    def of(cls, given: Any, box: Box | None = None, negatives: Any = ()) -> "Query":
        if not isinstance(given, Query):
            return cls(given, box, negatives)
        if box is not None or len(_listed(negatives)):
            raise ArgumentError("a Query already has its box and negatives; give them when you make it")
        return given

    def save(self, path: PathLike) -> None:
        examples = enumerate([*self.examples, *self.negatives])
        arrays = {f"{number}.{name}": a for number, example in examples for name, a in example.to_arrays().items()}
        counts = {"examples": len(self.examples), "negatives": len(self.negatives)}
        _files.save(path, "query", arrays, model=fingerprint(), name=self.name, **counts)

    @classmethod
    def load(cls, path: PathLike) -> "Query":
        arrays, details = _files.load(path, "query")
        with _files.parsing(path):
            require_fingerprint(details["model"], path)
            examples = [
                Example.from_arrays(_files.below(arrays, f"{number}."))
                for number in range(details["examples"] + details["negatives"])
            ]
            count = details["examples"]
            return cls(examples[:count], negatives=examples[count:], name=details["name"])

    @cached_property
    def probes(self) -> list[Probes]:
        return [Probes.calibrated(example.renderings, unrelated()[1]) for example in self.examples]

    def matcher(self, frame_cells: int, negative: bool = False) -> Matcher:
        """Templates of the examples, or the negatives, at every size that such a frame can hold."""
        count = int(2 * math.log2(math.sqrt(frame_cells) / _SMALLEST_SIDE)) + 1
        if (count, negative) not in self._matchers:
            templates = [
                template_for(nearest(example.renderings, side), example.aspect, side)
                for example in (self.negatives if negative else self.examples)
                for side in _SMALLEST_SIDE * 2 ** (np.arange(count) / 2)
            ]
            self._matchers[count, negative] = Matcher.calibrated(templates, unrelated()[0])
        return self._matchers[count, negative]


def _is_boxed(item: Any) -> bool:
    return isinstance(item, tuple) and len(item) == 2 and not isinstance(item[1], bytes) and np.shape(item[1]) == (4,)


def _listed(pictures: Any) -> Sequence[Any]:
    return pictures if isinstance(pictures, list | tuple) and not _is_boxed(pictures) else [pictures]


def _encoded(picture: Any, box: Box | None) -> tuple[Example, str]:
    if isinstance(picture, Example):
        return picture, "query"
    subject = cut_out(*picture) if _is_boxed(picture) else cut_out(picture, box)
    return Example.of(subject), subject.name
