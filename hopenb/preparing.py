"""Do ahead of time what first use would: export the network and compile the kernels."""

import tempfile
from pathlib import Path

import numpy as np

from hopenb import _host
from hopenb._boxes import WHOLE
from hopenb._files import PathLike
from hopenb.category.features import membership_features
from hopenb.index import Index
from hopenb.vision import export, network
from hopenb.watching import Watcher


def prepare(weights: PathLike | None = None, categories: bool = False) -> Path:
    """Fill hopenb's home folder, and return it. The downloaded weights are not kept.

    `weights` is a local copy of model.safetensors. `categories` adds the 120 MB of layers that they need.
    """
    with tempfile.TemporaryDirectory() as scratch:
        parts = ["early", "late", "dense"] if categories else ["early", "late"]
        if not all(network.model_path(part).exists() for part in parts):
            path = Path(weights) if weights else export.fetch_weights(download_to=Path(scratch))
            for part in parts:
                network.exported(part, path)
        for threads in (1, 2):  # Each kernel has a serial and a parallel form.
            _exercise(Path(scratch, f"{threads}.hope"), threads)
    return _host.home()


def _exercise(folder: Path, threads: int) -> None:
    frames = np.random.default_rng(0).integers(0, 256, (3, 12, 16, 3), np.uint8).repeat(8, axis=1).repeat(8, axis=2)
    with Index(folder, resolution=128, threads=threads) as index:
        index.add(frames)
        index.add(frames[0])
        index.search(frames[0], budget=2)
        index.search(frames[0], method="hope")
        with _host.limit_threads(threads):
            membership_features(network.feature_maps(frames[0]), np.array([WHOLE]))
        Watcher([frames[0]], channels="rgb", resolution=128, threads=threads).match(frames[1])
