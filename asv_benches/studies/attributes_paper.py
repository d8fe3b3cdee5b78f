"""The attributes paper's Tables 1 to 4, on logos and cars."""

import itertools
import time

import matplotlib.figure
import numpy as np

from asv_benches import inputs
from asv_benches.inputs import row
from asv_benches.studies import local_features
from asv_benches.studies.labelled import LabelledSet
from hopenb._boxes import WHOLE
from hopenb._dense import best_first, unit
from hopenb.category import learning
from hopenb.category.attributes import learned_mapping, random_mapping
from hopenb.category.linear import principal_axes
from hopenb.category.model import DEEP_WEIGHT, REGIONS, SURE, appearance
from hopenb.media.files import Media
from hopenb.media.frames import frame_at
from hopenb.vision.network import feature_maps
from hopenb.vision.proposals import edge_boxes
from hopenb.vision.regions import fc7_features
from hopenb.vision.resizing import render

CARS, ALL = inputs.data("cars"), np.array([WHOLE])
PROPOSALS = 16  # Scored beside the classifier's picks. Fisher vectors for all 300 would take an hour.


def whole(pictures, side=320):
    return [render(rgb, side, margin=0) for rgb in pictures]


def described(maps, describe):
    return unit(np.vstack([describe(own, ALL) for own in maps]))


def deep(maps, boxes):
    return fc7_features(maps.conv5, boxes)


def tables_1_and_3(sets, vocabulary):
    photos = sorted(inputs.data("background").iterdir())[:150]
    training = np.vstack([local_features.root_sift(frame_at(Media(path, ""), None).rgb)[1] for path in photos])
    training = np.random.default_rng(0).permutation(training)
    for name, (labelled, queries, pictures) in sets.items():
        sift = [[local_features.root_sift(maps.rgb)[1] for maps in side] for side in (queries, pictures)]
        for method in (local_features.exp_vlad, local_features.triangulation, local_features.fisher):
            row(name, method.__name__, labelled.mean_ap(method(training, *sift)))
        for method, describe in (("dense Fisher", lambda m, b: appearance(m, b, vocabulary)), ("fc7", deep)):
            row(name, method, labelled.mean_ap(described(queries, describe) @ described(pictures, describe).T))


def table_2(name, training, labelled, queries, pictures, axes):
    sides = [np.vstack([appearance(maps, ALL, training.vocabulary) for maps in side]) for side in (queries, pictures)]
    instances, graph, counts = training.instance_classifiers(), training.graph(), (10, 40, 150, 1000)

    def accuracy(mapping):
        attributes = training.attribute_classifiers(instances, mapping)
        return labelled.mean_ap(unit(attributes(sides[0])) @ unit(attributes(sides[1])).T)

    curves = {
        "learned": [accuracy(learned_mapping(graph, count)) for count in counts],
        "random": [
            np.mean([accuracy(random_mapping(len(graph), count, seed)) for seed in range(5)]) for count in counts
        ],
    }
    for kind, curve in curves.items():
        row(name, kind, *(f"{count}: {value:.3f}" for count, value in zip(counts, curve, strict=True)))
        axes.semilogx(counts, curve, "o-", label=f"{name}, {kind}")


def table_4(category, fisher):
    """Rows without the classifier get the best proposals; rows with it get its picks as well."""
    labelled, rows = LabelledSet(CARS / "mixed"), np.array([sample.appearance[0] for sample in fisher.positives])
    reduction = principal_axes(rows, 128)
    spread = reduction(rows).std(axis=0)

    def describe(maps, boxes):
        return *category.describe(maps, boxes), unit(reduction(appearance(maps, boxes, fisher.vocabulary)) / spread)

    queries = [
        np.vstack(part)
        for part in zip(*(describe(m, ALL) for m in whole(s.rgb for s in labelled.subjects)), strict=True)
    ]
    asked, terms, every_fc7 = described(whole(s.rgb for s in labelled.subjects), deep), [], []
    for frame in labelled.frames:
        maps, boxes = feature_maps(frame.rgb), edge_boxes(frame.rgb)
        responses = category.responses(maps, boxes)
        chosen = np.append(np.arange(PROPOSALS) % len(boxes), best_first(responses, REGIONS))
        cosines = [query @ regions.T for query, regions in zip(queries, describe(maps, boxes[chosen]), strict=True)]
        terms.append(np.broadcast_arrays(*cosines, np.minimum(responses[chosen] / SURE, 1)))
        every_fc7.append((asked @ deep(maps, boxes).T).max(axis=1))
    attributes, deeps, fishers, classifier = np.array(terms).transpose(1, 2, 0, 3)
    row("fc7 over all 300 regions", labelled.mean_ap(np.array(every_fc7).T))
    plain = {
        "Deep": deeps,
        "Fisher": fishers,
        "Attributes": attributes,
        "Deep + Fisher": deeps + fishers,
        "Deep + Attributes": deeps + attributes,
    }
    for name, scores in plain.items():
        row(name, labelled.mean_ap(scores[..., :PROPOSALS].max(axis=2)))
    for (name, scores), weight in itertools.product(
        {"Fisher": fishers, "Attributes": attributes}.items(), (1, DEEP_WEIGHT)
    ):
        row(
            f"{weight} Deep + Classifier + {name}", labelled.mean_ap((weight * deeps + classifier + scores).max(axis=2))
        )


if __name__ == "__main__":
    pictures = learning.instance_pictures(CARS / "train")
    vgg, start = learning.extract(pictures, inputs.data("background")), time.perf_counter()
    category = vgg.category("cars", learned_mapping(vgg.graph(), 1000))
    row("Learning beyond feature extraction", f"{time.perf_counter() - start:.1f} s")
    category.save(inputs.scratch("cars.category"))
    fisher = learning.extract(pictures, None, "fisher")

    sets = {"logos": LabelledSet(inputs.data("objects"), "logos"), "cars": LabelledSet(CARS / "catalogue")}
    sets = {
        n: (s, whole(subject.rgb for subject in s.subjects), [feature_maps(f.rgb) for f in s.frames])
        for n, s in sets.items()
    }
    axes = matplotlib.figure.Figure((6, 4), layout="constrained").subplots()
    for name, training in {"VGG-16": vgg, "Fisher": fisher}.items():
        table_2(name, training, *sets["cars"], axes)
    axes.set(xlabel="attributes", ylabel="frames mAP")
    axes.legend()
    axes.figure.savefig(inputs.scratch("attributes-paper.png"), dpi=80)
    table_4(category, fisher)
    tables_1_and_3(sets, fisher.vocabulary)
