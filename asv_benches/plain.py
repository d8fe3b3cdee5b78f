"""The plain pipeline: float32 VGG-16 at 640 x 480, OpenCV's EdgeBoxes, and NumPy for the rest."""

import av
import cv2
import numpy as np
import scipy.sparse
from PIL import Image

from hopenb import _host
from hopenb._boxes import iou
from hopenb._dense import unit
from hopenb.vision import export, network
from hopenb.vision.constants import constants
from hopenb.vision.edges import thin_edges
from hopenb.vision.regions import cell_spans

from . import inputs


def float_network(outputs=("conv5_3",)):
    return network.open_session(
        export.convolutions(export.fetch_weights(), slice(None), outputs, None), _host.threads()
    )


def network_seconds():
    """P."""
    session, rgb = float_network(), next(inputs.photos(1))
    return inputs.seconds(lambda: session.run(None, {"input": rgb[None]}))


def opencv_edge_boxes(rgb):
    """On the same edge detector as ours, at the area of 480 x 360."""
    scale = np.sqrt(480 * 360 / (rgb.shape[0] * rgb.shape[1]))
    strength, direction = thin_edges(cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
    finder = cv2.ximgproc.createEdgeBoxes(maxBoxes=300)
    found = np.reshape(finder.getBoundingBoxes(strength / strength.max(), (direction + np.pi / 2) % np.pi)[0], (-1, 4))
    return np.hstack([found[:, :2], found[:, :2] + found[:, 2:]]) / np.tile(strength.shape[::-1], 2)


def _kmeans(points, count, bonus_of, iterations):
    prototypes, bonus, labels = points[:: max(len(points) // count, 1)][:count], 0, None
    for _ in range(iterations):
        if np.array_equal(labels, labels := (points @ prototypes.T + bonus).argmax(axis=1)):
            break
        members = (labels[:, None] == np.unique(labels)).astype(np.float32)
        prototypes, bonus = unit(members.T @ points), bonus_of(members / members.sum(axis=0))
    cosines = points @ prototypes.T
    nearest = np.argpartition(-cosines, 2, axis=1)[:, :3]
    weights = np.exp(3 * np.take_along_axis(cosines, nearest, axis=1))
    return prototypes, nearest, weights / weights.sum(axis=1, keepdims=True)


def frames_of(path):
    """A folder's photos, or a video at one frame a second."""
    if path.is_dir():
        yield from (np.asarray(Image.open(photo).convert("RGB")) for photo in sorted(path.iterdir()))
        return
    with av.open(path) as container:
        second = 0
        for frame in container.decode(video=0):
            if frame.time >= second:
                second += 1
                yield frame.to_ndarray(format="rgb24")


def index(frames, session):
    """HOPE's codes for the frames, as one temporal chunk."""
    coded = []
    for rgb in frames:
        rgb = cv2.resize(rgb, (640, 480), interpolation=cv2.INTER_AREA)
        conv5, boxes = session.run(None, {"input": rgb[None]})[0][0], opencv_edge_boxes(rgb)
        pooled = np.array([conv5[y1:y2, x1:x2].max(axis=(0, 1)) for x1, y1, x2, y2 in cell_spans(boxes, 30, 40)])
        features = unit((unit(pooled) - constants()["regions.mean"]) @ constants()["regions.whitening"].T)
        coded.append(_kmeans(features, 30, (3 * iou(boxes[:, None], boxes)).astype(np.float32).__matmul__, 20))
    return coded, _kmeans(np.vstack([prototypes for prototypes, _, _ in coded]), 800, lambda _: 0, 10)


def scipy_scan(codes, prototypes):
    """A function with the sums of `hope.scan.frame_maxima`, in scipy.sparse."""
    frames, rows, z = codes.indices.shape
    parts = codes.weights.ravel() / np.float32(255), codes.indices.ravel().astype(np.int32)
    matrix = scipy.sparse.csr_array(
        (*parts, np.arange(frames * rows + 1, dtype=np.int32) * z), (frames * rows, prototypes)
    )
    return lambda cosines: (matrix @ cosines).reshape(frames, rows).max(axis=1)


def scan_case(frames):
    """The seed index's real codes, repeated to `frames` frames with their prototypes renumbered, and cosines."""
    hope, rng = inputs.indexed("seed", inputs.photo_folder(100))._current().parts[0].hope, np.random.default_rng(0)
    indices, weights = (part[np.arange(frames) % len(hope)] for part in hope.frame_codes)
    indices = ((indices + rng.integers(800, size=(frames, 1, 1))) % 800).astype(np.uint16)
    return hope.frame_codes._make((indices, weights)), rng.uniform(-0.3, 0.6, 800).astype(np.float32)
