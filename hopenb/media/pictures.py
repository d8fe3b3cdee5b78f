"""Still pictures, through Pillow."""

import io
from importlib import import_module
from typing import Any, BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageOps

from hopenb.errors import ArgumentError, MediaError
from hopenb.media.files import Fit, Media, Size, check_size

# Image.open would try every format that the host has registered, and HEIF would have to join them.
_READERS = [
    (0, (b"\xff\xd8\xff",), "PIL.JpegImagePlugin", "JpegImageFile"),
    (0, (b"\x89PNG",), "PIL.PngImagePlugin", "PngImageFile"),
    (0, (b"GIF8",), "PIL.GifImagePlugin", "GifImageFile"),
    (0, (b"BM",), "PIL.BmpImagePlugin", "BmpImageFile"),
    (0, (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), "PIL.TiffImagePlugin", "TiffImageFile"),
    (8, (b"WEBP",), "PIL.WebPImagePlugin", "WebPImageFile"),
    (4, (b"ftypavi",), "PIL.AvifImagePlugin", "AvifImageFile"),
    (4, (b"ftyphe", b"ftypmif1", b"ftypmsf1"), "pillow_heif", "HeifImageFile"),
]


def _open(file: BinaryIO) -> Any:
    head = file.read(16)
    file.seek(0)
    for offset, signatures, module, reader in _READERS:
        if head.startswith(signatures, offset):
            return getattr(import_module(module), reader)(file)
    return None


def is_still(media: Media) -> bool:
    """Whether the content is a picture, whatever its name says. An animated GIF is a video."""
    with media.open() as file:
        image = _open(file)
        return image is not None and not (image.format == "GIF" and image.is_animated)


def read_picture(media: Media, fit: Fit) -> tuple[np.ndarray, Size]:
    """The upright RGB or RGBA pixels at the size that `fit` asks for, and the full upright size."""
    with media.open() as file:
        image = _open(file)
        if image is None:
            raise MediaError(f"{media.name}: not a picture in a known format")
        check_size(image.size, media.name)
        # Pillow's TIFF reader gives the upright size from the start.
        turned = image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        size = image.size[::-1] if turned else image.size
        wanted = fit(size)
        image.draft(None, wanted[::-1] if turned else wanted)
        ImageOps.exif_transpose(image, in_place=True)
        return pixels_of(image, wanted), size


def pixels_of(image: Image.Image, size: Size) -> np.ndarray:
    if image.mode[0] in "IF":  # Pillow's conversion would clip these at 255.
        values = np.asarray(image)
        white = 65535 if image.mode.startswith("I;16") else max(float(values.max()), 1e-9)
        image = Image.fromarray((values.clip(0) * np.float32(255 / white) + np.float32(0.5)).astype(np.uint8))
    mode = "RGBA" if image.has_transparency_data else "RGB"
    image = image if image.mode == mode else image.convert(mode)
    return np.array(image.resize(size, Image.Resampling.BICUBIC, reducing_gap=2))


def from_array(array: np.ndarray, fit: Fit, name: str, channels: str = "rgb") -> tuple[np.ndarray, Size]:
    """As `read_picture`, for uint8 pixels: grey, three `channels`, or those and alpha."""
    array = np.asarray(array)
    if channels not in ("rgb", "bgr"):
        raise ArgumentError(f'channels must be "rgb" or "bgr", not {channels!r}')
    if array.dtype != np.uint8 or array.ndim < 2 or array.shape[2:] not in ((), (3,), (4,)):
        raise ArgumentError(f"{name}: expected uint8 (height, width, 3), not {array.dtype} {array.shape}")
    size = array.shape[1], array.shape[0]
    check_size(size, name)
    pixels = pixels_of(Image.fromarray(array), fit(size))
    if channels == "bgr":
        pixels[..., :3] = pixels[..., 2::-1]
    return pixels, size


def as_file(array: np.ndarray, channels: str) -> bytes:
    """Pixels as an uncompressed file, so that they can take the way of any other photo."""
    pixels, _ = from_array(array, lambda size: size, "the given array", channels)
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG", compress_level=0)
    return file.getvalue()


def flatten(pixels: np.ndarray) -> np.ndarray:
    """RGB. What is transparent shows white, or black behind a picture that is itself nearly white."""
    if pixels.shape[2] == 3:
        return pixels
    colours, alpha = pixels[..., :3], pixels[..., 3:] / np.float32(255)
    is_pale = (colours.min(axis=2, keepdims=True) > 200) * alpha
    backdrop = 0 if is_pale.sum() > 0.8 * alpha.sum() else 255
    return np.rint(colours * alpha + backdrop * (1 - alpha)).astype(np.uint8)
