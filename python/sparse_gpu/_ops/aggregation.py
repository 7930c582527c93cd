"""Sums and means over a list of edges, of which no matrix is made."""

import functools

from sparse_gpu import ir
from sparse_gpu._core import Array
from sparse_gpu._ops.types import dense_type, strided_type
from sparse_gpu._program.operation import Extent, Operation, Recipe, Sizes, Use
from sparse_gpu.ir import Value, ops


def _describe(sizes: Sizes, edges: Array, x: Array, out: None) -> Recipe:
    dense = dense_type(None, None, x.dtype)
    types: list[ir.Type] = [strided_type(edges.dtype, 2, None), dense, dense]
    return Recipe(types, [((sizes.extents[0], x.shape[1]), x.dtype)])


@functools.cache
def aggregation(mean: bool, is_reversed: bool, transposed: bool) -> Operation:
    """It takes `[2, E]` edges and a matrix `x`. The first row has the sources, unless reversed.

    The extents are the rows of the result, and those of `x`.
    """

    def build(edges: Value, x: Value, out: Value, deterministic: bool) -> None:
        ops.aggregate(
            edges=edges, x=x, out=out, mean=mean, reversed=is_reversed, transposed=transposed
        )

    return Operation(
        "aggregate",
        _describe,
        build,
        ties={"x": (-2, Extent.COLS), "out": (-2, Extent.ROWS)},
        sizes=Use.SIZES,
        edges=Use.INPUT | Use.FREE,
        x=Use.INPUT,
        out=Use.OUT,
    )
