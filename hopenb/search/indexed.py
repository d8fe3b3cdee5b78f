"""An example taken from a frame that is in the index."""

from pathlib import Path

import numpy as np

from hopenb._boxes import Box, iou
from hopenb._dense import unit
from hopenb._files import PathLike
from hopenb.errors import ArgumentError
from hopenb.media.files import Media
from hopenb.media.frames import frame_at
from hopenb.search.corpus import Corpus
from hopenb.search.example import Example
from hopenb.search.verifier import stored_rendering
from hopenb.store.catalog import Source
from hopenb.store.selection import Selection
from hopenb.vision.proposals import BOX_STEPS
from hopenb.vision.subject import checked_box, cut_out


def indexed_example(corpus: Corpus, name: PathLike, box: Box, time: float | None) -> Example:
    """From the file's pixels while it is there and unchanged, and otherwise from the stored codes."""
    selection, nearest = Selection(name), []
    for part in corpus.parts:
        catalog = part.segment.catalog
        if len(samples := np.flatnonzero(selection.samples(catalog))):
            gaps = np.abs(np.nan_to_num(catalog.times[samples]) - (time or 0))
            nearest.append((gaps.min(), part, samples[gaps.argmin()]))
    if not nearest:
        raise ArgumentError(f"{name}: is not in the index")
    gap, part, sample = min(nearest, key=lambda entry: entry[0])
    catalog, columns = part.segment.catalog, part.segment.columns
    source, row = catalog.source(catalog.owners[sample]), catalog.frames[sample]
    if gap > max(1 / (source.fps or 1), 1):
        raise ArgumentError(f"{name}: has no indexed frame near {time or 0} s")
    x1, y1, x2, y2 = checked_box(box, columns["sizes"][row], source.id)

    if source.path and _is_unchanged(source):
        return Example.of(cut_out(frame_at(Media(Path(source.path), source.path), time).rgb, box))
    if not corpus.settings.cells:
        raise ArgumentError(f"{name}: its file is gone, and this index has no cell codes to stand in for it")
    shares = np.divide(box, np.tile(columns["sizes"][row], 2))
    proposal = iou(columns["boxes"][row] / BOX_STEPS, shares).argmax()
    rendering = stored_rendering(corpus.cells(np.array([part.start + row])), shares)
    return Example([rendering], unit(part.hope.decode(row)[proposal]), (x2 - x1) / (y2 - y1), None)


def _is_unchanged(source: Source) -> bool:
    path = Path(source.path or "")
    return path.is_file() and (path.stat().st_size, path.stat().st_mtime_ns) == source.stamp
