import numpy as np
import pytest

from hopenb.hope import scan
from hopenb.hope.clustering import spatial_kmeans, temporal_kmeans
from hopenb.hope.coding import Codes, soft_assign
from tests import naive
from tests.test_arithmetic import random_boxes

pytestmark = pytest.mark.usefixtures("both_twins")


def unit_points(rng, count, width=12):
    return naive.unit(rng.normal(size=(count, width))).astype(np.float32)


def assert_same_clustering(found, expected):
    assert found[1].tolist() == expected[1].tolist()
    np.testing.assert_allclose(found[0], expected[0], atol=1e-5)


@pytest.mark.parametrize("weight", [0, 3])
@pytest.mark.parametrize("count", [1, 4, 70])
def test_spatial_kmeans_follows_equation_4(rng, weight, count):
    points, boxes, seeds = unit_points(rng, count), random_boxes(rng, count), np.arange(min(count, 8))
    overlap = np.array([[naive.iou(a, b) for b in boxes] for a in boxes])
    expected = naive.constrained_kmeans(points, seeds, overlap, weight, 20)
    assert_same_clustering(spatial_kmeans(points, boxes, seeds, weight, 20), expected)


@pytest.mark.parametrize("weight", [0, 2])
def test_temporal_kmeans_follows_equation_7(rng, weight):
    points, chunks, seeds = unit_points(rng, 90), rng.choice([3, 8, 40], 90), np.arange(9)
    expected = naive.constrained_kmeans(points, seeds, chunks[:, None] == chunks, weight, 10)
    assert_same_clustering(temporal_kmeans(points, chunks, seeds, weight, 10), expected)


def test_an_empty_cluster_is_dropped(rng):
    points, seeds = unit_points(rng, 20), np.array([0, 0, 1, 1, 2])
    found = temporal_kmeans(points, np.zeros(20), seeds, 2, 5)
    assert len(found[0]) == 3
    assert_same_clustering(found, naive.constrained_kmeans(points, seeds, np.ones((20, 20)), 2, 5))


@pytest.mark.parametrize(("prototypes", "z", "beta"), [(9, 3, 3), (2, 3, 3), (1, 1, 3), (9, 5, 0), (9, 3, 50)])
def test_soft_assignment_follows_equation_5(rng, prototypes, z, beta):
    points, centres = unit_points(rng, 50), unit_points(rng, prototypes)
    codes = soft_assign(points, centres, z, beta)
    assert (codes.weights.sum(axis=1) == 255).all()
    np.testing.assert_allclose(
        naive.dense(codes, prototypes), naive.soft_assign(points, centres, z, beta), atol=1 / 255
    )


@pytest.mark.parametrize("z", [1, 3])
def test_sparse_products_agree_with_dense_ones(rng, z):
    flat = soft_assign(unit_points(rng, 35), unit_points(rng, 9), z, 3)
    codes = Codes(*(part.reshape(7, 5, z) for part in flat))
    shared, own = rng.uniform(-1, 0.2, 9), rng.uniform(-1, 1, (7, 9))
    matrix = naive.dense(codes, 9)
    np.testing.assert_allclose(scan.frame_maxima(shared, codes), (matrix @ shared).max(axis=1), atol=1e-5)
    np.testing.assert_allclose(scan.frame_rows(shared, codes), matrix @ shared, atol=1e-5)
    np.testing.assert_allclose(scan.frame_rows(own, codes), np.einsum("nrk,nk->nr", matrix, own), atol=1e-5)
