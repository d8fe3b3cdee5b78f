"""Turn a decoded video frame into the picture that a player shows."""

from typing import Any

import av.filter
import cv2
import numpy as np

from hopenb import _host
from hopenb.media.files import Fit, Size, check_size

_PQ, _HLG = 16, 18  # The HDR transfer functions, as numbered by ITU-T H.273
_WHITE = 203  # Nits; the white of a sheet of paper in HDR (ITU-R BT.2408)
_KNEE = 0.8
_BT2020_TO_BT709 = np.array([[1.660, -0.588, -0.073], [-0.125, 1.133, -0.008], [-0.018, -0.101, 1.119]])


class Upright:
    """Applies pixel aspect, rotation, mirroring, deinterlacing and tone mapping, at the wanted size."""

    def __init__(self, stream: Any, fit: Fit, name: str) -> None:
        self._stream, self._fit, self._name = stream, fit, name
        self._graph: Any = None
        self._graph_serves: tuple[Any, ...] = ()

    def __call__(self, frame: Any) -> tuple[np.ndarray, Size]:
        a, b, c, d = _display_matrix(frame)
        turned = abs(b) > abs(a)
        size = round(frame.width * (self._stream.sample_aspect_ratio or 1)), frame.height
        size = size[::-1] if turned else size
        check_size(size, self._name)
        wanted = self._fit(size)
        rgb = self._to_rgb(frame, wanted[::-1] if turned else wanted)
        if turned:
            rgb, a, d = rgb.transpose(1, 0, 2), c, b
        return np.array(rgb[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1], order="C"), size

    def _to_rgb(self, frame: Any, size: Size) -> np.ndarray:
        shape = frame.width, frame.height, frame.format.name, frame.interlaced_frame, frame.color_trc, size
        if shape != self._graph_serves:  # Any of these can change mid-stream.
            self._graph, self._graph_serves = _converter(frame, size, self._stream.time_base), shape
        self._graph.push(frame)
        pixels = self._graph.pull().to_ndarray()
        return pixels if pixels.dtype == np.uint8 else _tone_mapped(pixels, frame.color_trc)


def _display_matrix(frame: Any) -> tuple[int, int, int, int]:
    """(a, b, c, d), which send the stored pixel (x, y) to (a x + c y, b x + d y)."""
    data = frame.side_data.get("DISPLAYMATRIX")
    return (1, 0, 0, 1) if data is None else tuple(np.frombuffer(bytes(data), np.int32)[[0, 1, 3, 4]].tolist())


def _converter(frame: Any, size: Size, time_base: Any) -> Any:
    graph = av.filter.Graph()
    graph.threads = _host.threads()
    method = "area" if size[0] * size[1] < frame.width * frame.height else "bicubic"
    steps = [("field", "top")] if frame.interlaced_frame else []
    steps.append(("scale", f"{size[0]}:{size[1]}:flags={method}+accurate_rnd+full_chroma_int"))
    steps.append(("format", "rgb48le" if frame.color_trc in (_PQ, _HLG) else "rgb24"))
    source = graph.add_buffer(width=frame.width, height=frame.height, format=frame.format, time_base=time_base)
    filters = [graph.add(*step) for step in steps]
    graph.link_nodes(source, *filters, graph.add("buffersink")).configure()
    return graph


def _tone_mapped(pixels: np.ndarray, transfer: int) -> np.ndarray:
    """16-bit HDR as a photo of the scene would look. FFmpeg's mapping dims everything to keep highlights."""
    signal = np.linspace(0, 1, 1024, dtype=np.float32)
    if transfer == _PQ:  # ITU-R BT.2100, tables 4 and 5
        power = signal ** (1 / 78.84375)
        nits = 10000 * ((power - 0.8359375).clip(0) / (18.8515625 - 18.6875 * power)) ** (1 / 0.1593017578)
    else:
        scene = np.where(signal < 0.5, signal**2 / 3, (np.exp((signal - 0.559911) / 0.178833) + 0.284669) / 12)
        nits = 1000 * scene**1.2
    light = cv2.transform((nits / _WHITE)[pixels >> 6], _BT2020_TO_BT709)
    light = light.clip(0, _KNEE) + (1 - _KNEE) * np.tanh((light - _KNEE).clip(0) / (1 - _KNEE))
    return np.rint(255 * light ** (1 / 2.4)).astype(np.uint8)
