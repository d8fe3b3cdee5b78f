"""What hopenb takes from its host: a folder and a number of threads."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import TypeVar

import platformdirs

T = TypeVar("T")

_limit: ContextVar[int | None] = ContextVar("hopenb_threads", default=None)


def home() -> Path:
    """The folder of the exported network and the compiled kernels."""
    return Path(os.environ.get("HOPENB_HOME") or platformdirs.user_cache_path("hopenb"))


@cache
def _available_cpus() -> int:
    import loky  # Knows affinity masks and container quotas, which os.cpu_count does not.

    return int(loky.cpu_count())


def threads() -> int:
    """How many threads the current call may keep busy."""
    return _limit.get() or _available_cpus()


@contextmanager
def limit_threads(count: int | None) -> Iterator[None]:
    """Hold this thread's calls to `count` threads. None keeps the current limit."""
    token = _limit.set(count or _limit.get())
    try:
        yield
    finally:
        _limit.reset(token)


def alone(work: Callable[[], T]) -> T:
    """Do `work` on one thread, as a pool's worker should."""
    with limit_threads(1):
        return work()
