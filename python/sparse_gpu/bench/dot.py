"""The case of 2:4 weights times a dense matrix."""

import math
from functools import partial

import cupy

from sparse_gpu.bench import cublas, cusparselt, programs, reference
from sparse_gpu.bench.operands import random_two_four, random_values
from sparse_gpu.bench.results import BYTES_PER_US, FLOPS_PER_US, Case
from sparse_gpu.bench.session import Session
from sparse_gpu.bench.trial import Problem


def dot(session: Session, case: Case, shape: tuple[int, int]) -> None:
    assert case.n
    (m, k), n, rng, stream = shape, case.n, session.rng(case), session.stream.ptr
    a = random_two_four(cupy, rng, shape, case.dtype)
    b = random_values(rng, (k, n), case.dtype)
    c = cupy.empty((m, n), dtype=b.dtype)
    problem = Problem(case.dtype, [b], c, partial(reference.dense_error, a.dense, b, c))

    packed_bytes = a.values.nbytes + a.metadata.nbytes
    traffic = packed_bytes + b.nbytes + c.nbytes
    case.nnz = a.values.size
    case.floor_us = max(traffic / BYTES_PER_US, 2 * m * k * n / FLOPS_PER_US)

    # As in a model with many layers, the weights have left the cache when their turn comes again.
    copies = math.ceil(3 * cupy.cuda.Device().attributes["L2CacheSize"] / packed_bytes)

    dense = [a.dense.copy() for _ in range(copies)]
    case.dense = problem.measure(partial(cublas.gemm, stream, dense, b, c))
    for name, search in (("default", False), ("searched", True)):
        peer = partial(cusparselt.matmul, stream, a.dense, copies, b, c, search=search)
        case.peers[f"cuSPARSELt {name}"] = problem.measure(peer, rehearse=not search)

    arguments = [(a.values.copy(), b, a.metadata.copy(), c) for _ in range(copies)]
    text = programs.dot(case.dtype, n)
    session.try_ours(case, lambda ours: ours.measure(problem, text, *arguments))
