"""One training step in each form, and its time and memory."""

import gc
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from statistics import median
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from sparse_gpu import pyg
from sparse_gpu.bench.gnn.graphs import Batch, Data
from sparse_gpu.bench.gnn.models import Network

_ROUND_US = 30_000


class Training:
    """A model with its optimizer and its own copy of the edges, in one of `options.FORMS`."""

    def __init__(self, model: Network, data: Data, form: str, dtype: str) -> None:
        self._model, self._is_lowered = model, dtype == "bf16"
        self._is_sparse = form.startswith("csr")
        self._batches = [self._store(it, form) for it in data.batches]
        self._next = cycle(self._batches)
        self._place = data.batches[0].x.device.type
        # The parameters stay as they are, so that a warm step can be checked.
        self._optimizer = torch.optim.Adam(model.parameters(), lr=0.0, fused=True)
        self._run: Any = pyg.accelerate(model) if form.startswith("ours") else model
        if form.endswith("compiled"):
            torch.compiler.reset()
            self._fill_caches()
            self._run = torch.compile(model, dynamic=len(self._batches) > 1)

    def differentiate(self) -> list[Tensor]:
        """The scores of the first batch, and the gradients of the parameters."""
        scores = self._run_both_passes(self._batches[0])
        return [scores.detach(), *(it.grad for it in self._model.parameters())]

    def step(self) -> None:
        batch = next(self._next)
        if len(self._batches) > 1 and not self._is_sparse:
            # Another tensor is another graph to whatever keeps one.
            batch = batch._replace(edge_index=batch.edge_index.detach())
        self._run_both_passes(batch)
        self._optimizer.step()

    def time_us(self, rounds: int) -> float:
        """The median of a few rounds of steps, each with one wait, after some to warm up."""
        unit = len(self._batches)
        self._time_round(unit)
        count = unit * max(1, round(_ROUND_US / (self._time_round(unit) * unit)))
        # Plans, and the kernels that they compile, come only after several products.
        self._time_round(4 * count)
        return median(self._time_round(count) for _ in range(rounds))

    def time_batches(self) -> float:
        """The time of a step, in a round that takes each batch twice."""
        return self._time_round(2 * len(self._batches))

    def measure_peak_bytes(self) -> int | None:
        """The most that is allocated at once in a step on each batch."""
        if self._place != "cuda":
            return None
        torch.cuda.reset_peak_memory_stats()
        self._time_round(len(self._batches))
        return int(torch.cuda.max_memory_allocated())

    def _run_both_passes(self, batch: Batch) -> Tensor:
        x, edges, labels, groups = batch
        self._optimizer.zero_grad()
        with self._autocast():
            scores = self._run(x, edges, groups, len(labels))
            loss = cross_entropy(scores, labels)
        loss.backward()
        return scores

    def _time_round(self, count: int) -> float:
        self._wait()
        start = time.perf_counter()
        for _ in range(count):
            self.step()
        self._wait()
        return (time.perf_counter() - start) * 1e6 / count

    def _autocast(self) -> Any:
        return torch.autocast(self._place, torch.bfloat16, enabled=self._is_lowered)

    def _wait(self) -> None:
        if self._place == "cuda":
            torch.cuda.synchronize()

    def _fill_caches(self) -> None:
        """A layer that fills its cache in a compiled graph is then compiled again."""
        if getattr(self._model.layers[0], "cached", False):
            x, edges, labels, groups = self._batches[0]
            with torch.no_grad(), self._autocast():
                self._model(x, edges, groups, len(labels))

    def _store(self, batch: Batch, form: str) -> Batch:
        x, edges, nodes = batch.x, batch.edge_index, len(batch.x)
        if not self._is_sparse:
            return batch._replace(edge_index=edges.clone())
        # PyTorch's sparse product needs both operands in one type.
        x = x.bfloat16() if self._is_lowered else x
        if getattr(self._model.layers[0], "add_self_loops", False):
            # In a matrix, PyG adds its loops to those that are there.
            edges = edges[:, edges[0] != edges[1]]
        index = torch.int32 if form == "csr-i32" else torch.int64
        offsets = torch.searchsorted(edges[1], torch.arange(nodes + 1, device=x.device))
        arrays = offsets.to(index), edges[0].to(index, copy=True), x.new_ones(edges.shape[1])
        matrix = torch.sparse_csr_tensor(*arrays, (nodes, nodes), check_invariants=False)
        return batch._replace(x=x, edge_index=matrix)


def time_in_turns(trainings: dict[str, Training], rounds: int) -> dict[str, float]:
    """The median time of a step in each form. They take turns, after one round to warm up."""
    times = [[it.time_batches() for it in trainings.values()] for _ in range(1 + rounds)]
    return dict(zip(trainings, map(median, zip(*times[1:], strict=True)), strict=True))


@contextmanager
def isolated() -> Iterator[None]:
    """Silences PyG's advice, refuses a fallback to PyG, and frees what the work has left."""
    with warnings.catch_warnings(action="ignore"):
        warnings.simplefilter("error", pyg.FallbackWarning)
        try:
            yield
        finally:
            torch.compiler.reset()
            gc.collect()
            torch.cuda.empty_cache()
