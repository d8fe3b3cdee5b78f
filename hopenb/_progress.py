"""How long calls report on themselves."""

from collections.abc import Callable
from typing import NamedTuple


class Progress(NamedTuple):
    """Frames or pictures done, and expected by the files' headers."""

    done: int
    total: int


OnProgress = Callable[[Progress], bool | None]  # Returning False cancels.
