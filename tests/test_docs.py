"""The manual's examples run as written."""

import re
import shlex
from pathlib import Path

import pytest

from hopenb import cli, demo

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.fixture(autouse=True)
def in_the_demos_folder(tmp_path, monkeypatch):
    demo.make(tmp_path)
    monkeypatch.chdir(tmp_path)


def test_the_guide():
    names = {}
    for code in blocks("docs/guide.md", "python"):
        exec(code, names)
    assert len(names["frames"]) == 5


def test_the_command_line():
    lines = "".join(blocks("docs/command-line.md", "sh")).splitlines()
    assert len(lines) > 10
    for line in lines:
        assert cli.main(shlex.split(line)[1:]) == 0, line
