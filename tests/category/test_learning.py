"""Painted boxes stand in for a category: an instance keeps its two colours, and each view has its own pattern."""

import colorsys
from pathlib import Path

import cv2
import numpy as np
import pytest

import hopenb
from hopenb import cli
from hopenb._boxes import centred_in
from tests.scenes import paste, photo, save


def view(hue, side):
    body, trim = ([255 * c for c in colorsys.hsv_to_rgb(h % 1, 0.8, v)] for h, v in ((hue, 0.9), (hue + 0.1, 0.4)))
    pixels = np.full((120, 160, 3), body, np.uint8)
    for step in range(20, 160, 40):
        [cv2.line, cv2.rectangle, cv2.arrowedLine][side](pixels, (step, 20), (step + 15 * side, 100), trim, 9)
    return cv2.rectangle(pixels, (0, 0), (159, 119), trim, 14)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    root = tmp_path_factory.mktemp("shop")
    for instance in range(8):
        for side in range(3):
            save(root / "items" / str(instance) / f"{side}.png", view(instance / 8, side))
    for name in ("coffee", "grass", "astronaut", "rocket", "gravel", "brick", "retina", "camera", "moon", "coins"):
        save(root / "negatives" / f"{name}.jpg", photo(name))
    for name, hue in {"orange": 0.06, "green": 0.31, "blue": 0.56}.items():
        save(root / "media" / f"{name}.png", paste("chelsea", (view(hue, 2), (300, 200, 540, 380))))
    save(root / "media" / "none.png", photo("garage"))
    assert cli.main(["learn", str(root / "box"), str(root / "items"), "--negatives", str(root / "negatives")]) == 0
    return root


def test_a_new_instance_is_found_from_another_side_whenever_the_category_was_added(shop, tmp_path):
    early, late = hopenb.Index(tmp_path / "early"), hopenb.Index(tmp_path / "late")
    early.add_category(shop / "box")
    early.add(shop / "media")
    late.add(shop / "media")
    with pytest.raises(hopenb.ArgumentError, match="lacks the category 'box'; add it with"):
        late.search(view(0.31, 0), category=shop / "box")
    assert late.add_category(shop / "box", progress=lambda progress: progress.done < 1).cancelled
    assert late.add_category(shop / "box").frames == 3
    hits = late.search(view(0.31, 0), category=shop / "box")
    assert hits == early.search(view(0.31, 0), category=shop / "box")
    assert Path(hits[0].source).stem == "green"
    assert centred_in(np.array(hits[0].box), (300, 200, 540, 380))  # Any part of so plain an object is like the whole.


def test_media_that_is_gone_is_reported_and_stays_searchable_otherwise(shop, tiny):
    tiny.add(view(0.5, 1), id="upload")
    assert "upload" in str(tiny.add_category(shop / "box").failed[0])
    assert (tiny.search(view(0.5, 1), category=shop / "box"), len(tiny.search(view(0.5, 1)))) == ([], 1)


@pytest.mark.parametrize(
    "options", [{"random": True}, {"features": "fisher"}, {"table": True, "proposals": "selective-search"}]
)
def test_the_other_ways_to_learn(shop, tmp_path, tiny, options):
    if "table" in options:
        options = options | {"table": tmp_path / "hues.csv"}
        options["table"].write_text(
            "".join(f"{i},{np.cos(i * np.pi / 4):.2f},{np.sin(i * np.pi / 4):.2f}\n" for i in range(8))
        )
    hopenb.learn(shop / "items", **options).save(tmp_path / "box")
    tiny.add_category(tmp_path / "box")
    tiny.add([view(hue, 2) for hue in (0.06, 0.31, 0.56)])
    assert tiny.search(view(0.31, 0), category=tmp_path / "box", frames=True)[0].time == 1


def test_too_few_instances_are_refused_and_single_pictures_work(tmp_path):
    for instance in range(3):
        with pytest.raises(hopenb.HopenbError, match=r"no such folder|at least 3 instances"):
            hopenb.learn(tmp_path / "items")
        save(tmp_path / "items" / str(instance) / "only.png", view(instance / 3, 0))
    assert hopenb.learn(tmp_path / "items").attributes.axes.shape[0] == 2
