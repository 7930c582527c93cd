"""What PyG gives in f32, computed in parts so that every case fits in memory."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint
from torch_geometric.nn import GCNConv

from sparse_gpu.bench.accuracy import UNBOUNDED
from sparse_gpu.bench.gnn.models import Network

EDGES_AT_ONCE = 2**22


class InParts(Network):
    """Each layer runs on one range of targets at a time, and again in the backward pass."""

    def run_layer(self, layer: Any, x: Tensor, edges: Tensor) -> Tensor:
        # GCNConv takes no pair of features, and keeps no message for its backward pass.
        if isinstance(layer, GCNConv):
            return layer(x, edges)
        firsts = [0, *edges[1, EDGES_AT_ONCE::EDGES_AT_ONCE].tolist(), len(x)]
        offsets = torch.searchsorted(edges[1], edges.new_tensor(firsts)).tolist()
        parts = []
        for (first, last), (start, end) in zip(pairwise(firsts), pairwise(offsets), strict=True):
            part = edges[:, start:end] - edges.new_tensor([[0], [first]])
            parts.append(checkpoint(layer, (x, x[first:last]), part, use_reentrant=False))
        return torch.cat(parts)


def measure_error(found: list[Tensor], expected: list[Tensor]) -> float:
    """The largest relative error, by the norm, of the scores and of each gradient.

    A gradient that cancels out, as that of a key's bias does, is measured against the largest.
    """
    norms = [float(it.norm()) for it in expected]
    least = 0.03 * max(norms[1:])
    errors = [
        float((ours.float() - theirs).norm()) / max(norm, least)
        for ours, theirs, norm in zip(found, expected, norms, strict=True)
    ]
    return max(it if it < UNBOUNDED else UNBOUNDED for it in errors)
