"""A store that holds hopenb's frames: its header, and the commits that add to it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any

from hopenb import _files
from hopenb.category.model import Category
from hopenb.errors import ArgumentError
from hopenb.indexing.encoder import Recipe
from hopenb.indexing.segments import combine, merge_runs, with_segment
from hopenb.indexing.settings import Settings
from hopenb.store.catalog import Source
from hopenb.store.snapshot import MANIFEST, Segment, Snapshot
from hopenb.store.writer import Store
from hopenb.vision.constants import fingerprint, require_fingerprint


def settings_of(snapshot: Snapshot) -> Settings:
    with _files.parsing(snapshot.folder / MANIFEST):
        require_fingerprint(snapshot.header["model"], snapshot.folder)
        return Settings.from_record(snapshot.header["settings"])


def recipe_of(snapshot: Snapshot) -> Recipe:
    files = snapshot.attachment_files
    categories = (Category.load(snapshot.folder / files[key].name, data) for key, data in snapshot.attachments.items())
    return Recipe(settings_of(snapshot), tuple(categories))


@contextmanager
def writing(store: Store, choices: dict[str, Any]) -> Iterator[None]:
    """Hold the index, creating it with the settings in `choices` or checking that it has them."""
    with store.writing({"model": fingerprint(), "settings": asdict(Settings(**choices))}):
        settings = settings_of(store.snapshot())
        for name, value in choices.items():
            if getattr(settings, name) != value:
                raise ArgumentError(
                    f"{store.folder}: was created with {name}={getattr(settings, name)}; {value} needs a new index"
                )
        yield


def tidied(store: Store, snapshot: Snapshot, **policy: float) -> Snapshot:
    """With the open segments that are due fitted together."""
    parameters = settings_of(snapshot).hope
    runs = merge_runs(snapshot.segments, **policy)
    return replace(
        snapshot,
        segments=[run[0] if len(run) == 1 else store.store(combine(run, parameters)) for run in runs],
    )


def with_blanks(segment: Segment, categories: Iterable[Category]) -> Segment:
    """With blank columns for the categories that it lacks."""
    for category in categories:
        if len(segment) and category.column("boxes") not in segment.columns:
            segment = segment.with_columns(segment.columns | category.blank_columns(len(segment)))
    return segment


def append(store: Store, segment: Segment, **policy: float) -> None:
    def change(snapshot: Snapshot) -> Snapshot:
        whole = with_blanks(segment, recipe_of(snapshot).categories)  # One may have come since it was encoded.
        return tidied(store, with_segment(snapshot, whole), **policy)

    store.commit(change)


def revise_sources(store: Store, revise: Callable[[Source], Source | None]) -> None:
    def change(snapshot: Snapshot) -> Snapshot:
        return replace(snapshot, segments=[s.with_catalog(s.catalog.revised(revise)) for s in snapshot.segments])

    store.commit(change)
