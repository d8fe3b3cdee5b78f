import sys

import numpy as np
import onnx
import pytest

from hopenb import ArgumentError, ModelError
from hopenb.indexing.changes import ChangeDetector, early_patches
from hopenb.vision import export, network, regions
from hopenb.vision.resizing import working_size
from hopenb.vision.subject import cut_out
from tests import naive
from tests.scenes import paste, patch, photo


def test_the_8_bit_network_agrees_with_the_float_one():
    rgb = photo("astronaut", (224, 160))
    graph = export.convolutions(export.fetch_weights(), slice(None), ["pool3", "pool4", "conv5_3"], None)
    exact = network.open_session(graph, 2).run(None, {"input": rgb[None]})
    for found, expected, layer in zip(
        network.feature_maps(rgb)[1:], exact, ["conv3_3", "conv4_3", "conv5_3"], strict=True
    ):
        assert naive.unit((found * network.steps(layer)).ravel()) @ naive.unit(expected.ravel()) > 0.985
    assert "torch" not in sys.modules


@pytest.mark.parametrize("part", ["early", "late"])
def test_no_pair_of_products_can_saturate_on_avx2(part):
    tensors = map(onnx.numpy_helper.to_array, onnx.load(network.exported(part)).graph.initializer)
    assert 2 * 255 * max(np.abs(t.astype(int)).max() for t in tensors if t.dtype == np.int8) < 2**15


def test_other_weights_are_refused(tmp_path):
    (path := tmp_path / "model.safetensors").write_bytes(b"other")
    with pytest.raises(ModelError, match="wrong checksum"):
        export.fetch_weights(path)


@pytest.mark.usefixtures("both_twins")
def test_pooling_agrees_with_numpy(rng):
    layer = rng.integers(0, 256, (6, 8, 512), np.uint8)
    boxes = np.array([[0, 0, 1, 1], [0.25, 0.5, 0.75, 1], [0.99, 0.99, 1, 1]])
    parts = [layer, layer[3:, 2:6], layer[5:, 7:]]
    np.testing.assert_array_equal(regions.max_pool(layer, boxes), [part.max(axis=(0, 1)) for part in parts])
    means = naive.unit(np.sqrt([part.mean(axis=(0, 1)) * network.steps("conv5_3") for part in parts]))
    np.testing.assert_allclose(regions.mean_features(layer, "conv5_3", boxes), means, atol=1e-6)


def test_the_working_size_fits_the_budget_and_keeps_the_shape(rng):
    assert working_size((1920, 1080), 480) == (736, 416)
    assert working_size((100, 100), 480) == (208, 192)
    for size in rng.integers(200, 5000, (50, 2)).tolist():
        width, height = working_size(size, 480)
        assert width * height <= 640 * 480
        assert width / height == pytest.approx(size[0] / size[1], rel=0.2)


def test_patches_nearly_give_the_features_of_a_whole_pass():
    before, after = photo("coffee"), paste("coffee", (patch(), (300, 200, 340, 240)), (patch(), (0, 440, 40, 480)))
    detector = ChangeDetector()
    assert detector.update(before) == (None, True)
    pool3 = network.run("early", before)[0]
    for place, values in early_patches(after, detector.update(after).patches):
        pool3[place] = values
    cosines = (naive.unit(pool3.astype(float)) * naive.unit(network.run("early", after)[0].astype(float))).sum(axis=2)
    assert cosines.min() > 0.85
    assert (cosines < 0.99).mean() < 0.01


def test_noise_is_no_change_but_slow_drift_and_cuts_are(rng):
    detector, still = ChangeDetector(), photo("coffee").clip(20, 200)
    detector.update(still)
    assert len(detector.update((still + rng.normal(0, 4, still.shape)).astype(np.uint8)).patches) == 0
    drift = [detector.update(still + np.uint8(step)) for step in range(0, 20, 2)]
    assert [change.patches is None for change in drift].count(True) == 1
    assert not any(change.starts_shot for change in drift)
    assert detector.update(photo("rocket")).starts_shot


def test_a_plain_or_transparent_margin_is_trimmed_unless_a_box_is_given():
    on_white = paste(np.full((200, 300, 3), 255, np.uint8), (patch(), (100, 50, 182, 133)))
    assert cut_out(on_white).rgb.shape == (83, 82, 3)
    assert cut_out(on_white, (90, 40, 200, 150)).rgb.shape == (110, 110, 3)
    white_logo = np.full((90, 90, 4), [255, 255, 255, 0], np.uint8)
    white_logo[20:70, 40:50, 3] = white_logo[40:50, 20:70, 3] = 255
    assert cut_out(white_logo).rgb.shape == (50, 50, 3)
    assert np.ptp(cut_out(white_logo).rgb) == 255
    with pytest.raises(ArgumentError, match="transparent"):
        cut_out(white_logo[:10])
