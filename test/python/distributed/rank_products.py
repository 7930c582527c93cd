"""What each rank checks of products and their gradients."""

import numpy as np
import pytest
import scipy.sparse
import torch
from rank_operands import assert_chunk, banded, compare, draw, scattered, skewed, spread
from torch.distributed.tensor import DTensor, Shard

import sparse_gpu
from sparse_gpu.distributed import from_local_rows, join_rows, own_rows, shard
from sparse_gpu.distributed.ranks import Ranks


def check_where_ranks_compare_their_operands(mesh):
    """A single rank would skip the comparison, and NCCL has no more on one GPU."""
    ranks = Ranks(mesh)
    ranks._compare({"the shape": (1, 2)})
    assert ranks._mailbox.type == ("cuda" if torch.distributed.get_backend() == "nccl" else "cpu")


def check_the_choice_of_exchange(mesh):
    cases = {"none": scipy.sparse.eye_array(23).tocsr(), "halo": banded(101)}
    for exchange, a in (cases | {"gather": scattered((37, 41), 0.6)}).items():
        sharded = shard(a, mesh)
        assert sharded.exchange == (exchange if mesh.size() > 1 else "none")
        compare(sharded, a, 3)
        compare(sharded, a)


def check_uneven_and_empty_shards(mesh):
    hub = scipy.sparse.vstack([scattered((1, 30), 1), scattered((9, 30), 0.01)], format="csr")
    small = [scattered(it, 1) for it in [(1, 1), (1, 9), (9, 1), (5, 5)]]
    empty = [scipy.sparse.csr_array(it) for it in [(6, 7), (0, 7), (6, 0)]]
    # Its columns are unsorted, and repeated.
    messy = scipy.sparse.csr_array((np.arange(6.0), [4, 0, 4, 1, 3, 1], [0, 3, 3, 6]), shape=(3, 5))
    for a in skewed(), hub, messy, *small, *empty:
        for exchange in "halo", "gather":
            sharded = shard(a, mesh, exchange=exchange)
            assert sharded.exchange == exchange
            compare(sharded, a, 3)


def check_the_balance(mesh):
    a = skewed()
    sharded = shard(a, mesh)
    assert abs(len(sharded.entries) - a.nnz / mesh.size()) <= np.diff(a.indptr).max()
    assert sharded.entries == range(a.indptr[sharded.rows.start], a.indptr[sharded.rows.stop])
    assert (sharded.rows != own_rows(a.shape[0], mesh)) == (mesh.size() > 1)
    assert f"has {len(sharded.entries)}>" in repr(sharded)


def check_local_rows(mesh):
    a, rank = skewed(), mesh.get_local_rank()
    for bounds in [0, 0, 30, 31], [0, 43, 43, 43]:
        rows = range(*[*bounds[: mesh.size()], 43][rank : rank + 2])
        sharded = from_local_rows(a[rows.start : rows.stop], mesh, check=False)
        assert sharded.rows == rows
        compare(sharded, a, 3)


def check_that_planning_holds_nothing_of_the_whole_size(mesh):
    columns, ranks = 2**40, mesh.size()
    own = scipy.sparse.csr_array(([1.0, 2.0], [0, columns - 1], [0, 2]), shape=(1, columns))
    sharded = from_local_rows(own, mesh, exchange="halo")
    assert (sharded.shape, sharded.nnz) == ((ranks, columns), 2 * ranks)


def check_sources(mesh):
    a, x = skewed().astype(np.float32), draw(61, 3, dtype=torch.float32)
    dense = torch.from_numpy(a.toarray())
    placed = dense.to(mesh.device_type)
    matrix = sparse_gpu.asmatrix(a, device=mesh.device_type)
    for source in a.tocoo(), a.tocsc(), placed.to_sparse_csr(), dense.to_sparse_coo(), matrix:
        assert_chunk(shard(source, mesh) @ spread(x, mesh), dense @ x)
    for dtype in bool, np.int64, np.uint16:
        links = shard((a != 0).astype(dtype), mesh)
        assert_chunk(links @ spread(x, mesh), (dense != 0).float() @ x)


def check_complex_numbers(mesh):
    a = scattered((13, 11), 0.4, np.complex128)
    for exchange in "halo", "gather":
        sharded = shard(a, mesh, exchange=exchange)
        compare(sharded, a, 3)
        x = draw(11, 3, dtype=torch.complex128)
        rows = own_rows(11, mesh)
        lazy = join_rows(x[rows.start : rows.stop].to(mesh.device_type).conj(), 11, mesh)
        assert_chunk(sharded @ lazy, torch.from_numpy(a.toarray()) @ x.conj())


def check_sixteen_bits(mesh):
    """Small integers keep every sum exact."""
    a, x = (skewed() != 0).astype(np.float32), draw(61, 3).sign().float()
    dense = torch.from_numpy(a.toarray())
    expected, exact = (dense @ x).bfloat16(), {"rtol": 0, "atol": 0}
    sharded = shard(a, mesh)
    assert_chunk(sharded @ spread(x.bfloat16(), mesh), expected, **exact)
    halved = shard(dense.bfloat16().to_sparse_csr(), mesh)
    assert halved.dtype == torch.bfloat16
    assert_chunk(halved @ spread(x.bfloat16(), mesh), expected, **exact)
    ours = spread(x, mesh).requires_grad_()
    with torch.autocast(mesh.device_type, torch.bfloat16):
        y = sharded @ ours
    assert_chunk(y, expected, **exact)
    y.backward(torch.ones_like(y))
    assert_chunk(ours.grad, dense.sum(0)[:, None].expand(61, 3), **exact)


def check_layouts_and_modes(mesh):
    a, x, rows = skewed(), draw(61, 3), own_rows(61, mesh)
    sharded, expected = shard(a, mesh), torch.from_numpy(a @ x.numpy())
    local = x[rows.start : rows.stop].to(mesh.device_type).T.contiguous().T
    by_columns = DTensor.from_local(local, mesh, [Shard(0)], shape=x.shape, stride=(1, 61))
    assert_chunk(sharded @ by_columns, expected)
    learned = spread(x, mesh).requires_grad_()
    for mode in torch.no_grad, torch.inference_mode:
        with mode():
            y = sharded @ learned
            assert not y.requires_grad
            assert_chunk(y, expected)
    stopped = spread(x.clone().requires_grad_(), mesh).requires_grad_(False)
    assert not (sharded @ stopped).requires_grad
    with pytest.raises(NotImplementedError, match="no second derivative"):
        torch.autograd.grad((sharded @ learned).sum(), learned, create_graph=True)
    compiled = torch.compile(lambda it: sharded @ it, backend="eager")
    assert_chunk(compiled(learned), expected)
    # The gradient of a sum is one number, which reaches the product as a view with no strides.
    (sharded @ learned).sum().backward()
    assert_chunk(learned.grad, torch.from_numpy(a.sum(axis=0))[:, None].expand(61, 3))
