"""One frame as the columns that an index stores for it."""

import hashlib
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial

import numpy as np

from hopenb._dense import to_bytes
from hopenb._files import Arrays
from hopenb.category.model import Category
from hopenb.hope.encoding import encode_frame, fill_rows
from hopenb.indexing.changes import Change, ChangeDetector, early_patches
from hopenb.indexing.settings import Settings
from hopenb.matching import bits, gist
from hopenb.media.frames import Frame
from hopenb.vision import network
from hopenb.vision.cells import cell_features
from hopenb.vision.network import Maps
from hopenb.vision.proposals import edge_boxes, stored_boxes
from hopenb.vision.regions import region_features
from hopenb.vision.resizing import cell_budget


def hope_columns(maps: Maps, boxes: np.ndarray, settings: Settings) -> Arrays:
    codes = encode_frame(region_features(maps.conv5, boxes), boxes, settings.hope)
    prototypes, _ = to_bytes(codes.pop("frame_prototypes"))
    codes["boxes"] = stored_boxes(boxes)
    columns = {name: fill_rows(rows, settings.proposals) for name, rows in codes.items()}
    return columns | {"frame_prototypes": prototypes}


def cell_columns(maps: Maps, settings: Settings) -> Arrays:
    features = cell_features(maps)
    rows, columns, _ = features.shape
    cells = np.zeros((cell_budget(settings.resolution), 2), np.uint64)
    cells[: rows * columns] = bits.pack(features > 0).reshape(-1, 2)
    codes, zones = gist.encode(features)
    return {
        "cells": cells,
        "grids": np.array([rows, columns], np.uint16),
        "gists": codes,
        "gist_zones": zones,
    }


@dataclass(frozen=True)
class Recipe:
    """All that decides a frame's columns."""

    settings: Settings
    categories: tuple[Category, ...] = ()

    def columns(self, maps: Maps) -> Arrays:
        boxes = edge_boxes(maps.rgb, self.settings.proposals)
        columns = hope_columns(maps, boxes, self.settings)
        if self.settings.cells:
            columns |= cell_columns(maps, self.settings)
        for category in self.categories:
            columns |= category.columns(maps, boxes)
        return columns


class FrameEncoder:
    """Encodes one source's frames, doing again only what their changes call for."""

    def __init__(self, columns_of: Callable[[Maps], Arrays]) -> None:
        self._columns_of = columns_of
        self._detector = ChangeDetector()
        self._pool3: Future[np.ndarray] = Future()

    def plan(self, frame: Frame) -> Callable[[], Arrays] | None:
        """The work for the next frame, or None if it looks like the last.

        Works may run side by side on threads that start them in order.
        """
        change = self._detector.update(frame.rgb)
        if change.patches is not None and not len(change.patches):
            return None
        before, self._pool3 = self._pool3, Future()
        return partial(self._encode, frame, change, before, self._pool3)

    def _encode(self, frame: Frame, change: Change, before: Future[np.ndarray], after: Future[np.ndarray]) -> Arrays:
        try:
            if change.patches is None:
                (pool3,) = network.run("early", frame.rgb)
            else:
                patches = early_patches(frame.rgb, change.patches)
                pool3 = before.result().copy()
                for place, values in patches:
                    pool3[place] = values
        except BaseException as error:
            after.set_exception(error)
            raise
        after.set_result(pool3)
        return self._columns_of(network.feature_maps(frame.rgb, pool3)) | {
            "sizes": np.array(frame.size, np.int32),
            "starts_shot": np.array(change.starts_shot, np.uint8),
            # Lets a still scene be stored once, even across commits.
            "digests": np.frombuffer(hashlib.sha256(frame.rgb.tobytes()).digest(), np.uint64)[0],
        }
