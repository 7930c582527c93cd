"""What each of several ranks checks of bad input, and of a rank that is lost."""

import datetime
import os
import signal
import time

import numpy as np
import pytest
import torch
import torch.distributed as dist
from rank_operands import assert_chunk, banded, draw, spread
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import DTensor, Replicate, Shard

from sparse_gpu import InputError, asmatrix
from sparse_gpu.distributed import from_local_rows, join_rows, own_rows, shard, spmm

A = banded(24)


def refuse(mesh, usual, odd, message):
    """Rank 1 makes the odd call, and every rank must get the very same error."""
    with pytest.raises(InputError, match=message) as caught:
        (odd if mesh.get_local_rank() == 1 else usual)()
    errors = [None] * mesh.size()
    dist.all_gather_object(errors, str(caught.value))
    assert set(errors) == {str(caught.value)}


def check_unlike_matrices(mesh):
    others = {2: "rank 0", 3: "ranks 0, 2", 4: "ranks 0, 2, 3"}[mesh.size()]
    broken = A.copy()
    broken.indices[3] = 24
    learned = torch.ones(A.nnz, dtype=torch.float64, requires_grad=True)
    cases = [
        (A[:20], rf"on the shape of the matrix: \(24, 24\) on {others}; \(20, 24\) on rank 1$"),
        (A.astype(np.float32), "type of the matrix: torch.float64 on .*; torch.float32 on rank 1"),
        (A.T, "disagree on the pattern's checksum"),
        (A.toarray(), "^on rank 1: expected a sparse .* not a ndarray$"),
        (broken, "^on rank 1: .*24"),
        (asmatrix(A, device="host").with_values(learned), "^on rank 1: .* require a gradient"),
    ]
    for odd, message in cases:
        refuse(mesh, lambda: shard(A, mesh), lambda odd=odd: shard(odd, mesh), message)
    refuse(mesh, lambda: shard(A, mesh), lambda: shard(A, mesh, exchange="halo"), "on exchange")
    refuse(mesh, lambda: shard(A, mesh), lambda: shard(A, mesh, check=False), "on check")
    refuse(mesh, lambda: shard(A, mesh), lambda: from_local_rows(A, mesh), "not in the same call")
    refuse(
        mesh,
        lambda: from_local_rows(A, mesh),
        lambda: from_local_rows(A[:, :5], mesh),
        "disagree on the number of columns: 24 on .*; 5 on rank 1",
    )
    with pytest.raises(InputError, match=r"^unknown exchange 'ring'"):
        shard(A, mesh, exchange="ring")


def check_unlike_operands(mesh):
    whole = draw(24, 3, dtype=torch.float32)
    a, other, x = shard(A.astype("f4"), mesh), shard(A.T.astype("f4"), mesh), spread(whole, mesh)
    expected = torch.from_numpy(A.astype("f4") @ whole.numpy())
    # The other ranks then have no sign that anything has changed.
    assert_chunk(a @ x, expected)
    short = DTensor.from_local(x.to_local()[1:], mesh, [Shard(0)], shape=x.shape, stride=(3, 1))
    cases = [
        (spread(whole[:, :2], mesh), r"shape of x: \(24, 3\) on .*; \(24, 2\) on rank 1$"),
        (x.half(), "type of x: torch.float32 on .*; torch.float16 on rank 1$"),
        (x.clone().requires_grad_(), "whether x needs a gradient: False on .*; True on rank 1$"),
        (x.double(), "^on rank 1: the matrix has torch.float32 elements, but x has torch.float64$"),
        (x.int(), "^on rank 1: x must have floating-point or complex elements"),
        (spread(whole[:20], mesh), r"^on rank 1: cannot multiply the shapes \(24, 24\) and \(20"),
        (x[:, :, None], r"^on rank 1: cannot multiply the shapes .* and \(24, 3, 1\)"),
        (whole, "^on rank 1: x must be a DTensor, not a Tensor"),
        (DTensor.from_local(whole, mesh, [Replicate()]), r"by rows, but is Replicate\(\)"),
        (short, r"^on rank 1: the local part of x has the shape \(\d+, 3\), but Shard\(0\) gives"),
    ]
    for odd, message in cases:
        refuse(mesh, lambda: a @ x, lambda odd=odd: a @ odd, message)
    refuse(mesh, lambda: a @ x, lambda: other @ x, "disagree on the matrix")
    values = a.copy_values()
    cases = [
        (values[1:], r"^on rank 1: values has the shape \(\d+,\), but this rank has \d+ entries$"),
        (values.double(), "^on rank 1: values has torch.float64 elements"),
        (values.tolist(), "^on rank 1: values must be an ordinary tensor, not a list$"),
        (values.to("meta"), "^on rank 1: values is on meta"),
        (values.clone().requires_grad_(), "disagree on whether the values need a gradient"),
    ]
    for odd, message in cases:
        refuse(mesh, lambda: a @ x, lambda odd=odd: spmm(a, x, values=odd), message)
    with pytest.raises(InputError, match="expected a ShardedMatrix, not a csr_array"):
        spmm(A, x)
    assert_chunk(a @ x, expected)


