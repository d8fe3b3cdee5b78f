"""The only place that decides how kernels compile and run."""

import hashlib
import inspect
import multiprocessing
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
from numba.core import caching
from numba.extending import is_jitted

from hopenb import _host

Kernel = TypeVar("Kernel", bound=Callable[..., Any])

# Without "nnan" and "ninf", because kernels start their maxima at -inf.
_FASTMATH = {"reassoc", "contract", "nsz", "arcp"}
_thread_pool = threading.Lock()

prange: Callable[..., range] = numba.prange


def _pool_is_safe() -> bool:
    """False if the host has started Numba's pool, and may share it unsafely or have forked since."""
    try:
        return numba.threading_layer() != "workqueue" and multiprocessing.parent_process() is None
    except ValueError:  # Not started
        return True


_POOL_OWNER = os.getpid() if _pool_is_safe() else None


@cache
def _digest(path: str) -> bytes:
    return hashlib.sha256(Path(path).read_bytes()).digest()


class _HomeLocator(caching.InTreeCacheLocator):
    """Keeps machine code in hopenb's home. Numba's own locators ignore a read-only folder."""

    def __init__(self, function: FunctionType, path: str) -> None:
        super().__init__(function, path)
        callees = [value.py_func for value in function.__globals__.values() if is_jitted(value)]
        self._sources = sorted({path, __file__, *map(inspect.getfile, callees)})

    @classmethod
    def from_function(cls, function: FunctionType, path: str) -> "_HomeLocator":
        return cls(function, path)

    def get_cache_path(self) -> str:
        return str(_host.home() / "kernels")

    def get_source_stamp(self) -> list[bytes]:
        return sorted(map(_digest, self._sources))


class _HomeCache(caching.FunctionCache):
    class _impl_class(caching.CompileResultCacheImpl):
        _locator_classes = (_HomeLocator,)  # type: ignore[assignment]

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # An unwritable home costs compile time, nothing else.
            super().save_overload(signature, compiled)


def _compile(function: Any, **options: Any) -> Any:
    kernel = numba.njit(nogil=True, fastmath=_FASTMATH, error_model="numpy", **options)(function)
    if is_jitted(kernel):
        kernel._cache = _HomeCache(function)  # type: ignore[attr-defined]
    return kernel


def serial(function: Kernel) -> Kernel:
    """Compile a worker that Python or other kernels call."""
    return cast(Kernel, _compile(function))


def inline(function: Kernel) -> Kernel:
    """Compile a small piece of an inner loop, for other kernels only."""
    return cast(Kernel, _compile(function, forceinline=True, no_cpython_wrapper=True))


def parallel(function: Kernel) -> Kernel:
    """Compile a `prange` kernel with `parallel=True`, beside a serial twin, and choose at each call.

    Numba's pool kills a forked child (OpenMP) and aborts when two threads enter it (workqueue).
    Those callers get the twin, which releases the GIL.
    """
    twin = FunctionType(function.__code__, function.__globals__)
    twin.__qualname__ = f"{function.__qualname__}_serial"  # The disk cache ignores `parallel`.
    alone, together = _compile(twin), _compile(function, parallel=True)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        threads = min(_host.threads(), numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
        if threads == 1 or os.getpid() != _POOL_OWNER or not _thread_pool.acquire(blocking=False):
            return alone(*arguments)
        try:
            return _call_on(threads, together, arguments)
        finally:
            _thread_pool.release()

    return cast(Kernel, call)


def _call_on(threads: int, kernel: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    """Run on Numba's pool, and leave the host's settings as they were."""
    start_method = multiprocessing.get_start_method(allow_none=True)
    before = numba.get_num_threads()  # Starting the pool pins the start method.
    if start_method is None:
        multiprocessing.set_start_method(None, force=True)
    numba.set_num_threads(threads)
    try:
        return kernel(*arguments)
    finally:
        numba.set_num_threads(before)
