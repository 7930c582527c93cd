"""Runs the layers of a PyTorch Geometric model on our products. See docs/graph-learning.md."""

from sparse_gpu.pyg.layers import FallbackWarning
from sparse_gpu.pyg.models import accelerate, report, restore

__all__ = ["FallbackWarning", "accelerate", "report", "restore"]
FallbackWarning.__module__ = __name__
