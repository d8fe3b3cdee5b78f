"""Live frames, appended to a named source."""

import logging
import math
import threading
from contextlib import AbstractContextManager, ExitStack

import numpy as np

from hopenb import _host
from hopenb._files import Arrays
from hopenb.errors import ArgumentError, HopenbError
from hopenb.indexing import library
from hopenb.indexing.encoder import FrameEncoder
from hopenb.indexing.segments import Batch
from hopenb.media.frames import Frame
from hopenb.media.pictures import flatten, from_array
from hopenb.store.catalog import Source
from hopenb.store.writer import Store

_log = logging.getLogger(__name__)


class Stream(AbstractContextManager["Stream"]):
    """Made by `Index.stream`. Holds the index for writing until it is closed."""

    def __init__(
        self, store: Store, holding: AbstractContextManager[None], source: Source, channels: str, delay: float
    ) -> None:
        self._store, self._channels, self._delay, self._threads = store, channels, delay, _host.threads()
        self._lock, self._batch = threading.RLock(), Batch()
        self._timer: threading.Timer | None = None
        self._row: Arrays | None = None
        with ExitStack() as stack:
            stack.enter_context(holding)
            snapshot = store.snapshot()
            self._recipe = library.recipe_of(snapshot)
            self._encoder: FrameEncoder | None = FrameEncoder(self._recipe.columns)
            known = snapshot.source(source.id) or source
            if known.digest is not None:
                raise ArgumentError(f"{source.id}: is a file in this index; remove it or choose another id")
            self._source = source.inheriting(known)
            self.last_time = float(snapshot.times(source.id).max(initial=-math.inf))
            self._held = stack.pop_all()

    def append(self, frame: np.ndarray, time: float) -> None:
        """Encode a uint8 frame. `time` is in seconds, and must be later than the last."""
        with self._lock, _host.limit_threads(self._threads):
            if self._encoder is None:
                raise ArgumentError(f"{self._source.id}: the stream is closed")
            if not self.last_time < time < math.inf:
                raise ArgumentError(f"{self._source.id}: the time {time} does not follow {self.last_time}")
            pixels, size = from_array(frame, self._recipe.settings.fit, self._source.id, self._channels)
            if work := self._encoder.plan(Frame(flatten(pixels), size, time)):
                try:
                    self._row = work()
                except BaseException:  # The next frame must not build on this one.
                    self._encoder = FrameEncoder(self._recipe.columns)
                    raise
            self._batch.add(self._source, (0, math.inf), time, self._row)
            self.last_time = time
            if self._timer is None:
                self._timer = threading.Timer(self._delay, self._flush_when_due)
                self._timer.start()

    def flush(self) -> None:
        """Commit now. If that fails, the frames stay for the next try."""
        with self._lock, _host.limit_threads(self._threads):
            if self._timer:
                self._timer.cancel()
            self._timer = None
            if self._batch:
                library.append(self._store, self._batch.segment(self._recipe.settings.hope))
                self._batch = Batch()

    def _flush_when_due(self) -> None:
        try:
            self.flush()
        except (HopenbError, OSError) as error:
            _log.error("%s: its frames wait for the next commit (%s)", self._source.id, error)

    def close(self) -> None:
        with self._lock, self._held:
            self._encoder = None
            self.flush()

    def __exit__(self, *_: object) -> None:
        self.close()
