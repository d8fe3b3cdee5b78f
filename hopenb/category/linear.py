"""Ridge regression and PCA, solved on whichever side of the data is smaller."""

from typing import NamedTuple

import numpy as np

from hopenb._dense import dots


class Projection(NamedTuple):
    mean: np.ndarray  # (d,)
    axes: np.ndarray  # (k, d)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return dots(rows - self.mean, self.axes)

    def then(self, matrix: np.ndarray) -> "Projection":
        """Followed by `matrix` (j, k)."""
        return Projection(self.mean, (matrix @ self.axes).astype(np.float32))


def _gram(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    mean = rows.mean(axis=0, dtype=np.float32)
    centred = (rows - mean).astype(np.float32, copy=False)
    return (
        mean,
        centred,
        (centred @ centred.T if len(rows) < rows.shape[1] else centred.T @ centred).astype(np.float64),
    )


def ridge(rows: np.ndarray, targets: np.ndarray, strength: float) -> Projection:
    """Predicts `targets` (n, k) less their mean. `strength` is a share of the rows' total variance."""
    mean, centred, gram = _gram(rows)
    gram[np.diag_indices_from(gram)] += strength * np.trace(gram) + 1e-6
    targets = (targets - targets.mean(axis=0)).astype(np.float32)
    if len(rows) < rows.shape[1]:
        return Projection(mean, np.linalg.solve(gram, targets).T.astype(np.float32) @ centred)
    return Projection(mean, np.linalg.solve(gram, centred.T @ targets).T.astype(np.float32))


def principal_axes(rows: np.ndarray, count: int) -> Projection:
    """Up to `count` unit axes, the strongest first."""
    mean, centred, gram = _gram(rows)
    variances, vectors = np.linalg.eigh(gram)
    count = min(count, max(int((variances > 1e-6 * variances[-1]).sum()), 1))
    axes = vectors.T[::-1][:count].astype(np.float32)
    if len(rows) < rows.shape[1]:
        axes = axes @ centred / np.sqrt(variances[::-1][:count, None].clip(1e-12)).astype(np.float32)
    return Projection(mean, axes)
