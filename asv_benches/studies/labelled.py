"""A labelled set as arrays, for methods that do not go through an index."""

import os
from functools import cached_property

import numpy as np

from asv_benches import inputs
from hopenb import evaluation
from hopenb._dense import unit
from hopenb.indexing.settings import Settings
from hopenb.media.files import Media, walk
from hopenb.media.frames import read_frames
from hopenb.media.pictures import is_still
from hopenb.search.example import Example
from hopenb.vision.network import feature_maps
from hopenb.vision.proposals import edge_boxes
from hopenb.vision.regions import region_features
from hopenb.vision.subject import cut_out


def cached(name, make):
    if not (path := inputs.scratch(f"{name}.npz")).exists():
        np.savez(path, *make())
    return list(np.load(path).values())


class LabelledSet:
    """Optionally just one group's queries, and the sources that are relevant to any of them."""

    def __init__(self, folder, group=None):
        self.name = f"{folder.name}-{group or 'all'}"
        self.labels = [label for label in evaluation.read_labels(folder) if group in (None, label[1])]
        relevant = {path for _, _, truth in self.labels for path, _ in truth}
        self.keys, self.frames = [], []
        for path in walk(folder / "media", print):
            if group is None or os.path.realpath(path) in relevant:
                media = Media(path, str(path))
                for frame in read_frames(media, None if is_still(media) else 1, Settings().fit):
                    self.keys.append((os.path.realpath(path), round(frame.time or 0)))
                    self.frames.append(frame)
        self.subjects = [cut_out(picture) for picture, _, _ in self.labels]
        self.sources = np.unique([path for path, _ in self.keys], return_inverse=True)[1]

    @cached_property
    def regions(self):
        """HOPE's inputs: features (n, 300, 512), their boxes, and each query's vector."""

        def make():
            boxes = [edge_boxes(frame.rgb) for frame in self.frames]
            boxes = np.array([found[np.arange(300) % len(found)] for found in boxes])
            features = [region_features(feature_maps(f.rgb).conv5, b) for f, b in zip(self.frames, boxes, strict=True)]
            return np.array(features), boxes, unit([Example.of(subject).vector for subject in self.subjects])

        return cached(f"regions-{self.name}", make)

    def groups(self, scores):
        """Frames mAP by group, from scores (queries, frames)."""
        precisions = {}
        for own, (_, group, truth) in zip(scores, self.labels, strict=True):
            order = np.lexsort(
                (np.random.default_rng(0).random(len(own)), -own)
            )  # Ties must not follow the files' order.
            right = np.array([self.keys[frame] in truth for frame in order])
            precisions.setdefault(group, []).append(evaluation.precision_of(right, len(truth)))
        return {group: float(np.mean(values)) for group, values in sorted(precisions.items())}

    def mean_ap(self, scores):
        return float(np.mean(list(self.groups(scores).values())))
