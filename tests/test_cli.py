import json
import shutil
from pathlib import Path

import pytest

from hopenb.cli import main
from tests.scenes import noise, save


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        return main(list(map(str, arguments))), *capsys.readouterr()

    return call


def test_json_has_one_object_a_line(run, library):
    status, out, _ = run("search", library.index.path, library.picture, library.photos["lamp"], "--top", 3, "--json")
    hits = [json.loads(line) for line in out.splitlines()]
    assert status == 0
    assert [hit["query"] for hit in hits] == [str(library.picture)] * 3 + [str(library.photos["lamp"])] * 3
    assert all(Path(hit["source"]).exists() and len(hit["box"]) == 4 for hit in hits)
    assert (hits[3]["source"], hits[3]["time"]) == (str(library.photos["lamp"]), None)


def test_a_bad_file_shows_in_the_status_but_stops_nothing(run):
    save(Path("media/good.png"), noise(0))
    Path("media/bad.mp4").write_text("not a video")
    status, out, err = run("index", "my.hope", "media", "--preset", "fast")
    assert (status, out) == (1, "1 frames added from 1 files; 0 unchanged, 1 failed\n")
    assert "bad.mp4: damaged" in err
    assert json.loads(run("info", "my.hope", "--json")[1])["settings"]["resolution"] == 288


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("search nowhere QUERY", "nowhere: there is no index"),
        ("search INDEX gone.jpg", "gone.jpg: No such file"),
        ("search INDEX QUERY --box 0 0 500 9", "patch.png: the box 0 0 500 9"),
        ("search INDEX QUERY --top 0", "top must be 1 or more"),
        ("search INDEX QUERY --category QUERY", "patch.png: damaged, or not written by hopenb"),
        ("index new gone.mp4", "gone.mp4: No such file"),
        ("index new QUERY --fps 1000", "at most 240"),
        ("remove INDEX", "say what to remove"),
        ("evaluate new nowhere", "nowhere"),
    ],
)
def test_a_mistake_gets_one_clear_line(run, library, arguments, message):
    names = {"INDEX": library.index.path, "QUERY": library.picture}
    status, _, err = run(*(names.get(word, word) for word in arguments.split()))
    assert (status, len(err.splitlines())) == (1, 1)
    assert message in err


def test_evaluate_scores_the_users_labels(run, library):
    shutil.copytree(library.media / "photos", "set/media")
    Path("set/queries").mkdir()
    shutil.copy(library.picture, "set/queries")
    relevant = {"one.png": {"0": [[400, 60, 560, 220]]}, "two.png": {"0": [[0, 0, 9, 9]]}}
    Path("set/truth.json").write_text(json.dumps([{"id": "patch", "relevant": relevant}]))
    frames, located = run("evaluate", "my.hope", "set")[1].splitlines()
    assert frames == "frames   mean 1.000  all 1.000"
    assert located.split()[2] in ("0.500", "0.250")  # One box of two is right, in first or second place.


def test_the_demo_finds_both_objects(run):
    status, out, _ = run("demo")
    assert status == 0
    assert "0:04 to 0:07" in out
    assert "0:12 to 0:15" in out
    assert Path("hopenb-demo/hits.jpg").exists()
