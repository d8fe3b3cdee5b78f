import os
import signal
from concurrent.futures import ThreadPoolExecutor

import distributed
import pytest

import hopenb
from hopenb import cli
from tests.scenes import TINY, noise, samples, save, write_video


@pytest.fixture
def media(tmp_path):
    save(tmp_path / "media" / "photo.png", noise(999))
    (tmp_path / "media" / "bad.png").write_bytes((tmp_path / "media" / "photo.png").read_bytes()[:99])
    write_video(tmp_path / "media" / "long.mp4", map(noise, range(150)), options={"g": "20"})
    return tmp_path / "media"


def assert_whole(index):
    assert [time for _, time in samples(index)] == [*range(150), 0]
    assert [index.search(noise(seed), frames=True)[0].time for seed in (0, 47, 48, 149)] == [0, 47, 48, 149]


def test_any_executor_will_do_and_a_cancelled_run_resumes(tiny, media):
    with ThreadPoolExecutor(2) as pool:
        first = tiny.add(media, executor=pool, progress=lambda progress: progress.done < 40)
        second = tiny.add(media, executor=pool)
    assert first.cancelled
    assert (first.frames + second.frames, len(second.failed)) == (151, 1)
    assert_whole(tiny)


def test_a_dask_worker_killed_mid_run_loses_and_doubles_nothing(tiny, media, tmp_path):
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        doomed = [next(iter(client.run(os.getpid).values()))]

        def kill_once(progress):
            if progress.done and doomed:
                os.kill(doomed.pop(), signal.SIGKILL)

        tiny.add(media, executor=client.get_executor(pure=False), progress=kill_once)
        assert not doomed
        assert_whole(tiny)

        (other := hopenb.Index(tmp_path / "other", **TINY)).add([])
        assert (
            cli.main(["index", str(other.path), str(media / "long.mp4"), "--scheduler", cluster.scheduler_address]) == 0
        )
        assert len(samples(other)) == 150
