"""Video, through PyAV: what a player shows at each time k / fps."""

import bisect
import itertools
import math
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import av
import numpy as np

from hopenb import _host
from hopenb.errors import MediaError
from hopenb.media.files import Fit, Media, Size, check_size
from hopenb.media.upright import Upright

MAX_GAP = 24 * 3600  # Seconds that one frame may stay on screen

# Leaves out playlists and the like, which would open other files and hosts.
_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,mpegvideo,asf,flv,ogg,mxf,dv,gif"
_ROUNDING = 0.002  # Containers round times to a millisecond.
_LOOKAHEAD = 32  # Packets; more than any codec reorders
_JUMP = 10  # Seconds; in a broadcast stream, a longer step is a splice.


@contextmanager
def _open(media: Media) -> Iterator[tuple[Any, Any]]:
    with media.open() as file:
        if not file.read(1):
            raise MediaError(f"{media.name}: the file is empty")
        file.seek(0)
        options = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "none"}
        try:
            container = av.open(file, "r", container_options=options)
        except av.FFmpegError as error:
            raise MediaError(f"{media.name}: damaged, or not a picture or video in a known format") from error
        with container:
            stream: Any = container.streams.best("video")
            if stream is None or stream.disposition & av.stream.Disposition.attached_pic:
                raise MediaError(f"{media.name}: holds no video")
            if stream.codec_context is None:
                raise MediaError(f"{media.name}: the video is damaged, or its codec is unknown")
            if stream.codec_context.width:
                check_size((stream.codec_context.width, stream.codec_context.height), media.name)
            yield container, stream


def duration(media: Media) -> float | None:
    """The seconds that the header claims."""
    with _open(media) as (container, _):
        return container.duration / av.time_base if container.duration else None


def sample(
    media: Media, fps: float, fit: Fit, span: tuple[int, float], warn: Callable[[str], None]
) -> Iterator[tuple[int, np.ndarray, Size]]:
    """(k, RGB pixels, upright size) for each k in the half-open `span`. A held frame is the same array."""
    with _open(media) as (container, stream):
        reader = _Reader(container, stream, fps, media.name)
        upright = Upright(stream, fit, media.name)
        tick = span[0]
        for position, (frame, start, end) in enumerate(reader.showings(tick / fps)):
            if position == 0:  # The picture may start after the sound, or after undecodable frames.
                tick = max(tick, round(start * fps))
                end = max(end, round(start * fps) / fps + 2 * _ROUNDING)
            shown = None
            while tick < span[1] and tick / fps + _ROUNDING < end:
                shown = shown or upright(frame)
                yield tick, *shown
                tick += 1
            if tick >= span[1]:
                break
        else:
            reader.check_end(span[0] > 0)
        if reader.damage:
            warn(f"{media.name}: {reader.damage}; its readable frames were used")


class _Reader:
    """Decodes one stream onto a clock that starts at zero and never runs backwards."""

    def __init__(self, container: Any, stream: Any, fps: float, name: str) -> None:
        self._container, self._stream, self._fps, self._name = container, stream, fps, name
        self._origin = (container.start_time or 0) / av.time_base
        self._splices = bool(container.format.flags & av.format.Flags.ts_discont.value)
        self._usual_length = 1 / float(stream.guessed_rate or 25)
        self._read_until, self._frames_read = 0.0, 0
        self.damage = ""
        stream.codec_context.thread_type, stream.codec_context.thread_count = "AUTO", min(_host.threads(), 16)

    def showings(self, start: float) -> Iterator[tuple[Any, float, float]]:
        """Each frame with the times at which it appears and goes, from `start` or a little before."""
        if start > _JUMP and not self._splices:  # Frames just after a key frame may need earlier ones.
            self._container.seek(int((self._origin + start - 2) / self._stream.time_base), stream=self._stream)
        held, since, until, shift = None, 0.0, 0.0, 0.0
        for frame in self._frames():
            stamp = frame.best_effort_timestamp
            time = until if stamp is None else self._seconds(stamp) + shift
            if held is not None:
                if self._splices and not -1 < time - since < _JUMP:
                    shift, time = shift + until - time, until
                if time - since > MAX_GAP:
                    raise MediaError(f"{self._name}: its clock jumps past the limit of {MAX_GAP // 3600} hours")
                time = max(time, since)
                yield held, since, time
            length = float(frame.duration * self._stream.time_base) or self._usual_length
            held, since, until = frame, time, time + min(length, MAX_GAP)
            self._frames_read += 1
        if held is not None:
            yield held, since, until

    def check_end(self, resumed: bool) -> None:
        if not self._frames_read and not resumed:
            raise MediaError(f"{self._name}: no frame can be decoded")
        claimed = (self._container.duration or 0) / av.time_base
        if self._container.format.name == "avi":  # Its duration shrinks with the file; its count does not.
            claimed = float(self._stream.frames * self._stream.time_base)
        if not self._splices and self._read_until + max(self._origin, 0) < claimed - 1:
            self.damage = f"cut short at {self._read_until:.1f} s of {claimed:.1f} s"

    def _seconds(self, stamp: int) -> float:
        return float(stamp * self._stream.time_base) - self._origin

    def _packets(self) -> Iterator[Any]:
        try:
            for packet in self._container.demux():
                stamp = packet.dts if packet.pts is None else packet.pts
                if stamp is not None:
                    end = float((stamp + (packet.duration or 0)) * packet.time_base) - self._origin
                    self._read_until = max(self._read_until, end)
                if packet.stream_index == self._stream.index and packet.size:
                    if packet.is_corrupt:
                        self.damage = "damaged or cut short"
                    yield packet
        except av.FFmpegError as error:
            self.damage = f"damaged ({error.strerror})"

    def _marked_packets(self) -> Iterator[tuple[Any, bool]]:
        """Each packet, and whether its frame may be on screen at a sampling time."""
        waiting: deque[Any] = deque()
        stamps: list[int] = []  # Sorted; of the waiting packets and those just before
        recent: deque[int] = deque()
        reordered = False
        for packet in itertools.chain(self._packets(), [None] * _LOOKAHEAD):
            waiting.append(packet)
            if packet is not None and packet.pts is not None:
                reordered = reordered or (bool(stamps) and packet.pts < stamps[-1])
                bisect.insort(stamps, packet.pts)
                recent.append(packet.pts)
                if len(recent) > 2 * _LOOKAHEAD:
                    stamps.remove(recent.popleft())
            if len(waiting) > _LOOKAHEAD and (oldest := waiting.popleft()) is not None:
                # Only packets out of order prove that the stamps are presentation times.
                trusted = reordered and not self._splices and oldest.pts is not None
                yield oldest, not trusted or self._is_sampled(oldest.pts, stamps)

    def _is_sampled(self, stamp: int, stamps: list[int]) -> bool:
        following = bisect.bisect_right(stamps, stamp)
        if following == len(stamps):
            return True
        start, end = (math.ceil((self._seconds(s) - _ROUNDING) * self._fps) for s in (stamp, stamps[following]))
        return start < end

    def _frames(self) -> Iterator[Any]:
        decoder = self._stream.codec_context
        can_skip = decoder.name in ("h264", "hevc")
        for packet, is_needed in itertools.chain(self._marked_packets(), [(None, True)]):
            if can_skip:
                decoder.skip_frame = "DEFAULT" if is_needed else "NONREF"
            try:
                yield from decoder.decode(packet)
            except av.FFmpegError as error:
                self.damage = f"damaged ({error.strerror})"
