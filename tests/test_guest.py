"""hopenb inside someone else's process."""

import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pytest

import hopenb
from hopenb import _host
from tests.scenes import noise, patch


def python(code, *arguments, **environment):
    command = [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment, timeout=600)
    assert done.returncode == 0, done.stderr
    return done


def test_importing_and_help_load_no_heavy_library():
    code = """
        import sys, contextlib, hopenb.cli
        with contextlib.suppress(SystemExit):
            hopenb.cli.main(["--help"])
        assert not {"numpy", "numba", "onnxruntime", "cv2"} & set(sys.modules)
    """
    assert "search" in python(code).stdout


def test_threads_give_the_same_hits(library):
    expected = library.index.search(patch(), budget=5)
    with ThreadPoolExecutor(8) as pool:
        assert all(hits == expected for hits in pool.map(lambda _: library.index.search(patch(), budget=5), range(16)))


def search_then_close(index):
    with index:
        return list(index.search(patch()))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_child_processes_give_the_same_hits(library, method):
    expected = library.index.search(patch())
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        assert pool.submit(search_then_close, library.index).result(300) == expected


def test_no_global_state_changes_and_nothing_is_printed(library, tmp_path):
    code = """
        import logging, multiprocessing, os, sys, warnings
        import av, cv2, numba, numpy as np, scipy.linalg
        from PIL import Image
        from concurrent.futures import ThreadPoolExecutor
        def state():
            return (dict(os.environ), cv2.getNumThreads(), np.geterr(), logging.root.handlers[:],
                    Image.MAX_IMAGE_PIXELS, av.logging.get_level(), multiprocessing.get_start_method(True))
        before = state()
        import hopenb
        index = hopenb.Index(sys.argv[1], resolution=128)
        index.add(sys.argv[2])
        with ThreadPoolExecutor(4) as pool:  # The workqueue layer aborts if two threads enter it.
            list(pool.map(index.search, [sys.argv[3]] * 8))
        assert state() == before
        assert numba.get_num_threads() == numba.config.NUMBA_NUM_THREADS
    """
    done = python(code, tmp_path / "index", library.media, library.picture, NUMBA_THREADING_LAYER="workqueue")
    assert done.stdout == done.stderr == ""


@pytest.mark.skipif(sys.platform != "linux", reason="needs affinity masks")
def test_the_cpu_limit_sets_the_threads():
    code = """
        import os, hopenb._host
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        print(hopenb._host.threads())
    """
    assert python(code).stdout == "1\n"


def test_the_threads_setting_reaches_the_network(tmp_path, monkeypatch):
    from hopenb.vision import network

    seen, run = set(), network.run
    monkeypatch.setattr(network, "run", lambda *arguments: seen.add(_host.threads()) or run(*arguments))
    index = hopenb.Index(tmp_path / "index", resolution=128, threads=1)
    index.add([noise(0), noise(1)])
    index.search_many([noise(0), noise(1)])
    assert seen == {1}


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_stays_flat_over_queries_of_many_sizes_and_close_frees_it(library):
    code = """
        import sys, numpy as np, hopenb
        def megabytes():
            return int(open("/proc/self/statm").read().split()[1]) * 4096 / 1e6
        index, rng, marks = hopenb.Index(sys.argv[1]), np.random.default_rng(0), []
        for round in range(2):
            for _ in range(60):
                index.search(rng.integers(0, 256, (*rng.integers(40, 600, 2), 3), np.uint8))
            marks.append(megabytes())
        index.close()
        assert marks[1] < marks[0] + 40 and marks[1] < 1000 and megabytes() < marks[1] - 10, (marks, megabytes())
    """
    python(code, library.index.path)


@pytest.mark.skipif(os.name != "posix", reason="changes user")
def test_a_prepared_home_serves_read_only_offline_and_unprivileged(library):
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        home = shutil.copytree(_host.home(), root / "home", ignore=shutil.ignore_patterns("*dense*"))
        offline = {"HOPENB_HOME": str(home), "HF_HUB_OFFLINE": "1", "HF_HOME": str(root / "nothing")}
        python("import hopenb; hopenb.prepare()", **offline)
        shutil.copytree(library.index.path, root / "index")
        shutil.copy(library.picture, root / "patch.png")
        paths = [root, *root.rglob("*")]
        for path in paths:
            path.chmod(0o555)
        code = """
            import os, pathlib, sys, numba.core.event, hopenb
            index = hopenb.Index(sys.argv[1] + "/index")
            folders = [folder for module in (os, numba, hopenb) for folder in pathlib.Path(module.__file__).parents]
            if os.geteuid() == 0 and all(folder.stat().st_mode & 1 for folder in folders):  # Others may enter them.
                os.setuid(65534)
            with numba.core.event.install_recorder("numba:compile") as compiles:
                print([hit.score for hit in index.search(sys.argv[1] + "/patch.png", budget=5)])
            assert not compiles.buffer, compiles.buffer[0][1].data
        """
        try:
            assert (
                python(code, root, **offline).stdout
                == f"{[h.score for h in library.index.search(library.query, budget=5)]}\n"
            )
            assert sorted(paths) == sorted([root, *root.rglob("*")])
        finally:
            for path in paths:
                path.chmod(0o755)


def test_onnxruntime_starts_no_telemetry(library, tmp_path):
    """Its telemetry would store a device id in the user's cache."""
    code = "import sys, hopenb; hopenb.Query(sys.argv[1])"
    python(code, library.picture, HOPENB_HOME=str(_host.home()), HOME=str(tmp_path), XDG_CACHE_HOME=str(tmp_path))
    assert list(tmp_path.iterdir()) == []


def test_a_missing_model_says_what_to_do(library, tmp_path):
    code = """
        import sys, hopenb, pytest
        with pytest.raises(hopenb.ModelError, match="hopenb prepare"):
            hopenb.Query(sys.argv[1])
    """
    python(
        code,
        library.picture,
        HOPENB_HOME=str(tmp_path),
        HF_HOME=str(tmp_path),
        HF_HUB_CACHE=str(tmp_path),
        HF_HUB_OFFLINE="1",
    )


def test_the_kernels_are_plain_python_too():
    tests = [str(Path(__file__).parent / name) for name in ("hope/test_kernels.py", "test_arithmetic.py")]
    python(
        "import sys, pytest; sys.exit(pytest.main(['-q', '-k', 'serial', *sys.argv[1:]]))",
        *tests,
        NUMBA_DISABLE_JIT="1",
    )
