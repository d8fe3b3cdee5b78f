import errno
import itertools
import json
import multiprocessing
import os
import shutil
import time
from pathlib import Path

import numpy as np
import pytest

import hopenb
from hopenb.indexing import pipeline, segments
from hopenb.store import snapshot
from tests.scenes import TINY, noise, samples, save, write_video

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
FORK = multiprocessing.get_context("fork")
STORED = Path(__file__).parents[1] / "data" / "format-1"


@pytest.fixture
def eager(monkeypatch):
    """Commit after every frame and seal often, so that most of the time goes on writing."""
    monkeypatch.setattr(pipeline, "COMMIT_SECONDS", -1)
    monkeypatch.setattr(segments, "SEALED_FRAMES", 5)


@pytest.fixture
def clip(tmp_path):
    return write_video(tmp_path.resolve() / "clip.mp4", map(noise, range(12)))


def work_and_report(path, clip, committed):
    index = hopenb.Index(path, threads=1, **TINY)

    def note(_):
        committed.value = len(index.times(str(clip)))

    index.add(clip, progress=note)
    note(None)
    index.add(noise(99), id="passing")
    index.remove("passing")
    index.compact()


@pytest.mark.usefixtures("eager")
def test_200_kills_at_random_moments_lose_nothing_that_was_committed(tmp_path, clip, rng):
    committed = FORK.RawValue("i", 0)
    for warm in ("compiles", "is timed"):
        began = time.monotonic()
        work_and_report(tmp_path / warm, clip, committed)
    whole_run, path, kills, partial = time.monotonic() - began, tmp_path / "index", 0, 0
    while kills < 200:
        committed.value = 0
        writer = FORK.Process(target=work_and_report, args=(path, clip, committed))
        writer.start()
        writer.join(rng.uniform(0, whole_run))
        writer.kill()
        writer.join()
        assert writer.exitcode in (0, -9)
        kills += writer.exitcode == -9
        if committed.value or (path / snapshot.MANIFEST).exists():
            index = hopenb.Index(path)
            index.check()
            times = index.times(str(clip)).tolist()
            assert times == list(range(len(times)))
            assert len(times) >= (12 if writer.exitcode == 0 else committed.value)
            partial += 0 < len(times) < 12
            if len(times) == 12 and rng.random() < 0.7:
                shutil.rmtree(path)
    assert partial > 20


@pytest.mark.usefixtures("eager")
@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()], ids=["disk", "ctrl-c"])
def test_a_failure_at_every_write_loses_nothing_that_was_committed(tmp_path, monkeypatch, error):
    clip, fsync, replace = write_video(tmp_path.resolve() / "clip.mp4", map(noise, range(6))), os.fsync, os.replace
    committed = FORK.RawValue("i", 0)

    def failing(call):
        def wrapper(*arguments):
            if next(writes) == doomed:
                raise error
            return call(*arguments)

        return wrapper

    monkeypatch.setattr(os, "fsync", failing(fsync))
    monkeypatch.setattr(os, "replace", failing(replace))
    for doomed in itertools.count():
        writes, committed.value, index = itertools.count(), 0, hopenb.Index(tmp_path / f"{doomed}", **TINY)
        try:
            work_and_report(index.path, clip, committed)
            if next(writes) <= doomed:
                break
        except type(error):
            pass
        if committed.value:
            index.check()
            assert len(index.times(str(clip))) >= committed.value
        index.add(clip)
        assert index.times(str(clip)).tolist() == list(range(6))
        assert len(list(index.path.iterdir())) == 2 + 2 * index.info()["segments"]
    assert doomed > 50


