"""Photos and videos alike, as frames."""

import logging
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from hopenb.errors import MediaError
from hopenb.media.files import Fit, Media, Size
from hopenb.media.pictures import flatten, is_still, read_picture

_log = logging.getLogger(__name__)


class Frame(NamedTuple):
    rgb: np.ndarray  # (height, width, 3) uint8, upright, at the size that the caller asked for
    size: Size  # In the upright source's pixels
    time: float | None  # Seconds from the start; None for a photo


def read_frames(
    media: Media,
    fps: float | None,
    fit: Fit,
    span: tuple[int, float] = (0, math.inf),
    warn: Callable[[str], None] = _log.warning,
) -> Iterator[Frame]:
    """A photo (`fps` is None), or a video's frames at k / fps for k in the half-open `span`."""
    if fps is None:
        pixels, size = read_picture(media, fit)
        yield Frame(flatten(pixels), size, None)
    else:
        from hopenb.media import video  # A search needs no FFmpeg, and should not wait for its import.

        for tick, rgb, size in video.sample(media, fps, fit, span, warn):
            yield Frame(rgb, size, tick / fps)


def frame_at(media: Media, time: float | None, fit: Fit = lambda size: size) -> Frame:
    """What a player shows at `time`."""
    tick = math.ceil((time or 0) * 1000 - 1e-6)
    for frame in read_frames(media, None if is_still(media) else 1000, fit, (tick, math.inf)):
        return frame
    raise MediaError(f"{media.name}: has no frame at {time} s")
