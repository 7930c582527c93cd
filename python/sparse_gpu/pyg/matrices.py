"""Converts edges to a matrix, once for all the layers and steps that use them."""

from typing import NamedTuple

import torch
from torch import Tensor

from sparse_gpu import InputError
from sparse_gpu._core import Descriptor
from sparse_gpu._core.state import describe_constants
from sparse_gpu.pyg.memory import Check, Entry, Memory, unwrap
from sparse_gpu.pyg.normalization import normalize
from sparse_gpu.torch.edges import describe_edges

GRAPHS = Memory()


class Layout(NamedTuple):
    """Where the entries of a matrix come from: the edges in their order, and then new loops."""

    targets: int
    sources: int
    is_reversed: bool
    adds_loops: bool = False
    drops_loops: bool = False


class Scaling(NamedTuple):
    """How constant weights become the values of a matrix."""

    dtype: torch.dtype
    normalizes: bool = False
    fill: float = 0.0


def convert(
    index: Tensor,
    layout: Layout,
    weights: Tensor | None = None,
    scaling: Scaling | None = None,
) -> Descriptor:
    """The matrix has values only if there is a `scaling`."""
    graph = GRAPHS.recall(index)
    pattern: Descriptor | None = graph.derived.get(layout)
    if pattern is None:
        with torch.inference_mode(False):
            pattern = graph.derived[layout] = _make_pattern(unwrap(index), layout)
    if scaling is None:
        return pattern

    owner = recall_weights(graph, weights)
    matrix: Descriptor | None = owner.derived.get((layout, scaling))
    if matrix is None:
        with torch.inference_mode(False):
            given = None if weights is None else weights.detach()
            values = _make_values(unwrap(index), given, layout, scaling)
            matrix = owner.derived[layout, scaling] = describe_constants(pattern, values)
    return matrix


def guess(
    index: Tensor, layout: Layout, weights: Tensor | None, scaling: Scaling | None
) -> tuple[Descriptor, list[Check]] | None:
    """What `convert` has given before, and will again if the checks hold. This does not wait."""
    if (graph := GRAPHS.guess(index)) is None:
        return None
    entries = [(graph, index)]
    if scaling is not None and weights is not None:
        memory: Memory | None = graph.derived.get("weights")
        if memory is None or (owner := memory.guess(weights)) is None:
            return None
        entries.append((owner, weights))
    matrix = entries[-1][0].derived.get(layout if scaling is None else (layout, scaling))
    return None if matrix is None else (matrix, [it.start_check(tensor) for it, tensor in entries])


def recall_weights(graph: Entry, weights: Tensor | None) -> Entry:
    """The entry for what depends on both, which lasts only as long as both do."""
    if weights is None:
        return graph
    if "weights" not in graph.derived:
        graph.derived["weights"] = Memory()
    memory: Memory = graph.derived["weights"]
    return memory.recall(weights)


def _make_pattern(index: Tensor, layout: Layout) -> Descriptor:
    if layout.is_reversed:
        index = index.flip(0)
    if layout.adds_loops:
        _check_range(index, layout)
        if layout.drops_loops:
            index = index[:, index[0] != index[1]]
        count = min(layout.targets, layout.sources)
        loops = torch.arange(count, dtype=index.dtype, device=index.device)
        index = torch.cat([index, loops.expand(2, count)], dim=1)
    return describe_edges(index, layout.targets, layout.sources)


def _make_values(index: Tensor, weights: Tensor | None, layout: Layout, scaling: Scaling) -> Tensor:
    wide = torch.promote_types(scaling.dtype, torch.float32)
    if weights is None:
        weights = torch.ones(index.shape[1], dtype=wide, device=index.device)
    if not scaling.normalizes:
        return weights.to(scaling.dtype, memory_format=torch.contiguous_format, copy=True)
    if not layout.adds_loops:
        _check_range(index.flip(0) if layout.is_reversed else index, layout)
    options = layout.targets, layout.is_reversed, scaling.fill, True
    return normalize(index, weights.to(wide), *options).to(scaling.dtype)


def _check_range(index: Tensor, layout: Layout) -> None:
    """PyTorch's indexing would answer a bad node with an assertion that ends the use of the GPU."""
    if not index.shape[1]:
        return
    ranges = torch.stack(index.aminmax(dim=1), dim=1).tolist()
    sides = ("source", layout.sources), ("target", layout.targets)
    for (role, count), (least, most) in zip(sides, ranges, strict=True):
        if least < 0 or most >= count:
            node = least if least < 0 else most
            raise InputError(f"edge_index has the {role} {node}, but there are {count} {role}s")
