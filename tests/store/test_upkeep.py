import io
import os
import shutil
import time
from pathlib import Path

import numpy as np
import pytest

import hopenb
from hopenb.indexing import segments
from hopenb.vision import network
from tests.scenes import TINY, encoded, noise, samples, save, write_video


@pytest.fixture
def media(tmp_path):
    folder = tmp_path.resolve() / "media"
    for number in range(3):
        save(folder / f"{number}.png", noise(number))
    write_video(folder / "clip.mp4", map(noise, range(10, 20)))
    return folder


@pytest.fixture
def no_network(monkeypatch):
    return lambda: monkeypatch.setattr(network, "run", lambda *_: pytest.fail("the network ran"))


def best(index, seed):
    (hit,) = index.search(noise(seed), top=1, frames=True)
    return Path(hit.source).name, hit.time


def test_a_second_add_skips_what_is_unchanged_even_if_touched(tiny, media, no_network):
    assert tiny.add(media, fps=2).frames == 23
    no_network()
    os.utime(media / "clip.mp4", (0, 0))
    added = tiny.add([media, media / "0.png"])
    assert (added.frames, added.unchanged, len(samples(tiny))) == (0, 4, 23)


def test_a_changed_file_or_rate_replaces_the_old_frames(tiny, media):
    tiny.add(media)
    save(media / "1.png", noise(77))
    assert tiny.add(media, fps=0.5).frames == 6
    assert len(samples(tiny)) == 8
    assert best(tiny, 77) == ("1.png", None)


def test_bad_files_are_reported_and_cost_nothing(tiny, media):
    tiny.add(media / "1.png")
    (media / "1.png").write_bytes(encoded(noise(1))[:300])
    (media / "empty.mp4").touch()
    assert sorted(Path(str(error).split(":")[0]).name for error in tiny.add(media).failed) == ["1.png", "empty.mp4"]
    assert len(samples(tiny)) == 13
    with pytest.raises(hopenb.MediaError, match=r"gone\.jpg: No such file"):
        tiny.add([media / "gone.jpg", save(media / "new.png", noise(5))])
    assert len(samples(tiny)) == 14


def test_an_unplugged_drive_is_not_a_removal(tiny, media):
    tiny.add(media)
    shutil.rmtree(media)
    media.mkdir()
    tiny.add(media)
    tiny.compact()
    assert best(tiny, 14) == ("clip.mp4", 4)


def test_a_moved_library_is_relocated(tiny, media, no_network):
    tiny.add(media)
    no_network()
    moved = shutil.copytree(media, media.with_name("moved"), copy_function=shutil.copy)
    assert tiny.relocate(media, moved) == 4
    assert tiny.add(moved).unchanged == 4
    assert all(Path(source.path).parent == moved for source in tiny.sources())


@pytest.mark.parametrize("sealed_frames", [4, 4096])
def test_what_is_removed_leaves_results_at_once_and_the_disk_at_compaction(tiny, media, monkeypatch, sealed_frames):
    monkeypatch.setattr(segments, "SEALED_FRAMES", sealed_frames)
    tiny.add(media, start=1000)
    cells = tiny._current().cells(np.arange(13)).codes
    assert tiny.remove(media / "1.png") == 1
    assert tiny.remove(media / "clip.mp4", start=2, end=4) == 3
    assert tiny.remove(after=1009) == 1
    assert len(tiny.search(noise(1), top=99, frames=True)) == 8
    tiny.compact()
    on_disk = b"".join(path.read_bytes() for path in tiny.path.iterdir())
    assert sum(frame.tobytes() in on_disk for frame in cells) == 8
    assert b"1.png" not in on_disk
    assert best(tiny, 17) == ("clip.mp4", 7)
    assert tiny.add(media).frames == 1  # The photo comes back; time that was cut out does not.
    assert tiny.remove(media) == 9
    tiny.compact()
    assert (tiny.search(noise(1)), tiny.info()["segments"]) == ([], 0)
    with pytest.raises(hopenb.ArgumentError):
        tiny.remove()


def test_many_small_adds_leave_few_segments_and_sealed_codes_never_change(tiny, monkeypatch):
    monkeypatch.setattr(segments, "SEALED_FRAMES", 30)
    sealed = set()
    for seed in range(70):
        tiny.add(noise(seed), id=str(seed))
        now = {s.codes_file for s in tiny._store.snapshot().segments if not segments.is_open(s)}
        assert sealed <= now
        sealed = now
    assert (len(sealed), tiny.info()["segments"]) in [(2, 3), (2, 4)]
    assert [best(tiny, seed)[0] for seed in (3, 40, 69)] == ["3", "40", "69"]


def test_separate_indexes_merge_without_doubling(tiny, media, tmp_path, no_network):
    other = hopenb.Index(tmp_path / "other", **TINY)
    tiny.add([media / "0.png", media / "1.png"])
    other.add([media / "1.png", media / "2.png", media / "clip.mp4"])
    query = hopenb.Query(noise(13))
    no_network()
    tiny.merge(other)
    tiny.merge(other)
    assert len(samples(tiny)) == len(set(samples(tiny))) == 13
    assert tiny.add(media).unchanged == 4
    assert tiny.search(query, frames=True)[0].time == 3


def test_bytes_and_file_objects_go_by_the_callers_id(tiny, media):
    tiny.add((media / "clip.mp4").read_bytes(), id="upload/7", tags={"user": "ada"}, start=1_700_000_000)
    tiny.add(io.BytesIO(encoded(noise(13))), id="upload/8", tags={"user": "bob"})
    (hit,) = tiny.search(noise(13), top=1, frames=True, tags={"user": "ada"})
    assert (hit.source, hit.tags, hit.when.timestamp()) == ("upload/7", {"user": "ada"}, 1_700_000_003)
    assert [hit.source for hit in tiny.search(noise(13), sources="upload/8")] == ["upload/8"]
    assert tiny.add(encoded(noise(13)), id="upload/8").unchanged == 1


def test_live_frames_become_searchable_by_themselves(tiny):
    with tiny.stream("door", channels="bgr", delay=0.05) as door, tiny.stream("yard", channels="rgb") as yard:
        yard.append(noise(9), 0.5)
        for seed, moment in [(1, 10.5), (2, 11.25)]:
            door.append(noise(seed)[..., ::-1], moment)
        deadline = time.monotonic() + 60
        while len(hopenb.Index(tiny.path).times("door")) < 2 and time.monotonic() < deadline:
            time.sleep(0.02)
        assert best(tiny, 2) == ("door", 11.25)
        door.append(noise(2)[..., ::-1], 12)
    assert (tiny.info()["frames"], tiny.info()["stored_frames"]) == (4, 3)
    with tiny.stream("door", channels="bgr") as door, pytest.raises(hopenb.ArgumentError, match="does not follow 12"):
        door.append(noise(3), 12)


def test_a_cancelled_add_resumes_inside_the_video(tiny, media):
    assert tiny.add(media / "clip.mp4", progress=lambda progress: progress.done < 4).cancelled
    assert tiny.add(media / "clip.mp4").frames == 6
    assert [time for _, time in samples(tiny)] == list(range(10))
