"""One vector for each 16-pixel cell: three layers of the network, and the colour that it neglects."""

import cv2
import numpy as np

from hopenb._dense import dots, unit
from hopenb.vision.constants import constants
from hopenb.vision.network import Maps, steps

_LAYER_WEIGHTS = {"conv3_3": 0.7, "conv4_3": 1.0, "conv5_3": 0.35}
_CHROMA_BINS = np.linspace(-1, 1, 5, dtype=np.float32)[:, None, None]
_SAMPLES = 4  # Colour samples to a cell's side


def layer_features(maps: Maps) -> np.ndarray:
    """The square roots of each layer's activations, at its weight: (cells, 1280)."""
    pool3 = np.maximum(maps.pool3[::2], maps.pool3[1::2])
    layers = np.maximum(pool3[:, ::2], pool3[:, 1::2]), maps.pool4, maps.conv5
    parts = []
    for layer, (name, weight) in zip(layers, _LAYER_WEIGHTS.items(), strict=True):
        values = layer.reshape(-1, layer.shape[2]) * steps(name)
        values *= weight**2 / np.maximum(values.sum(axis=1, keepdims=True), 1e-20)
        parts.append(np.sqrt(values, out=values))
    return np.hstack(parts)


def colour_features(maps: Maps) -> np.ndarray:
    """The square root of a soft histogram of chromaticity, which brightness leaves alone: (cells, 25)."""
    rows, columns = maps.conv5.shape[:2]
    samples = cv2.resize(maps.rgb, (columns * _SAMPLES, rows * _SAMPLES), interpolation=cv2.INTER_AREA)
    by_cell = samples.reshape(rows, _SAMPLES, columns, _SAMPLES, 3).transpose(4, 1, 3, 0, 2)
    red, green, blue = by_cell.reshape(3, _SAMPLES**2, -1) + np.float32(16)  # Keeps dark noise grey.
    total = red + green + blue
    axes = np.tanh(5 * (red - green) / total), np.tanh(3 * (red + green - 2 * blue) / total)
    first, second = (np.maximum(1 - 2 * np.abs(axis - _CHROMA_BINS), 0) for axis in axes)
    return np.sqrt(np.einsum("asc,bsc->abc", first, second).reshape(-1, rows * columns).T / _SAMPLES**2)


def cell_features(maps: Maps) -> np.ndarray:
    """(rows, columns, 128), rotated so that the signs alone keep the angles between cells."""
    fixed = constants()
    layers = unit(dots(layer_features(maps) - fixed["cells.mean"], fixed["cells.whitening"]))
    colours = dots(colour_features(maps) - fixed["colours.mean"], fixed["colours.whitening"])
    return dots(np.hstack([layers, colours]), fixed["cells.rotation"]).reshape(*maps.conv5.shape[:2], -1)
