"""The one way that an index changes: new files, then a new manifest, then a sweep."""

import threading
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import filelock

from hopenb import _files
from hopenb.errors import FormatError, IndexLockedError
from hopenb.store import snapshot as snapshots
from hopenb.store.snapshot import LOCK, MANIFEST, OWN_FILE, Segment, Snapshot, Stored


class Store:
    """An index's folder. Threads share one Store; it excludes the writers of any other."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._latest: Snapshot | None = None
        self._turn = threading.RLock()
        self._lock: Any = None
        self._writers = 0

    def exists(self) -> bool:
        return (self.folder / MANIFEST).exists()

    def snapshot(self) -> Snapshot:
        self._latest = latest = snapshots.read(self.folder, self._latest)
        return latest

    def forget(self) -> None:
        self._latest = None

    @contextmanager
    def writing(self, header: dict[str, Any] | None = None) -> Iterator[None]:
        """Hold the writer's lock. Given a `header`, create the index if there is none."""
        with self._turn:
            if not self._writers:
                self._lock = self._acquire(creating=header is not None and not self.exists())
            self._writers += 1
        try:
            with self._turn:
                if header is not None and not self.exists():
                    self._write(Snapshot(self.folder, header))
            yield
        finally:
            with self._turn:
                self._writers -= 1
                if not self._writers:
                    self._lock.release()

    def commit(self, change: Callable[[Snapshot], Snapshot]) -> None:
        """Apply `change` to the latest state, all or nothing."""
        with self.writing(), self._turn:
            try:
                self._write(change(self.snapshot()))
            finally:
                self._sweep()

    def store(self, segment: Segment) -> Segment:
        """Write a segment's new parts, and let go of their memory. For use inside a `change`."""
        codes = segment.codes_file or self._write_file("codes", _files.serialise(segment.columns))
        catalog = segment.catalog_file or self._write_file("catalog", _files.serialise(segment.catalog.arrays))
        return Segment({}, segment.catalog, codes, catalog)

    def _acquire(self, creating: bool) -> Any:
        if not creating:
            self.snapshot()  # Leaves no lock file in what is not an index.
        elif self.folder.exists() and not (self.folder.is_dir() and all(map(_is_leftover, self.folder.iterdir()))):
            raise FormatError(f"{self.folder}: exists and is not an index, so it is left alone")
        self.folder.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.folder / LOCK, timeout=0, thread_local=False)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise IndexLockedError(f"{self.folder}: another writer is changing this index; try again later") from None
        return lock

    def _write_file(self, kind: str, contents: bytes) -> Stored:
        file = Stored(f"{uuid.uuid4().hex}.{kind}", len(contents), zlib.crc32(contents))
        _files.write_atomically(self.folder / file.name, contents)
        return file

    def _write(self, state: Snapshot) -> None:
        state = replace(state, segments=[self.store(segment) for segment in state.segments])
        attachments = {
            name: state.attachment_files.get(name) or self._write_file("attachment", contents)
            for name, contents in state.attachments.items()
        }
        body = {
            "format": snapshots.FORMAT,
            "version": snapshots.VERSION,
            "header": state.header,
            "segments": [{"codes": s.codes_file, "catalog": s.catalog_file} for s in state.segments],
            "attachments": attachments,
        }
        if (manifest := snapshots.manifest_bytes(body)) != state.manifest:
            _files.write_atomically(self.folder / MANIFEST, manifest)

    def _sweep(self) -> None:
        """Delete our files that the manifest does not name. A reader's open maps outlive their names."""
        named = {file.name for file in self.snapshot().files()}
        for path in self.folder.iterdir():
            if OWN_FILE.fullmatch(path.name) and path.name not in named:
                with suppress(OSError):  # Windows keeps a mapped file; a later sweep gets it.
                    path.unlink()


def _is_leftover(path: Path) -> bool:
    """Whether a file manager or an interrupted creation may have left this in an empty folder."""
    return path.name in (LOCK, ".DS_Store", "lost+found") or (
        path.suffix == ".draft" and bool(OWN_FILE.fullmatch(path.name))
    )
