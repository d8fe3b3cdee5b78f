"""128 signs in two words, and their distance from a query's strongest dimensions."""

from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from hopenb import _jit

BITS = 128
COMPARED = 64  # A query leaves out its weaker half, whose signs are mostly noise.
CHANCE = COMPARED // 2  # The distance between unrelated cells


def pack(flags: np.ndarray) -> np.ndarray:
    """(..., 128) bool to (..., 2) uint64."""
    return np.ascontiguousarray(np.packbits(flags, axis=-1)).view(np.uint64)


def unpack(words: np.ndarray) -> np.ndarray:
    """(..., 2) uint64 to (..., 128) float32 of -1 and 1."""
    return np.unpackbits(np.ascontiguousarray(words).view(np.uint8), axis=-1) * np.float32(2) - 1


def ternary(vectors: np.ndarray) -> np.ndarray:
    """(n, 128) reals as (4, n) words: two of signs, then two that mask the strongest dimensions."""
    strong = np.zeros(vectors.shape, bool)
    np.put_along_axis(strong, np.argsort(-np.abs(vectors), axis=1, kind="stable")[:, :COMPARED], True, axis=1)
    return np.ascontiguousarray(np.hstack([pack(vectors > 0), pack(strong)]).T)


def _lower_popcount(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


_popcount: Any = np.bitwise_count if numba.config.DISABLE_JIT else intrinsic(_lower_popcount)  # type: ignore[attr-defined]


@_jit.inline
def distance(code: tuple[Any, Any], query: tuple[Any, Any, Any, Any]) -> Any:
    """How many of the masked signs of a `ternary` query a code gets wrong."""
    return _popcount((code[0] ^ query[0]) & query[2]) + _popcount((code[1] ^ query[1]) & query[3])
