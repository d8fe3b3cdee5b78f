"""Fit hopenb/vision/constants.safetensors on a folder of unrelated photos.

    python models/calibrate.py PHOTOS

New constants are a new feature space, in which no existing index opens.
"""

import argparse
from pathlib import Path

import numpy as np

from hopenb import _files
from hopenb.indexing.encoder import cell_columns
from hopenb.indexing.settings import Settings
from hopenb.matching.bits import BITS
from hopenb.media.files import Media
from hopenb.media.frames import frame_at
from hopenb.vision import cells, constants, export, network, regions
from hopenb.vision.proposals import edge_boxes
from hopenb.vision.resizing import resize

COLOUR_DIMENSIONS = 8
COLOUR_WEIGHT = 0.35
UNRELATED_FRAMES = 96
KIND = "set of constants"


def activation_steps(photos):
    """Each channel's range over the photos, as the size of one uint8 step."""
    weights = export.fetch_weights()
    session = network.open_session(export.convolutions(weights, slice(None), export.LAYERS, None), 0)
    highest, grids = dict.fromkeys(export.LAYERS, 0), []
    for photo in photos:
        outputs = session.run(None, {"input": resize(photo, (224, 224))[None]})
        highest = {
            name: np.maximum(highest[name], o.max(axis=(0, 1, 2))) for name, o in zip(highest, outputs, strict=True)
        }
        grids.append(outputs[-1].reshape(7, 2, 7, 2, -1).max(axis=(1, 3)).transpose(2, 0, 1).ravel())
    values = np.array(grids)
    for name, layer in (("fc6", "pre_logits.fc1"), ("fc7", "pre_logits.fc2")):
        kernel, bias = export.read_layer(weights, layer)
        values = np.maximum(values @ kernel.reshape(len(bias), -1).T + bias, 0)
        highest[name] = values.max(axis=0)
    # A channel that these photos barely wake gets room for those that do.
    return {f"steps.{name}": np.maximum(top, np.median(top) / 2) / np.float32(255) for name, top in highest.items()}


def whitening(name, samples, dimensions, power, weight=1.0):
    """PCA with each axis divided by its variance to `power`, scaled to a total variance of weight ** 2."""
    samples = np.vstack(samples).astype(np.float64)
    variances, axes = np.linalg.eigh(np.cov(samples.T))
    variances, axes = variances[::-1][:dimensions], axes.T[::-1][:dimensions]
    gains = (variances + 0.01 * variances.mean()) ** -power
    gains *= weight / np.sqrt((variances * gains**2).sum())
    return {
        f"{name}.mean": samples.mean(axis=0).astype(np.float32),
        f"{name}.whitening": (axes * gains[:, None]).astype(np.float16),
    }


def install(arrays):
    _files.save(constants.PATH, KIND, arrays)
    constants.constants.cache_clear()
    constants.fingerprint.cache_clear()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photos", type=Path)
    paths = sorted(parser.parse_args().photos.iterdir())
    photos = [frame_at(Media(path, str(path)), None, Settings().fit).rgb for path in paths]

    arrays = activation_steps(photos)
    install(arrays)
    maps = [network.feature_maps(photo) for photo in photos]
    arrays |= whitening("regions", [regions.raw_features(m.conv5, edge_boxes(m.rgb)) for m in maps], 512, 0.5)
    arrays |= whitening("cells", [cells.layer_features(m)[::3] for m in maps], BITS - COLOUR_DIMENSIONS, 0.25)
    arrays |= whitening("colours", [cells.colour_features(m) for m in maps], COLOUR_DIMENSIONS, 0.25, COLOUR_WEIGHT)
    arrays["cells.rotation"] = np.linalg.qr(np.random.default_rng(0).normal(size=(BITS, BITS)))[0].astype(np.float16)
    install(arrays)

    sample = [cell_columns(m, Settings()) for m in maps[:: len(maps) // UNRELATED_FRAMES][:UNRELATED_FRAMES]]
    install(arrays | {f"unrelated.{name}": np.stack([frame[name] for frame in sample]) for name in sample[0]})
    print(constants.fingerprint())


if __name__ == "__main__":
    main()
