"""One vector for a region, pooled from a frame's maps."""

import numpy as np

from hopenb import _jit
from hopenb._dense import dots, unit
from hopenb._jit import prange
from hopenb.vision.constants import constants
from hopenb.vision.network import run, steps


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


@_jit.serial
def _add_to(totals: np.ndarray, values: np.ndarray) -> None:
    for channel in range(len(totals)):
        totals[channel] += values[channel]


@_jit.parallel
def _sum_pool(layer: np.ndarray, spans: np.ndarray, out: np.ndarray) -> None:
    for i in prange(len(spans)):
        for y in range(spans[i, 1], spans[i, 3]):
            for x in range(spans[i, 0], spans[i, 2]):
                _add_to(out[i], layer[y, x])


def mean_features(layer: np.ndarray, name: str, boxes: np.ndarray) -> np.ndarray:
    """The square root of each channel's mean in each box, at unit length."""
    sums = np.zeros((len(boxes), layer.shape[2]), np.int32)
    _sum_pool(layer, cell_spans(boxes, *layer.shape[:2]), sums)
    return unit(np.sqrt(sums.astype(np.float32) * steps(name)))


def fc7_features(conv5: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Unit fc7 features (n, 4096), from each box max-pooled to 7 x 7."""
    y, x = np.divmod(np.arange(49), 7)
    corners = np.column_stack([x, y, x + 1, y + 1]) / 7
    bins = np.tile(boxes[:, None, :2], 2) + corners * np.tile(boxes[:, None, 2:] - boxes[:, None, :2], 2)
    (fc7,) = run("dense", max_pool(conv5, bins.reshape(-1, 4)).reshape(len(boxes), 1, -1))
    return unit(fc7[:, 0] * steps("fc7"))


def raw_features(conv5: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    return unit(max_pool(conv5, boxes) * steps("conv5_3"))


def whiten(features: np.ndarray) -> np.ndarray:
    return unit(dots(features - constants()["regions.mean"], constants()["regions.whitening"]))


def region_features(conv5: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Whitened, max-pooled conv5_3 (n, 512) at unit length, for boxes in shares of the picture."""
    return whiten(raw_features(conv5, boxes))
