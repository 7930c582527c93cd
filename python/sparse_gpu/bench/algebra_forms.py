"""The ways to write each step of a matrix's algebra: ours, CuPy's and PyTorch's.

A form gives a matrix of its library or a dense vector. It may use whatever its operands hold, but
converts none of them to another format.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

# Selection keeps the entries above this, which are half of them.
THRESHOLD = 0.0


@dataclass(frozen=True)
class Operands:
    """Two matrices, a factor for each row, and a one for each column and for each row."""

    a: Any
    b: Any
    factors: Any
    ones_across: Any
    ones_down: Any
    # The array library's module.
    xp: Any


Form = Callable[[Operands], Any]


def _like(a: Any, values: Any, columns: Any, offsets: Any) -> Any:
    if isinstance(a, torch.Tensor):
        return torch.sparse_csr_tensor(offsets, columns, values, a.shape, check_invariants=False)
    return type(a)((values, columns, offsets), shape=a.shape)


def _eliminate_zeros(x: Operands) -> Any:
    """That gives the matrix new arrays, so the indices need no copy."""
    kept = _like(x.a, x.a.data * (x.a.data > THRESHOLD), x.a.indices, x.a.indptr)
    kept.eliminate_zeros()
    return kept


def _mask_in_cupy(x: Operands) -> Any:
    kept = x.xp.flatnonzero(x.a.data > THRESHOLD)
    offsets = x.xp.searchsorted(kept, x.a.indptr).astype(x.a.indptr.dtype)
    return _like(x.a, x.a.data[kept], x.a.indices[kept], offsets)


def _mask_csr(x: Operands) -> Any:
    offsets, values = x.a.crow_indices(), x.a.values()
    kept = (values > THRESHOLD).nonzero().view(-1)
    offsets = torch.searchsorted(kept, offsets, out_int32=offsets.dtype == torch.int32)
    return _like(
        x.a, values.index_select(0, kept), x.a.col_indices().index_select(0, kept), offsets
    )


def _as_coo(a: Any, indices: Any, values: Any) -> Any:
    return torch.sparse_coo_tensor(
        indices, values, a.shape, check_invariants=False, is_coalesced=True
    )


def _mask_coo(x: Operands) -> Any:
    kept = ((values := x.a.values()) > THRESHOLD).nonzero().view(-1)
    return _as_coo(x.a, x.a.indices().index_select(1, kept), values.index_select(0, kept))


def _repeat_factors(x: Operands) -> Any:
    offsets, values = x.a.crow_indices(), x.a.values()
    factors = x.factors.view(-1).repeat_interleave(offsets.diff(), output_size=len(values))
    return _like(x.a, values * factors, x.a.col_indices(), offsets)


def _gather_factors(x: Operands) -> Any:
    indices = x.a.indices()
    return _as_coo(x.a, indices, x.a.values() * x.factors.view(-1).index_select(0, indices[0]))


def _reduce_segments(x: Operands) -> Any:
    return torch.segment_reduce(x.a.values(), "sum", offsets=x.a.crow_indices(), unsafe=True)


def _index_add(like: Any, indices: Any, values: Any) -> Any:
    return torch.zeros_like(like).index_add_(0, indices, values)


OURS: dict[str, Form] = {
    "add": lambda x: x.a + x.b,
    "multiply": lambda x: x.a * x.b,
    "select": lambda x: x.a.select(">", THRESHOLD),
    "scale-rows": lambda x: x.a * x.factors,
    "row-sums": lambda x: x.a.sum(1),
    "column-sums": lambda x: x.a.sum(0),
}

# By op, then by the kind of operands, and then by name.
PEERS: dict[str, dict[str, dict[str, Form]]] = {
    "add": {
        "CuPy": {"+": lambda x: x.a + x.b},
        "PyTorch CSR": {"+": lambda x: x.a + x.b},
        # On a GPU, `+` only joins the two lists, and leaves the additions to `coalesce`.
        "PyTorch COO": {"+": lambda x: (x.a + x.b).coalesce()},
    },
    "multiply": {
        "CuPy": {"multiply": lambda x: x.a.multiply(x.b)},
        "PyTorch CSR": {"*": lambda x: x.a * x.b},
        "PyTorch COO": {"*": lambda x: x.a * x.b},
    },
    "select": {
        "CuPy": {"eliminate_zeros": _eliminate_zeros, "mask": _mask_in_cupy},
        "PyTorch CSR": {"mask": _mask_csr},
        "PyTorch COO": {"mask": _mask_coo},
    },
    "scale-rows": {
        "CuPy": {"multiply": lambda x: x.a.multiply(x.factors)},
        "PyTorch CSR": {"repeat_interleave": _repeat_factors},
        "PyTorch COO": {"index_select": _gather_factors},
    },
    "row-sums": {
        "CuPy": {"sum": lambda x: x.a.sum(1), "@": lambda x: x.a @ x.ones_across},
        "PyTorch CSR": {"@": lambda x: x.a @ x.ones_across, "segment_reduce": _reduce_segments},
        "PyTorch COO": {
            "index_add_": lambda x: _index_add(x.ones_down, x.a.indices()[0], x.a.values())
        },
    },
    "column-sums": {
        "CuPy": {"sum": lambda x: x.a.sum(0), "@": lambda x: x.a.T @ x.ones_down},
        "PyTorch CSR": {
            "index_add_": lambda x: _index_add(x.ones_across, x.a.col_indices(), x.a.values())
        },
    },
}
