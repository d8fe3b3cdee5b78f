import numpy as np
import pytest

from hopenb._boxes import WHOLE
from hopenb.matching import bits, gist
from hopenb.matching.matcher import Placements
from hopenb.matching.sliding import MOVE_COST, Cells, Limits, Packed, best_placements
from hopenb.matching.templates import Rendering
from tests import naive

pytestmark = pytest.mark.usefixtures("both_twins")


def as_cells(frames):
    codes = np.zeros((len(frames), 200, 2), np.uint64)
    for row, signs in zip(codes, frames, strict=True):
        row[: signs[..., 0].size] = bits.pack(signs > 0).reshape(-1, 2)
    return Cells(codes, np.array([signs.shape[:2] for signs in frames]))


def as_packed(template, weights, level=0):
    return Packed(bits.ternary(template.reshape(-1, 128)), weights.ravel(), np.array([[0, *weights.shape, level]]))


@pytest.mark.parametrize(
    ("shape", "level"), [((1, 1), 0), ((2, 3), 0), ((5, 4), 0), ((1, 8), 0), ((4, 2), 1), ((1, 1), 2)]
)
def test_the_matcher_agrees_with_a_float_oracle(rng, shape, level):
    frames = [np.sign(rng.normal(size=(*grid, 128))) for grid in [(9, 11), (4, 20), (13, 4), (1, 1)]]
    template, weights = rng.normal(size=(*shape, 128)), rng.integers(1, 65, shape, np.int32)
    found = best_placements(as_cells(frames), as_packed(template, weights, level), Limits.within([WHOLE] * 4))
    for signs, (score, x, y) in zip(frames, found[:, 0], strict=True):
        rows, columns = signs.shape[:2]
        for _ in range(level):
            signs = naive.halve(signs) if min(signs.shape) > 1 else signs[:0, :0]
        expected = naive.placement_scores(signs, template, weights, MOVE_COST / bits.CHANCE)
        assert score == pytest.approx(max(expected.values(), default=-np.inf), abs=1e-5)
        if expected:
            corner = np.array([y * rows, x * columns]) / 2**level - np.array(shape) / 2
            best = [place for place, value in expected.items() if value > score - 1e-5]
            assert np.abs(best - corner).max(axis=1).min() <= 0.5 + 1e-4


def test_regions_and_taken_boxes_limit_placements(rng):
    signs, template = np.sign(rng.normal(size=(10, 20, 128))), rng.normal(size=(2, 2, 128))
    signs[2:4, 2:4] = signs[6:8, 14:16] = np.sign(template)
    cells, packed = as_cells([signs]), as_packed(template, np.ones((2, 2), np.int32))
    first_taken = Limits(np.array([WHOLE], np.float32), np.array([[[0.1, 0.2, 0.2, 0.4]]], np.float32))
    for limits in (Limits.within([(0.5, 0, 1, 1)]), first_taken):
        np.testing.assert_allclose(best_placements(cells, packed, limits)[0, 0], [1, 0.75, 0.7], atol=0.01)


def test_only_boxes_that_agree_with_the_best_vote():
    boxes = np.array([[[0, 0, 0.2, 0.2], [0, 0, 0.3, 0.3], [0.6, 0.6, 1, 1]]])
    voted = Placements(np.array([[5.0, 5.0, 4.9]]), boxes).vote()
    np.testing.assert_allclose(voted.boxes, [[0, 0, 0.25, 0.25]], atol=1e-6)


def test_the_gist_scan_agrees_with_a_float_oracle(rng):
    signs, probes = np.sign(rng.normal(size=(300, 32, 128))), rng.normal(size=(32, 128))
    zones, weights = rng.choice([1, 1 << 15], (300, 32)).astype(np.uint16), rng.normal(size=(4, 33)).astype(np.float32)
    scanner, gists = gist.Probes(bits.ternary(probes), weights), gist.Gists(bits.pack(signs > 0), zones)
    for region, allowed in ((WHOLE, zones > 0), ((0, 0, 0.2, 0.2), zones == 1)):
        cosines = np.where(allowed[..., None], signs @ naive.ternary(probes).T, 0).max(axis=1).clip(0)
        expected = (32 * (1 - cosines) @ weights[:, :32].T + weights[:, 32]).max(axis=1)
        np.testing.assert_allclose(scanner.scan(gists, region), expected, atol=1e-2)


def test_a_small_object_earns_a_place_in_the_gist(rng):
    frames = rng.normal(size=(20, 1, 1, 128)) + 0.5 * rng.normal(size=(20, 12, 12, 128))
    frames[7, 5:7, 5:7] = thing = rng.normal(size=(2, 2, 128))
    gists = gist.Gists(*map(np.array, zip(*map(gist.encode, frames), strict=True)))
    assert gist.Probes.calibrated([Rendering(thing, np.ones((2, 2)))], gists).scan(gists).argmax() == 7
