"""What each stage adds, what the budget costs, what a threshold means, and how small an object can be."""

import sys
import tempfile
import time
from unittest import mock

import cv2
import numpy as np

import hopenb
from asv_benches import inputs, plain
from asv_benches.inputs import row
from asv_benches.studies.labelled import LabelledSet
from hopenb import _host, evaluation
from hopenb._boxes import area, iou
from hopenb.reports.sheet import save_sheet
from hopenb.search import engine
from hopenb.search.ranking import PRESENT
from hopenb.vision.proposals import edge_boxes

FOLDER = inputs.data("objects")
LABELS = evaluation.read_labels(FOLDER)


def measure(name, index, queries, **options):
    start = time.perf_counter()
    results = index.search_many(queries, top=evaluation.DEPTH, frames=True, **options)
    taken, scores = (time.perf_counter() - start) / len(queries), evaluation.summarise(LABELS, results)
    row(name, *scores["frames"].values(), *scores["located"].values(), f"{taken * 1e3:.0f} ms")
    return results


def key(hit):
    return hit.source, round(hit.time or 0)


def stages(queries):
    index = inputs.objects_index()
    index.search_many(queries)
    measure("HOPE", index, queries, method="hope")
    with mock.patch.object(engine, "HOPE_IN_SCORE", 0):
        measure("Matcher alone", index, queries, expand=False)
    measure("Fused", index, queries, expand=False)
    results = measure("With views", index, queries)
    precisions = [
        evaluation.average_precision(hits, truth) for hits, (_, _, truth) in zip(results, LABELS, strict=True)
    ]
    save_sheet([(queries[at], results[at][:3]) for at in np.argsort(precisions)[:10]], inputs.scratch("worst.png"))
    for low, high in ((0, 32), (32, 48), (48, 64), (64, 128), (128, 999)):
        found = []
        for hits, (_, _, truth) in zip(results, LABELS, strict=True):
            for hit in (hit for hit in hits if len(truth.get(key(hit), ()))):
                if low <= np.sqrt(area(truth[key(hit)]).max() * 640 * 480 / np.prod(hit.size)) < high:
                    found.append(iou(truth[key(hit)], np.array(hit.box)).max() >= 0.5)
        row(f"Objects of {low} to {high} working pixels", len(found), f"box right in {np.mean(found or [0]):.2f}")


def fast(queries):
    measure("The fast preset", inputs.indexed("objects-fast", FOLDER / "media", preset="fast"), queries)


def crowded():
    index = hopenb.Index(inputs.scratch("crowded.hope"))
    index.merge(inputs.objects_index())
    index.add([inputs.data("background"), *inputs.opencv_videos()], fps=5)
    return index


