import cv2
import numpy as np
import pytest

from hopenb._boxes import iou
from hopenb.vision import edges, proposals
from tests import naive
from tests.scenes import paste, patch, photo


@pytest.fixture
def small():
    return edges.thin_edges(photo("astronaut", (96, 72)))


def test_strength_and_direction_come_from_the_steepest_channel(small):
    smooth = cv2.GaussianBlur(photo("astronaut", (96, 72)), (0, 0), 1.5)
    dx, dy = (cv2.Sobel(smooth, cv2.CV_64F, *order) for order in ((1, 0), (0, 1)))
    y, x = np.nonzero(small[0])
    steepest = (dx**2 + dy**2)[y, x].argmax(axis=1)
    dx, dy = dx[y, x, steepest], dy[y, x, steepest]
    np.testing.assert_allclose(small[0][y, x], np.hypot(dx, dy), rtol=1e-5)
    np.testing.assert_allclose(np.cos(small[1][y, x]) * dx + np.sin(small[1][y, x]) * dy, 0, atol=1e-3)


def test_groups_partition_the_edges_into_connected_curves(small):
    labels, count = edges._group(*small)
    moments, extents = np.zeros((count, 5)), np.tile([96, 72, 0, 0], (count, 1))
    pairs = set(map(tuple, edges._survey(labels, *small, moments, extents).tolist()))
    assert ((labels > 0) == (small[0] > 0)).all()
    expected = set()
    for group in range(count):
        mask = (labels == group + 1).astype(np.uint8)
        x, y, width, height = cv2.boundingRect(mask)
        assert cv2.connectedComponents(mask)[0] == 2
        assert extents[group].tolist() == [x, y, x + width, y + height]
        assert moments[group, 0] == pytest.approx(small[0][mask > 0].sum(), rel=1e-4)
        near = np.unique(labels[cv2.dilate(mask, np.ones((5, 5))) > 0]) - 1
        expected |= {(group, other) for other in near.tolist() if other > group}
    assert pairs == expected


def test_nested_contours_discount_groups_by_their_chains(rng):
    corners = rng.integers(0, 30, (25, 2))
    extents, masses = np.hstack([corners, corners + rng.integers(1, 9, (25, 2))]), rng.uniform(1, 5, 25)
    pairs = np.unique(np.sort([rng.choice(25, 2, replace=False) for _ in range(30)]), axis=0)
    affinities = np.sort(rng.uniform(size=len(pairs)))[::-1].copy()
    nodes = np.empty((50, 5), np.float32)
    nodes = nodes[: edges._nest(pairs, affinities, extents.copy(), masses.copy(), nodes)]
    for box in np.hstack([rng.integers(0, 8, (20, 2)), rng.integers(25, 40, (20, 2))]):
        inside = (nodes[:, :2] >= box[:2]).all(axis=1) & (nodes[:, 2:4] <= box[2:]).all(axis=1)
        expected = naive.contained_mass(extents, masses, dict(zip(map(tuple, pairs), affinities, strict=True)), box)
        assert nodes[inside, 4].sum() == pytest.approx(expected, abs=1e-3)


@pytest.mark.usefixtures("both_twins")
def test_sliding_and_refining_give_each_box_its_score(small):
    contours, integral = edges.contours(*small), cv2.integral(small[0], sdepth=cv2.CV_64F)
    windows = proposals._windows(contours, integral)[::5].copy()
    refined = windows.copy()
    proposals._refine(contours, integral, refined)
    assert (refined[:, 4] >= windows[:, 4]).all()
    assert (refined[:, 4] > windows[:, 4]).any()
    for box in [*windows, *refined]:
        assert box[4] == pytest.approx(naive.edge_box_score(contours, small[0], box[:4]), abs=0.01)


@pytest.mark.parametrize("propose", [proposals.edge_boxes, proposals.selective_search])
def test_an_object_is_proposed(propose):
    boxes = propose(paste("rocket", (patch(), (100, 60, 220, 180))))
    assert iou(boxes * [640, 480, 640, 480], np.array([100, 60, 220, 180])).max() > 0.7
    assert ((boxes >= 0) & (boxes <= 1)).all()


@pytest.mark.parametrize("shape", [(480, 640), (16, 16), (16, 1600)])
def test_a_blank_frame_proposes_itself(shape):
    assert proposals.edge_boxes(np.zeros((*shape, 3), np.uint8)).tolist() == [[0, 0, 1, 1]]
