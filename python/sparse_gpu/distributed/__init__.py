"""Matrices whose rows are split among the ranks of torch.distributed. See docs/distributed.md."""

from sparse_gpu.distributed.building import from_local_rows, shard
from sparse_gpu.distributed.dense import join_rows, own_rows
from sparse_gpu.distributed.matrix import ShardedMatrix, spmm
from sparse_gpu.distributed.metis import partition

__all__ = [
    "ShardedMatrix",
    "from_local_rows",
    "join_rows",
    "own_rows",
    "partition",
    "shard",
    "spmm",
]
ShardedMatrix.__module__ = __name__
