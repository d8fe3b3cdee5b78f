"""Turn a decoded video frame into the picture that a player shows."""

from typing import Any

import av
import numpy as np

from hopenb import _host
from hopenb.media.files import Fit, Size, check_size

_HDR_TRANSFERS = (16, 18)  # PQ and HLG, as numbered by ITU-T H.273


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
        return self._graph.pull().to_ndarray()


def _display_matrix(frame: Any) -> tuple[int, int, int, int]:
    """(a, b, c, d), which send the stored pixel (x, y) to (a x + c y, b x + d y)."""
    data = frame.side_data.get("DISPLAYMATRIX")
    return (
        (1, 0, 0, 1) if data is None else tuple(np.frombuffer(bytes(data), np.int32)[[0, 1, 3, 4]].tolist())
    )


def _converter(frame: Any, size: Size, time_base: Any) -> Any:
    graph = av.filter.Graph()
    graph.threads = _host.threads()
    method = "area" if size[0] * size[1] < frame.width * frame.height else "bicubic"
    steps = [("field", "top")] if frame.interlaced_frame else []
    steps.append(("scale", f"{size[0]}:{size[1]}:flags={method}+accurate_rnd+full_chroma_int"))
    if frame.color_trc in _HDR_TRANSFERS:  # After shrinking, where it is cheap
        steps += [
            ("format", "rgb48le"),
            ("scale", "out_transfer=bt709:out_primaries=bt709:intent=perceptual"),
        ]
    source = graph.add_buffer(
        width=frame.width, height=frame.height, format=frame.format, time_base=time_base
    )
    filters = [graph.add(*step) for step in [*steps, ("format", "rgb24")]]
    graph.link_nodes(source, *filters, graph.add("buffersink")).configure()
    return graph
