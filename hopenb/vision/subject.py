"""Cut the object out of a picture of it."""

import math
from typing import Any, NamedTuple

import numpy as np

from hopenb._boxes import Box
from hopenb.errors import ArgumentError
from hopenb.media.files import Size, as_media
from hopenb.media.pictures import flatten, from_array, pixels_of, read_picture

_DETAIL = 640  # The object is read at no more than this side, which leaves room for a backdrop to go.
_MAX_ASPECT = 25
_PLAIN = 12  # Of 255: how far a plain backdrop strays from its colour
_PLAIN_SHARE = 0.8  # Of the border; the object may touch the rest.


class Subject(NamedTuple):
    rgb: np.ndarray  # (height, width, 3) uint8
    alpha: np.ndarray  # (height, width) uint8
    name: str


def cut_out(picture: Any, box: Box | None = None) -> Subject:
    """The part of a file, array or Pillow image in `box`, less any transparent margin.

    Given no box, the margin of a plain white, grey or black backdrop goes too.
    """
    in_memory = isinstance(picture, np.ndarray) or hasattr(picture, "getbands")
    media = None if in_memory else as_media(picture)
    name = media.name if media else "the given picture"

    def fit(size: Size) -> Size:
        x1, y1, x2, y2 = checked_box(box, size, name)
        scale = min(_DETAIL / math.sqrt((x2 - x1) * (y2 - y1)), 1)
        return math.ceil(size[0] * scale), math.ceil(size[1] * scale)

    if media:
        pixels, size = read_picture(media, fit)
    elif isinstance(picture, np.ndarray):
        pixels, size = from_array(picture, fit, name)
    else:
        pixels, size = pixels_of(picture, fit(picture.size)), picture.size
    x1, y1, x2, y2 = np.multiply(checked_box(box, size, name), np.tile(pixels.shape[1::-1], 2) / np.tile(size, 2))
    pixels = pixels[int(y1) : math.ceil(y2), int(x1) : math.ceil(x2)]

    rgb = flatten(pixels)
    alpha = pixels[..., 3] if pixels.shape[2] == 4 else np.full(pixels.shape[:2], 255, np.uint8)
    if not alpha.any():
        raise ArgumentError(f"{name}: is wholly transparent")
    kept = _bounds(alpha > alpha.max() // 2)
    if box is None and alpha.min() > 127 and (stands_out := _against_backdrop(rgb)) is not None:
        kept = _bounds(stands_out)
    if not _is_usable(alpha[kept].shape):
        raise ArgumentError(f"{name}: the object is more than {_MAX_ASPECT} times as long as it is wide")
    return Subject(np.ascontiguousarray(rgb[kept]), np.ascontiguousarray(alpha[kept]), name)


def checked_box(box: Box | None, size: Size, name: str) -> Box:
    if box is None:
        return 0, 0, *size
    if len(box) != 4 or not (0 <= box[0] < box[2] <= size[0] and 0 <= box[1] < box[3] <= size[1]):
        corners = " ".join(f"{value:g}" for value in box)
        raise ArgumentError(f"{name}: the box {corners} is not x1 y1 x2 y2 inside its {size[0]} x {size[1]} pixels")
    return box


def _is_usable(shape: tuple[int, ...]) -> bool:
    return max(shape) <= _MAX_ASPECT * min(shape)


def _bounds(mask: np.ndarray) -> tuple[slice, slice]:
    """The rows and columns that hold the mask, specks aside."""
    rows, columns = (np.flatnonzero(n > 0.02 * n.max()) for n in (mask.sum(axis=1), mask.sum(axis=0)))
    return np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]


def _against_backdrop(rgb: np.ndarray) -> np.ndarray | None:
    """The pixels that stand out from a plain, colourless backdrop, if there is one and an object on it."""
    border = np.concatenate([rgb[0], rgb[-1], rgb[:, 0], rgb[:, -1]])
    colour = np.median(border, axis=0).astype(np.int16)
    if np.ptp(colour) > _PLAIN or (np.abs(border - colour).max(axis=1) < _PLAIN).mean() < _PLAIN_SHARE:
        return None
    red, green, blue = (np.abs(rgb[..., channel] - colour[channel]) > 2 * _PLAIN for channel in range(3))
    mask = red | green | blue
    if not mask.any():
        return None
    shape = mask[_bounds(mask)].shape
    return mask if min(shape) >= 16 and _is_usable(shape) else None
