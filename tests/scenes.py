"""Pictures and videos with objects in known places, from scikit-image's sample photos."""

import io
from fractions import Fraction
from functools import cache

import av
import cv2
import numpy as np
import skimage.data
from PIL import Image

from hopenb.hope import Parameters

TINY = {"resolution": 128, "proposals": 20, "hope": Parameters(prototypes_per_frame=6, dataset_prototypes=24)}


@cache
def photo(name, size=(640, 480)):
    pixels = skimage.data.stereo_motorcycle()[0] if name == "garage" else getattr(skimage.data, name)()
    pixels = cv2.resize(np.dstack([pixels] * 3) if pixels.ndim == 2 else pixels, size, interpolation=cv2.INTER_AREA)
    pixels.flags.writeable = False
    return pixels


def patch():
    return skimage.data.astronaut()[345:428, 130:212]


def lamp():
    return skimage.data.stereo_motorcycle()[1][110:200, 450:520]


def paste(background, *placed):
    """`placed` holds pairs of an object and its box."""
    scene = (photo(background) if isinstance(background, str) else background).copy()
    for thing, (x1, y1, x2, y2) in placed:
        scene[y1:y2, x1:x2] = cv2.resize(thing, (x2 - x1, y2 - y1), interpolation=cv2.INTER_AREA)
    return scene


def noise(seed, size=(128, 96)):
    """A cheap frame unlike any other."""
    return cv2.resize(np.random.default_rng(seed).integers(0, 256, (6, 8, 3), np.uint8), size)


def encoded(pixels, format="PNG", **options):
    image = Image.fromarray(pixels) if isinstance(pixels, np.ndarray) else pixels
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)
    return path


def write_video(path, frames, rate=1, codec="h264", times=None, pixels="yuv420p", options=None, setup=None, muxer=None):
    """`times` gives each frame's seconds, and `setup` may change the stream before it opens."""
    frames = list(frames)
    with av.open(str(path), "w", container_options=muxer) as container:
        stream = container.add_stream(codec, rate, options or {})
        encoder = stream.codec_context
        encoder.height, encoder.width, encoder.pix_fmt = *frames[0].shape[:2], pixels
        base = Fraction(1, rate if times is None else 1000)
        encoder.time_base = base
        if setup:
            setup(stream)
        for number, rgb in enumerate(frames):
            frame = rgb if isinstance(rgb, av.VideoFrame) else av.VideoFrame.from_ndarray(rgb, "rgb24")
            frame.pts, frame.time_base = number if times is None else round(times[number] * 1000), base
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def samples(index):
    """Everything that an index holds, as sorted (id, time) pairs."""
    return sorted((s.id, float(time)) for s in index.sources() for time in np.nan_to_num(index.times(s.id)))
