"""Solves Poisson's equation on a square by conjugate gradients. No rank holds the whole matrix.

torchrun --nproc-per-node 4 examples/distributed_cg.py
"""

import argparse
import datetime
import os
import sys

import numpy as np
import scipy.sparse
import torch
import torch.distributed as dist
from torch.distributed.device_mesh import DeviceMesh

from sparse_gpu.distributed import from_local_rows, join_rows, own_rows

TOLERANCE = 1e-8


def make_rows(points, side):
    """The 5-point stencil at these points of the grid."""
    points = np.arange(points.start, points.stop)
    down = points[:, None] // side + [-1, 0, 0, 0, 1]
    across = points[:, None] % side + [0, -1, 0, 1, 0]
    inside = (down >= 0) & (down < side) & (across >= 0) & (across < side)
    values = np.broadcast_to([-1.0, -1, 4, -1, -1], inside.shape)[inside]
    entries = inside.nonzero()[0], (down * side + across)[inside]
    return scipy.sparse.csr_array((values, entries), shape=(len(points), side**2))


def dot(x, y):
    """Each rank has a part of the sum, and `full_tensor` adds those up."""
    return (x * y).sum().full_tensor().item()


def cg(a, b):
    x, residual, direction = torch.zeros_like(b), b, b
    norm = first = dot(b, b)
    for iteration in range(b.shape[0]):
        if norm <= TOLERANCE**2 * first:
            return x, iteration
        image = a @ direction
        step = norm / dot(direction, image)
        x, residual = x + step * direction, residual - step * image
        norm, previous = dot(residual, residual), norm
        direction = residual + norm / previous * direction
    sys.exit("error: no convergence")


def solve(mesh, side):
    points = own_rows(side**2, mesh)
    # The loop's operands cannot come to differ, so the ranks need not compare them.
    a = from_local_rows(make_rows(points, side), mesh, check=False)
    ones = torch.ones(len(points), dtype=torch.float64, device=mesh.device_type)
    b = join_rows(ones, side**2, mesh)
    x, iterations = cg(a, b)
    error = b - a @ x
    return x, iterations, (dot(error, error) / dot(b, b)) ** 0.5


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--side", type=int, default=100)
    options = parser.parse_args()

    if options.device == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    backend = "cpu:gloo,cuda:nccl" if options.device == "cuda" else "gloo"
    dist.init_process_group(backend, timeout=datetime.timedelta(minutes=2))
    mesh = DeviceMesh.from_group(dist.group.WORLD, options.device)
    _, iterations, residual = solve(mesh, options.side)
    if dist.get_rank() == 0:
        print(f"{iterations} iterations on {mesh.size()} ranks, to a residual of {residual:.1e}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
