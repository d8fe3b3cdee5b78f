"""Files of named arrays, in the safetensors layout: no pickle, and mapped without a copy."""

import json
import math
import mmap
import os
import uuid
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from hopenb.errors import FormatError

Arrays = dict[str, np.ndarray]
PathLike = str | os.PathLike[str]
Layout = Mapping[str, tuple[Any, tuple[int | str, ...]]]  # name: (dtype, sizes or names for sizes)

_VERSION = 1
_MAX_HEADER = 2**24
_KINDS = {"U": "u", "I": "i", "F": "f"}


def write_atomically(path: Path, data: bytes) -> None:
    """Leave `path` either as it was or whole, even across a power cut."""
    draft = path.with_name(f"{uuid.uuid4().hex}.draft")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def serialise(arrays: Arrays, metadata: dict[str, str] | None = None) -> bytes:
    return safetensors.numpy.save({name: np.asarray(a, order="C") for name, a in arrays.items()}, metadata)


@contextmanager
def parsing(path: PathLike) -> Iterator[None]:
    """Blame `path` for whatever goes wrong while its contents are interpreted."""
    try:
        yield
    except (OverflowError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise FormatError(f"{path}: damaged, or not written by hopenb ({error})") from error


def map_file(path: Path) -> mmap.mmap:
    with path.open("rb") as file, parsing(path):
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def view_arrays(contents: bytes | mmap.mmap, path: PathLike) -> tuple[Arrays, dict[str, str]]:
    """Read-only views into the contents of the file at `path`, and its metadata. safetensors would copy."""
    with parsing(path):
        end = 8 + int.from_bytes(contents[:8], "little")
        header = json.loads(contents[8 : min(end, _MAX_HEADER)])
        arrays, metadata, base = {}, header.pop("__metadata__", None) or {}, end
        for name, entry in sorted(header.items(), key=lambda item: item[1]["data_offsets"]):
            dtype = np.dtype(f"<{_KINDS[entry['dtype'][0]]}{int(entry['dtype'][1:]) // 8}")
            array = np.frombuffer(contents, dtype, math.prod(entry["shape"]), end).reshape(entry["shape"])
            if entry["data_offsets"] != [end - base, end - base + array.nbytes] or end % dtype.itemsize:
                raise ValueError(f"{name} is out of place")
            arrays[name], end = array, end + array.nbytes
        if end != len(contents):
            raise ValueError("its length is wrong")
        return arrays, metadata


def check_layout(arrays: Arrays, layout: Layout) -> None:
    """Raise ValueError unless the arrays have these types, and sizes of one name agree."""
    sizes: dict[str, int] = {}
    for name, (dtype, shape) in layout.items():
        found = arrays[name].shape
        wanted = [sizes.setdefault(s, n) if isinstance(s, str) else s for s, n in zip(shape, found, strict=True)]
        if not np.issubdtype(arrays[name].dtype, dtype) or list(found) != wanted:
            raise ValueError(f"{name} is {arrays[name].dtype} {found}")


def checksum(arrays: Arrays, details: str = "") -> int:
    total = zlib.crc32(details.encode())
    for name, array in sorted(arrays.items()):
        total = zlib.crc32(f"{name}{array.dtype}{array.shape}".encode() + array.tobytes(), total)
    return total


def dumps(kind: str, arrays: Arrays, **details: Any) -> bytes:
    """A file that stands alone: it names its kind and carries its own checksum."""
    text = json.dumps(details)
    return serialise(
        arrays,
        {"kind": kind, "version": str(_VERSION), "details": text, "crc32": str(checksum(arrays, text))},
    )


def save(path: PathLike, kind: str, arrays: Arrays, **details: Any) -> None:
    write_atomically(Path(path), dumps(kind, arrays, **details))


def load(path: PathLike, kind: str, contents: bytes | None = None) -> tuple[Arrays, dict[str, Any]]:
    """Read back what `save` wrote, from `contents` if the file has been read already."""
    try:
        arrays, metadata = view_arrays(Path(path).read_bytes() if contents is None else contents, path)
    except OSError as error:
        raise FormatError(f"{path}: {error.strerror}") from error
    if metadata.get("kind") != kind:
        raise FormatError(f"{path}: not a saved {kind}")
    with parsing(path):
        if int(metadata["version"]) > _VERSION:
            raise FormatError(f"{path}: written by a newer hopenb; upgrade to open it")
        if int(metadata["crc32"]) != checksum(arrays, metadata["details"]):
            raise ValueError("wrong checksum")
        return arrays, json.loads(metadata["details"])


def below(arrays: Arrays, prefix: str) -> Arrays:
    """The arrays whose names start with `prefix`, named by the rest."""
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
