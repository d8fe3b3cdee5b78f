"""What a user would pick instead, on the labelled objects."""

import time

import cv2
import faiss
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

from asv_benches import inputs
from asv_benches.inputs import row
from asv_benches.studies.labelled import LabelledSet
from asv_benches.studies.local_features import root_sift
from hopenb._boxes import WHOLE, grid_for
from hopenb._dense import unit
from hopenb.vision.proposals import edge_boxes
from hopenb.vision.regions import cell_spans
from hopenb.vision.resizing import resize


def sift_with_ransac(labelled):
    """Frames rank by the inliers of a similarity transform, after Lowe's ratio test. Yields once it has indexed."""
    frames = [root_sift(frame.rgb, 2000) for frame in labelled.frames]
    yield
    scores = np.zeros((len(labelled.subjects), len(frames)))
    for own, subject in zip(scores, labelled.subjects, strict=True):
        rows, columns = grid_for(subject.rgb.shape[1] / subject.rgb.shape[0], 256)
        places, descriptors = root_sift(resize(subject.rgb, (columns, rows)), 300)
        for number, (theirs, candidates) in enumerate(frames):
            cosines = descriptors @ candidates.T
            each, nearest = np.arange(len(cosines)), cosines.argmax(axis=1)
            best, cosines[each, nearest] = cosines[each, nearest], -1
            good = np.flatnonzero(1 - best < 0.8**2 * (1 - cosines.max(axis=1)))
            good = good[np.unique(nearest[good], return_index=True)[1]]
            if len(good) >= 3:
                own[number] = cv2.estimateAffinePartial2D(places[good], theirs[nearest[good]], ransacReprojThreshold=8)[
                    1
                ].sum()
    yield scores


def dinov2(weights, pixels):
    """DINOv2-small's patch tokens. It runs in NumPy, so its time says little."""

    def linear(x, name):
        return x @ weights[f"{name}.weight"].reshape(-1, x.shape[1]).T + weights[f"{name}.bias"]

    def norm(x, name):
        standard = (x - x.mean(axis=1, keepdims=True)) / np.sqrt(x.var(axis=1, keepdims=True) + 1e-6)
        return standard * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    rows, columns, places = len(pixels) // 14, pixels.shape[1] // 14, weights["embeddings.position_embeddings"][0]
    patches = pixels.reshape(rows, 14, columns, 14, 3).transpose(0, 2, 4, 1, 3).reshape(rows * columns, -1)
    grid = np.stack(
        [cv2.resize(p.reshape(37, 37), (columns, rows), interpolation=cv2.INTER_CUBIC) for p in places[1:].T], -1
    )
    x = linear(patches, "embeddings.patch_embeddings.projection") + grid.reshape(-1, 384)
    x = np.vstack([weights["embeddings.cls_token"][0] + places[0], x])
    for layer in (f"encoder.layer.{number}" for number in range(12)):
        y = norm(x, f"{layer}.norm1")
        q, k, v = (
            linear(y, f"{layer}.attention.attention.{n}").reshape(-1, 6, 64).swapaxes(0, 1)
            for n in ("query", "key", "value")
        )
        attention = q / 8 @ k.swapaxes(1, 2)
        attention = np.exp(attention - attention.max(axis=2, keepdims=True))
        y = (attention @ v / attention.sum(axis=2, keepdims=True)).swapaxes(0, 1).reshape(-1, 384)
        x = x + linear(y, f"{layer}.attention.output.dense") * weights[f"{layer}.layer_scale1.lambda1"]
        y = linear(norm(x, f"{layer}.norm2"), f"{layer}.mlp.fc1")
        y = y / 2 * (1 + np.tanh(0.7978846 * y * (1 + 0.044715 * y * y)))
        x = x + linear(y, f"{layer}.mlp.fc2") * weights[f"{layer}.layer_scale2.lambda1"]
    return norm(x, "layernorm")[1:]


def dinov2_regions_in_faiss(labelled):
    """Patch tokens, averaged over our proposals and searched exactly."""
    weights = load_file(hf_hub_download("facebook/dinov2-small", "model.safetensors"))

    def describe(rgb, side, boxes):
        rows, columns = grid_for(rgb.shape[1] / rgb.shape[0], side)
        pixels = (resize(rgb, (columns * 14, rows * 14)) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        tokens = dinov2(weights, pixels.astype(np.float32))
        sums = np.pad(tokens.reshape(rows, columns, -1).cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0), (0, 0)))
        x1, y1, x2, y2 = cell_spans(boxes, rows, columns).T
        return unit(sums[y2, x2] - sums[y1, x2] - sums[y2, x1] + sums[y1, x1])

    index, owners = faiss.IndexFlatIP(384), []
    for number, frame in enumerate(labelled.frames):
        index.add(describe(frame.rgb, 28, edge_boxes(frame.rgb)))
        owners += [number] * (index.ntotal - len(owners))
    yield
    scores = np.full((len(labelled.subjects), len(labelled.frames)), -1.0)
    for own, subject in zip(scores, labelled.subjects, strict=True):
        cosines, regions = index.search(describe(subject.rgb, 16, np.array([WHOLE])), 50_000)
        np.maximum.at(own, np.array(owners)[regions[0]], cosines[0])
    yield scores


if __name__ == "__main__":
    labelled = LabelledSet(inputs.data("objects"))
    for method in (sift_with_ransac, dinov2_regions_in_faiss):
        steps, start = method(labelled), time.perf_counter()
        next(steps)
        indexed = time.perf_counter()
        scores = next(steps)
        times = (indexed - start) / len(labelled.frames), (time.perf_counter() - indexed) / len(labelled.subjects)
        row(
            method.__name__,
            labelled.mean_ap(scores),
            *labelled.groups(scores).values(),
            *(f"{t * 1e3:.0f} ms" for t in times),
        )
