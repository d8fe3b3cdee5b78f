"""Training samples: each picture as it is, and set among the negatives as an index would meet it."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from hopenb._boxes import WHOLE, iou
from hopenb.category.features import membership_features
from hopenb.category.fisher import Vocabulary
from hopenb.category.model import appearance
from hopenb.media.files import Media
from hopenb.media.frames import frame_at
from hopenb.vision.network import STRIDE, feature_maps
from hopenb.vision.proposals import edge_boxes
from hopenb.vision.regions import fc7_features
from hopenb.vision.resizing import render, resize, working_size
from hopenb.vision.subject import Subject, cut_out

_PLAIN_SIDES = 192, 448  # Pixels; drawn evenly on a log scale
_PASTED_SIDES = 112, 288
_MARGIN = 2  # Cells around a pasted object
_PROPOSAL_ERROR = 0.06  # Of a box's sides
_NEAR_MISSES = 0.1, 0.2, 0.2, 0.3, 0.4
_NEGATIVE_BOXES = 30


class Samples(NamedTuple):
    appearance: np.ndarray  # (views, d); the first is the picture as it is
    deep: np.ndarray  # (k, 4096)
    membership: np.ndarray  # (boxes, 1536)
    overlaps: np.ndarray  # (boxes,): each one's IoU with the object


def _photo(path: Path) -> np.ndarray:
    return frame_at(Media(path, str(path)), None, lambda size: working_size(size, 480)).rgb


def of_negative(path: Path) -> Samples:
    maps = feature_maps(_photo(path))
    boxes = edge_boxes(maps.rgb)
    boxes = boxes[:: -(-len(boxes) // _NEGATIVE_BOXES)]
    return Samples(
        np.empty(0),
        fc7_features(maps.conv5, boxes[:2]),
        membership_features(maps, boxes),
        np.zeros(len(boxes)),
    )


def of_instance(path: Path, seed: int, negatives: list[Path], vocabulary: Vocabulary | None) -> Samples:
    rng, subject, whole = np.random.default_rng(seed), cut_out(path), np.array(WHOLE)
    scenes = [(render(subject.rgb, _side(_PLAIN_SIDES, rng), margin=0), whole, whole)]
    if negatives:
        scene, box = _pasted(subject, _photo(negatives[rng.integers(len(negatives))]), rng)
        scenes.append((feature_maps(scene), box, _shaken(box, _PROPOSAL_ERROR, 1, rng)[0]))
    views, members, overlaps = [], [], []
    for maps, box, proposal in scenes:
        boxes = np.vstack([box, *(_shaken(box, spread, 1, rng) for spread in _NEAR_MISSES), _detail(box, rng)])
        views.append(
            appearance(
                maps,
                np.vstack([proposal, _shaken(box, 2 * _PROPOSAL_ERROR, 1, rng)])[: 1 if vocabulary else 2],
                vocabulary,
            )
        )
        members.append(membership_features(maps, boxes))
        overlaps.append(iou(boxes, box))
    return Samples(
        np.vstack(views),
        fc7_features(scenes[0][0].conv5, whole[None]),
        np.vstack(members),
        np.hstack(overlaps),
    )


def _side(limits: tuple[int, int], rng: np.random.Generator) -> int:
    return int(np.exp(rng.uniform(*np.log(limits))))


def _shaken(box: np.ndarray, spread: float, count: int, rng: np.random.Generator) -> np.ndarray:
    return (box + rng.normal(0, spread, (count, 4)).clip(-0.45, 0.45) * np.tile(box[2:] - box[:2], 2)).clip(0, 1)


def _detail(box: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A small part of the box, which the classifier must not take for a whole object."""
    sides = box[2:] - box[:2]
    size = sides * rng.uniform(0.1, 0.5, 2)
    corner = box[:2] + (sides - size) * rng.uniform(size=2)
    return np.append(corner, corner + size)


def _silhouette(subject: Subject) -> np.ndarray:
    """Alpha, less the white of a studio backdrop that reaches the border."""
    white = np.pad(subject.rgb.min(axis=2) > 243, 1, constant_values=True).astype(np.uint8)
    areas = cv2.connectedComponents(white, connectivity=4)[1]
    return cv2.erode(subject.alpha * (areas != areas[0, 0])[1:-1, 1:-1], np.ones((3, 3), np.uint8))


def _pasted(subject: Subject, photo: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A piece of the photo with the object in its middle, and the object's box."""
    size = np.array(subject.rgb.shape[1::-1])
    size = np.ceil(size * _side(_PASTED_SIDES, rng) / np.sqrt(size.prod())).astype(int)
    canvas = (-(-size // STRIDE) + 2 * _MARGIN) * STRIDE
    if (zoom := (canvas / photo.shape[1::-1]).max()) > 1:
        photo = resize(photo, tuple(np.ceil(np.multiply(photo.shape[1::-1], zoom)).astype(int)))
    x, y = rng.integers(photo.shape[1::-1] - canvas + 1)
    scene = photo[y : y + canvas[1], x : x + canvas[0]].copy()
    (x1, y1), (x2, y2) = (canvas - size) // 2, (canvas - size) // 2 + size
    alpha = resize(_silhouette(subject), tuple(size))[..., None] / 255
    scene[y1:y2, x1:x2] = alpha * resize(subject.rgb, tuple(size)) + (1 - alpha) * scene[y1:y2, x1:x2]
    return scene, np.array([x1, y1, x2, y2]) / np.tile(canvas, 2)
