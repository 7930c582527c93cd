"""Sums and means on edges that are not worth converting, as those of a mini-batch are not."""

import functools
import weakref
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import linear

from sparse_gpu._core import tracing
from sparse_gpu._core.descriptor import get_launchers
from sparse_gpu._core.device import Device, as_device
from sparse_gpu._core.operand import Launchers
from sparse_gpu._ops.aggregation import aggregation
from sparse_gpu._program.operation import Sizes, run_plain
from sparse_gpu.pyg.conditions import may_be_repeated
from sparse_gpu.pyg.dense import lower
from sparse_gpu.pyg.matrices import Layout
from sparse_gpu.pyg.memory import unwrap

# A conversion costs the host about as much as this many layers save by it.
USES_BEFORE_CONVERSION = 8
# With more edges, grouping them for each product costs the GPU more than that.
_MOST_EDGES = 2**20
# The share of an edge in a longer row would be too small for f16.
_MOST_HALF_EDGES = 2**14

# By a tensor's id. PyTorch's WeakIdKeyDictionary takes ten times as long.
_USES: dict[int, list[Any]] = {}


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
    if _count_use(index) <= USES_BEFORE_CONVERSION or may_be_repeated():
        return PassingGraph(unwrap(index), layout)
    return None


def _count_use(index: Tensor) -> int:
    key = id(index)
    if (known := _USES.get(key)) is None:
        known = _USES[key] = [0, weakref.ref(index, functools.partial(_USES.pop, key))]
    known[0] += 1
    return known[0]


def aggregate_passing(graph: PassingGraph, x: Tensor, mean: bool, transposed: bool = False) -> Any:
    if x.requires_grad and torch.is_grad_enabled():
        return _Aggregation.apply(x, graph, mean, transposed)
    return _run(*graph, x, mean, transposed)


def combine_passing(
    graph: PassingGraph,
    x: Tensor,
    mean: bool,
    maps_first: bool,
    first: Tensor,
    own: Tensor,
    bias: Tensor | None,
) -> Any:
    """The `first` map of each node's neighbours, plus its `own` map and the bias.

    As one step of autograd, it takes the host a tenth less time. `x` is lowered.
    """
    return _combine(x, first, own, bias, (graph, mean, maps_first))


def _run_plain(index: Tensor, layout: Layout, x: Tensor, mean: bool, transposed: bool) -> Any:
    extents = (layout.sources, layout.targets) if transposed else layout[:2]
    sizes = Sizes(*_get_place(x.device), extents)
    return run_plain(aggregation(mean, layout.is_reversed, transposed), sizes, index, x, None)


_run = tracing.untraced(_run_plain)


@functools.cache
def _get_place(place: torch.device) -> tuple[Device, Launchers]:
    device = as_device(str(place))
    return device, get_launchers(device, (), None)


class _Aggregation(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, graph: PassingGraph, mean: bool, transposed: bool) -> Any:
        ctx.save_for_backward(graph.index)
        ctx.options = graph.layout, mean, not transposed
        return aggregate_passing(graph, x, mean, transposed)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        layout, *options = ctx.options
        graph = PassingGraph(ctx.saved_tensors[0], layout)
        return aggregate_passing(graph, grad.contiguous(), *options), None, None, None


class _Combination(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, first: Tensor, own: Tensor, bias: Any, how: Any) -> Tensor:
        (index, layout), mean, maps_first = how
        weights = first, own
        if first.dtype is not x.dtype or own.dtype is not x.dtype:
            weights, bias = (lower(first), lower(own)), None if bias is None else lower(bias)
        sent = linear(x, weights[0]) if maps_first else x
        neighbours = _run_plain(index, layout, sent, mean, False)
        kept = (index, None) if maps_first else (index if x.requires_grad else None, neighbours)
        ctx.save_for_backward(*kept, x, *weights, first, own)
        ctx.options = layout, mean
        out = linear(x, weights[1], bias)
        return out.add_(neighbours) if maps_first else out.addmm_(neighbours, weights[0].t())

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        index, neighbours, x, first, own, *given = ctx.saved_tensors
        (layout, mean), needs = ctx.options, ctx.needs_input_grad
        graph, maps_first = PassingGraph(index, layout), neighbours is None
        multiply = Tensor.mm
        if torch.is_grad_enabled():  # A second derivative must see where these come from.
            if needs[0] and not maps_first:
                neighbours = aggregate_passing(graph, x, mean)
            first, own = (it.to(x.dtype) for it in given)
        elif x.element_size() == 2 and given[0].dtype is torch.float32 and x.is_cuda:
            multiply = _multiply_widely
        for_x, flipped = None, grad.t()
        sent = aggregate_passing(graph, grad.contiguous(), mean, True) if maps_first else grad
        if needs[0]:
            for_x = sent.mm(first)
            if for_x.dtype is not grad.dtype:  # This pass has an autocast of its own.
                for_x = for_x.to(grad.dtype)
            if not maps_first:
                for_x = aggregate_passing(graph, for_x, mean, True)
            for_x.addmm_(grad, own)
        for_first = multiply(sent.t(), x) if maps_first else multiply(flipped, neighbours)
        for_bias = grad.sum(0, dtype=given[0].dtype) if needs[3] else None
        return for_x, for_first, multiply(flipped, x), for_bias, None


# It spares autograd a launch that converts the gradient.
_multiply_widely = functools.partial(torch.mm, out_dtype=torch.float32)
# Function's own `apply` first prepares for torch.func, under which no call gets here.
_combine = super(torch.autograd.Function, _Combination).apply
