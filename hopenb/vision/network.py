"""Run the 8-bit VGG-16, exporting it on first use."""

import logging
import os
import sys
import threading
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hopenb import _host
from hopenb._files import write_atomically
from hopenb.errors import ModelError
from hopenb.vision.constants import constants, fingerprint

STRIDE = 16  # Pixels to a cell
_NO_TELEMETRY = "ORT_DISABLE_TELEMETRY"

_log = logging.getLogger(__name__)
_sessions: dict[tuple[int, str, int], Any] = {}  # By process, part and threads
_locks: dict[int, threading.Lock] = {}  # By process: a fork may copy a held one.


class Maps(NamedTuple):
    """A picture whose sides are multiples of STRIDE, and its uint8 activations as (rows, columns, channels)."""

    rgb: np.ndarray
    pool3: np.ndarray  # Two positions to a cell's side
    pool4: np.ndarray
    conv5: np.ndarray

    def crop(self, margin: int) -> "Maps":
        """Without `margin` cells on each side."""
        margins = [margin * len(layer) // len(self.conv5) for layer in self]
        return Maps(*(np.ascontiguousarray(layer[m:-m, m:-m]) for layer, m in zip(self, margins, strict=True)))


def steps(layer: str) -> np.ndarray:
    """The activation that one uint8 step of each of a layer's channels stands for."""
    return constants()[f"steps.{layer}"]


def model_path(part: str) -> Path:
    """The ONNX file of the "early", "late" or "dense" layers."""
    return _host.home() / f"{fingerprint()}-{part}.onnx"


def exported(part: str, weights: Path | None = None) -> Path:
    path = model_path(part)
    if not path.exists():
        from hopenb.vision import export

        _log.info("Exporting the %s layers of VGG-16 to %s (its weights are a 553 MB download)", part, path.parent)
        layers = [*export.LAYERS, "fc6", "fc7"]
        graph = export.part(part, export.fetch_weights(weights), {name: steps(name) for name in layers})
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, graph)
        except OSError as error:
            raise ModelError(f"{path.parent}: {error.strerror}; set HOPENB_HOME to a writable folder") from error
    return path


def _import_onnxruntime() -> Any:
    """With its telemetry off, unless the host has chosen. It reads the switch once, on import."""
    if _NO_TELEMETRY in os.environ or "onnxruntime" in sys.modules:
        return import_module("onnxruntime")
    os.environ[_NO_TELEMETRY] = "1"
    try:
        return import_module("onnxruntime")
    finally:
        del os.environ[_NO_TELEMETRY]


def open_session(model: Path | bytes, threads: int) -> Any:
    onnxruntime = _import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # It keeps a plan for every input shape.
    options.log_severity_level = 4
    options.add_session_config_entry("session.force_spinning_stop", "1")  # Idle threads would starve Numba's.
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def run(part: str, activations: np.ndarray) -> list[np.ndarray]:
    """The outputs of one part for one (rows, columns, channels) input."""
    key = os.getpid(), part, _host.threads()
    with _locks.setdefault(os.getpid(), threading.Lock()):
        if key not in _sessions:
            path = exported(part)
            try:
                _sessions[key] = open_session(path, _host.threads())
            except Exception as error:  # onnxruntime's errors share no base class.
                raise ModelError(f"{path}: cannot be loaded; if it is damaged, delete it ({error})") from error
        session = _sessions[key]
    return [output[0] for output in session.run(None, {"input": np.ascontiguousarray(activations[None])})]


def release() -> None:
    """Free the loaded networks. They load again when next needed."""
    with _locks.setdefault(os.getpid(), threading.Lock()):
        # A parent's sessions stay: freeing one waits for threads that a forked child does not have.
        for key in [key for key in _sessions if key[0] == os.getpid()]:
            del _sessions[key]


def feature_maps(rgb: np.ndarray, pool3: np.ndarray | None = None) -> Maps:
    """One pass over a picture, or only its late layers if the early ones' result is at hand."""
    if pool3 is None:
        (pool3,) = run("early", rgb)
    return Maps(rgb, pool3, *run("late", pool3))
