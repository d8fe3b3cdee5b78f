import csv
import os
import shutil
import subprocess
from html.parser import HTMLParser
from urllib.parse import unquote, urlparse

import numpy as np
import pytest
from PIL import Image

import hopenb
from tests.scenes import lamp, noise, patch, write_video

ODD = "<img src=x onerror=document.title='run'> & \"süß\" #1 100%.mp4"


class Tags(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.found = []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, dict(attributes)))


def test_hits_give_their_frame_and_crop(library):
    hit = library.index.search(library.query, sources=library.clip, start=8)[0]
    assert hit.frame().shape == (480, 640, 3)
    assert np.abs(hit.frame()[200:290, 460:550].mean(axis=(0, 1)) - patch().mean(axis=(0, 1))).max() < 5
    x1, y1, x2, y2 = map(round, hit.box)
    np.testing.assert_array_equal(hit.crop(), hit.frame()[y1:y2, x1:x2])


def test_a_sheet_draws_the_box(library, tmp_path):
    hits = library.index.search(library.query, top=1)
    hits.to_sheet(tmp_path / "sheet.png")
    y, x = np.nonzero((np.array(Image.open(tmp_path / "sheet.png")) == (0x3D, 0xDC, 0x84)).all(axis=2))
    np.testing.assert_allclose(
        [x.min() - 336, y.min() - 8, x.max() - 336, y.max() - 8], np.divide(hits[0].box, 2), atol=1
    )


@pytest.fixture
def odd_page(tiny, tmp_path):
    tiny.add(video := write_video(tmp_path.resolve() / ODD, map(noise, range(5))))
    hits = tiny.search(hopenb.Query(noise(3), name=ODD), top=2)
    hits.to_html(tmp_path / "page.html")
    return tmp_path / "page.html", video, hits


def assert_inert_and_linked(html, video):
    tags = Tags(html).found
    assert all(attributes["src"].startswith("data:") for tag, attributes in tags if tag == "img")
    links = {(unquote(urlparse(a["href"]).path), urlparse(a["href"]).fragment) for tag, a in tags if tag == "a"}
    assert (str(video), "t=3.000") in links


def test_a_page_and_a_notebook_keep_names_as_text_and_link_to_the_moment(odd_page):
    page, video, hits = odd_page
    assert_inert_and_linked(page.read_text("utf-8"), video)
    assert_inert_and_linked(hits._repr_html_(), video)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_reads_the_page_the_same_way(odd_page, tmp_path):
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *flags, "--dump-dom", odd_page[0].as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    assert "<title>hopenb results</title>" in dom
    assert_inert_and_linked(dom, odd_page[1])


def test_a_spreadsheet_gets_text_not_formulas(tiny, tmp_path):
    tiny.add(noise(0), id="=1+1")
    tiny.search(hopenb.Query(noise(0), name="@süß")).to_csv(tmp_path / "hits.csv")
    (row,) = csv.DictReader((tmp_path / "hits.csv").read_text("utf-8-sig").splitlines())
    assert (row["source"], row["query"], row["time"]) == ("'=1+1", "'@süß", "")


@pytest.mark.parametrize(("gap", "seconds", "appearances"), [(0, 4, 2), (2, 4, 2), (3, 7, 1)])
def test_screen_time_bridges_gaps_and_counts_a_moment_once(library, gap, seconds, appearances):
    (row,) = hopenb.screen_time(library.index, {"patch": [patch(), patch()], "lamp": lamp()}, gap=gap, per_frame=2)
    assert row[:4] == ("patch", str(library.clip), seconds, appearances)
    assert row.share == pytest.approx(90 * 90 / (640 * 480), rel=0.5)
