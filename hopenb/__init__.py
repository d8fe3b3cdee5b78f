"""Find one object in hours of video and folders of photos."""

import logging
from importlib import import_module
from typing import TYPE_CHECKING, Any

from hopenb.errors import (
    ArgumentError,
    FormatError,
    HopenbError,
    IndexLockedError,
    IndexNotFoundError,
    MediaError,
    ModelError,
)

if TYPE_CHECKING:
    from hopenb import hope
    from hopenb.category.learning import learn
    from hopenb.category.model import Category
    from hopenb.evaluation import evaluate
    from hopenb.index import Index
    from hopenb.preparing import prepare
    from hopenb.reports.results import Results
    from hopenb.reports.screen_time import screen_time
    from hopenb.search.hits import Hit
    from hopenb.search.query import Query
    from hopenb.watching import Watcher

__all__ = [
    "ArgumentError",
    "Category",
    "FormatError",
    "Hit",
    "HopenbError",
    "Index",
    "IndexLockedError",
    "IndexNotFoundError",
    "MediaError",
    "ModelError",
    "Query",
    "Results",
    "Watcher",
    "evaluate",
    "hope",
    "learn",
    "prepare",
    "screen_time",
]

# Numba and onnxruntime take a second to import, so each name loads when it is first used.
_HOMES = {
    "Category": "category.model",
    "Hit": "search.hits",
    "Index": "index",
    "Query": "search.query",
    "Results": "reports.results",
    "Watcher": "watching",
    "evaluate": "evaluation",
    "learn": "category.learning",
    "prepare": "preparing",
    "screen_time": "reports.screen_time",
}

logging.getLogger(__name__).addHandler(logging.NullHandler())


def __getattr__(name: str) -> Any:
    if name == "hope":
        return import_module("hopenb.hope")
    if name not in _HOMES:
        raise AttributeError(f"module 'hopenb' has no attribute {name!r}")
    return getattr(import_module(f"hopenb.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
