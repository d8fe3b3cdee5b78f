"""End to end, on the real network under default settings."""

from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest

import hopenb
from hopenb.search.ranking import PRESENT
from hopenb.search.shortlist import spread
from tests import naive
from tests.scenes import encoded, lamp, noise, paste, patch, photo, save, write_video


def places(hits):
    return {(Path(hit.source).stem, hit.time) for hit in hits}


EVERYWHERE = {("one", None), ("two", None), *(("clip", time) for time in (2, 3, 4, 8))}


def test_the_object_is_found_with_its_times_and_boxes(library):
    hits = library.index.search(library.picture, top=6, frames=True)
    assert places(hits) == EVERYWHERE
    for hit in hits:
        assert hit.verified
        if hit.time is not None:
            assert naive.iou(hit.box, library.boxes[hit.time]) > 0.6
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


def test_neighbouring_frames_merge_into_appearances(library):
    hits = library.index.search(library.query, top=2, sources=library.clip)
    assert {(hit.start, hit.end) for hit in hits} == {(2, 4), (8, 8)}
    assert all(hit.start <= hit.time <= hit.end for hit in hits)


def test_the_papers_method_finds_a_prominent_object(library):
    (hit,) = library.index.search(photo("chelsea")[100:400, 100:450], top=1, method="hope")
    assert (hit.source, hit.verified) == (str(library.photos["one"]), False)


@pytest.mark.parametrize("options", [{}, {"method": "hope"}, {"budget": 2}, {"budget": 1, "region": (0, 0, 1, 0.9)}])
def test_top_is_met_whenever_the_index_has_enough(library, options):
    assert len(places(library.index.search(library.query, top=99, frames=True, **options))) == 14
    assert len(library.index.search(library.query, top=5, **options)) == 5


def test_hits_past_the_budget_come_last_and_are_marked(library):
    hits = library.index.search(library.query, top=14, frames=True, budget=8)
    assert [hit.verified for hit in hits] == [True] * 8 + [False] * 6
    assert places(hits[:5]) < EVERYWHERE


def test_a_threshold_says_where_it_is_and_is_not_whatever_the_budget(library):
    assert places(library.index.search(library.query, top=None, frames=True, min_score=PRESENT, budget=1)) == EVERYWHERE
    assert library.index.search(photo("astronaut")[40:220, 200:360], min_score=PRESENT) == []


def test_a_box_picks_the_object_from_a_picture(library):
    (hit,) = library.index.search(photo("garage", (741, 500)), box=(498, 112, 568, 200), top=1)
    assert hit.source == str(library.photos["lamp"])
    with pytest.raises(hopenb.ArgumentError, match="inside its 640 x 480"):
        library.index.search(photo("garage"), box=(600, 0, 700, 100))


def test_several_examples_find_either_view(library):
    hits = library.index.search([patch(), (photo("garage", (741, 500)), (498, 112, 568, 200))], top=7, frames=True)
    assert places(hits) == EVERYWHERE | {("lamp", None)}


def test_a_negative_example_passes_over_a_look_alike(tmp_path):
    twin, index = patch()[:, ::-1], hopenb.Index(tmp_path / "index")
    for name, thing in {"real": patch(), "twin": twin}.items():
        index.add(paste("coffee", (thing, (100, 100, 228, 228))), id=name)
    plain, told = ({hit.source: hit.score for hit in index.search(patch(), negatives=n)} for n in ([], [twin]))
    assert plain["twin"] > PRESENT > told["twin"]
    assert told["real"] == pytest.approx(plain["real"], abs=0.5)


def test_a_transparent_background_is_ignored(library):
    y, x = np.indices(patch().shape[:2])
    disc = np.hypot(x - 41, y - 41) < 39
    logo = np.dstack([np.where(disc[..., None], patch(), np.uint8([0, 255, 0])), disc * np.uint8(255)])
    assert (
        places(library.index.search(encoded(np.pad(logo, ((50, 9), (9, 50), (0, 0)))), top=6, frames=True))
        == EVERYWHERE
    )


