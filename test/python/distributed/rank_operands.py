"""Operands that every rank draws alike, and the comparison with one process."""

import numpy as np
import scipy.sparse
import torch
from torch.distributed.tensor import Shard, distribute_tensor

from sparse_gpu.distributed import own_rows, spmm


def scattered(shape, density, dtype=np.float64):
    return scipy.sparse.random_array(shape, density=density, dtype=dtype, format="csr", rng=0)


def banded(size):
    diagonals = np.random.default_rng(0).random((3, size))
    return scipy.sparse.dia_array((diagonals, [-2, 0, 1]), shape=(size, size)).tocsr()


def skewed():
    """The first rows have most entries."""
    return scipy.sparse.vstack([scattered((5, 61), 0.5), scattered((38, 61), 0.03)], format="csr")


def draw(*shape, dtype=torch.float64):
    return torch.randn(shape, dtype=dtype, generator=torch.Generator().manual_seed(sum(shape)))


def spread(whole, mesh):
    return distribute_tensor(whole, mesh, [Shard(0)], src_data_rank=None)


def assert_chunk(found, whole, **tolerances):
    rows = own_rows(len(whole), found.device_mesh)
    assert (found.shape, found.placements) == (whole.shape, (Shard(0),))
    expected = whole.detach()[rows.start : rows.stop]
    torch.testing.assert_close(found.to_local().detach().cpu(), expected, **tolerances)


def compare(sharded, a, *width):
    """The product and its gradients, with the matrix's values and with others, against dense."""
    mesh, dtype, entries = sharded.mesh, sharded.dtype, sharded.entries
    assert (sharded.shape, sharded.nnz) == (a.shape, a.nnz)
    own = slice(entries.start, entries.stop)
    assert torch.equal(sharded.copy_values().cpu(), torch.from_numpy(a.data[own]))
    x, grad = draw(a.shape[1], *width, dtype=dtype), draw(a.shape[0], *width, dtype=dtype) + 1
    assert_chunk(sharded @ spread(x, mesh), torch.from_numpy(a @ x.numpy()))

    rows = np.repeat(np.arange(a.shape[0]), np.diff(a.indptr))
    places = torch.from_numpy(rows), torch.from_numpy(a.indices).long()
    for for_x, for_values in (True, False), (True, True), (False, True):
        values = draw(a.nnz, dtype=dtype) if for_values else torch.from_numpy(a.data)
        our_x = spread(x.detach(), mesh).requires_grad_(for_x)
        our_values = values[own].to(mesh.device_type).requires_grad_() if for_values else None
        ours = spmm(sharded, our_x, values=our_values)
        ours.backward(spread(grad, mesh))

        x, values = x.detach().requires_grad_(), values.detach().requires_grad_()
        theirs = values.new_zeros(a.shape).index_put(places, values, accumulate=True) @ x
        theirs.backward(grad)
        assert_chunk(ours, theirs)
        if for_x:
            assert_chunk(our_x.grad, x.grad)
        if for_values:
            torch.testing.assert_close(our_values.grad.cpu(), values.grad[own])
