"""A query's hits, and the forms in which they can leave the program."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from hopenb._files import PathLike
from hopenb.reports.page import fragment, save_page
from hopenb.reports.sheet import save_sheet
from hopenb.search.hits import Hit
from hopenb.search.query import Query

_COLUMNS = "query", "source", "time", "x1", "y1", "x2", "y2", "score", "start", "end", "verified", "when"
_NOTEBOOK_HITS = 12


class Results(list[Hit]):
    """A list of hits, best first, that knows its query."""

    def __init__(self, hits: Iterable[Hit], query: Query) -> None:
        super().__init__(hits)
        self.query = query

    def to_records(self) -> list[dict[str, Any]]:
        """One dict for each hit, as `pandas.DataFrame` takes them."""
        return [{"query": self.query.name} | hit.to_record() for hit in self]

    def to_csv(self, path: PathLike) -> None:
        save_hits_csv([self], path)

    def to_sheet(self, path: PathLike) -> None:
        """Save a contact sheet of the hits, with their boxes and times."""
        save_sheet([(self.query, self)], path)

    def to_html(self, path: PathLike) -> None:
        """Save a self-contained page with timelines and thumbnails."""
        save_page([(self.query, self)], path)

    def _repr_html_(self) -> str:
        return fragment(self.query, self[:_NOTEBOOK_HITS], len(self))


def save_hits_csv(results: Sequence[Results], path: PathLike) -> None:
    records = (record for hits in results for record in hits.to_records())
    save_csv((record | dict(zip(_COLUMNS[3:7], record["box"], strict=True)) for record in records), _COLUMNS, path)


def save_csv(records: Iterable[dict[str, Any]], columns: Sequence[str], path: PathLike) -> None:
    with Path(path).open("w", newline="", encoding="utf-8-sig", errors="replace") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows([_inert(record[column]) for column in columns] for record in records)


def _inert(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value
