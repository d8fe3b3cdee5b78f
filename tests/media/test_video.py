import math
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from hopenb import MediaError
from hopenb.media.files import as_media
from hopenb.media.frames import frame_at, read_frames
from tests.scenes import noise, photo, write_video

RGB = photo("astronaut", (160, 120))


def numbered(count, size=(128, 64)):
    """Frames that spell their number in eight bars."""
    for number in range(count):
        bars = np.unpackbits(np.uint8(number)) * np.uint8(255)
        yield np.ascontiguousarray(np.broadcast_to(bars.repeat(size[0] // 8)[:, None], (size[1], size[0], 3)))


def read(path, fps=1, span=(0, math.inf), warn=pytest.fail):
    return list(read_frames(as_media(path), fps, lambda size: size, span, warn))


def shown(frames):
    """Each time, and the number on screen then."""
    return {f.time: int(np.packbits(f.rgb[9, f.size[0] // 16 :: f.size[0] // 8, 1] > 128)[0]) for f in frames}


@pytest.mark.parametrize(
    ("codec", "suffix", "pixels"),
    [
        *[("h264", suffix, "yuv420p") for suffix in ("mp4", "mov", "mkv", "ts")],
        *[("hevc", suffix, "yuv420p10le") for suffix in ("mp4", "ts")],
        ("vp9", "webm", "yuv420p"),
        ("libsvtav1", "mkv", "yuv420p"),
        ("mpeg2video", "ts", "yuv420p"),
        ("mjpeg", "avi", "yuvj420p"),
    ],
)
def test_each_sample_is_the_frame_on_screen(tmp_path, codec, suffix, pixels):
    path = write_video(tmp_path / f"clip.{suffix}", numbered(100), 25, codec, pixels=pixels)
    assert shown(read(path, 2)) == {k / 2: int(k * 12.5) for k in range(8)}


def test_h264_with_reordered_frames_in_avi(tmp_path):
    found = shown(read(write_video(tmp_path / "clip.avi", numbered(100), 25)))
    assert all(abs(found[second] - 25 * second) <= 2 for second in range(4))  # AVI stores no presentation times.


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_a_variable_rate_and_a_late_start(tmp_path, suffix):
    times = np.array([0, 0.1, 0.2, 3.5, 3.6, 4.9, 5.2, 5.3]) + 100
    path = write_video(tmp_path / f"clip.{suffix}", numbered(8), 25, times=times)
    assert shown(read(path)) == {0: 0, 1: 2, 2: 2, 3: 2, 4: 4, 5: 5}


def test_an_edit_list_hides_the_frames_before_it(tmp_path):
    path = write_video(tmp_path / "clip.mp4", numbered(40), 10, times=np.arange(40) / 10 - 1.5)
    assert shown(read(path)) == {0: 15, 1: 25, 2: 35}


@pytest.mark.parametrize(("codec", "suffix"), [("h264", "mp4"), ("hevc", "mkv"), ("h264", "ts"), ("mpeg4", "avi")])
def test_a_span_gives_what_a_whole_pass_gives_there(tmp_path, codec, suffix):
    path = write_video(tmp_path / f"clip.{suffix}", numbered(200), 5, codec, options={"g": "23"})
    whole = read(path, 1.5)
    assert shown(read(path, 1.5, (0, 31)) + read(path, 1.5, (31, 47)) + read(path, 1.5, (47, math.inf))) == shown(whole)
    assert read(path, 1.5, (500, math.inf)) == []
    assert shown([frame_at(as_media(path), whole[40].time)]).popitem()[1] == shown(whole)[whole[40].time]


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("mirrored", [False, True])
def test_rotation_and_mirroring(tmp_path, turns, mirrored):
    stored = np.ascontiguousarray(np.rot90(RGB[:, ::-1] if mirrored else RGB, -turns))
    path = write_video(
        tmp_path / "phone.mov", [stored], setup=lambda s: s.set_display_rotation(90 * turns, hflip=mirrored)
    )
    (frame,) = read(path)
    assert frame.size == (160, 120)
    assert np.abs(frame.rgb - RGB.astype(int)).mean() < 8


def test_non_square_pixels(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    (frame,) = read(write_video(tmp_path / "wide.mp4", [photo("astronaut", (80, 120))], setup=widen))
    assert frame.size == (160, 120)
    assert np.abs(frame.rgb - RGB.astype(int)).mean() < 10


def test_interlaced_fields_do_not_comb(tmp_path):
    woven = photo("astronaut", (320, 256)).copy()
    woven[1::2] = np.roll(woven, 30, axis=1)[1::2]
    frames = read(write_video(tmp_path / "tv.ts", [woven] * 3, 25, options={"flags": "+ildct+ilme", "crf": "10"}))
    assert np.abs(frames[0].rgb - photo("astronaut", (320, 256)).astype(int)).mean() < 12


@pytest.mark.parametrize("transfer", [16, 18], ids=["PQ", "HLG"])
def test_hdr_looks_like_sdr(tmp_path, transfer):
    to_2020 = np.array([[0.627, 0.329, 0.043], [0.069, 0.920, 0.011], [0.016, 0.088, 0.896]])
    nits = 203 * (RGB / 255) ** 2.4 @ to_2020.T
    power, scene = (nits / 10000) ** 0.1593, (nits / 1000) ** (1 / 1.2)
    pq = ((0.8359 + 18.8516 * power) / (1 + 18.6875 * power)) ** 78.84
    hlg = np.where(scene < 1 / 12, np.sqrt(3 * scene), 0.1788 * np.log(np.maximum(12 * scene - 0.2847, 1e-9)) + 0.5599)

    def tag(stream):
        stream.codec_context.color_trc, stream.codec_context.color_primaries = transfer, 9

    signal = np.rint(255 * (pq if transfer == 16 else hlg)).astype(np.uint8)
    path = write_video(tmp_path / "hdr.mp4", [signal], pixels="yuv420p10le", options={"crf": "10"}, setup=tag)
    assert np.abs(read(path)[0].rgb - RGB.astype(int)).mean() < 12


def test_a_splice_may_change_the_size_and_restart_the_clock(tmp_path):
    parts = [write_video(tmp_path / f"{width}.ts", numbered(50, (width, 64)), 25) for width in (128, 256)]
    (path := tmp_path / "both.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    frames = read(path, warn=lambda _: None)
    assert [frame.size[0] for frame in frames] == [128, 128, 256, 256]
    assert shown(frames) == {0: 0, 1: 25, 2: 0, 3: 25}


def test_an_animated_gif_is_a_video(tmp_path):
    first, *rest = map(Image.fromarray, numbered(6))
    first.save(tmp_path / "loop.gif", save_all=True, append_images=rest, duration=500)
    assert shown(read(tmp_path / "loop.gif")) == {0: 0, 1: 2, 2: 4}


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
def test_a_truncated_video_gives_its_frames_and_a_warning(tmp_path, suffix):
    muxer = {"movflags": "faststart"} if suffix == "mp4" else None
    path = write_video(tmp_path / f"cut.{suffix}", map(noise, range(100)), 10, "mpeg4", muxer=muxer)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    warnings = []
    assert 3 <= len(read(path, warn=warnings.append)) <= 6
    assert len(warnings) == 1
    assert f"cut.{suffix}" in warnings[0]


def test_files_with_no_video_are_refused_by_name(tmp_path):
    with av.open(tmp_path / "sound.mkv", "w") as container:
        stream = container.add_stream("pcm_s16le", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.int16), layout="mono")
        silence.sample_rate = 8000
        container.mux(stream.encode(silence))
    whole = write_video(tmp_path / "whole.mp4", numbered(9))
    contents = {"empty.mp4": b"", "text.mp4": b"hello " * 999, "half.mp4": whole.read_bytes()[:900]}
    contents["playlist.mp4"] = b"ffconcat version 1.0\nfile whole.mp4\n"
    for name, data in contents.items():
        (tmp_path / name).write_bytes(data)
    for name in [*contents, "sound.mkv", "missing.mp4"]:
        with pytest.raises(MediaError, match=name):
            read(tmp_path / name)


def test_damage_anywhere_ends_in_frames_or_a_media_error(tmp_path, rng):
    outcomes = set()
    for suffix in ("mp4", "mkv", "ts", "avi"):
        sound = np.frombuffer(write_video(tmp_path / f"clip.{suffix}", numbered(30), 10).read_bytes(), np.uint8)
        for _ in range(40):
            damaged = sound[: rng.integers(len(sound) // 2, 2 * len(sound))].copy()
            damaged[rng.integers(len(damaged), size=8)] = rng.integers(256, size=8)
            try:
                outcomes.add(bool(read(damaged.tobytes(), span=(0, 50), warn=lambda _: None)))
            except MediaError:
                outcomes.add("refused")
    assert {True, "refused"} <= outcomes
