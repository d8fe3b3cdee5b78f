"""One vector for a region: conv5_3, max-pooled and whitened."""

import numpy as np

from hopenb import _jit
from hopenb._dense import dots, unit
from hopenb._jit import prange
from hopenb.vision.constants import constants
from hopenb.vision.network import steps


def cell_spans(boxes: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """Boxes in shares of the picture, as boxes of at least one whole cell."""
    sides = np.array([columns, rows])
    near = np.clip(np.floor(boxes[..., :2] * sides + 0.5), 0, sides - 1)
    far = np.clip(np.floor(boxes[..., 2:] * sides + 0.5), near + 1, sides)
    return np.concatenate([near, far], axis=-1).astype(np.int64)


@_jit.serial
def _raise_to(highest: np.ndarray, values: np.ndarray) -> None:
    for channel in range(len(highest)):
        highest[channel] = max(highest[channel], values[channel])


@_jit.parallel
def _max_pool(layer: np.ndarray, spans: np.ndarray, out: np.ndarray) -> None:
    for i in prange(len(spans)):
        for y in range(spans[i, 1], spans[i, 3]):
            for x in range(spans[i, 0], spans[i, 2]):
                _raise_to(out[i], layer[y, x])


def max_pool(layer: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Each channel's maximum in each box (n, 4) of a uint8 layer."""
    out = np.zeros((len(boxes), layer.shape[2]), np.uint8)
    _max_pool(layer, cell_spans(boxes, *layer.shape[:2]), out)
    return out


def raw_features(conv5: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    return unit(max_pool(conv5, boxes) * steps("conv5_3"))


def whiten(features: np.ndarray) -> np.ndarray:
    return unit(dots(features - constants()["regions.mean"], constants()["regions.whitening"]))


def region_features(conv5: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Unit features (n, 512) for boxes in shares of the picture."""
    return whiten(raw_features(conv5, boxes))
