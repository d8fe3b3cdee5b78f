"""The instance-attribute mapping A (n, k): learned (Eq. 1 and 2), or random."""

import numpy as np

from hopenb._dense import unit

_NEIGHBOURS = 60  # The paper's, for 300 instances; fewer instances get a fifth of their number.
SHARING = 1.0  # lambda, in units of n over the graph's mean degree
DIVERSITY = 1.0  # gamma, in units of n


def neighbour_graph(features: np.ndarray, instances: np.ndarray) -> np.ndarray:
    """S: which instances are among each other's nearest, by the mean cosine between their pictures."""
    pictures = unit(features)
    means = np.array([pictures[instances == instance].mean(axis=0) for instance in range(instances.max() + 1)])
    similarity = means @ means.T
    np.fill_diagonal(similarity, -np.inf)
    near = np.zeros(similarity.shape, bool)
    count = min(_NEIGHBOURS, max(len(means) // 5, 1))
    np.put_along_axis(near, np.argsort(-similarity, axis=1)[:, :count], True, axis=1)
    return near & near.T


def learned_mapping(
    graph: np.ndarray, count: int, sharing: float = SHARING, diversity: float = DIVERSITY
) -> np.ndarray:
    """Maximise Eq. 1 a column at a time.

    With L the graph's Laplacian, the next column is the top eigenvector of nI - 11' - lambda L - gamma AA'.
    Each column is an eigenvector of the first three terms, so taking it only lowers its own eigenvalue.
    """
    n, degrees = len(graph), graph.sum(axis=1)
    laplacian = np.diag(degrees) - graph
    values, vectors = np.linalg.eigh(n * np.eye(n) - 1 - sharing * n / max(degrees.mean(), 1) * laplacian)
    values[np.abs(vectors.sum(axis=0)).argmax()] = -np.inf  # The constant column tells no instances apart.
    columns = []
    for _ in range(count):
        columns.append(best := values.argmax())
        values[best] -= diversity * n
    return vectors[:, columns]


def random_mapping(instances: int, count: int, seed: int = 0) -> np.ndarray:
    """Each attribute splits the instances into two random halves."""
    halves = np.where(np.arange(instances) % 2, 1.0, -1.0)
    return np.random.default_rng(seed).permuted(np.tile(halves[:, None], count), axis=0)
