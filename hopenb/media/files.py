"""What counts as media, the limits on it, and how it is found and opened."""

import hashlib
import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from hopenb.errors import ArgumentError, HopenbError, MediaError

Size = tuple[int, int]  # (width, height)
Fit = Callable[[Size], Size]  # From a picture's upright size to the size that the caller wants

MAX_PIXELS = 2**28
MAX_ASPECT = 100

PICTURE_SUFFIXES = frozenset(
    [
        ".jpg",
        ".jpeg",
        ".jpe",
        ".jfif",
        ".png",
        ".webp",
        ".heic",
        ".heif",
        ".hif",
        ".avif",
        ".tif",
        ".tiff",
        ".gif",
        ".bmp",
    ]
)
VIDEO_SUFFIXES = frozenset(
    [
        ".mp4",
        ".m4v",
        ".mov",
        ".3gp",
        ".mkv",
        ".webm",
        ".avi",
        ".ts",
        ".mts",
        ".m2ts",
        ".mpg",
        ".mpeg",
        ".vob",
        ".wmv",
        ".asf",
        ".flv",
        ".ogv",
        ".mxf",
        ".dv",
    ]
)
_SYSTEM_FOLDERS = {"@eaDir", "$RECYCLE.BIN", "System Volume Information", "__MACOSX", "lost+found"}


class Media(NamedTuple):
    """A file on disk or in memory, and the name by which errors call it."""

    content: Path | bytes | BinaryIO
    name: str

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """Read from the start. Whatever a decoder raises meanwhile becomes a MediaError."""
        try:
            if isinstance(self.content, Path):
                if self.content.exists() and not self.content.is_file():  # Opening a pipe would block.
                    raise MediaError(f"{self.name}: not a regular file")
                with self.content.open("rb") as file:
                    yield file
            else:
                buffer = io.BytesIO(self.content) if isinstance(self.content, bytes) else self.content
                buffer.seek(0)
                yield buffer
        except HopenbError:
            raise
        except Exception as error:  # Decoders raise all sorts on damaged files, MemoryError included.
            cause = getattr(error, "strerror", None) or " ".join(str(error).split()) or type(error).__name__
            raise MediaError(f"{self.name}: {cause}") from error

    def digest(self) -> str:
        with self.open() as file:
            total = hashlib.sha256()
            while block := file.read(2**20):
                total.update(block)
        return total.hexdigest()[:32]


def as_media(item: Any) -> Media:
    if isinstance(item, str | os.PathLike):
        return Media(Path(item), os.fspath(item))
    if isinstance(item, bytes | bytearray | memoryview):
        return Media(bytes(item), "the given bytes")
    if hasattr(item, "read"):
        return Media(item if item.seekable() else item.read(), str(getattr(item, "name", "the given file")))
    raise ArgumentError(f"expected a path, bytes, a binary file or an array, not {type(item).__name__}")


def check_size(size: Size, name: str) -> None:
    width, height = size
    if width * height > MAX_PIXELS:
        raise MediaError(f"{name}: {width} x {height} is over the limit of {MAX_PIXELS // 10**6} megapixels")
    if min(size) < 1 or max(size) > MAX_ASPECT * min(size):
        raise MediaError(f"{name}: {width} x {height} is past the limit of {MAX_ASPECT}:1 on the aspect ratio")


def walk(folder: Path, on_error: Callable[[MediaError], None]) -> Iterator[Path]:
    """The pictures and videos below `folder`, in order. Follows links, and skips what is hidden."""
    seen = set()

    def report(error: OSError) -> None:
        on_error(MediaError(f"{error.filename}: {error.strerror}"))

    for parent, folders, files in os.walk(folder, onerror=report, followlinks=True):
        real = Path(parent).resolve()
        if real in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _SYSTEM_FOLDERS)
        for path in (Path(parent, name) for name in sorted(files) if name[0] != "."):
            if path.suffix.lower() in PICTURE_SUFFIXES or path.suffix.lower() in VIDEO_SUFFIXES:
                yield path
