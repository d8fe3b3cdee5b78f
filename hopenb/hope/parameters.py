"""The paper's parameters."""

import math
from dataclasses import dataclass

from hopenb.errors import ArgumentError

_LIMITS = {
    "prototypes_per_frame": (1, 256),
    "dataset_prototypes": (1, 65536),
    "frame_nonzeros": (1, 32),
    "dataset_nonzeros": (1, 32),
    "spatial_weight": (0, math.inf),
    "temporal_weight": (0, math.inf),
    "softness": (0, 1e6),
    "spatial_iterations": (1, math.inf),
    "temporal_iterations": (1, math.inf),
}


@dataclass(frozen=True)
class Parameters:
    """How HOPE clusters and codes. The defaults are the paper's, but for fewer temporal iterations."""

    prototypes_per_frame: int = 30  # t1
    dataset_prototypes: int = 800  # t2
    frame_nonzeros: int = 3  # z1
    dataset_nonzeros: int = 3  # z2
    spatial_weight: float = 3.0  # lambda_s
    temporal_weight: float = 2.0  # lambda_t
    softness: float = 3.0  # beta
    spatial_iterations: int = 20
    temporal_iterations: int = 10
    seed: int = 0

    def __post_init__(self) -> None:
        for name, (lowest, highest) in _LIMITS.items():
            if not lowest <= getattr(self, name) <= highest:
                raise ArgumentError(f"{name} must be from {lowest} to {highest}, not {getattr(self, name)}")