def test_1000_corruptions_crash_nothing_and_are_all_caught(tmp_path, rng):
    folder = shutil.copytree(STORED / "index", tmp_path / "index")
    query, category = hopenb.Query.load(STORED / "query"), hopenb.Category.load(STORED / "category")
    files = [path for path in sorted(folder.iterdir()) if path.stat().st_size]
    for trial in range(1000):
        path = files[rng.integers(len(files))]
        sound = path.read_bytes()
        damaged = np.frombuffer(sound, np.uint8).copy()
        at = int(rng.integers(min(len(sound), 2000) if trial % 2 else len(sound)))
        if trial % 5 == 0:
            damaged = damaged[:at]
        else:
            burst = damaged[at : at + rng.choice([1, 1, 8, 4000])]
            burst ^= rng.integers(1, 256 if trial % 3 else 2, len(burst), np.uint8)
        path.unlink()
        if trial % 100:
            path.write_bytes(damaged.tobytes())
        index = hopenb.Index(folder)
        with pytest.raises((hopenb.FormatError, hopenb.IndexNotFoundError)):
            index.check()
        for options in [{"budget": 3}, {"method": "hope"}] + [{"category": category}] * (trial % 20 == 1):
            try:
                with np.errstate(all="ignore"):
                    index.search(query, **options)
            except (hopenb.FormatError, hopenb.IndexNotFoundError):
                pass
        path.unlink(missing_ok=True)
        path.write_bytes(sound)


def test_what_format_1_stored_still_opens_and_answers(tmp_path):
    index = hopenb.Index(shutil.copytree(STORED / "index", tmp_path / "index"))
    index.check()
    assert samples(index) == [("cat", 0), *(("clip", t) for t in (0, 1, 2, 4)), ("door", 7.5), ("door", 9)]
    for query in (hopenb.Query.load(STORED / "query"), hopenb.Query(noise(1))):
        for options in ({}, {"method": "hope"}, {"category": STORED / "category"}):
            hits = index.search(query, top=2, frames=True, **options)
            assert ("clip", 1, {"camera": "yard"}) in [(hit.source, hit.time, hit.tags) for hit in hits]
    index.add(noise(50), id="new")
    index.compact()
    assert index.search(noise(50))[0].source == "new"


@pytest.mark.parametrize(
    ("change", "message"), [({"version": 2}, "newer"), ({"header": {"model": "other"}}, "model other")]
)
def test_a_newer_format_or_another_model_is_refused(tiny, change, message):
    tiny.add(noise(0))
    body = json.loads((tiny.path / snapshot.MANIFEST).read_bytes()) | change
    del body["crc32"]
    (tiny.path / snapshot.MANIFEST).write_bytes(snapshot.manifest_bytes(body))
    for call in (tiny.search, tiny.add):
        with pytest.raises(hopenb.FormatError, match=message):
            call(noise(1))


@pytest.mark.parametrize("name", ["holiday.jpg", "manifest.json", "0" * 32 + ".codes"])
def test_a_folder_that_is_not_an_index_is_left_alone(tmp_path, name):
    (tmp_path / name).write_text("{}")
    for path in (tmp_path, tmp_path / name):
        with pytest.raises(hopenb.FormatError):
            hopenb.Index(path).add(noise(0))
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "{}")]


def test_only_an_add_creates_an_index(tiny):
    for call in (tiny.info, tiny.check, tiny.compact, lambda: tiny.search(noise(0)), lambda: tiny.remove("x")):
        with pytest.raises(hopenb.IndexNotFoundError):
            call()
    assert not tiny.path.exists()


def churn(path, clip):
    index = hopenb.Index(path, threads=1)
    for _ in range(3):
        index.add(clip)
        index.remove(clip)
        index.compact()


@pytest.mark.usefixtures("eager")
def test_readers_see_whole_commits_while_another_process_writes(tiny, clip, tmp_path):
    tiny.add(save(tmp_path / "photo.png", noise(40)))
    query, writer, counts = hopenb.Query(noise(40)), FORK.Process(target=churn, args=(tiny.path, clip)), set()
    writer.start()
    while writer.is_alive():
        hits = hopenb.Index(tiny.path).search(query, top=99, frames=True)
        assert hits[0].time is None
        assert sorted(hit.time for hit in hits[1:]) == list(range(len(hits) - 1))
        tiny.check()
        counts.add(len(hits))
    assert writer.exitcode == 0
    assert len(counts) > 1


def test_a_second_writer_is_told(tiny):
    with tiny.stream("door", channels="rgb"), pytest.raises(hopenb.IndexLockedError, match="another writer"):
        hopenb.Index(tiny.path).add(noise(0))
    assert hopenb.Index(tiny.path).add(noise(0)).frames == 1
