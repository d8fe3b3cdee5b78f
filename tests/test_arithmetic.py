import numpy as np
import pytest

from hopenb import _boxes, _dense
from tests import naive

pytestmark = pytest.mark.usefixtures("both_twins")


def random_boxes(rng, count):
    corners = rng.uniform(0, 60, (count, 2))
    return np.hstack([corners, corners + rng.uniform(5, 40, (count, 2))]).astype(np.float32)


@pytest.mark.parametrize(("rows", "columns", "width"), [(0, 3, 4), (1, 1, 1), (5, 7, 3), (70, 9, 33)])
def test_products_agree_with_numpy(rng, rows, columns, width):
    left, right = rng.normal(size=(rows, width)), rng.normal(size=(columns, width))
    np.testing.assert_allclose(_dense.dots(left, right), left @ right.T, atol=1e-4)
    np.testing.assert_allclose(_dense.byte_dots(*_dense.to_bytes(left), right[0]), left @ right[0], atol=0.15)


def test_best_first_is_a_stable_sort(rng):
    scores = rng.integers(0, 5, 40).astype(float)
    for count in (0, 1, 17, 40, 99):
        assert _dense.best_first(scores, count).tolist() == np.argsort(-scores, kind="stable")[:count].tolist()


def test_overlaps_and_suppression(rng):
    boxes = random_boxes(rng, 40)
    expected = [[naive.iou(a, b) for b in boxes] for a in boxes]
    np.testing.assert_allclose(_boxes.overlaps(boxes), expected, atol=1e-5)
    np.testing.assert_allclose(_boxes.iou(boxes[:, None], boxes), expected, atol=1e-5)
    assert _boxes.suppress(boxes, 0.2, 9).tolist() == naive.suppress(boxes, 0.2)[:9]
