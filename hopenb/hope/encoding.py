"""The two levels of Algorithm 1, as named arrays ready to store."""

import numpy as np

from hopenb._dense import to_bytes, unit
from hopenb._files import Arrays
from hopenb.hope.clustering import spatial_kmeans, temporal_kmeans
from hopenb.hope.coding import soft_assign
from hopenb.hope.parameters import Parameters


def _seeds(points: int, clusters: int, parameters: Parameters) -> np.ndarray:
    return np.random.default_rng(parameters.seed).permutation(points)[:clusters]


def fill_rows(array: np.ndarray, rows: int) -> np.ndarray:
    """Repeat rows up to a fixed count. Search takes maxima, so repeats change no result."""
    return array[np.arange(rows) % len(array)]


def encode_frame(features: np.ndarray, boxes: np.ndarray, parameters: Parameters) -> Arrays:
    """A frame's prototypes C_i and its proposals' codes H_i, from unit features (m, d) (lines 2 and 3)."""
    seeds = _seeds(len(features), parameters.prototypes_per_frame, parameters)
    prototypes, _ = spatial_kmeans(features, boxes, seeds, parameters.spatial_weight, parameters.spatial_iterations)
    codes = soft_assign(features, prototypes, parameters.frame_nonzeros, parameters.softness)
    return {
        "frame_prototypes": fill_rows(prototypes, parameters.prototypes_per_frame),
        "proposal_indices": codes.indices.astype(np.uint8),
        "proposal_weights": codes.weights,
    }


def encode_dataset(frame_prototypes: np.ndarray, chunks: np.ndarray, parameters: Parameters) -> Arrays:
    """The dataset's prototypes G and the frames' codes E_i, from (n, t1, d) at any scale (lines 5 to 7)."""
    frames, per_frame, width = frame_prototypes.shape
    points = unit(frame_prototypes.reshape(-1, width))
    prototypes = points
    if frames:
        seeds = _seeds(len(points), parameters.dataset_prototypes, parameters)
        prototypes, _ = temporal_kmeans(
            points,
            np.repeat(chunks, per_frame),
            seeds,
            parameters.temporal_weight,
            parameters.temporal_iterations,
        )
    codes = soft_assign(points, prototypes, parameters.dataset_nonzeros, parameters.softness)
    steps, scales = to_bytes(prototypes)
    shape = frames, per_frame, parameters.dataset_nonzeros
    return {
        "prototypes": steps,
        "prototype_scales": scales,
        "frame_indices": codes.indices.reshape(shape),
        "frame_weights": codes.weights.reshape(shape),
    }
