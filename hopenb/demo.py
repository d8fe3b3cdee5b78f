"""A short clip made from scikit-image's sample photos, and two objects to find in it."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
import skimage.data
from PIL import Image

_SIZE = 640, 480
_RATE = 10  # Frames a second
_SHOT_SECONDS = 4


class Demo(NamedTuple):
    clip: Path
    queries: list[Path]


def write_video(path: Path, frames: Iterable[np.ndarray], rate: int) -> None:
    with av.open(path, "w") as container:
        stream = container.add_stream("h264", rate, {"preset": "veryfast"})
        for rgb in frames:
            if not stream.codec_context.is_open:
                stream.codec_context.height, stream.codec_context.width = rgb.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
        container.mux(stream.encode())


def _shot(photo: np.ndarray) -> Iterator[np.ndarray]:
    """A slow zoom with a slight tilt."""
    height, width = photo.shape[:2]
    for share in np.linspace(0, 1, _RATE * _SHOT_SECONDS):
        zoom = max(_SIZE[0] / width, _SIZE[1] / height) * (1 + 0.2 * share)
        motion = cv2.getRotationMatrix2D((width / 2, height / 2), 4 * share, zoom)
        motion[:, 2] += (_SIZE[0] - width) / 2, (_SIZE[1] - height) / 2
        yield cv2.warpAffine(photo, motion, _SIZE, flags=cv2.INTER_CUBIC)


def make(folder: Path) -> Demo:
    """Write the clip and the queries, unless they are there. The lamp's query is from another camera."""
    demo = Demo(folder / "clip.mp4", [folder / "lamp.png", folder / "patch.png"])
    if not all(path.exists() for path in [demo.clip, *demo.queries]):
        folder.mkdir(parents=True, exist_ok=True)
        left, right, _ = skimage.data.stereo_motorcycle()
        astronaut = skimage.data.astronaut()
        photos = skimage.data.coffee(), left, skimage.data.chelsea(), astronaut, skimage.data.rocket()
        write_video(demo.clip, (frame for photo in photos for frame in _shot(photo)), _RATE)
        Image.fromarray(right[110:200, 450:520]).save(demo.queries[0])
        Image.fromarray(astronaut[345:428, 130:212]).save(demo.queries[1])
    return demo
