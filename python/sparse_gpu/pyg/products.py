"""The sparse products of a layer, in eager mode and in a compiled graph.

They call the operators directly, since the layers have checked the operands and chosen the types.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from sparse_gpu._ops.scored import Scoring
from sparse_gpu._ops.spmm import SPMM, TRANSPOSED_SPMM
from sparse_gpu._program.operation import run
from sparse_gpu.pyg.matrices import Layout, Scaling, convert
from sparse_gpu.pyg.memory import unwrap
from sparse_gpu.torch import graphs
from sparse_gpu.torch.operators import Operand, call, define


class Graph(NamedTuple):
    """Converted edges. Only a sum may use the values that it has."""

    pattern: Operand
    targets: int
    sources: int
    has_values: bool


def find_graph(
    index: Tensor, layout: Layout, weights: Tensor | None = None, scaling: Scaling | None = None
) -> Graph:
    pattern: Any
    if torch.compiler.is_dynamo_compiling():
        settings = scaling or (None, False, 0.0)
        tensors = torch.ops.sparse_gpu.recall_edges(unwrap(index), weights, *layout, *settings)
        pattern = *tensors, False
    else:
        pattern = convert(index, layout, weights, scaling)
    return Graph(pattern, layout.targets, layout.sources, scaling is not None)


def aggregate(graph: Graph, x: Tensor, values: Tensor | None, reduce: str) -> Any:
    """The result has the type of `x`, and the caller may write to it."""
    pattern, targets, sources, has_values = graph
    if has_values:
        return call("constant_spmm", pattern, x, targets, sources, False)
    values = None if values is None else values.to(x.dtype)
    if reduce == "max" or reduce == "min":
        return call("spmm_extremum", pattern, values, x, targets, reduce, values is None)
    if values is None:
        return call("aggregate", pattern, x, targets, sources, False, reduce == "mean")
    if reduce == "mean":
        return call("spmm_mean", pattern, values, x, targets)
    return call("spmm", pattern, values, x, targets, False)


def attend(
    graph: Graph, q: Tensor, k: Tensor, v: Tensor, weights: Any, bias: Any, how: Scoring
) -> Any:
    """As `sparse_gpu.torch.attention`. The caller may write to the result."""
    seed = torch.randint(2**62, (1,), device=v.device) if how.dropout else None
    return call("scored_attention", graph.pattern, q, k, v, weights, bias, seed, *how)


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
