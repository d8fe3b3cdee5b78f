"""Mean average precision on the user's own labels."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from hopenb._boxes import iou
from hopenb._files import PathLike
from hopenb._progress import OnProgress
from hopenb.errors import ArgumentError
from hopenb.index import Index
from hopenb.media.files import PICTURE_SUFFIXES
from hopenb.search.hits import Hit

Truth = dict[tuple[str, int], np.ndarray]  # By path and whole second: the true boxes (n, 4), if known
Scores = dict[str, dict[str, float]]  # By measure, then "mean" and each group

MIN_IOU = 0.5
DEPTH = 1000  # Hits that count


def read_labels(folder: PathLike) -> list[tuple[Path, str, Truth]]:
    """Each query's picture, group and truth, from a folder with media/, queries/ and truth.json."""
    folder, path = Path(folder), Path(folder, "truth.json")
    try:
        pictures = {p.stem: p for p in (folder / "queries").iterdir() if p.suffix.lower() in PICTURE_SUFFIXES}
        labels = []
        for query in json.loads(path.read_bytes()):
            truth = {
                (os.path.realpath(folder / "media" / source), int(second)): np.array(boxes, float).reshape(-1, 4)
                for source, seconds in query["relevant"].items()
                for second, boxes in seconds.items()
            }
            if query["id"] not in pictures or not truth:
                raise ValueError(f"the query {query['id']!r} needs a picture in queries/ and a relevant frame")
            labels.append((pictures[query["id"]], query.get("group", "all"), truth))
    except OSError as error:
        raise ArgumentError(f"{error.filename}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ArgumentError(f"{path}: not a list of labelled queries ({error})") from error
    return labels


def average_precision(hits: Iterable[Hit], truth: Truth, min_iou: float = 0.0) -> float:
    """Only the first hit in each second counts."""
    boxes: dict[tuple[str, int], np.ndarray] = {}
    for hit in hits:
        boxes.setdefault((hit.origin.path or hit.source, round(hit.time or 0)), np.array(hit.box))
    right = np.array(
        [key in truth and (not len(truth[key]) or iou(truth[key], box).max() >= min_iou) for key, box in boxes.items()],
        bool,
    )
    return precision_of(right, len(truth))


def precision_of(right: np.ndarray, relevant: int) -> float:
    """Average precision, from whether each rank is right and how many could be."""
    return float((right.cumsum() / np.arange(1, len(right) + 1))[right].sum() / relevant)


def summarise(labels: list[tuple[Path, str, Truth]], results: Iterable[Iterable[Hit]]) -> Scores:
    precisions: dict[str, dict[str, list[float]]] = {}
    for (_, group, truth), hits in zip(labels, results, strict=True):
        measures = {"frames": 0.0, "located": MIN_IOU} if any(map(len, truth.values())) else {"frames": 0.0}
        for measure, min_iou in measures.items():
            precisions.setdefault(measure, {}).setdefault(group, []).append(average_precision(hits, truth, min_iou))
    means = {m: {group: fmean(values) for group, values in sorted(groups.items())} for m, groups in precisions.items()}
    return {measure: {"mean": fmean(groups.values())} | groups for measure, groups in means.items()}


def evaluate(index: Index, folder: PathLike, progress: OnProgress | None = None, **options: Any) -> Scores:
    """Add the folder's media to `index`, search its queries with `options`, and score the hits.

    "frames" asks for the right frames, and "located" for the right box too. "mean" averages the groups.
    """
    labels = read_labels(folder)
    if options.get("category"):
        index.add_category(options["category"], progress)
    index.add(Path(folder, "media"), progress=progress)
    known = {source.path for source in index.sources()}
    for path in sorted({path for _, _, truth in labels for path, _ in truth} - known):
        raise ArgumentError(f"{path}: is labelled in {Path(folder, 'truth.json')}, but is not in the index")
    return summarise(
        labels, index.search_many([picture for picture, _, _ in labels], top=DEPTH, frames=True, **options)
    )
