"""One committed state of an index, as its readers see it."""

import json
import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hopenb import _files
from hopenb._files import Arrays
from hopenb.errors import FormatError, IndexNotFoundError
from hopenb.store.catalog import Catalog, Source

FORMAT, VERSION = "hopenb index", 1
MANIFEST, LOCK = "manifest.json", "writer.lock"
OWN_FILE = re.compile(r"[0-9a-f]{32}\.(codes|catalog|attachment|draft)")


class Stored(NamedTuple):
    """A file that the manifest names."""

    name: str
    size: int
    crc32: int

    def locate(self, folder: Path) -> Path:
        if not OWN_FILE.fullmatch(self.name):
            raise ValueError(f"it names the file {self.name!r}")
        path = folder / self.name
        if path.stat().st_size != self.size:
            raise FormatError(f"{path}: damaged ({path.stat().st_size} bytes instead of {self.size})")
        return path

    def read(self, folder: Path) -> bytes:
        contents = self.locate(folder).read_bytes()
        if zlib.crc32(contents) != self.crc32:
            raise FormatError(f"{folder / self.name}: damaged (wrong checksum)")
        return contents


@dataclass(frozen=True, eq=False)
class Segment:
    """Up to a few thousand frames. A part with no file has yet to be written."""

    columns: Arrays  # A row for each frame, but for the SHARED ones
    catalog: Catalog
    codes_file: Stored | None = None
    catalog_file: Stored | None = None

    SHARED = ("prototypes", "prototype_scales")

    def __len__(self) -> int:
        return len(self.columns["sizes"])

    def with_catalog(self, catalog: Catalog) -> "Segment":
        return self if catalog is self.catalog else Segment(self.columns, catalog, self.codes_file)

    def with_columns(self, columns: Arrays) -> "Segment":
        return Segment(columns, self.catalog, None, self.catalog_file)


@dataclass(frozen=True, eq=False)
class Snapshot:
    folder: Path
    header: dict[str, Any]  # The layer above's: its model and settings
    segments: list[Segment] = field(default_factory=list)
    attachments: dict[str, bytes] = field(default_factory=dict)
    attachment_files: dict[str, Stored] = field(default_factory=dict)
    manifest: bytes = b""

    def files(self) -> list[Stored]:
        parts = [file for segment in self.segments for file in (segment.codes_file, segment.catalog_file)]
        return [file for file in [*parts, *self.attachment_files.values()] if file]

    def source(self, id: str) -> Source | None:
        catalogs = (segment.catalog for segment in self.segments)
        records = [catalog.sources[catalog.numbers[id]] for catalog in catalogs if id in catalog.numbers]
        return reduce(Source.joined, records) if records else None

    def times(self, id: str) -> np.ndarray:
        """The times of a source's samples, in order."""
        catalogs = (segment.catalog for segment in self.segments if id in segment.catalog.numbers)
        return np.sort(np.concatenate([[], *(c.times[c.owners == c.numbers[id]] for c in catalogs)]))

    def sources(self) -> dict[str, Source]:
        return join_sources(source for segment in self.segments for source in segment.catalog.sources)


def join_sources(records: Iterable[Source]) -> dict[str, Source]:
    sources: dict[str, Source] = {}
    for record in records:
        sources[record.id] = sources[record.id].joined(record) if record.id in sources else record
    return sources


def manifest_bytes(body: dict[str, Any]) -> bytes:
    return json.dumps(body | {"crc32": zlib.crc32(json.dumps(body).encode())}).encode()


def _read_manifest(folder: Path) -> bytes:
    try:
        return (folder / MANIFEST).read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        raise IndexNotFoundError(f"{folder}: there is no index here") from None


def read(folder: Path, known: Snapshot | None = None) -> Snapshot:
    """The latest commit, sharing with `known` the files that it has open."""
    manifest = _read_manifest(folder)
    while known is None or manifest != known.manifest:
        try:
            with _files.parsing(folder / MANIFEST):
                return _load(folder, manifest, known or Snapshot(folder, {}))
        except FileNotFoundError as error:  # A writer may have moved on and swept the file away.
            if manifest == (manifest := _read_manifest(folder)):
                raise FormatError(f"{folder}: damaged (a file is missing: {error})") from error
    return known


def _load(folder: Path, manifest: bytes, known: Snapshot) -> Snapshot:
    body = json.loads(manifest)
    if body["format"] != FORMAT:
        raise ValueError("another program's manifest")
    if body["version"] > VERSION:
        raise FormatError(f"{folder}: written by a newer hopenb (format {body['version']}); upgrade to open it")
    del body["crc32"]
    if manifest_bytes(body) != manifest:
        raise ValueError("wrong checksum")

    opened = {(segment.codes_file, segment.catalog_file): segment for segment in known.segments}
    entries = [(Stored(*entry["codes"]), Stored(*entry["catalog"])) for entry in body["segments"]]
    segments = [opened[files] if files in opened else _load_segment(folder, *files) for files in entries]
    files = {name: Stored(*entry) for name, entry in body["attachments"].items()}
    attachments = {name: known.attachments.get(name) or file.read(folder) for name, file in files.items()}
    return Snapshot(folder, body["header"], segments, attachments, files, manifest)


def _load_segment(folder: Path, codes: Stored, catalog: Stored) -> Segment:
    path = codes.locate(folder)
    columns, _ = _files.view_arrays(_files.map_file(path), path)
    with _files.parsing(path):
        frames = len(columns["sizes"])
    with _files.parsing(path := folder / catalog.name):
        segment = Segment(columns, Catalog(_files.view_arrays(catalog.read(folder), path)[0]), codes, catalog)
        if segment.catalog.frames.max(initial=-1) >= frames:
            raise ValueError(f"samples name frames that {codes.name} lacks")
    return segment


def verify(folder: Path) -> None:
    """Compare every byte of the latest commit with its checksum."""
    snapshot, sound = read(folder), set()
    while unread := [file for file in snapshot.files() if file not in sound]:
        try:
            for file in unread:
                file.read(folder)
                sound.add(file)
        except FileNotFoundError:
            snapshot = read(folder)
