"""Learn a category from a folder for each of its instances."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from hopenb import _host
from hopenb._files import PathLike
from hopenb._progress import OnProgress, Progress
from hopenb.category import samples
from hopenb.category.attributes import learned_mapping, neighbour_graph, random_mapping
from hopenb.category.fisher import Vocabulary, dense_rgb_sift
from hopenb.category.linear import Projection, principal_axes, ridge
from hopenb.category.model import DIMENSIONS, Category
from hopenb.category.samples import Samples
from hopenb.category.table import table_mapping
from hopenb.errors import ArgumentError, HopenbError, MediaError
from hopenb.media.files import PICTURE_SUFFIXES, walk
from hopenb.vision.subject import cut_out

MIN_INSTANCES = 3
MAX_ATTRIBUTES = 10_000
_MAX_NEGATIVES = 500
_ATTRIBUTE_RIDGE = 3e-4
_MEMBERSHIP_RIDGE = 2e-5
_VOCABULARY_PICTURES, _DESCRIPTORS_EACH = 200, 200
_DEEP_SAMPLES = 2000

T = TypeVar("T")

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingSet:
    """Features of every usable picture."""

    names: list[str]  # Of the instances
    labels: np.ndarray  # Each positive's instance
    positives: list[Samples]
    negatives: list[Samples]
    vocabulary: Vocabulary | None

    def graph(self) -> np.ndarray:
        return neighbour_graph(np.array([sample.appearance[0] for sample in self.positives]), self.labels)

    def instance_classifiers(self) -> Projection:
        """Ridge regression is linear in its targets, so any attribute's classifier is a mix of these."""
        views = np.repeat(self.labels, len(self.positives[0].appearance))
        rows = np.vstack([sample.appearance for sample in self.positives])
        return ridge(rows, views[:, None] == np.arange(len(self.names)), _ATTRIBUTE_RIDGE)

    def attribute_classifiers(self, instances: Projection, mapping: np.ndarray) -> Projection:
        """One for each column of `mapping`, fitted to its signs weighted by its magnitudes; then PCA."""
        responses = instances(np.array([sample.appearance[0] for sample in self.positives])) @ mapping
        return instances.then(principal_axes(responses, DIMENSIONS).axes @ mapping.T)

    def category(self, name: str, mapping: np.ndarray, proposals: str = "edge-boxes") -> Category:
        every = self.positives + self.negatives
        deep = np.vstack([sample.deep for sample in every])
        targets = np.concatenate([sample.overlaps for sample in every]) ** 2
        return Category(
            name,
            self.attribute_classifiers(self.instance_classifiers(), mapping),
            principal_axes(deep[:: -(-len(deep) // _DEEP_SAMPLES)], DIMENSIONS),
            ridge(np.vstack([sample.membership for sample in every]), targets[:, None], _MEMBERSHIP_RIDGE),
            float(targets.mean()),
            self.vocabulary,
            proposals,
        )


def learn(
    instances: PathLike,
    negatives: PathLike | None = None,
    attributes: int = 1000,
    *,
    random: bool = False,
    table: PathLike | None = None,
    features: str = "vgg",
    proposals: str = "edge-boxes",
    name: str | None = None,
    threads: int | None = None,
    progress: OnProgress | None = None,
) -> Category:
    """`instances` holds a folder of pictures for each instance, and `negatives` photos with none.

    The attributes are learned, or `random` splits, or the columns of a CSV `table`.
    """
    if not 1 <= attributes <= MAX_ATTRIBUTES:
        raise ArgumentError(f"attributes must be from 1 to {MAX_ATTRIBUTES}, not {attributes}")
    if features not in ("vgg", "fisher") or proposals not in ("edge-boxes", "selective-search"):
        raise ArgumentError('features is "vgg" or "fisher", and proposals "edge-boxes" or "selective-search"')
    if random and table:
        raise ArgumentError("attributes are either random or from a table")
    pictures = instance_pictures(Path(instances))
    mapping = table_mapping(table, list(pictures)) if table else None
    with _host.limit_threads(threads):
        training = extract(pictures, negatives, features, progress)
        with threadpool_limits(_host.threads()):
            if mapping is None:
                mapping = (
                    random_mapping(len(pictures), attributes)
                    if random
                    else learned_mapping(training.graph(), attributes)
                )
            return training.category(name or Path(instances).resolve().name, mapping, proposals)


def _pictures_in(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise MediaError(f"{folder}: no such folder")
    return [path for path in walk(folder, partial(_log.warning, "%s")) if path.suffix.lower() in PICTURE_SUFFIXES]


def instance_pictures(folder: Path) -> dict[str, list[Path]]:
    pictures: dict[str, list[Path]] = {}
    for path in _pictures_in(folder):
        if len(parts := path.relative_to(folder).parts) > 1:
            pictures.setdefault(parts[0], []).append(path)
    if len(pictures) < MIN_INSTANCES:
        raise ArgumentError(
            f"{folder}: has {len(pictures)} folders with pictures; give each instance its own folder,"
            f" and use at least {MIN_INSTANCES} instances (dozens work far better)"
        )
    if all(len(views) == 1 for views in pictures.values()):
        _log.warning(
            "%s: every instance has one picture; add other views to learn what a viewpoint leaves alone",
            folder,
        )
    return pictures


def extract(
    pictures: dict[str, list[Path]],
    negatives: PathLike | None,
    features: str = "vgg",
    progress: OnProgress | None = None,
) -> TrainingSet:
    """An unreadable picture is logged and passed over."""
    photos = [] if negatives is None else _pictures_in(Path(negatives))
    photos = photos[:: max(-(-len(photos) // _MAX_NEGATIVES), 1)]
    paths = [path for views in pictures.values() for path in views]
    labels = np.repeat(np.arange(len(pictures)), [len(views) for views in pictures.values()])
    total = len(photos) + len(paths)

    others = _run([partial(samples.of_negative, photo) for photo in photos], progress, 0, total)
    if negatives is not None and not others:
        raise ArgumentError(f"{negatives}: holds no readable pictures to serve as negatives")
    backdrops, vocabulary = (
        [photos[at] for at in others],
        _vocabulary(paths) if features == "fisher" else None,
    )
    works = [partial(samples.of_instance, path, seed, backdrops, vocabulary) for seed, path in enumerate(paths)]
    positives = _run(works, progress, len(photos), total)
    for label, name in enumerate(pictures):
        if label not in labels[list(positives)]:
            raise MediaError(f"{pictures[name][0].parent}: holds no readable picture; mend it or take it out")
    return TrainingSet(
        list(pictures), labels[list(positives)], list(positives.values()), list(others.values()), vocabulary
    )


def _run(
    works: Sequence[Callable[[], T]], progress: OnProgress | None = None, done: int = 0, total: int = 0
) -> dict[int, T]:
    """The results of the works that could read their pictures, by position."""
    results, pool = {}, ThreadPoolExecutor(_host.threads(), "hopenb")
    try:
        for at, future in enumerate([pool.submit(_host.alone, work) for work in works]):
            try:
                results[at] = future.result()
            except (MediaError, ArgumentError) as error:
                _log.warning("%s", error)
            if progress and progress(Progress(done + at + 1, total)) is False:
                raise HopenbError("learning was cancelled")
    finally:
        pool.shutdown(cancel_futures=True)
    return results


def _vocabulary(paths: list[Path]) -> Vocabulary:
    def some_descriptors(path: Path) -> np.ndarray:
        return np.random.default_rng(0).permutation(dense_rgb_sift(cut_out(path).rgb))[:_DESCRIPTORS_EACH]

    chosen = np.random.default_rng(0).permutation(len(paths))[:_VOCABULARY_PICTURES]
    descriptors = _run([partial(some_descriptors, paths[at]) for at in chosen])
    if not descriptors:
        raise MediaError(f"{paths[0].parent.parent}: holds no readable picture")
    with threadpool_limits(_host.threads()):
        return Vocabulary.fit(np.vstack(list(descriptors.values())))
