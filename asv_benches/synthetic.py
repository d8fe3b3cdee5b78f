"""Large indexes made of perturbed real codes. They serve for sizes and times, never for accuracy."""

import math
from dataclasses import replace

import numpy as np

import hopenb
from hopenb.indexing import library
from hopenb.indexing.segments import SEALED_FRAMES
from hopenb.store.catalog import Catalog, Source
from hopenb.store.snapshot import Segment
from hopenb.store.writer import Store

from . import inputs


def _flips(shape, rng):
    """One bit in eight."""
    return np.bitwise_and.reduce(rng.integers(0, 2**64, (3, *shape), np.uint64))


def _segment(real, number, frames, flips, rng):
    rows = (rng.integers(len(real)) + np.arange(frames)) % len(real)
    columns = {n: c if n in Segment.SHARED else c[rows] for n, c in real.columns.items() if n != "frame_prototypes"}
    columns["cells"] ^= flips[rng.integers(len(flips), size=frames)]
    columns["gists"] ^= _flips(columns["gists"].shape, rng)
    columns["prototype_scales"] = columns["prototype_scales"] * rng.uniform(0.9, 1, len(columns["prototypes"])).astype(
        "f"
    )
    source, samples = Source(f"video-{number}", fps=1.0, digest="synthetic", spans=((0, math.inf),)), np.arange(frames)
    return Segment(columns, Catalog.of([source], samples, samples * 0, samples))


def index(frames):
    """Sealed segments, each one video."""
    store = Store(inputs.scratch(f"synthetic-{frames}.hope"))
    if not store.exists() or not store.snapshot().segments:
        (real,) = Store(inputs.indexed("seed", inputs.photo_folder(100)).path).snapshot().segments
        rng = np.random.default_rng(0)
        flips = _flips((256, *real.columns["cells"].shape[1:]), rng)
        sizes = [min(SEALED_FRAMES, frames - start) for start in range(0, frames, SEALED_FRAMES)]
        segments = (store.store(_segment(real, number, size, flips, rng)) for number, size in enumerate(sizes))
        with library.writing(store, {}):
            store.commit(lambda empty: replace(empty, segments=list(segments)))
    return hopenb.Index(store.folder)
