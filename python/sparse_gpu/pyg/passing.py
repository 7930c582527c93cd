"""Sums and means on edges that are not worth converting, as those of a mini-batch are not."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from sparse_gpu._ops.aggregation import Sizes, aggregation
from sparse_gpu._program.operation import run
from sparse_gpu.libraries.pytorch import PYTORCH
from sparse_gpu.pyg.matrices import Layout
from sparse_gpu.pyg.memory import unwrap

# A conversion costs the host about as much as this many layers save by it.
USES_BEFORE_CONVERSION = 8
# With more edges, grouping them for each product costs the GPU more than that.
_MOST_EDGES = 2**20
# The share of an edge in a longer row would be too small for f16.
_MOST_HALF_EDGES = 2**14

_USES = WeakIdKeyDictionary()


class PassingGraph(NamedTuple):
    """The user's own edges, which each product reads as they then are."""

    index: Tensor
    layout: Layout


def find_passing(
    index: Tensor, layout: Layout, dtype: torch.dtype, reduce: str
) -> PassingGraph | None:
    """For edges without weights. None means that they are to be converted."""
    most = _MOST_HALF_EDGES if dtype is torch.float16 and reduce == "mean" else _MOST_EDGES
    if (
        torch.compiler.is_dynamo_compiling()
        or (reduce != "sum" and reduce != "mean")
        or index.shape[1] > most
        # The order of these sums varies, and autograd cannot save such a tensor.
        or torch.are_deterministic_algorithms_enabled()
        or (index.is_inference() and torch.is_grad_enabled())
    ):
        return None
    uses = _USES.setdefault(index, [0])
    uses[0] += 1
    return PassingGraph(unwrap(index), layout) if uses[0] <= USES_BEFORE_CONVERSION else None


def aggregate_passing(graph: PassingGraph, x: Tensor, mean: bool, transposed: bool = False) -> Any:
    if x.requires_grad and torch.is_grad_enabled():
        return _Aggregation.apply(x, graph, mean, transposed)
    index, layout = graph
    rows = layout.sources if transposed else layout.targets
    sizes = Sizes.of(PYTORCH.find_device(x, "the features"), rows, x.shape[0])
    return run(aggregation(mean, layout.is_reversed, transposed), sizes, index, x, None)


class _Aggregation(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, graph: PassingGraph, mean: bool, transposed: bool) -> Any:
        ctx.save_for_backward(graph.index)
        ctx.options = graph.layout, mean, not transposed
        return aggregate_passing(graph, x, mean, transposed)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        layout, *options = ctx.options
        graph = PassingGraph(*ctx.saved_tensors, layout)
        return aggregate_passing(graph, grad.contiguous(), *options), None, None, None
