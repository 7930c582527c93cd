"""The sparse products of a layer, in eager mode and in a compiled graph.

They call the operators directly, since the layers have checked the operands and chosen the types.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from sparse_gpu import InputError
from sparse_gpu._ops.scored import Scoring
from sparse_gpu._ops.spmm import SPMM, TRANSPOSED_SPMM
from sparse_gpu._program.operation import run
from sparse_gpu.pyg.conditions import may_be_repeated
from sparse_gpu.pyg.matrices import Layout, Scaling, convert, guess
from sparse_gpu.pyg.memory import unwrap
from sparse_gpu.pyg.passing import PassingGraph, aggregate_passing
from sparse_gpu.torch import graphs
from sparse_gpu.torch.operators import Operand, call, define


class Graph(NamedTuple):
    """Converted edges. Only a sum may use the values that it has."""

    pattern: Operand
    targets: int
    sources: int
    has_values: bool
    # If the pattern is a guess, this waits, and gives the right one.
    settle: Callable[[], Operand] | None


def find_graph(
    index: Tensor, layout: Layout, weights: Tensor | None = None, scaling: Scaling | None = None
) -> Graph:
    """A graph that was kept is a guess, so that the GPU has work while the host waits."""
    pattern: Any
    settle = None
    if torch.compiler.is_dynamo_compiling():
        settings = scaling or (None, False, 0.0)
        tensors = torch.ops.sparse_gpu.recall_edges(unwrap(index), weights, *layout, *settings)
        pattern = *tensors, False
    elif may_be_repeated() or (guessed := guess(index, layout, weights, scaling)) is None:
        pattern = convert(index, layout, weights, scaling)
    else:
        pattern, checks = guessed

        def settle() -> Operand:
            holds = all(check() for check in checks)
            return pattern if holds else convert(index, layout, weights, scaling)

    return Graph(pattern, layout.targets, layout.sources, scaling is not None, settle)


def _call(name: str, graph: Graph, *inputs: Any) -> Any:
    """Runs an operator, and again if the pattern was a wrong guess."""
    if graph.settle is None:
        return call(name, graph.pattern, *inputs)
    try:
        result = call(name, graph.pattern, *inputs)
    except InputError:
        if (pattern := graph.settle()) is graph.pattern:
            raise
    else:
        if (pattern := graph.settle()) is graph.pattern:
            return result
    return call(name, pattern, *inputs)


def aggregate(graph: Graph | PassingGraph, x: Tensor, values: Tensor | None, reduce: str) -> Any:
    """The result has the type of `x`, and the caller may write to it."""
    if isinstance(graph, PassingGraph):
        return aggregate_passing(graph, x, reduce == "mean")
    targets, sources = graph.targets, graph.sources
    if graph.has_values:
        return _call("constant_spmm", graph, x, targets, sources, False)
    values = None if values is None else values.to(x.dtype)
    if reduce == "max" or reduce == "min":
        return _call("spmm_extremum", graph, values, x, targets, reduce, values is None)
    if values is None:
        return _call("aggregate", graph, x, targets, sources, False, reduce == "mean")
    if reduce == "mean":
        return _call("spmm_mean", graph, values, x, targets)
    return _call("spmm", graph, values, x, targets, False)


def attend(
    graph: Graph, q: Tensor, k: Tensor, v: Tensor, weights: Any, bias: Any, how: Scoring
) -> Any:
    """As `sparse_gpu.torch.attention`. The caller may write to the result."""
    seed = torch.randint(2**62, (1,), device=v.device) if how.dropout else None
    return _call("scored_attention", graph, q, k, v, weights, bias, seed, *how)


def _recall_edges(index: Tensor, weights: Tensor | None, *settings: Any) -> graphs.Indices:
    """The header finds the kept matrix, so the two arrays of indices hold nothing."""
    layout, scaling = Layout(*settings[:-3]), Scaling(*settings[-3:]) if settings[-3] else None
    descriptor = convert(index, layout, weights, scaling)
    return graphs.describe(descriptor, index.new_empty(1), index.new_empty(1))


def _fake_recall(index: Tensor, *_: Any) -> graphs.Indices:
    header = index.new_empty(7, dtype=torch.int64, device="cpu")
    return header, index.new_empty(1), index.new_empty(1)


def _constant_backward(a: Operand, ctx: Any, _: Any, __: Any, grad: Tensor) -> tuple[Tensor]:
    rows, depth, transposed = ctx.numbers
    return (call("constant_spmm", a, grad.contiguous(), depth, rows, not transposed),)


torch.library.custom_op(
    "sparse_gpu::recall_edges",
    _recall_edges,
    mutates_args=(),
    schema="(Tensor index, Tensor? weights, SymInt targets, SymInt sources, bool is_reversed, "
    "bool adds_loops, bool drops_loops, ScalarType? dtype, bool normalizes, float fill) "
    "-> (Tensor, Tensor, Tensor)",
    tags=(torch.Tag.cudagraph_unsafe,),
).register_fake(_fake_recall)

# The product with the descriptor's own frozen values, which a graph cannot otherwise reach.
define(
    "constant_spmm",
    "Tensor b, SymInt rows, SymInt depth, bool transposed",
    lambda a, b, _, __, transposed: run(TRANSPOSED_SPMM if transposed else SPMM, a, None, b, None),
    lambda b, rows, *_: b.new_empty(rows, b.shape[1]),
    _constant_backward,
    keeps="nothing",
)
