"""What the benchmarks run on. Sample photos serve wherever no labelled data is needed."""

import gzip
import os
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import skimage.data

import hopenb
from hopenb.demo import write_video

OPENCV_DOC = Path("/usr/share/doc/opencv-doc")  # From Debian's package of that name
VTEST = OPENCV_DOC / "examples/data/vtest.avi"


def data(name):
    """A labelled set. asv skips a benchmark whose setup raises NotImplementedError."""
    if "HOPENB_BENCH_DATA" not in os.environ:
        raise NotImplementedError("set HOPENB_BENCH_DATA to the folder that holds objects/, cars/ and background/")
    return Path(os.environ["HOPENB_BENCH_DATA"], name).resolve()


def scratch(name=""):
    """Where indexes and features stay between runs. Empty it when indexing changes."""
    folder = Path(os.environ.get("HOPENB_BENCH_SCRATCH", Path(tempfile.gettempdir(), "hopenb-bench")))
    folder.mkdir(parents=True, exist_ok=True)
    return folder / name


def photos(count, size=(640, 480)):
    """Random crops of sample photos, no two alike."""
    sources = [skimage.data.stereo_motorcycle()[0], skimage.data.coffee(), skimage.data.astronaut()]
    sources += [skimage.data.rocket(), skimage.data.chelsea()]
    rng = np.random.default_rng(0)
    for number in range(count):
        photo = sources[number % len(sources)]
        left, top, right, bottom = (rng.uniform(0, 0.2, 4) * np.tile(photo.shape[1::-1], 2)).astype(int) + 1
        yield cv2.resize(photo[top:-bottom, left:-right], size, interpolation=cv2.INTER_CUBIC)


def photo_folder(count, size=(640, 480)):
    folder = scratch(f"photos-{count}-{size[0]}")
    if not folder.exists():
        folder.mkdir()
        for number, rgb in enumerate(photos(count, size)):
            cv2.imwrite(str(folder / f"{number:05}.jpg"), rgb[..., ::-1])
    return folder


def video(count):
    """A frame a second, each a cut."""
    if not (path := scratch(f"video-{count}.mp4")).exists():
        write_video(path, photos(count), 1)
    return path


def query_file():
    cv2.imwrite(str(path := scratch("query.png")), skimage.data.astronaut()[345:428, 130:212, ::-1])
    return path


def opencv_videos():
    for name in ("box", "cup"):
        if not (path := scratch(f"{name}.mp4")).exists():
            path.write_bytes(gzip.decompress((OPENCV_DOC / f"opencv4/html/{name}.mp4.gz").read_bytes()))
    return [scratch("box.mp4"), scratch("cup.mp4"), *(VTEST.with_stem(name) for name in ("Megamind", "tree", "vtest"))]


def indexed(name, media, **settings):
    index = hopenb.Index(scratch(f"{name}.hope"), **settings)
    index.add(media)
    return index


def objects_index():
    return indexed("objects", data("objects") / "media")


def car_category():
    if not (path := scratch("cars.category")).exists():
        hopenb.learn(data("cars") / "train", data("background")).save(path)
    return hopenb.Category.load(path)


def seconds(work, repeats=5):
    """The median time of `work`, after one call to warm up."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times[1:]))


def row(*cells):
    """Print one row of a Markdown table."""
    print(
        "| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )
