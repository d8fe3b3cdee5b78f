"""The instance-attribute mapping from a user's table."""

import csv
import io
import re
import unicodedata
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

import charset_normalizer
import numpy as np

from hopenb._files import PathLike
from hopenb.errors import ArgumentError

_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3}|(\.\d{3}){2}|\.\d{3},|[ ']\d{3})([.,\d ']*)")


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").strip().casefold()


def table_mapping(path: PathLike, instances: Sequence[str]) -> np.ndarray:
    """A (n, k), from a row for each instance's name. Other rows, such as titles, are passed over.

    A column of numbers is one attribute. Any other column gives an attribute for each of its values.
    """
    try:
        text = charset_normalizer.from_path(Path(path)).best()
        readings = [
            [
                [_plain(cell) for cell in row]
                for row in csv.reader(io.StringIO(str(text or ""), newline=""), delimiter=mark)
            ]
            for mark in ",;\t|"
        ]
    except (OSError, csv.Error) as error:
        raise ArgumentError(f"{path}: {getattr(error, 'strerror', error)}") from error
    names = [_plain(name) for name in instances]
    # The right separator, and the column of names, are those that find the most instances.
    layouts = [(rows, at, column) for rows in readings for at, column in enumerate(zip_longest(*rows, fillvalue=""))]
    rows, key, column = max(layouts, key=lambda layout: len(set(names) & set(layout[2])), default=([], 0, ()))
    for instance, name in zip(instances, names, strict=True):
        if column.count(name) != 1:
            raise ArgumentError(f"{path}: needs one row for the instance {instance!r}, and has {column.count(name)}")

    lines = [column.index(name) for name in names]
    columns = [
        cells for at, cells in enumerate(zip_longest(*(rows[line] for line in lines), fillvalue="")) if at != key
    ]
    attributes = [a for cells in columns for a in _attributes(cells, lines, path) if a.std() > 0]
    if not attributes:
        raise ArgumentError(f"{path}: no column tells the instances apart")
    return np.column_stack([(attribute - attribute.mean()) / attribute.std() for attribute in attributes])


def _attributes(cells: Sequence[str], lines: list[int], path: PathLike) -> list[np.ndarray]:
    for line, cell in zip(lines, cells, strict=True):
        if _GROUPED.fullmatch(cell):
            raise ArgumentError(
                f"{path}, row {line + 1}: {cell} may have a thousands separator; write it as 1234 or 1.234"
            )
    words = [(line, cell) for line, cell in zip(lines, cells, strict=True) if cell and not _NUMBER.fullmatch(cell)]
    if words and 2 * len(words) < sum(map(bool, cells)):
        raise ArgumentError(
            f"{path}, row {words[0][0] + 1}: {words[0][1]!r} is among numbers; give a number or a blank"
        )
    if not words:
        return [np.array([float(cell.replace(",", ".") or 0) for cell in cells])]
    values = list(dict.fromkeys(cells))
    return [np.equal(cells, value).astype(float) for value in (values[:1] if len(values) == 2 else values)]
