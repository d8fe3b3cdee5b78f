"""Every speed ratio, side by side in one run. The million-frame index takes 24 GB of scratch space."""

import itertools
import os
import subprocess
import sys
import tempfile
import time

import numpy as np

import hopenb
from asv_benches import inputs, plain, synthetic
from asv_benches.inputs import row, seconds
from asv_benches.studies import first_stage
from hopenb import _host
from hopenb._boxes import WHOLE
from hopenb.hope import scan
from hopenb.matching.sliding import Limits
from hopenb.vision import network


def indexing_seconds(media, **settings):
    """For one frame, from files to a committed index."""
    with tempfile.TemporaryDirectory() as folder:
        hopenb.Index(f"{folder}/warm", **settings).add(inputs.photo_folder(2))
        start = time.perf_counter()
        frames = hopenb.Index(f"{folder}/index", **settings).add(media).frames
        return (time.perf_counter() - start) / frames


def plain_seconds(media, frames=12):
    session = plain.float_network()
    plain.index(inputs.photos(1), session)
    start = time.perf_counter()
    plain.index(itertools.islice(plain.frames_of(media), frames), session)
    return (time.perf_counter() - start) / frames


def process_seconds(*arguments):
    command = [sys.executable, "-m", "hopenb", *map(str, arguments)]
    return seconds(lambda: subprocess.run(command, check=True, capture_output=True), 3)


def indexing(p):
    photos = inputs.photo_folder(60, (1024, 768))
    ours = {}
    for name, media in (("Indexing photos", photos), ("Indexing vtest.avi", inputs.VTEST)):
        theirs, ours[media] = plain_seconds(media), indexing_seconds(media)
        row(name, f"{theirs / ours[media]:.1f}x", f"{ours[media] * 1e3:.0f} ms a frame against {theirs * 1e3:.0f}")
    fast, alone = indexing_seconds(photos, preset="fast"), indexing_seconds(photos, threads=1)
    row("The fast preset against the default", f"{ours[photos] / fast:.1f}x", f"{fast * 1e3:.0f} ms a frame")
    row("Two threads against one, indexing", f"{alone / ours[photos]:.2f}x", "")
    rgb = next(inputs.photos(1))
    ours = seconds(lambda: network.feature_maps(rgb))
    row("The network alone", f"{p / ours:.1f}x", f"{94 / ours:.0f} G multiply-adds a second")


def kernels(query):
    for frames in (5640, 37340):
        codes, cosines = plain.scan_case(frames)
        ours = seconds(lambda: scan.frame_maxima(cosines, codes), 200)  # noqa: B023
        scipy_scan = plain.scipy_scan(codes, 800)
        theirs = seconds(lambda: scipy_scan(cosines), 50)  # noqa: B023
        row(f"The s3 scan of {frames:,} frames against scipy.sparse", f"{theirs / ours:.1f}x", f"{ours * 1e3:.2f} ms")
    cells, limits = synthetic.index(5640)._current().cells(np.arange(1000)), Limits.within([WHOLE] * 1000)
    matcher, times = query.matcher(1200), []
    for threads in (1, 2):
        with _host.limit_threads(threads):
            times.append(seconds(lambda: matcher.match(cells, limits), 15))
    _, rows, columns, levels = matcher.packed.layouts.T
    pairs = (rows * columns * 1200 / 4**levels).sum() * 1000
    row(
        "Two threads against one, matching",
        f"{times[0] / times[1]:.2f}x",
        f"{times[1] * 1e3:.0f} us a frame, {pairs / times[1] / 1e9:.1f} G cell pairs a second",
    )


def evict(index):
    index.close()
    for path in index.path.iterdir():
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def searching(p, picture):
    small, large = synthetic.index(5640), synthetic.index(1_000_000)
    for index, frames in ((small, "5,640"), (large, "1,000,000")):
        taken = seconds(lambda: index.search(picture), 9)  # noqa: B023
        row(f"A warm query at {frames} frames", f"{taken / p:.2f} P", f"{taken * 1e3:.0f} ms")
    probes, corpus = hopenb.Query(picture).probes[0], large._current()
    taken = seconds(lambda: corpus.each(lambda part: probes.scan(part.gists)))
    row("Scanning 1,000,000 gists", f"{taken * 1e3:.0f} ms", f"{0.576 / taken:.1f} GB a second")
    corpus = None  # Mapped pages cannot be evicted.
    row("Opening 1,000,000 frames", f"{seconds(lambda: hopenb.Index(large.path).info()):.2f} s", "")
    evict(large)
    small.search(picture)
    start = time.perf_counter()
    large.search(picture)
    row("A query at 1,000,000 frames, cold cache", f"{time.perf_counter() - start:.1f} s", "")
    report = "import hopenb, sys; index = hopenb.Index(sys.argv[1]); index.search(sys.argv[2]);"
    report += "print(open('/proc/self/status').read())"
    status = subprocess.check_output([sys.executable, "-c", report, large.path, picture], text=True).split()
    row("Its process's own memory", f"{int(status[status.index('RssAnon:') + 1]) / 1000:.0f} MB", "")
    one, many = seconds(lambda: small.search(picture)), seconds(lambda: small.search_many([picture] * 20), 2) / 20
    row("Twenty queries at once against one by one", f"{one / many:.2f}x", f"{many * 1e3:.0f} ms a query")
    row("`hopenb --help`", f"{process_seconds('--help'):.2f} s", "")
    taken = process_seconds("search", small.path, picture)
    row("A new process answering one query", f"{taken:.2f} s", f"{taken - 0.4 * p:.2f} s + 0.4 P")


if __name__ == "__main__":
    parts, p, picture = (
        sys.argv[1:] or ["indexing", "kernels", "searching", "faiss"],
        plain.network_seconds(),
        inputs.query_file(),
    )
    row("P", f"{p * 1e3:.0f} ms", f"{_host.threads()} threads")
    if "indexing" in parts:
        indexing(p)
    if "kernels" in parts:
        kernels(hopenb.Query(picture))
    if "searching" in parts:
        searching(p, picture)
    if "faiss" in parts:
        first_stage.compare()
