"""Slow, obvious oracles, written from the papers' equations."""

import itertools

import numpy as np


def unit(x):
    return x / np.maximum(np.linalg.norm(x, axis=-1, keepdims=True), 1e-20)


def iou(a, b):
    shared = max(min(a[2], b[2]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0)
    return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared)


def suppress(boxes, max_overlap):
    kept = []
    for i, box in enumerate(boxes):
        if all(iou(box, boxes[j]) <= max_overlap for j in kept):
            kept.append(i)
    return kept


def constrained_kmeans(points, seeds, affinity, weight, iterations):
    """Eq. 4 and 7: both add `weight` times a point's mean affinity with a cluster's members."""
    prototypes, clusters = points[seeds], None
    for _ in range(iterations):
        scores = points @ prototypes.T
        if clusters is not None:
            scores = scores + weight * np.column_stack([affinity[:, members].mean(axis=1) for members in clusters])
        labels = scores.argmax(axis=1)
        clusters = [labels == k for k in np.unique(labels)]
        prototypes = unit(np.array([points[members].sum(axis=0) for members in clusters]))
    return prototypes, np.argmax(clusters, axis=0)


def soft_assign(points, prototypes, z, beta):
    """Eq. 5, as a dense matrix."""
    codes = np.zeros((len(points), len(prototypes)))
    for code, cosines in zip(codes, points @ prototypes.T, strict=True):
        nearest = np.argsort(-cosines, kind="stable")[:z]
        code[nearest] = np.exp(beta * cosines[nearest])
    return codes / codes.sum(axis=1, keepdims=True)


def dense(codes, columns):
    return (np.eye(columns)[codes.indices] * codes.weights[..., None] / 255).sum(axis=-2)


def edge_box_score(contours, strength, box):
    x1, y1, x2, y2 = map(int, box)
    left, top, right, bottom = contours.extents
    contained = contours.masses[(left >= x1) & (top >= y1) & (right <= x2) & (bottom <= y2)].sum(dtype=float)
    dx, dy = (x2 - x1) // 4, (y2 - y1) // 4
    return (contained - strength[y1 + dy : y2 - dy, x1 + dx : x2 - dx].sum(dtype=float)) / (x2 - x1 + y2 - y1) ** 1.5


def contained_mass(extents, masses, links, box):
    """Edge Boxes' Eq. 2: each group inside, less its strongest chain (weakest link) to one that is not."""
    chains = np.eye(len(masses))
    for (a, b), affinity in links.items():
        chains[a, b] = chains[b, a] = affinity
    for k in range(len(masses)):
        chains = np.maximum(chains, np.minimum(chains[:, [k]], chains[[k]]))
    inside = (extents[:, :2] >= box[:2]).all(axis=1) & (extents[:, 2:] <= box[2:]).all(axis=1)
    return (masses * (1 - chains[:, ~inside].max(axis=1, initial=0))).sum()


def ternary(vectors):
    """The signs of the stronger half, scaled so that a dot product with signs is a cosine."""
    return np.sign(vectors) * (np.abs(vectors) > np.median(np.abs(vectors), axis=-1, keepdims=True)) / 64


def halve(signs):
    rows, columns = signs.shape[0] // 2, signs.shape[1] // 2
    blocks = signs[: 2 * rows, : 2 * columns].reshape(rows, 2, columns, 2, -1)
    return np.sign(blocks.sum(axis=(1, 3)) + 0.5 * blocks[:, 0, :, 0])


def placement_scores(signs, template, weights, move_cost):
    """The weighted mean cosine of each placement, by its top-left cell. Outside the frame, cosines are 0."""
    rows, columns = signs.shape[:2]
    height, width = weights.shape
    cosines = np.einsum("ijd,yxd->ijyx", ternary(template), signs)

    def cell(i, j, y, x):
        return max(
            (cosines[i, j, y + v, x + u] if 0 <= y + v < rows and 0 <= x + u < columns else 0)
            - move_cost * (abs(u) + abs(v))
            for v, u in itertools.product((-1, 0, 1), repeat=2)
        )

    return {
        (y, x): sum(weights[i, j] * cell(i, j, y + i, x + j) for i, j in np.ndindex(height, width)) / weights.sum()
        for y in range(-(height // 4), rows - height + height // 4 + 1)
        for x in range(-(width // 4), columns - width + width // 4 + 1)
    }


def greedy_attributes(graph, count, sharing, diversity):
    """Each column of A as the top eigenvector of Eq. 1's quadratic form, solved afresh."""
    n = len(graph)
    form = n * np.eye(n) - 1 - sharing * (np.diag(graph.sum(axis=1)) - graph) - 1e6
    mapping = np.zeros((n, 0))
    for _ in range(count):
        mapping = np.column_stack([mapping, np.linalg.eigh(form - diversity * mapping @ mapping.T)[1][:, -1]])
    return mapping


def fisher_vector(points, priors, centres, deviations):
    z = (points[:, None] - centres) / deviations
    shares = priors * np.exp(-(z**2).sum(axis=2) / 2) / deviations.prod(axis=1)
    shares = (shares / shares.sum(axis=1, keepdims=True))[..., None]
    gradients = np.hstack([(shares * z).sum(axis=0), (shares * (z**2 - 1)).sum(axis=0) / np.sqrt(2)])
    vector = (gradients / np.sqrt(priors)[:, None]).ravel()
    return unit(np.sign(vector) * np.sqrt(np.abs(vector)))
