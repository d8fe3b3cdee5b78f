"""The paper's representation: Fisher vectors of densely sampled RGB-SIFT."""

import warnings
from typing import NamedTuple

import cv2
import numpy as np

from hopenb._dense import dots, unit
from hopenb.category.features import crop
from hopenb.category.linear import Projection, principal_axes
from hopenb.vision.resizing import resize

COMPONENTS, DIMENSIONS = 256, 80  # 2 x 256 x 80 gives the paper's 40,960 values.
_SIDE = 128  # A region is seen at this geometric mean of its sides.
_BIN_SIZES = (4, 8)  # Pixels to a side of one of a descriptor's 4 x 4 bins, and the step between descriptors
_ORIENTATIONS = 8


def dense_rgb_sift(rgb: np.ndarray) -> np.ndarray:
    """RootSIFT of each colour channel, side by side: (n, 384)."""
    scale = _SIDE / np.sqrt(rgb.shape[0] * rgb.shape[1])
    picture = resize(rgb, (max(round(rgb.shape[1] * scale), 32), max(round(rgb.shape[0] * scale), 32))).astype(
        np.float32
    )
    descriptors = []
    for size in _BIN_SIZES:
        smooth = cv2.GaussianBlur(picture, (0, 0), size / 6)
        length, angle = cv2.cartToPolar(cv2.Sobel(smooth, -1, 1, 0, ksize=1), cv2.Sobel(smooth, -1, 0, 1, ksize=1))
        apart = np.abs(
            angle * np.float32(_ORIENTATIONS / (2 * np.pi))
            - np.arange(_ORIENTATIONS, dtype=np.float32)[:, None, None, None]
        )
        votes = length * np.maximum(1 - np.minimum(apart, _ORIENTATIONS - apart), 0)
        tent = np.bartlett(2 * size + 1)
        bins = np.stack([cv2.sepFilter2D(v, -1, tent, tent)[size // 2 :: size, size // 2 :: size] for v in votes], -1)
        windows = np.lib.stride_tricks.sliding_window_view(bins, (4, 4), axis=(0, 1)).reshape(-1, 3, 128)
        descriptors.append(unit(np.sqrt(np.minimum(unit(windows + 1), 0.2))).reshape(-1, 384))
    return np.vstack(descriptors)


class Vocabulary(NamedTuple):
    """A PCA of local descriptors, and a mixture of Gaussians with diagonal covariances in its space."""

    mean: np.ndarray  # (d,)
    axes: np.ndarray  # (p, d)
    priors: np.ndarray  # (k,)
    centres: np.ndarray  # (k, p)
    deviations: np.ndarray  # (k, p)

    @classmethod
    def fit(cls, descriptors: np.ndarray, dimensions: int = DIMENSIONS, components: int = COMPONENTS) -> "Vocabulary":
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.mixture import GaussianMixture

        reduction = principal_axes(descriptors, dimensions)
        count = min(components, len(descriptors) // 8)
        mixture = GaussianMixture(count, covariance_type="diag", reg_covar=1e-4, max_iter=15, random_state=0)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            mixture.fit(reduction(descriptors).astype(np.float64))
        fitted = mixture.weights_, mixture.means_, np.sqrt(mixture.covariances_)
        return cls(*reduction, *(array.astype(np.float32) for array in fitted))

    def encode(self, descriptors: np.ndarray) -> np.ndarray:
        """The improved Fisher vector: gradients for means and deviations, square-rooted, at unit length."""
        points = Projection(self.mean, self.axes)(descriptors)
        powers, precisions = np.hstack([points, points**2]), self.deviations**-2
        constant = np.log(self.priors) - (np.log(self.deviations) + self.centres**2 * precisions / 2).sum(axis=1)
        evidence = dots(powers, np.hstack([self.centres * precisions, -precisions / 2])) + constant
        shares = np.exp((evidence - evidence.max(axis=1, keepdims=True)).clip(-50))  # Denormals are slow.
        shares /= shares.sum(axis=1, keepdims=True)
        mass = shares.sum(axis=0)[:, None]
        first, second = np.hsplit(dots(shares.T, powers.T), 2)
        by_mean = (first - mass * self.centres) / self.deviations
        by_deviation = ((second - 2 * self.centres * first + mass * self.centres**2) * precisions - mass) / np.sqrt(2)
        vector = (np.hstack([by_mean, by_deviation]) / np.sqrt(self.priors)[:, None]).ravel()
        return unit(np.sign(vector) * np.sqrt(np.abs(vector)))

    def appearance(self, rgb: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        return np.array([self.encode(dense_rgb_sift(crop(rgb, box))) for box in boxes])
