"""How indexing grows with frames, files, pixels and workers; and what first use costs."""

import math
import os
import shutil
import subprocess
import sys
import tempfile
import time

import av
import cv2
import numpy as np

import hopenb
from asv_benches import inputs
from asv_benches.inputs import row
from hopenb import _host
from hopenb.demo import write_video
from hopenb.indexing.settings import Settings
from hopenb.media.files import Media
from hopenb.media.frames import read_frames


def run(*arguments, **environment):
    """A command's seconds and peak megabytes."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "hopenb", *map(str, arguments)]
    process = subprocess.Popen(
        command, env=os.environ | environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - start, usage.ru_maxrss / 1000


def short_files(count):
    """Two frames each."""
    if not (folder := inputs.scratch(f"short-{count}")).exists():
        folder.mkdir()
        frames = inputs.photos(2 * count, (160, 120))
        for number in range(count):
            write_video(folder / f"{number}.mp4", [next(frames), next(frames)], 1)
    return folder


def growth():
    cases = [(f"One video of {n:,} frames, fast preset", n, inputs.video(n), "fast") for n in (300, 3000)]
    cases += [(f"{n:,} small videos of 2 frames", 2 * n, short_files(n), "default") for n in (210, 2100)]
    hopenb.prepare()
    for name, frames, media, preset in cases:
        with tempfile.TemporaryDirectory() as folder:
            taken, peak = run("index", folder, media, "--preset", preset)
        row(name, f"{taken / frames * 1e3:.0f} ms a frame", f"{peak:.0f} MB")


def decoding():
    """A pan over a photo with fresh grain, at 30 frames a second and a camera's bit rate."""
    rng = np.random.default_rng(0)
    for (width, height), megabits in (((1920, 1080), 12), ((3840, 2160), 45)):
        photo = next(inputs.photos(1, (width + 480, height)))
        for codec in ("h264", "hevc"):
            if not (path := inputs.scratch(f"{height}-{codec}.mp4")).exists():
                with av.open(path, "w") as container:
                    stream = container.add_stream(codec, 30, {"preset": "superfast"})
                    encoder, grain = stream.codec_context, rng.integers(0, 12, (height + 99, width, 3), np.uint8)
                    encoder.width, encoder.height, encoder.bit_rate = width, height, megabits * 10**6
                    for step in range(90):
                        rgb = cv2.add(photo[:, 4 * step :][:, :width], grain[rng.integers(99) :][:height])
                        container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
                    container.mux(stream.encode())
            taken = inputs.seconds(lambda: list(read_frames(Media(path, ""), 1, Settings().fit, (0, math.inf))), 1)
            row(f"Decoding {height}p {codec}", f"{taken / 3 * 1e3:.0f} ms for a second of video")


def cluster():
    import distributed

    media, times = inputs.data("objects") / "media", []
    for workers, sources in (
        (1, sorted((media / "videos").iterdir())[:8]),
        (2, sorted((media / "videos").iterdir())[:8]),
        (2, media),
    ):
        options = {
            "n_workers": workers,
            "threads_per_worker": 1,
            "host": "127.0.0.1",
            "dashboard_address": "127.0.0.1:0",
        }
        with (
            distributed.LocalCluster(**options) as local,
            distributed.Client(local) as client,
            tempfile.TemporaryDirectory() as folder,
        ):
            executor, doomed = client.get_executor(pure=False), list(client.run(os.getpid).values())[: sources == media]
            hopenb.Index(f"{folder}/warm").add(inputs.photo_folder(20), executor=executor)

            def kill_once(progress, doomed=doomed):
                if progress.done > 100 and doomed:
                    os.kill(doomed.pop(), 9)

            index, start = hopenb.Index(f"{folder}/index"), time.perf_counter()
            index.add(sources, executor=executor, progress=kill_once)
            times.append(time.perf_counter() - start)
            if sources == media:
                frames, scores = index.info()["frames"], hopenb.evaluate(index, media.parent)
                row("With a worker killed", f"{frames} frames", scores["frames"]["mean"], scores["located"]["mean"])
    row("Two workers against one", f"{times[0] / times[1]:.2f}x")


def first_use():
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(_host.home(), home := f"{folder}/home", ignore=shutil.ignore_patterns("kernels"))
        for command, path in (("index", inputs.photo_folder(2)), ("search", inputs.query_file())):
            row(
                f"The first `hopenb {command}`, compiling",
                f"{run(command, f'{folder}/index', path, HOPENB_HOME=home)[0]:.0f} s",
            )


def many_queries():
    index, rng = inputs.indexed("two", inputs.photo_folder(2)), np.random.default_rng(0)
    for done in range(1, 2001):
        index.search(rng.integers(0, 256, (*rng.integers(40, 600, 2), 3), np.uint8))
        if done in (200, 1000, 2000):
            with open("/proc/self/statm") as status:  # noqa: PTH123
                row(f"After {done:,} queries", f"{int(status.read().split()[1]) * 4096 / 1e6:.0f} MB")


if __name__ == "__main__":
    studies = {study.__name__: study for study in (growth, decoding, cluster, first_use, many_queries)}
    for name in sys.argv[1:] or studies:
        studies[name]()
