"""The ways in which rows of dense arrays travel, each with its way back for gradients."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor

from sparse_gpu.distributed import layout
from sparse_gpu.distributed.ranks import Ranks


class Transfer(NamedTuple):
    """Rows that are on their way."""

    work: Any
    rows: Tensor

    def wait(self) -> Tensor:
        """On a GPU it is the current stream that waits."""
        self.work.wait()
        return self.rows


def _send(rows: Tensor, sent: list[int], received: list[int], ranks: Ranks) -> Transfer:
    arriving = rows.new_empty((sum(received), *rows.shape[1:]))
    work = dist.all_to_all_single(arriving, rows, received, sent, ranks.group, async_op=True)
    return Transfer(work, arriving)


class Halo:
    """Fetches just the rows of x that a rank needs, in one all-to-all."""

    def __init__(self, ranks: Ranks, needed: np.ndarray, counts: np.ndarray, own: range) -> None:
        """Tells each rank which of its rows this one needs."""
        self._ranks = ranks
        self._received, self._sent = counts[ranks.rank].tolist(), counts[:, ranks.rank].tolist()
        asked = torch.from_numpy(needed).to(ranks.place)
        self._picked = _send(asked, self._received, self._sent, ranks).wait() - own.start

    def fetch(self, x: Tensor) -> Transfer:
        return _send(x.index_select(0, self._picked), self._sent, self._received, self._ranks)

    def send_back(self, grad: Tensor) -> Callable[[Tensor], Tensor]:
        """Starts to return the gradient of the fetched rows. The result adds it to that of x."""
        transfer = _send(grad, self._received, self._sent, self._ranks)
        return lambda total: total.index_add_(0, self._picked, transfer.wait())


class Gather:
    """Fetches all of x. Short chunks are padded; they come last, so each row keeps its number."""

    def __init__(self, ranks: Ranks, bounds: layout.Bounds) -> None:
        self._ranks, self._chunk = ranks, int(bounds[1])
        self.rows = self._chunk * ranks.count

    def fetch(self, x: Tensor) -> Transfer:
        if len(x) < self._chunk:
            x = torch.cat([x, x.new_zeros((self._chunk - len(x), *x.shape[1:]))])
        whole = x.new_empty((self.rows, *x.shape[1:]))
        work = dist.all_gather_into_tensor(whole, x, self._ranks.group, async_op=True)
        return Transfer(work, whole)

    def send_back(self, grad: Tensor) -> Callable[[Tensor], Tensor]:
        sums = grad.new_empty((self._chunk, *grad.shape[1:]))
        # This collective, unlike the other two, takes no complex numbers.
        pair = (torch.view_as_real(it) if it.is_complex() else it for it in (sums, grad))
        work = dist.reduce_scatter_tensor(*pair, group=self._ranks.group, async_op=True)
        return lambda total: total.add_(Transfer(work, sums).wait()[: len(total)])


class Handover:
    """Moves the rows of a product from the ranks that computed them to their chunks."""

    def __init__(self, ranks: Ranks, computed: layout.Bounds, chunks: layout.Bounds) -> None:
        self._ranks = ranks
        self._sent = layout.count_shared(layout.part(computed, ranks.rank), chunks)
        self._received = layout.count_shared(layout.part(chunks, ranks.rank), computed)

    def deliver(self, y: Tensor) -> Tensor:
        return _send(y, self._sent, self._received, self._ranks).wait()

    def take_back(self, grad: Tensor) -> Tensor:
        return _send(grad, self._received, self._sent, self._ranks).wait()
