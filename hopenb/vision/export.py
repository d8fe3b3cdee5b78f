"""Build VGG-16's ONNX graphs from its published weights, without PyTorch."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

from hopenb.errors import ModelError

REPOSITORY = "timm/vgg16.tv_in1k"
REVISION = "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f"
SHA256 = "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8"

LAYERS = {
    "conv1_1": 0, "conv1_2": 2,
    "conv2_1": 5, "conv2_2": 7,
    "conv3_1": 10, "conv3_2": 12, "conv3_3": 14,
    "conv4_1": 17, "conv4_2": 19, "conv4_3": 21,
    "conv5_1": 24, "conv5_2": 26, "conv5_3": 28,
}  # fmt: skip
_POOLED = {"conv1_2": "pool1", "conv2_2": "pool2", "conv3_3": "pool3", "conv4_3": "pool4"}
_MEAN, _DEVIATION = 255 * np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
_GREY = 116  # The pixel value that stands for zero, and so pads the picture.
_WEIGHT_STEPS = 64  # Without VNNI, two uint8 x int8 products share an int16: 2 * 255 * 64 just fits.

Steps = Mapping[str, np.ndarray]  # By layer, the activation that one uint8 step of each channel stands for


def fetch_weights(path: Path | None = None, download_to: Path | None = None) -> Path:
    """The verified weights: at `path`, or else from the Hugging Face Hub, through its cache by default."""
    try:
        if path is None:
            name = "model.safetensors"
            path = Path(huggingface_hub.hf_hub_download(REPOSITORY, name, revision=REVISION, cache_dir=download_to))
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except Exception as error:  # The Hub client raises its HTTP library's errors, which vary by release.
        raise ModelError(
            f"{path or REPOSITORY}: cannot get the weights ({' '.join(str(error).split())}). With no network,"
            " run `hopenb prepare` elsewhere and point HOPENB_HOME at a copy of its folder"
        ) from error
    if digest != SHA256:
        raise ModelError(f"{path}: not the weights of {REPOSITORY} (wrong checksum)")
    return path


def read_layer(weights: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    with safe_open(weights, "np") as file:
        return file.get_tensor(f"{name}.weight"), file.get_tensor(f"{name}.bias")


class _Graph:
    """A chain of nodes, each fed by the one before."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self._end = "input"

    def add(self, operator: str, *constants: Any, name: str = "", **attributes: Any) -> None:
        name = name or f"node{len(self._nodes)}"
        tensors = [numpy_helper.from_array(np.asarray(c), f"{name}.{i}") for i, c in enumerate(constants)]
        self._nodes.append(helper.make_node(operator, [self._end, *(t.name for t in tensors)], [name], **attributes))
        self._constants += tensors
        self._end = name

    def add_quantised(self, kernel: np.ndarray, bias: np.ndarray, zero: int, name: str) -> None:
        """A convolution from uint8 to uint8, whose saturation at zero is the ReLU."""
        scale = np.abs(kernel).max(axis=(1, 2, 3)) / _WEIGHT_STEPS
        one = np.float32(1)
        self.add(
            "QLinearConv",
            *(one, np.uint8(zero)),
            *(np.rint(kernel / scale[:, None, None, None]).astype(np.int8), scale.astype(np.float32)),
            np.zeros(len(scale), np.int8),
            *(one, np.uint8(0)),
            np.rint(bias / scale).astype(np.int32),
            name=name,
            pads=[kernel.shape[2] // 2] * 4,
        )

    def finish(self, channels: int, outputs: Iterable[str], output_type: int) -> bytes:
        results = []
        for name in outputs:
            self._end = name
            self.add("Transpose", name=f"{name}.out", perm=[0, 2, 3, 1])
            results.append(helper.make_tensor_value_info(self._end, output_type, None))
        source = helper.make_tensor_value_info("input", TensorProto.UINT8, [1, "rows", "columns", channels])
        graph = helper.make_graph(self._nodes, "vgg16", [source], results, self._constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        return bytes(model.SerializeToString())


def _rescale(
    kernel: np.ndarray, bias: np.ndarray, step_in: np.ndarray, step_out: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fold each channel's step into the weights, since ONNX gives a whole tensor one scale."""
    return kernel * step_in[:, None, None] / step_out[:, None, None, None], bias / step_out


def convolutions(weights: Path, layers: slice, outputs: Iterable[str], steps: Steps | None) -> bytes:
    """A run of layers, uint8 NHWC in and NHWC out: uint8 given `steps`, else float32."""
    names, graph = list(LAYERS), _Graph()
    graph.add("Transpose", perm=[0, 3, 1, 2])
    if steps is None:
        graph.add("Cast", to=TensorProto.FLOAT)
        graph.add("Sub", np.float32(_GREY))
    channels = []
    for name in names[layers]:
        kernel, bias = read_layer(weights, f"features.{LAYERS[name]}")
        channels.append(kernel.shape[1])
        first = name == names[0]
        if first:  # Takes over ImageNet's normalisation.
            kernel = kernel / _DEVIATION[:, None, None]
            bias = bias + (kernel * (_GREY - _MEAN)[:, None, None]).sum(axis=(1, 2, 3))
        if steps is None:
            graph.add("Conv", kernel.astype(np.float32), bias.astype(np.float32), pads=[1] * 4)
            graph.add("Relu", name=name)
        else:
            step_in = np.ones(3) if first else steps[names[names.index(name) - 1]]
            graph.add_quantised(*_rescale(kernel, bias, step_in, steps[name]), _GREY if first else 0, name)
        if name in _POOLED:
            graph.add("MaxPool", name=_POOLED[name], kernel_shape=[2, 2], strides=[2, 2])
    return graph.finish(channels[0], outputs, TensorProto.FLOAT if steps is None else TensorProto.UINT8)


def dense_layers(weights: Path, steps: Steps) -> bytes:
    """fc6 and fc7 on a column of regions, each 7 x 7 x 512 values of conv5_3 in that order."""
    graph = _Graph()
    graph.add("Transpose", perm=[0, 3, 1, 2])
    kernel, bias = _rescale(*read_layer(weights, "pre_logits.fc1"), steps["conv5_3"], steps["fc6"])
    graph.add_quantised(kernel.transpose(0, 2, 3, 1).reshape(len(bias), -1, 1, 1), bias, 0, "fc6")
    graph.add_quantised(*_rescale(*read_layer(weights, "pre_logits.fc2"), steps["fc6"], steps["fc7"]), 0, "fc7")
    return graph.finish(7 * 7 * 512, ["fc7"], TensorProto.UINT8)


def part(name: str, weights: Path, steps: Steps) -> bytes:
    """One of the three graphs that hopenb runs."""
    if name == "early":
        return convolutions(weights, slice(0, 7), ["pool3"], steps)
    if name == "late":
        return convolutions(weights, slice(7, None), ["pool4", "conv5_3"], steps)
    return dense_layers(weights, steps)
