"""What a category's classifiers see of a region. Boxes are in shares of the picture."""

import cv2
import numpy as np

from hopenb._dense import unit
from hopenb.vision.network import Maps
from hopenb.vision.regions import mean_features, raw_features

_COLOUR_BINS = np.array([8, 15, 15])  # Brightness, red against green, yellow against blue
_SAMPLES = 64  # To a region's side
_WINDOW = np.outer(*[np.sin(np.pi * (np.arange(_SAMPLES) + 0.5) / _SAMPLES) ** 0.2] * 2).ravel()


def crop(rgb: np.ndarray, box: np.ndarray) -> np.ndarray:
    x1, y1, x2, y2 = box * np.tile(rgb.shape[1::-1], 2)
    return rgb[int(y1) : int(np.ceil(y2)), int(x1) : int(np.ceil(x2))]


def colour_histogram(rgb: np.ndarray) -> np.ndarray:
    """The square root of a soft histogram. Its bins are finest near grey, where most paints and fabrics lie."""
    red, green, blue = cv2.resize(rgb, (_SAMPLES, _SAMPLES)).reshape(-1, 3).T.astype(np.float32)
    chroma = np.arcsinh(np.stack([red - green, (red + green) / 2 - blue]) / 2) / np.arcsinh(80)
    shares = np.vstack([(red + green + blue) / 765, (chroma + 1) / 2]).clip(0, 0.9999)
    fractions, lower = np.modf(shares * (_COLOUR_BINS[:, None] - 1))
    corners = np.array(list(np.ndindex(2, 2, 2))).T[..., None]
    bins = np.ravel_multi_index(tuple(lower.astype(int)[:, None] + corners), tuple(_COLOUR_BINS))
    weights = np.where(corners, fractions[:, None], 1 - fractions[:, None]).prod(axis=0) * _WINDOW
    return unit(np.sqrt(np.bincount(bins.ravel(), weights.ravel(), _COLOUR_BINS.prod())))


def vgg_appearance(maps: Maps, boxes: np.ndarray) -> np.ndarray:
    """Texture and colour, which a change of viewpoint spares, weigh more than the late layers' shapes."""
    return np.hstack(
        [
            4 * mean_features(maps.pool3, "conv3_3", boxes),
            3 * mean_features(maps.pool4, "conv4_3", boxes),
            1.5 * mean_features(maps.conv5, "conv5_3", boxes),
            np.array([colour_histogram(crop(maps.rgb, box)) for box in boxes]),
        ]
    )


def membership_features(maps: Maps, boxes: np.ndarray) -> np.ndarray:
    """For the category classifier; cheap enough for every proposal."""
    means = mean_features(maps.conv5, "conv5_3", boxes), mean_features(maps.pool4, "conv4_3", boxes)
    return np.hstack([raw_features(maps.conv5, boxes), *means])
