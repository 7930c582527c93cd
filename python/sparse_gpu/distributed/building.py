"""Makes a ShardedMatrix, and plans its exchanges. Every rank of the mesh must take part."""

import zlib
from typing import Any

import numpy as np
import scipy.sparse
import torch
from torch import Tensor
from torch.distributed.device_mesh import DeviceMesh

from sparse_gpu import InputError, asmatrix
from sparse_gpu.distributed import layout
from sparse_gpu.distributed.exchanges import Gather, Halo, Handover
from sparse_gpu.distributed.matrix import ShardedMatrix
from sparse_gpu.distributed.product import Share
from sparse_gpu.distributed.ranks import Facts, Ranks

# A pattern and its values, on the host.
_Rows = tuple[layout.Block, Tensor]


def shard(a: Any, mesh: DeviceMesh, *, exchange: str = "auto", check: bool = True) -> ShardedMatrix:
    """Splits a matrix that every rank has into runs of rows with about as many entries each.

    `a` is whatever `asmatrix` takes, and is copied. `exchange` may force `halo` or `gather`.
    Without `check`, the ranks do not compare their operands before each product.
    """
    ranks = Ranks(mesh)

    def inspect() -> tuple[_Rows, Facts]:
        whole, values = read(a)
        return (whole, values), {
            "the shape of the matrix": whole.shape,
            "the number of entries": len(values),
            "the pattern's checksum": f"{_hash(whole.offsets, whole.columns):08x}",
            **_describe(values, exchange, check),
        }

    whole, values = ranks.agree(inspect)
    rows = layout.part(layout.balance(whole.offsets, ranks.count), ranks.rank)
    offsets = whole.offsets[rows.start : rows.stop + 1]
    entries = slice(offsets[0], offsets[-1])
    own = layout.Block((len(rows), whole.shape[1]), offsets - offsets[0], whole.columns[entries])
    return _plan(ranks, own, values[entries], exchange, check)


def from_local_rows(
    rows: Any, mesh: DeviceMesh, *, exchange: str = "auto", check: bool = True
) -> ShardedMatrix:
    """Stacks the ranks' matrices, in their order. Each has all columns, and any number of rows."""
    ranks = Ranks(mesh)

    def inspect() -> tuple[_Rows, Facts]:
        own, values = read(rows)
        facts = {"the number of columns": own.shape[1], **_describe(values, exchange, check)}
        return (own, values), facts

    return _plan(ranks, *ranks.agree(inspect), exchange, check)


def read(a: Any) -> _Rows:
    """A checked copy of a matrix as CSR."""
    matrix = asmatrix(a, device="host" if scipy.sparse.issparse(a) else "auto")
    if len(matrix.shape) != 2:
        raise InputError(f"expected a matrix, but the shape is {matrix.shape}")
    if getattr(matrix.now().values.given, "requires_grad", False):
        raise InputError(
            "the matrix's values require a gradient, which a copy would drop; "
            "detach them, and give spmm each rank's own as values="
        )
    csr = matrix.download().tocsr()
    # SciPy has no 16-bit values, so those come as f32.
    values = torch.from_numpy(csr.data).to(getattr(torch, matrix.dtype.name))
    return layout.Block(csr.shape, csr.indptr, csr.indices), values


def _describe(values: Tensor, exchange: str, check: bool) -> Facts:
    if exchange not in ("auto", "halo", "gather"):
        raise InputError(f"unknown exchange {exchange!r}; use auto, halo or gather")
    return {"the type of the matrix": values.dtype, "exchange": exchange, "check": bool(check)}


def _hash(*arrays: np.ndarray) -> int:
    """It does not depend on the width of the indices, and copies few of them at a time."""
    checksum, step = 0, 2**20
    for array in arrays:
        for start in range(0, len(array), step):
            checksum = zlib.crc32(array[start : start + step].astype(np.int64).data, checksum)
    return checksum


def _plan(
    ranks: Ranks, own: layout.Block, values: Tensor, exchange: str, check: bool
) -> ShardedMatrix:
    width = own.shape[1]
    chunks = layout.chunks(width, ranks.count)
    columns = layout.part(chunks, ranks.rank)
    needed = layout.find_needed(own.columns, columns)
    sizes = own.shape[0], len(values), _hash(own.offsets, own.columns)
    table = np.array(ranks.collect([*sizes, *layout.count_by_owner(needed, chunks).tolist()]))
    rows, entries = (np.append(0, table[:, at].cumsum()) for at in (0, 1))
    counts, height = table[:, len(sizes) :], int(rows[-1])

    if exchange == "auto":
        exchange = layout.choose_exchange(counts, width)
    way: Halo | Gather | None = None
    if exchange == "halo":
        way = Halo(ranks, needed, counts, columns)
    elif exchange == "gather":
        way = Gather(ranks, chunks)
    results = layout.chunks(height, ranks.count)
    handover = None if np.array_equal(rows, results) else Handover(ranks, rows, results)
    split = layout.split(own, columns, way.rows if isinstance(way, Gather) else needed)
    return ShardedMatrix(
        ranks,
        Share(split, values, ranks.place, way, handover),
        shape=(height, width),
        rows=rows,
        entries=entries,
        exchange=exchange,
        checksum=_hash(table.ravel()),
        check=check,
    )