def budget(queries):
    index = crowded()
    frames = index.info()["stored_frames"]
    measure(f"All {frames} frames verified", index, queries, budget=frames)
    for share in (10, 30):
        measure(f"A budget of {frames // share}", index, queries, budget=frames // share)
    with mock.patch.object(engine, "HOPE_IN_PRIOR", 1e4):
        measure(f"A budget of {frames // 10}, chosen by HOPE alone", index, queries, budget=frames // 10)


def threshold(queries):
    """A query is absent once every source that shows it is filtered out."""
    index = crowded()
    sources = {source.id for source in index.sources()}
    present = index.search_many(queries, top=None, frames=True, min_score=4)
    truths = [truth for _, _, truth in LABELS]
    absent = [
        index.search(q, min_score=4, top=1, sources=sources - {p for p, _ in t})
        for q, t in zip(queries, truths, strict=True)
    ]
    for floor in (5, 6, 7, 8, 10):
        right = [
            [key(hit) in truth for hit in hits if hit.score >= floor]
            for hits, truth in zip(present, truths, strict=True)
        ]
        precision, recall = (
            np.mean([np.mean(r) for r in right if r]),
            np.mean([sum(r) / len(t) for r, t in zip(right, truths, strict=True)]),
        )
        silent = np.array([not hits or hits[0].score < floor for hits in absent])
        others = np.array([group != "products" for _, group, _ in LABELS])
        row(
            floor,
            f"{precision:.2f}",
            f"{recall:.2f}",
            f"{np.mean([any(r) for r in right]):.2f}",
            f"{silent.mean():.2f}",
            f"{silent[others].mean():.2f}",
        )


def departures(queries):
    """Hits in the frames of a video from which its object was painted out."""
    index = inputs.objects_index()
    for expand in (False, True):
        right = wrong = 0
        results = index.search_many(queries, top=None, frames=True, min_score=PRESENT, expand=expand)
        for hits, (_, _, truth) in zip(results, LABELS, strict=True):
            own = [key(hit) in truth for hit in hits if hit.time is not None and hit.source == next(iter(truth))[0]]
            right, wrong = right + sum(own), wrong + len(own) - sum(own)
        row(f"expand={expand}", f"{right} with the object", f"{wrong} without")


def smallest(_):
    """Logos and table-top objects, pasted on 1080p enlargements of unrelated photos."""
    rng, photos = np.random.default_rng(0), sorted(inputs.data("background").iterdir())[1::3]
    things = [
        cv2.imread(str(p))[..., ::-1]
        for p, group, _ in LABELS
        if group in ("clutter", "logos") and p.stem.endswith("0")
    ]
    sides, frames, boxes = (48, 64, 96, 128, 192), [], []
    for side in sides:
        for photo in rng.choice(photos, 4, replace=False):
            frames.append(cv2.resize(cv2.imread(str(photo))[..., ::-1], (1920, 1080), interpolation=cv2.INTER_CUBIC))
            boxes.append([])
            for thing, place in zip(things, rng.permutation(18), strict=False):
                width, height = (
                    (np.array(thing.shape[1::-1]) * side / np.sqrt(thing[..., 0].size)).astype(int).clip(max=318)
                )
                x, y = place % 6 * 320 + rng.integers(320 - width), place // 6 * 360 + rng.integers(360 - height)
                frames[-1][y : y + height, x : x + width] = cv2.resize(
                    thing, (width, height), interpolation=cv2.INTER_AREA
                )
                boxes[-1].append((x, y, x + width, y + height))
    for resolution in (288, 480, 720, 1080):
        with tempfile.TemporaryDirectory() as folder:
            index, found = hopenb.Index(folder, resolution=resolution), np.zeros((len(things), len(frames)))
            index.add(frames)
            for number, hits in enumerate(index.search_many(things, top=None, frames=True, min_score=PRESENT)):
                for hit in hits:
                    found[number, int(hit.time)] = iou(np.array(hit.box), np.array(boxes[int(hit.time)][number])) >= 0.5
        row(resolution, *(f"{recall:.2f}" for recall in found.reshape(len(things), len(sides), -1).mean(axis=(0, 2))))


def proposals(_):
    labelled, recalls, times = LabelledSet(FOLDER), {}, {}
    for name, propose in (("hopenb", edge_boxes), ("OpenCV", plain.opencv_edge_boxes)):
        for place, frame in list(zip(labelled.keys, labelled.frames, strict=True))[::4]:
            with _host.limit_threads(1):
                start = time.perf_counter()
                boxes = propose(frame.rgb) * np.tile(frame.size, 2)
                times.setdefault(name, []).append(time.perf_counter() - start)
            for group, box in {(g, tuple(b)) for _, g, truth in LABELS for b in truth.get(place, ())}:
                recalls.setdefault(name, {}).setdefault(group, []).append(iou(boxes, np.array(box)).max() >= 0.5)
        row(
            name,
            f"{np.median(times[name]) * 1e3:.1f} ms",
            *(f"{g} {np.mean(r):.2f}" for g, r in sorted(recalls[name].items())),
        )


def small_steps(queries):
    index = hopenb.Index(inputs.scratch("steps.hope"))
    start = time.perf_counter()
    for path in sorted((FOLDER / "media").glob("*/*")):
        index.add(path)
    measure(f"A file at a time ({time.perf_counter() - start:.0f} s)", index, queries)
    measure("The same, HOPE", index, queries, method="hope")


def exact(queries):
    """The float32 network on whole frames, to show what the 8-bit one and the patches cost."""
    from hopenb.indexing import changes
    from hopenb.vision import network

    session, layers = plain.float_network(["pool3", "pool4", "conv5_3"]), ["conv3_3", "conv4_3", "conv5_3"]

    def run(part, activations):
        if part == "early":  # Passes the picture on, for the one float graph to take whole.
            return [activations]
        outputs = session.run(None, {"input": np.ascontiguousarray(activations[None])})
        return [
            np.rint(o[0] / network.steps(name)).clip(0, 255).astype(np.uint8)
            for o, name in zip(outputs, layers, strict=True)
        ]

    def maps(rgb, _=None):
        return network.Maps(rgb, *run("late", rgb))

    with (
        mock.patch.multiple(network, run=run, feature_maps=maps),
        mock.patch("hopenb.vision.resizing.feature_maps", maps),
        mock.patch.object(changes, "_WORTHWHILE", 0),
    ):
        queries = [hopenb.Query(picture) for picture, _, _ in LABELS]
        measure("float32, no patches", inputs.indexed("objects-exact", FOLDER / "media"), queries)


if __name__ == "__main__":
    studies = {
        study.__name__: study
        for study in (stages, fast, budget, threshold, departures, smallest, proposals, small_steps, exact)
    }
    encoded = [hopenb.Query(picture) for picture, _, _ in LABELS]
    for name in sys.argv[1:] or studies:
        print(f"\n{name}")
        studies[name](encoded)
