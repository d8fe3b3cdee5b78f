import numpy as np
import pytest

from hopenb import ArgumentError, FormatError
from hopenb.hope import Hope, Parameters
from tests import naive
from tests.test_arithmetic import random_boxes

SMALL = Parameters(prototypes_per_frame=6, dataset_prototypes=20)


@pytest.fixture
def frames(rng):
    counts = [25, 3, 1, 25, 14, 25]
    return [rng.normal(size=(count, 7)) for count in counts], [random_boxes(rng, count) for count in counts]


def test_each_scheme_follows_its_equation(frames, rng):
    model, query = Hope.fit(*frames, chunks=2, parameters=SMALL, keep_features=True), naive.unit(rng.normal(size=7))
    h, e = naive.dense(model.proposal_codes(), 6), naive.dense(model.frame_codes, len(model.prototypes))
    s2 = h @ e @ model.prototypes @ query
    expected = {
        "s0": np.array([(naive.unit(features) @ query).max() for features in frames[0]]),
        "s1": (h @ model.arrays["frame_prototypes"] @ query).max(axis=1),
        "s2": s2.max(axis=1),
        "s3": (e @ model.prototypes @ query).max(axis=1),
    }
    for scheme, scores in expected.items():
        found = model.search(query, top=4, scheme=scheme)
        assert found.frames.tolist() == np.argsort(-scores)[:4].tolist()
        np.testing.assert_allclose(found.scores, scores[found.frames], atol=1e-5)
    np.testing.assert_array_equal(found.boxes, model.arrays["boxes"][found.frames, s2[found.frames].argmax(axis=1)])
    np.testing.assert_allclose(model.decode(3) @ query, s2[3], atol=1e-5)


def test_a_saved_model_gives_the_same_matches_and_damage_is_refused(frames, tmp_path):
    model, path = Hope.fit(*frames, chunks=[0, 0, 1, 1, 5, 5], parameters=SMALL), tmp_path / "model"
    model.save(path)
    np.testing.assert_equal(Hope.load(path).search(np.ones(7), 6), model.search(np.ones(7), 6))
    path.write_bytes(path.read_bytes()[:-1] + b"\xff")
    with pytest.raises(FormatError, match="model: damaged"):
        Hope.load(path)


def test_one_blank_frame_is_searchable():
    found = Hope.fit([np.zeros((1, 4))], [[[0, 0, 9, 9]]]).search(np.ones(4))
    assert (found.frames.tolist(), found.scores.tolist(), found.boxes.tolist()) == ([0], [0], [[0, 0, 9, 9]])


def test_the_codes_take_under_a_hundredth_of_the_features(rng):
    model = Hope.fit(rng.normal(size=(30, 300, 512)), rng.integers(0, 99, (30, 300, 1)) + np.array([0, 0, 50, 50]))
    shared = model.arrays["prototypes"].nbytes + model.arrays["prototype_scales"].nbytes
    assert shared + (model.nbytes - shared) / 30 * 5640 < 0.01 * 5640 * 300 * 512 * 4


@pytest.mark.parametrize(
    "call",
    [
        lambda f, b: Hope.fit([], []),
        lambda f, b: Hope.fit(f, b[::-1]),
        lambda f, b: Hope.fit([f[0] * np.nan], b[:1]),
        lambda f, b: Hope.fit(f, b, chunks=[1, 2]),
        lambda f, b: Hope.fit(f, b).search(np.ones(8)),
        lambda f, b: Hope.fit(f, b).search(np.ones(7), scheme="s0"),
        lambda f, b: Parameters(prototypes_per_frame=300),
    ],
)
def test_bad_arguments_are_refused(frames, call):
    with pytest.raises(ArgumentError):
        call(*frames)
