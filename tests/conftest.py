from types import SimpleNamespace

import numpy as np
import pytest

import hopenb
from hopenb import _host
from tests.scenes import TINY, lamp, paste, patch, photo, save, write_video


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=[1, 2], ids=["serial", "parallel"])
def both_twins(request):
    with _host.limit_threads(request.param):
        yield


@pytest.fixture
def tiny(tmp_path):
    """An empty index that is quick to fill."""
    return hopenb.Index(tmp_path / "tiny.hope", **TINY)


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    """A default index of the real network. The patch is in the clip from 2 to 4 s and at 8 s, and in two photos."""
    root = tmp_path_factory.mktemp("library").resolve()
    boxes = {time: (60 + 50 * time, 200, 150 + 50 * time, 290) for time in (2, 3, 4, 8)}
    frames = [np.roll(photo("coffee"), 20 * time, axis=1) for time in range(10)]
    media = root / "media"
    photos = {
        "one": paste("chelsea", (patch(), (400, 60, 560, 220))),
        "two": paste("rocket", (patch(), (40, 300, 140, 400)), (patch(), (480, 80, 580, 180))),
        "lamp": paste("brick", (lamp(), (200, 150, 305, 285))),
        "plain": photo("grass"),
    }
    paths = {name: save(media / "photos" / f"{name}.png", pixels) for name, pixels in photos.items()}
    clip = write_video(
        media / "clip.mp4", [paste(f, (patch(), boxes[t])) if t in boxes else f for t, f in enumerate(frames)]
    )
    index = hopenb.Index(root / "library.hope")
    index.add(clip, tags={"camera": "door"}, start=1_700_000_000)
    index.add(media)
    query = save(root / "patch.png", patch())
    return SimpleNamespace(
        index=index, media=media, clip=clip, photos=paths, boxes=boxes, picture=query, query=hopenb.Query(query)
    )