def check_unlike_chunks(mesh):
    local = torch.ones(len(own_rows(24, mesh)), 3, device=mesh.device_type)
    cases = [
        (local[1:], r"^on rank 1: local has the shape \(\d+, 3\), but Shard\(0\) gives"),
        (local[:, 1:], r"disagree on the shape: \(24, 3\) on .*; \(24, 2\) on rank 1$"),
        (local.double(), "disagree on the type"),
        (local.to("meta"), "^on rank 1: local is on meta, but this rank works on"),
    ]
    for odd, message in cases:
        refuse(
            mesh, lambda: join_rows(local, 24, mesh), lambda x=odd: join_rows(x, 24, mesh), message
        )
    with pytest.raises(InputError, match="count must be a number of rows, not -1"):
        own_rows(-1, mesh)


def check_meshes(mesh):
    ranks = torch.arange(mesh.size())
    with pytest.raises(InputError, match="mesh must be a DeviceMesh, not a ProcessGroup"):
        shard(A, dist.group.WORLD)
    with pytest.raises(InputError, match=r"the mesh has the ranks .*, but its group has \[0, 1"):
        shard(A, DeviceMesh("cpu", ranks.flip(0)))
    grid = DeviceMesh(
        "cpu",
        ranks.view(2 if len(ranks) == 4 else len(ranks), -1),
        mesh_dim_names=("copies", "rows"),
    )
    with pytest.raises(InputError, match="the mesh has 2 dimensions"):
        shard(A, grid)
    a, x = shard(A, grid["copies"]), draw(24, 3)
    assert_chunk(a @ spread(x, grid["copies"]), torch.from_numpy(A @ x.numpy()))
    with pytest.raises(InputError, match=r"^x is on DeviceMesh.*, but the matrix on DeviceMesh"):
        a @ spread(x, grid["rows"])


def lose_the_last_rank(mesh):
    """First it falls silent, as if its machine had, and then it is killed."""
    is_last, groups = mesh.get_local_rank() == mesh.size() - 1, [dist.new_group() for _ in "ab"]
    meshes = [DeviceMesh.from_group(it, "cpu") for it in groups]
    matrices = [shard(A, it, exchange="gather", check=bool(at)) for at, it in enumerate(meshes)]
    x = spread(draw(24, 3), mesh)
    dist.barrier()
    start = time.monotonic()
    if not is_last:
        dist.distributed_c10d._set_pg_timeout(datetime.timedelta(seconds=1), groups[0])
        with pytest.raises(RuntimeError, match=r"Timed out|closed|reset"):
            matrices[0] @ x
    dist.barrier()
    if is_last:
        os.kill(os.getpid(), signal.SIGKILL)
    with pytest.raises(RuntimeError, match=r"closed|reset|Broken pipe"):
        matrices[1] @ x
    assert time.monotonic() - start < 60
    if mesh.get_local_rank() == 0:
        print("the loss of a rank was an error", flush=True)
