"""Changes to an index that need no network: remove, relocate, compact and merge."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from hopenb.errors import ArgumentError
from hopenb.indexing import library
from hopenb.indexing.segments import combine, is_open, merge_runs
from hopenb.store.catalog import Catalog, Source
from hopenb.store.selection import Selection
from hopenb.store.snapshot import Segment, Snapshot
from hopenb.store.writer import Store


def remove(store: Store, selection: Selection) -> int:
    """Returns the number of samples removed. A source cut by time stays known, so that no add brings it back."""
    removed = 0

    def without(catalog: Catalog) -> Catalog:
        nonlocal removed
        doomed = selection.samples(catalog)
        removed += int(doomed.sum())
        if selection.is_timed:
            return catalog.keeping(~doomed)
        return catalog.revised(lambda source: None if selection.has_source(source) else source)

    store.commit(lambda old: replace(old, segments=[s.with_catalog(without(s.catalog)) for s in old.segments]))
    return removed


def relocate(store: Store, old: Path, new: Path) -> int:
    """Returns the number of sources moved."""
    sources = store.snapshot().sources()
    moved = {}
    for source in sources.values():
        if source.path and Path(source.path).is_relative_to(old):
            path = str(new / Path(source.path).relative_to(old))
            moved[source.id] = {"path": path, "id": path if source.id == source.path else source.id}
    for names in moved.values():
        if names["id"] in sources and names["id"] not in moved:
            raise ArgumentError(f"{names['id']}: is already in the index; remove it before moving another there")
    library.revise_sources(store, lambda source: replace(source, **moved.get(source.id, {})))  # type: ignore[arg-type]
    return len(moved)


def _live(segment: Segment) -> Segment:
    """A sealed segment without its removed frames. Their codes stay as they are."""
    catalog = segment.catalog
    kept, frames = np.unique(catalog.frames, return_inverse=True)
    if len(kept) == len(segment):
        return segment
    columns = {name: column if name in Segment.SHARED else column[kept] for name, column in segment.columns.items()}
    return Segment(columns, Catalog.of(catalog.sources, frames, catalog.owners, catalog.times))


def compact(store: Store) -> None:
    """One commit for each sealed segment, so that little spare disk is needed."""
    for file in [segment.codes_file for segment in store.snapshot().segments if not is_open(segment)]:

        def change(old: Snapshot, file: object = file) -> Snapshot:
            return replace(old, segments=[_live(s) if s.codes_file == file else s for s in old.segments])

        store.commit(change)

    def fit_open_segments(old: Snapshot) -> Snapshot:
        parameters, segments = library.settings_of(old).hope, []
        for run in merge_runs(old.segments, math.inf):
            is_clean = len(run) == 1 and len(np.unique(run[0].catalog.frames)) == len(run[0])
            segments.append(run[0] if is_clean else store.store(combine(run, parameters)))
        return replace(old, segments=[segment for segment in segments if segment.catalog.source_count])

    store.commit(fit_open_segments)


def merge(store: Store, other: Snapshot) -> None:
    """Copy in what `other` has and this index lacks."""

    def change(own: Snapshot) -> Snapshot:
        is_new = not own.segments and not own.attachments
        if own.header != other.header or not (is_new or own.attachments.keys() == other.attachments.keys()):
            raise ArgumentError(f"{other.folder}: has other settings or categories than {own.folder}")
        sources, theirs = own.sources(), other.sources()
        for id in sources.keys() & theirs.keys():
            if not sources[id].same_content(theirs[id]):
                raise ArgumentError(f"{id}: differs between {own.folder} and {other.folder}; remove it from one")
        segments = list(own.segments)
        for segment in other.segments:
            if segment.codes_file:
                segment.codes_file.read(other.folder)  # A new checksum must not cover old damage.
            catalog = segment.catalog.keeping(~_held(own, sources, segment.catalog))
            if len(catalog.times) or any(s.id not in sources for s in catalog.sources):
                segments.append(Segment(segment.columns, catalog))
        return library.tidied(store, replace(own, segments=segments, attachments=other.attachments))

    store.commit(change)


def _held(own: Snapshot, sources: dict[str, Source], catalog: Catalog) -> np.ndarray:
    """Which of a catalog's samples the index has already."""
    held = np.zeros(len(catalog.times), bool)
    for id in catalog.numbers.keys() & sources.keys():
        held |= (catalog.owners == catalog.numbers[id]) & np.isin(
            np.nan_to_num(catalog.times), np.nan_to_num(own.times(id))
        )
    return held
