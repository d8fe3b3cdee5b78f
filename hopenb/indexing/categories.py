"""Give an existing index a category's columns."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from hopenb._files import Arrays
from hopenb._progress import OnProgress
from hopenb.category.model import Category
from hopenb.errors import MediaError
from hopenb.indexing import library
from hopenb.indexing.adding import Added
from hopenb.indexing.jobs import Job
from hopenb.indexing.pipeline import Trouble, encode_jobs
from hopenb.indexing.settings import Settings
from hopenb.media.files import Media
from hopenb.store.snapshot import Segment, Snapshot
from hopenb.store.writer import Store
from hopenb.vision.network import Maps
from hopenb.vision.proposals import edge_boxes


def add_category(store: Store, category: Category, progress: OnProgress | None) -> Added:
    """Blank columns go in with one commit. Then each segment is filled, so the work can stop and resume."""

    def with_blanks(snapshot: Snapshot) -> Snapshot:
        if category.key in snapshot.attachments:
            return snapshot
        segments = [store.store(library.with_blanks(segment, [category])) for segment in snapshot.segments]
        return replace(
            snapshot,
            segments=segments,
            attachments=snapshot.attachments | {category.key: category.to_bytes()},
        )

    store.commit(with_blanks)
    snapshot, added, trouble = store.snapshot(), Added(), Trouble()
    settings = library.settings_of(snapshot)
    blanks = [(s, category.blank_frames(s.columns)[s.catalog.frames]) for s in snapshot.segments if len(s)]
    advance = added.counter(progress, sum(int(blank.sum()) for _, blank in blanks))
    for segment, blank in blanks:
        if not blank.any():
            continue
        columns = {name: segment.columns[name].copy() for name in category.blank_columns(0)}
        for frame, row in _encoded(segment, blank, category, settings, trouble):
            for name, column in columns.items():
                column[frame] = row[name]
            if not advance(1):
                break
        store.commit(partial(_with_columns, segment, columns))
        if added.cancelled:
            break
    added.note(trouble)
    return added


def _with_columns(segment: Segment, columns: Arrays, snapshot: Snapshot) -> Snapshot:
    segments = [
        s.with_columns(s.columns | columns) if s.codes_file == segment.codes_file else s for s in snapshot.segments
    ]
    return replace(snapshot, segments=segments)


def _encoded(
    segment: Segment, blank: np.ndarray, category: Category, settings: Settings, trouble: Trouble
) -> Iterator[tuple[int, Arrays]]:
    """The category's columns for the frame of each `blank` sample, from the media."""
    catalog, jobs = segment.catalog, []
    frames: dict[tuple[str, int], int] = {}
    for owner in np.unique(catalog.owners[blank]):
        source, samples = catalog.source(owner), blank & (catalog.owners == owner)
        ticks = np.rint(np.nan_to_num(catalog.times[samples]) * (source.fps or 1)).astype(int).tolist()
        try:
            media = Media(Path(source.path or ""), source.id)
            if source.path is None or media.digest() != source.digest:
                raise MediaError(f"{source.id}: has changed or came from memory; remove it and add it again")
        except MediaError as error:
            trouble.failures.append((source.id, error))
            continue
        frames |= {(source.id, tick): frame for tick, frame in zip(ticks, catalog.frames[samples], strict=True)}
        jobs.append(Job(source, media, (min(ticks), max(ticks) + 1 if source.fps else math.inf)))

    def columns_of(maps: Maps) -> Arrays:
        return category.columns(maps, edge_boxes(maps.rgb, settings.proposals))

    for source, _, time, row in encode_jobs(jobs, columns_of, settings.fit, trouble):
        if row and (key := (source.id, round((time or 0) * (source.fps or 1)))) in frames:
            yield frames[key], row.result()
