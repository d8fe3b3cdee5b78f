"""The HOPE paper's comparisons (its figures 4 to 10 and Table 2) on the labelled objects, with curves."""

from dataclasses import replace

import faiss
import kmedoids
import matplotlib.figure
import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import MiniBatchDictionaryLearning

from asv_benches import inputs
from asv_benches.inputs import row, seconds
from asv_benches.studies.labelled import LabelledSet
from hopenb._dense import unit
from hopenb.hope import Codes, Parameters, scan
from hopenb.hope.clustering import sphere_kmeans
from hopenb.hope.coding import soft_assign
from hopenb.hope.encoding import encode_dataset, encode_frame

LABELLED, PAPER = LabelledSet(inputs.data("objects")), Parameters()
FEATURES, BOXES, QUERIES = LABELLED.regions


def accuracy(vectors):
    """Of ranking each frame by the best of its vectors."""
    return LABELLED.mean_ap(np.array([(own @ QUERIES.T).max(axis=0) for own in vectors]).T)


def coded(features, prototypes):
    """The proposals as scheme s1 sees them."""
    prototypes = np.ascontiguousarray(prototypes, np.float32)
    return soft_assign(features, prototypes, 3, 3).decode(prototypes)


def frame_prototypes(parameters):
    return np.array([encode_frame(f, b, parameters)["frame_prototypes"] for f, b in zip(FEATURES, BOXES, strict=True)])


def smrs_order(features, iterations=25):
    """Sparse modelling representative selection (Elhamifar et al., 2012) by ADMM: rows by their weight."""
    gram, size = features @ features.T, len(features)
    fit = 20 / np.linalg.norm(gram - gram.mean(axis=1, keepdims=True), axis=1).max()
    inverse = np.linalg.inv(fit * gram + np.eye(size, dtype=np.float32) + 1)
    sparse, dual, affine = np.zeros_like(gram), np.zeros_like(gram), np.zeros(size, np.float32)
    for _ in range(iterations):
        dense = inverse @ (fit * gram + sparse - dual + 1 - affine)
        norms = np.linalg.norm(dense + dual, axis=1, keepdims=True)
        sparse = (dense + dual) * (1 - 1 / norms.clip(1))
        dual, affine = dual + dense - sparse, affine + dense.sum(axis=0) - 1
    return np.argsort(-norms[:, 0])


def spatial():
    orders = [smrs_order(features) for features in FEATURES]

    def ours(count, weight):
        parameters = replace(PAPER, prototypes_per_frame=count, spatial_weight=weight)
        return map(coded, FEATURES, frame_prototypes(parameters))

    methods = {
        "spatial k-means": lambda k: ours(k, 3),
        "sphere k-means": lambda k: ours(k, 0),
        "k-means": lambda k: (
            coded(f, KMeans(k, init="random", n_init=1, random_state=0).fit(f).cluster_centers_) for f in FEATURES
        ),
        "k-medoids": lambda k: (
            f[kmedoids.fasterpam(1 - f @ f.T, k, random_state=0, n_cpu=1).medoids] for f in FEATURES
        ),
        "SMRS": lambda k: (f[order[:k]] for f, order in zip(FEATURES, orders, strict=True)),
    }
    return {name: {count: accuracy(method(count)) for count in (10, 30, 50)} for name, method in methods.items()}


def dataset(prototypes, **changes):
    """The frames' prototypes after the second level, and its arrays."""
    arrays = encode_dataset(prototypes, LABELLED.sources, replace(PAPER, **changes))
    codes = Codes(arrays["frame_indices"], arrays["frame_weights"])
    return codes.decode(arrays["prototypes"] * arrays["prototype_scales"][:, None]), arrays


def sparse_coded(points, atoms):
    start = points[np.random.default_rng(0).permutation(len(points))[:atoms]]
    learner = MiniBatchDictionaryLearning(
        atoms, alpha=0.3, max_iter=1, dict_init=start, transform_n_nonzero_coefs=3, random_state=0
    )
    return learner.fit(points).transform(points) @ learner.components_


def quantised(points, kind):
    index = faiss.index_factory(512, kind)
    if kind.startswith("OPQ"):
        faiss.downcast_VectorTransform(index.chain.at(0)).niter = 10
    index.train(points)
    return index.sa_decode(index.sa_encode(points))


