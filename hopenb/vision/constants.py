"""The transforms that were fitted once on unrelated photos. They define the feature space."""

from functools import cache
from pathlib import Path

import numpy as np

from hopenb import _files
from hopenb.errors import FormatError

PATH = Path(__file__).with_name("constants.safetensors")


@cache
def constants() -> _files.Arrays:
    """The arrays that models/README.md lists."""
    arrays, _ = _files.load(PATH, "set of constants")
    return {name: a.astype(np.float32) if a.dtype == np.float16 else a for name, a in arrays.items()}


@cache
def fingerprint() -> str:
    """Names the feature space. Codes compare only within one."""
    return f"vgg16-{_files.checksum(constants()):08x}"


def require_fingerprint(found: object, path: _files.PathLike) -> None:
    if found != fingerprint():
        raise FormatError(f"{path}: made with the model {found}, but this hopenb has {fingerprint()}")
