"""A call's features and edges, read as PyG reads them."""

from typing import Any

import torch
from torch import Tensor
from torch_geometric import EdgeIndex
from torch_geometric.nn import MessagePassing

from sparse_gpu import InputError
from sparse_gpu.pyg.conditions import Declined, is_plain, require_features, require_weights
from sparse_gpu.pyg.memory import Memory, mark_private

_COMPRESSED = Memory()


class Edges:
    """The edges from `sources` nodes to `targets` nodes, and their weights if they have any."""

    def __init__(
        self, layer: Any, given: Any, x: Tensor, other: Tensor | None, size: Any, weights: Any
    ) -> None:
        """`x` and `other` are the features of the sources and of the targets."""
        # Whether the targets are the first row of `index`.
        self.is_reversed = layer.flow != "source_to_target"
        if self.is_reversed and layer.propagate.__module__ == MessagePassing.__module__:
            # This form swaps the two members of a pair, and the generated one does not.
            raise Declined("it flows from targets to sources by PyG's plain propagate")
        self.is_adjacency = is_plain(given) and given.layout != torch.strided
        stated = None
        if self.is_adjacency:
            if self.is_reversed:
                raise Declined("a sparse adj_t has no flow from targets to sources")
            stated = given.shape[1], given.shape[0]
            given, weights = _read_adjacency(given, x)
        elif type(given) is EdgeIndex:
            stated = given.sparse_size()
        elif not is_plain(given):
            raise Declined("the edges are neither an edge_index nor one of PyTorch's matrices")
        elif given.dim() != 2 or given.shape[0] != 2:
            raise InputError(f"edge_index must have two rows, but its shape is {[*given.shape]}")
        elif given.dtype != torch.int64 and given.dtype != torch.int32:
            raise Declined("edge_index is neither int32 nor int64")
        if given.device != x.device:
            raise InputError(f"the edges are on {given.device}, but the features on {x.device}")
        if weights is not None and not self.is_adjacency:
            require_weights(weights, given, x)

        self.index: Tensor = given
        self.weights: Tensor | None = weights
        self.sources, self.targets = _count_nodes(x, other, size if stated is None else stated)


def read_features(layer: Any, x: Any) -> tuple[Tensor, Tensor | None]:
    """Those of the sources, and those of the targets if there are any."""
    if not isinstance(x, (tuple, list)):
        require_features(x)
        return x, x
    if layer.flow != "source_to_target":
        raise Declined("a pair of features flows from targets to sources")
    sources, targets = x
    require_features(sources)
    if targets is not None:
        require_features(targets)
    return sources, targets


def _count_nodes(x: Tensor, other: Tensor | None, size: Any) -> tuple[int, int]:
    sources, targets = x.shape[0], (x if other is None else other).shape[0]
    if size is None:
        return sources, targets
    if other is None and size[1] is not None:
        targets = size[1]
    for role, stated, found in ("sources", size[0], sources), ("targets", size[1], targets):
        if stated is not None and stated != found:
            raise InputError(f"the graph has {stated} {role}, but their features have {found} rows")
    return sources, targets


def _read_adjacency(matrix: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
    """Its edges, which are kept, and its values, which each call reads again."""
    is_csr = matrix.layout == torch.sparse_csr
    if not (is_csr or (matrix.layout == torch.sparse_coo and matrix.is_coalesced())):
        raise Declined("adj_t is neither CSR nor coalesced COO")
    if matrix.dim() != 2 or not matrix.is_floating_point() or matrix.requires_grad:
        raise Declined("adj_t is not a constant matrix of floats")
    if matrix.dtype != x.dtype and not torch.is_autocast_enabled(x.device.type):
        raise Declined("the type of adj_t is not that of the features")
    derived = _COMPRESSED.recall(matrix).derived
    if "edges" not in derived:
        with torch.inference_mode(False):
            if is_csr:
                arrays = matrix.crow_indices(), matrix.col_indices()
                derived["edges"] = torch._convert_indices_from_csr_to_coo(*arrays, transpose=True)
            else:
                derived["edges"] = matrix.indices().flip(0)
        mark_private(derived["edges"])
    return derived["edges"], matrix.values()
