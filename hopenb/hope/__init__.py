"""Hierarchical object prototype encoding (Yu, Wu and Yuan, CVPR 2017) on plain arrays."""

from hopenb.hope.coding import Codes
from hopenb.hope.model import Hope, Matches
from hopenb.hope.parameters import Parameters

__all__ = ["Codes", "Hope", "Matches", "Parameters"]
