"""The cases of `weights` and `blocks`: pruned matrices beside dense cuBLAS and PyTorch's BSR."""

import math
import time
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from statistics import median
from typing import Any

import cupy
import torch
from torch import Tensor

from sparse_gpu import Plan, asmatrix, pack
from sparse_gpu.bench import generators
from sparse_gpu.bench.options import Options
from sparse_gpu.bench.results import BYTES_PER_US, Case, Trial
from sparse_gpu.bench.suite import PRUNED

Call = Callable[[], Tensor]


def draw(shape: tuple[int, int], zeros: float, side: int, place: str = "cuda") -> Tensor:
    """Weights in bf16 whose blocks of that side are dropped at random."""
    kept = torch.rand(shape[0] // side, shape[1] // side, device=place) >= zeros
    kept = kept.repeat_interleave(side, 0).repeat_interleave(side, 1)
    return (torch.randn(shape, device=place) * kept).bfloat16()


def time_us(calls: Sequence[Call]) -> tuple[float, Tensor]:
    """The median GPU time of a call in a graph that goes round them, and the last result."""
    graph, rounds = torch.cuda.CUDAGraph(), math.ceil(12 / len(calls))
    with torch.cuda.graph(graph):
        for call in list(calls) * rounds:
            result = call()
    result.fill_(torch.nan)
    # The GPU lowers its clock under a long load, which would slow whichever side comes later.
    torch.cuda.synchronize()
    time.sleep(0.1)
    events = [torch.cuda.Event(enable_timing=True) for _ in range(8)]
    for event in events:
        graph.replay()
        event.record()
    events[-1].synchronize()
    milliseconds = median(map(torch.cuda.Event.elapsed_time, events, events[1:]))
    return milliseconds * 1e3 / (rounds * len(calls)), result


class Job:
    """One product, and the float64 result that each contender must give."""

    def __init__(self, dtype: str, a: Tensor, b: Tensor) -> None:
        self.dtype, self.b = dtype, b
        self._exact, self._scale = a.double() @ b.double(), a.double().abs() @ b.double().abs()
        self.out = b.new_empty(self._exact.shape)

    def measure(self, nbytes: int, make: Callable[[], Call]) -> Trial:
        """`make` gives a call on a new copy of the matrix, so that each has left the cache."""
        trial, cache = Trial(), torch.cuda.get_device_properties().L2_cache_size
        try:
            calls = [make() for _ in range(max(2, min(math.ceil(10 * cache / nbytes), 40)))]
            for call in calls:
                found = call()
            self._judge(trial, found, "of the first call")
            trial.us, found = time_us(calls)
            self._judge(trial, found, "of a replay")
            if isinstance(plan := getattr(calls[0], "func", None), Plan):
                trial.notes = plan.choice.splitlines()
        except Exception as exception:
            trial.fail(exception)
        return trial

    def _judge(self, trial: Trial, found: Tensor, when: str) -> None:
        errors = (found - self._exact).abs() / self._scale.clamp_min(1e-300)
        trial.judge(float(errors.nan_to_num(1e9).max()), self.dtype, when)

    def measure_ours(self, op: str, nbytes: int, make: Callable[[], Any], tune: bool) -> Trial:
        return self.measure(
            nbytes, lambda: partial(Plan(op, make(), tune=tune), self.b, out=self.out)
        )


def _copy(matrix: Tensor) -> Any:
    """One of ours, with 32-bit indices."""
    indices = matrix.crow_indices().int(), matrix.col_indices().int()
    return asmatrix(
        torch.sparse_compressed_tensor(
            *(it.clone() for it in indices),
            matrix.values().clone(),
            matrix.shape,
            layout=matrix.layout,
        )
    )


def pruned(case: Case, options: Options) -> None:
    assert case.n
    torch.manual_seed(options.seed << 32 | zlib.crc32(case.matrix.encode()))
    shape, zeros, side = PRUNED[case.matrix]
    a = draw((shape[0] // 4, shape[1] // 4) if options.quick else shape, zeros, side)
    job = Job(case.dtype, a, torch.randn(a.shape[1], case.n, device="cuda").bfloat16())
    case.shape, case.nnz = (a.shape[0], a.shape[1]), int(a.count_nonzero())
    case.peers["cuBLAS"] = job.measure(
        a.nbytes, lambda: partial(torch.mm, a.clone(), job.b, out=job.out)
    )
    make: Callable[[], Any] = partial(pack, a, format="unstructured")
    if case.op == "packed":
        nbytes = make().nbytes
    else:
        matrix = a.to_sparse_bsr((side, side)) if side > 1 else a.to_sparse_csr()
        make, nbytes = partial(_copy, matrix), matrix.values().nbytes + 4 * matrix._nnz()
        if side > 1:
            case.peers["PyTorch's BSR"] = job.measure(
                nbytes, lambda: partial(torch.mm, matrix.clone(), job.b)
            )
    case.matrix_bytes = nbytes
    case.floor_us = (nbytes + job.b.nbytes + job.out.nbytes) / BYTES_PER_US
    op = "dot" if case.op == "packed" else "spmm"
    case.untuned, case.tuned = (job.measure_ours(op, nbytes, make, it) for it in (False, True))


def in_blocks(csr: Tensor, side: int) -> Tensor:
    """A sorted matrix whose blocks are full, as BSR. PyTorch's own conversion takes minutes."""
    offsets, columns = csr.crow_indices(), csr.col_indices()
    rows, outer = torch.repeat_interleave(offsets.diff()), offsets[::side] // side**2
    within = torch.arange(len(rows), device=rows.device) - offsets[rows]
    blocks = outer[rows // side] + within // side
    inner = columns.new_empty(len(rows) // side**2).index_put_((blocks,), columns // side)
    values = csr.values().new_empty(len(inner), side, side)
    values[blocks, rows % side, within % side] = csr.values()
    return torch.sparse_bsr_tensor(outer, inner, values, csr.shape)


def small_blocks(case: Case, options: Options) -> None:
    """A finite-element matrix in its blocks of 3 by 3, beside our own product on it as CSR."""
    torch.manual_seed(options.seed)
    recipe = generators.RECIPES["gen-fem"]
    pattern = recipe.generate(cupy, None, recipe.quick_size if options.quick else recipe.size)
    cupy.cuda.get_current_stream().synchronize()
    arrays = (
        torch.as_tensor(it, device="cuda").long() for it in (pattern.offsets, pattern.columns)
    )
    values = torch.randn(pattern.nnz, dtype=torch.float64, device="cuda")
    csr = torch.sparse_csr_tensor(*arrays, values, pattern.shape)
    job = Job(case.dtype, csr, values.new_empty(pattern.shape[1]).normal_())
    case.shape, case.nnz, case.floor_us = pattern.shape, pattern.nnz, values.nbytes / BYTES_PER_US

    def measure(matrix: Tensor, tune: bool) -> Trial:
        return job.measure_ours("spmm", values.nbytes, partial(_copy, matrix), tune)

    case.peers = {"ours on CSR": measure(csr, False), "ours on CSR, tuned": measure(csr, True)}
    bsr = in_blocks(csr, 3)
    case.untuned, case.tuned = measure(bsr, False), measure(bsr, True)
