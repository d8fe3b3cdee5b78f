"""HOPE's scan against FAISS on the same frame-level prototypes.

Accuracy is measured on the labelled set. Time is one query's, for the best 1,000 frames among 37,340 made of
perturbed copies. FAISS fetches 3,000 vectors.
"""

import faiss
import numpy as np

from asv_benches import inputs, synthetic
from asv_benches.inputs import row, seconds
from asv_benches.studies.labelled import LabelledSet
from hopenb._dense import best_first, unit
from hopenb.hope import Hope

FRAMES = 37_340
KINDS = [
    "Flat",
    "IVF256,Flat",
    "PQ16x4fs",
    "OPQ16_64,PQ16x4fs",
    "IVF800,PQ8x4fsr",
    "IVF800,PQ16x4fsr",
    "PCA64,RaBitQ",
    "IVF256,RaBitQ",
]


def _trained(kind, points):
    index = faiss.index_factory(points.shape[1], kind, faiss.METRIC_INNER_PRODUCT)
    if lists := faiss.try_extract_index_ivf(index):
        lists.cp.min_points_per_centroid = 1
    index.train(points)
    return index


def _frame_scores(index, query, fetched, frames):
    scores, ids = index.search(query[None], fetched)
    best = np.full(frames, -9, np.float32)
    best[ids[0][ids[0] >= 0][::-1] // 30] = scores[0][ids[0] >= 0][::-1]
    return best


def compare():
    labelled = LabelledSet(inputs.data("objects"))
    features, boxes, queries = labelled.regions
    model = Hope.fit(features, boxes, labelled.sources, keep_features=True)
    corpus, points = synthetic.index(FRAMES)._current(), model.arrays["frame_prototypes"].reshape(-1, 512)
    taken = seconds(lambda: best_first(corpus.each(lambda part: part.hope.frame_scores(queries[0])), 1000), 50)
    own = sum(p.hope.arrays[n].nbytes for p in corpus.parts for n in ("prototypes", "frame_indices", "frame_weights"))
    row(
        "First stage: HOPE",
        f"mAP {labelled.mean_ap([model.frame_scores(q) for q in queries]):.3f}",
        f"{own / FRAMES:.0f} B a frame, {taken * 1e3:.2f} ms",
    )

    noise = np.random.default_rng(0).standard_normal((len(points) + 99, 512), np.float32) * 0.01
    for kind in KINDS:
        small = _trained(kind, points)
        large = faiss.deserialize_index(faiss.serialize_index(small))
        small.add(points)
        for start in range(0, FRAMES * 30, len(points)):
            large.add(unit(points + noise[start // len(points) :][: len(points)])[: FRAMES * 30 - start])
        size = len(faiss.serialize_index(large)) / FRAMES if "Flat" not in kind else 30 * 2048
        for probes in (8, 64) if "IVF" in kind else (0,):
            for index in (small, large) if probes else ():
                faiss.extract_index_ivf(index).nprobe = probes
            accuracy = labelled.mean_ap([_frame_scores(small, q, 3000, len(features)) for q in queries])
            taken = seconds(lambda: best_first(_frame_scores(large, queries[0], 3000, FRAMES), 1000), 3)  # noqa: B023
            row(
                f"FAISS {kind}" + f", {probes} probes" * bool(probes),
                f"mAP {accuracy:.3f}",
                f"{size:.0f} B a frame, {taken * 1e3:.2f} ms",
            )