def test_a_box_in_an_indexed_frame_is_a_query_with_or_without_the_file(library, tmp_path):
    from_pixels = library.index.query(library.clip, library.boxes[3], time=3)
    assert places(library.index.search(from_pixels, top=6, frames=True)) == EVERYWHERE
    moved = hopenb.Index(tmp_path / "index")
    moved.merge(library.index)
    moved.relocate(library.media, tmp_path / "unplugged")
    from_codes = moved.query(tmp_path / "unplugged" / "clip.mp4", library.boxes[3], time=3)
    assert places(moved.search(from_codes, top=6, frames=True)) == EVERYWHERE
    with pytest.raises(hopenb.ArgumentError, match="no indexed frame near 60"):
        library.index.query(library.clip, library.boxes[3], time=60)


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"start": 5, "end": 9}, {("clip", 8)}),
        ({"after": datetime.fromtimestamp(1_700_000_003, UTC), "before": 1_700_000_004}, {("clip", 3)}),
        ({"tags": {"camera": "door"}, "region": (0.75, 0.4, 1, 0.6)}, {("clip", 8)}),
        ({"region": (0, 0.6, 0.25, 1)}, {("two", None)}),
        ({"tags": {"camera": "yard"}}, set()),
    ],
)
def test_filters_apply_before_the_shortlist(library, filters, expected):
    assert places(library.index.search(library.query, top=1, frames=True, budget=1, **filters)) == expected


def test_a_frame_gives_several_instances_on_request(library):
    hits = library.index.search(library.query, sources=library.photos["two"], per_frame=3, min_score=PRESENT)
    boxes = sorted(hit.box for hit in hits)
    assert len(boxes) == 2
    assert min(map(naive.iou, boxes, [(40, 300, 140, 400), (480, 80, 580, 180)])) > 0.7


def test_many_queries_give_what_each_gives_alone(library):
    assert library.index.search_many([patch(), lamp()]) == [library.index.search(patch()), library.index.search(lamp())]


def test_no_shot_takes_the_whole_shortlist():
    prior = np.append(np.full(500, 5.0), [4.5, 4.4, -np.inf])
    assert {500, 501} <= set(spread(prior, np.array([0, 500, 501, 502]), 10))
    assert 502 not in spread(prior, np.array([0, 500, 501, 502]), 600)


def test_a_small_object_entering_a_still_scene_is_found_and_the_rest_is_stored_once(tmp_path):
    frames = [photo("coffee")] * 6 + [paste("coffee", (patch(), (500, 60, 540, 100)))] * 3 + [photo("coffee")] * 6
    index = hopenb.Index(tmp_path / "index")
    index.add(write_video(tmp_path / "still.mp4", frames))
    (hit,) = index.search(patch(), top=1)
    assert (hit.start, hit.end) == (6, 8)
    assert naive.iou(hit.box, (500, 60, 540, 100)) > 0.5
    assert (index.info()["frames"], index.info()["stored_frames"]) == (15, 3)


@pytest.mark.parametrize("shape", [(480, 640, 3), (1, 1, 3), (10, 900, 3)])
@pytest.mark.parametrize("method", ["match", "hope"])
def test_an_index_of_one_blank_photo(tmp_path, shape, method):
    index = hopenb.Index(tmp_path / "index")
    index.add(save(tmp_path / "blank.png", np.zeros(shape, np.uint8)))
    for query in (patch(), np.zeros((3, 40, 3), np.uint8)):
        (hit,) = index.search(query, method=method)
        assert np.isfinite([hit.score, *hit.box]).all()


def test_an_index_without_cells_is_small_and_searched_by_hope(tmp_path):
    index = hopenb.Index(tmp_path / "index", cells=False, preset="fast")
    index.add([noise(1), photo("chelsea"), noise(2)])
    assert [(hit.time, hit.verified) for hit in index.search(photo("chelsea"), top=1, frames=True)] == [(1, False)]
    with pytest.raises(hopenb.ArgumentError, match="created with resolution=288"):
        hopenb.Index(index.path, resolution=480).add(noise(3))


def test_a_saved_query_watches_frames_with_no_index(library, tmp_path):
    library.query.save(tmp_path / "patch.query")
    watcher = hopenb.Watcher([hopenb.Query.load(tmp_path / "patch.query"), lamp()], channels="bgr")
    assert watcher.match(photo("chelsea")[..., ::-1]) == [[], []]
    (hit,), no_lamp = watcher.match(paste("chelsea", (patch(), (400, 60, 560, 220)))[..., ::-1])
    (indexed,) = library.index.search(library.query, sources=library.photos["one"], expand=False)
    assert no_lamp == []
    assert hit.score == pytest.approx(indexed.score, abs=1)
    assert naive.iou(hit.box, indexed.box) > 0.95