def alpha_quantised(points, parts):
    """Each part is a multiple of one unit atom (Jain et al., 2016). The multiples are left exact."""
    decoded = []
    for part in np.hsplit(points, parts):
        atoms, labels = sphere_kmeans(unit(part), np.random.default_rng(0).permutation(len(part))[:256], 10)
        decoded.append(atoms[labels] * (atoms[labels] * part).sum(axis=1, keepdims=True))
    return np.hstack(decoded)


def table_2(prototypes):
    """The bytes of a frame's codes, and the time to score every frame."""
    points, (decoded, arrays) = prototypes.reshape(-1, 512), dataset(prototypes)
    codes, cosines = Codes(arrays["frame_indices"], arrays["frame_weights"]), np.zeros(800, np.float32)
    taken = f"{seconds(lambda: scan.frame_maxima(cosines, codes), 99) * 1e3:.2f} ms"
    row("HOPE", "270 B", taken, accuracy(decoded))
    row("Sparse coding (the same scan)", "270 B", taken, accuracy(sparse_coded(points, 800).reshape(prototypes.shape)))
    index = faiss.index_factory(512, "PQ8np", faiss.METRIC_INNER_PRODUCT)
    index.train(points)
    index.add(points)
    taken = f"{seconds(lambda: index.search(QUERIES[:1], 10), 99) * 1e3:.2f} ms"
    row("PQ", "240 B", taken, accuracy(index.reconstruct_n().reshape(prototypes.shape)))
    row(
        "Every proposal",
        "614,400 B",
        f"{seconds(lambda: FEATURES.reshape(-1, 512) @ QUERIES[0]) * 1e3:.2f} ms",
        accuracy(FEATURES),
    )


def figures():
    prototypes = frame_prototypes(PAPER)
    points = prototypes.reshape(-1, 512)
    table_2(prototypes)

    def second_level(name, values, **fixed):
        return {value: accuracy(dataset(prototypes, **{name: value}, **fixed)[0]) for value in values}

    def first_level(name, values):
        return {value: accuracy(dataset(frame_prototypes(replace(PAPER, **{name: value})))[0]) for value in values}

    yield (
        "proposals (1 is the whole frame)",
        {"exhaustive": {m: accuracy(FEATURES[:, :m]) for m in (1, 10, 30, 100, 300)}},
    )
    yield "t1, first level only", spatial()
    sizes = 100, 400, 800, 3200
    yield (
        "t2",
        {
            "temporal k-means": second_level("dataset_prototypes", sizes),
            "sphere k-means": second_level("dataset_prototypes", sizes, temporal_weight=0),
            "sparse coding": {k: accuracy(sparse_coded(points, k).reshape(prototypes.shape)) for k in sizes[:2]},
        },
    )
    quantisers = {
        "PQ": lambda m: quantised(points, f"PQ{m}np"),
        "OPQ": lambda m: quantised(points, f"OPQ{m},PQ{m}np"),
        "alpha-PQ": lambda m: alpha_quantised(points, m),
    }
    yield (
        "sub-vectors",
        {n: {m: accuracy(q(m).reshape(prototypes.shape)) for m in (2, 4, 16)} for n, q in quantisers.items()},
    )
    yield "t1", {"HOPE": first_level("prototypes_per_frame", (10, 30, 50))}
    yield "z2", {"HOPE": second_level("dataset_nonzeros", (1, 2, 3, 5))}
    yield "beta", {"HOPE": second_level("softness", (0, 1, 3, 10, 30))}
    yield "lambda_s", {"HOPE": first_level("spatial_weight", (0, 1, 3, 10))}
    yield "lambda_t", {"HOPE": second_level("temporal_weight", (0, 0.2, 1, 2, 5))}
    row("seed", "HOPE", *(f"{seed}: {value:.3f}" for seed, value in second_level("seed", range(4)).items()))


if __name__ == "__main__":
    figure = matplotlib.figure.Figure((12, 9), layout="constrained")
    for axes, (label, curves) in zip(figure.subplots(3, 3).flat, list(figures()), strict=True):
        for name, curve in curves.items():
            row(label, name, *(f"{x}: {y:.3f}" for x, y in curve.items()))
            axes.plot(list(curve), list(curve.values()), "o-", label=name)
        axes.set(xlabel=label, ylabel="frames mAP")
        axes.legend()
    figure.savefig(inputs.scratch("hope-paper.png"), dpi=80)
