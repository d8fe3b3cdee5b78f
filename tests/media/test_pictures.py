import os
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import Image

from hopenb import MediaError, Query
from hopenb.media.files import as_media, walk
from hopenb.media.frames import frame_at
from tests.scenes import encoded, photo

RGB = photo("astronaut", (160, 120))
GREY = np.array(Image.fromarray(RGB).convert("L"))
STORED = [
    None,
    "FLIP_LEFT_RIGHT",
    "ROTATE_180",
    "FLIP_TOP_BOTTOM",
    "TRANSPOSE",
    "ROTATE_90",
    "TRANSVERSE",
    "ROTATE_270",
]


def assert_reads_as(contents, expected):
    frame = frame_at(as_media(contents), None)
    assert frame.size == (160, 120)
    assert np.abs(frame.rgb - np.atleast_3d(expected).astype(int)).mean() < 7
    assert Query(contents).examples[0].vector @ Query(expected).examples[0].vector > 0.7


@pytest.mark.parametrize("format", ["JPEG", "TIFF", "WEBP", "PNG"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_exif_orientation_comes_upright(format, orientation):
    image, exif = Image.fromarray(RGB), Image.Exif()
    exif[0x0112], turn = orientation, STORED[orientation - 1]
    stored = image.transpose(Image.Transpose[turn]) if turn else image
    assert_reads_as(encoded(stored, format, exif=exif), RGB)


@pytest.mark.parametrize(
    ("mode", "format"), [("CMYK", "JPEG"), ("P", "PNG"), ("P", "GIF"), ("RGBA", "PNG"), ("RGB", "BMP"), ("RGB", "AVIF")]
)
def test_colour_modes(mode, format):
    image = Image.fromarray(RGB)
    assert_reads_as(encoded(image.quantize() if mode == "P" else image.convert(mode), format), RGB)


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
def test_grey_at_8_and_16_bits(format):
    assert_reads_as(encoded(GREY, format), GREY)
    assert_reads_as(encoded(GREY.astype(np.uint16) * 257, format), GREY)


def test_heic(tmp_path):
    pillow_heif.from_pillow(Image.fromarray(RGB)).save(tmp_path / "photo.heic", quality=90)
    assert_reads_as(tmp_path / "photo.heic", RGB)


def test_what_is_transparent_shows_white():
    alpha, expected = np.full((120, 160), 255, np.uint8), RGB.copy()
    alpha[40:60, 40:60], expected[40:60, 40:60] = 0, 255
    np.testing.assert_array_equal(frame_at(as_media(encoded(np.dstack([RGB, alpha]))), None).rgb, expected)


def claiming(width, height):
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    small = encoded(RGB)
    return small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:]


@pytest.mark.parametrize(
    ("contents", "cause"),
    [(claiming(50000, 50000), "megapixels"), (claiming(9000, 2), "aspect"), (encoded(RGB, "JPEG")[:2000], "truncated")],
    ids=["huge", "thin", "cut"],
)
def test_bad_pictures_are_refused_by_name(tmp_path, contents, cause):
    (path := tmp_path / "bad.png").write_bytes(contents)
    with pytest.raises(MediaError, match=f"bad.png: .*{cause}"):
        frame_at(as_media(path), None)


def test_a_walk_finds_media_and_nothing_else(tmp_path):
    wanted = ["A b.JPG", "clip.MOV", "süß/東京.webp"]
    for name in [*wanted, "clip.srt", "a.xmp", "._A b.JPG", ".cache/x.jpg", "@eaDir/x.jpg"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "süß" / "loop").symlink_to(tmp_path)
    assert [path.relative_to(tmp_path).as_posix() for path in walk(tmp_path, pytest.fail)] == wanted


def test_a_pipe_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "pipe.jpg")
    with pytest.raises(MediaError, match="not a regular file"):
        frame_at(as_media(tmp_path / "pipe.jpg"), None)
