"""A rank's share of a product and of its gradients, on ordinary tensors."""

import functools
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from sparse_gpu import Array, Matrix
from sparse_gpu._core.device import as_device
from sparse_gpu.distributed import layout
from sparse_gpu.distributed.dense import settle
from sparse_gpu.distributed.exchanges import Gather, Halo, Handover
from sparse_gpu.torch import sddmm


class _Blocks(NamedTuple):
    """The matrices of a `layout.Split`."""

    local: Matrix
    remote: Matrix


class Share:
    """A rank's rows on its device, and the exchanges that their product needs."""

    def __init__(
        self,
        split: layout.Split,
        values: Tensor,
        place: torch.device,
        exchange: Halo | Gather | None,
        handover: Handover | None,
    ) -> None:
        """`values` are on the host."""
        self._place, self._exchange, self._handover = place, exchange, handover
        is_local = torch.from_numpy(split.is_local)
        self._values = values[is_local].to(place), values[~is_local].to(place)
        self._blocks = _Blocks(*map(_upload, (split.local, split.remote), self._values))
        self._boundary = None
        if split.boundary is not None:
            self._boundary = torch.from_numpy(split.boundary).to(place)
        self._is_local = np.packbits(split.is_local)
        self.nnz, self.dtype = len(values), values.dtype

    @functools.cached_property
    def _positions(self) -> tuple[Tensor, ...]:
        """Where each block's entries are among the rank's. Only other values need this."""
        is_local = np.unpackbits(self._is_local, count=self.nnz).view(bool)
        index = np.int32 if self.nnz < 2**31 else np.int64
        found = (np.flatnonzero(it).astype(index) for it in (is_local, ~is_local))
        return tuple(torch.from_numpy(it).to(self._place) for it in found)

    def copy_values(self) -> Tensor:
        return self._interleave(*self._values)

    def _interleave(self, local: Tensor, remote: Tensor) -> Tensor:
        values = local.new_empty(self.nnz)
        values[self._positions[0]], values[self._positions[1]] = local, remote
        return values

    def _revalue(self, values: Tensor | None) -> _Blocks:
        if values is None:
            return self._blocks
        values = settle(values)
        if self._exchange is None:
            return self._blocks._replace(local=self._blocks.local.with_values(values))
        parts = (values.index_select(0, it) for it in self._positions)
        return _Blocks(*map(Matrix.with_values, self._blocks, parts))

    def multiply(self, x: Tensor, values: Tensor | None) -> Tensor:
        """From this rank's chunk of x to its chunk of the product."""
        learns = values is not None and values.requires_grad
        if (x.requires_grad or learns) and torch.is_grad_enabled():
            return _Product.apply(self, x, values)
        return self.forward(settle(x), values)[0]

    def forward(self, x: Tensor, values: Tensor | None) -> tuple[Tensor, Tensor | None]:
        """Gives the fetched rows too."""
        local, remote = self._revalue(values)
        if self._exchange is None:
            y, fetched = local @ x, None
        else:
            x = _compact(x)
            transfer = self._exchange.fetch(x)
            y = local @ x
            rest = remote @ (fetched := transfer.wait())
            y = y.add_(rest) if self._boundary is None else y.index_add_(0, self._boundary, rest)
        return self._handover.deliver(y) if self._handover else y, fetched

    def take_back(self, grad: Tensor) -> tuple[Tensor, Tensor]:
        """From a chunk of the product's gradient to the gradients of the two blocks' products."""
        grad = _compact(grad)
        grad = self._handover.take_back(grad) if self._handover else grad
        return grad, grad if self._boundary is None else grad.index_select(0, self._boundary)

    def differentiate_x(self, grads: tuple[Tensor, Tensor], values: Tensor | None) -> Tensor:
        local, remote = self._revalue(values)
        if self._exchange is None:
            return local.T @ grads[0]
        add_returned = self._exchange.send_back(remote.T @ grads[1])
        return add_returned(local.T @ grads[0])

    def differentiate_values(
        self, grads: tuple[Tensor, Tensor], x: Tensor, fetched: Tensor | None
    ) -> Tensor:
        local = _sample(self._blocks.local, grads[0], x)
        if fetched is None:
            return local
        return self._interleave(local, _sample(self._blocks.remote, grads[1], fetched))


class _Product(torch.autograd.Function):  # type: ignore[misc]
    """It is one node, so that all ranks run their collectives in one order, whatever they hold."""

    @staticmethod
    def forward(ctx: Any, share: Share, x: Tensor, values: Tensor | None) -> Tensor:
        y, fetched = share.forward(settle(x), values)
        _, for_x, for_values = ctx.needs_input_grad
        ctx.share = share
        factors = (x, fetched) if for_values else (None, None)
        ctx.save_for_backward(values if for_x else None, *factors)
        return y

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():
            raise NotImplementedError("a sharded product has no second derivative")
        (values, x, fetched), (_, for_x, for_values) = ctx.saved_tensors, ctx.needs_input_grad
        # The formulas are for real numbers; the conjugates extend them.
        grads = ctx.share.take_back(settle(grad).conj())
        found = (
            ctx.share.differentiate_x(grads, values) if for_x else None,
            ctx.share.differentiate_values(grads, settle(x), fetched) if for_values else None,
        )
        return None, *(it if it is None else it.conj().resolve_conj() for it in found)


def _upload(block: layout.Block, values: Tensor) -> Matrix:
    """A Matrix would keep a tensor of indices beside its copy of it, so it is given Arrays."""
    device = as_device(str(values.device))
    offsets, columns = (Array.upload(it, device) for it in (block.offsets, block.columns))
    return Matrix.from_csr(block.shape, offsets, columns, values, device=device)


def _compact(rows: Tensor) -> Tensor:
    """A collective sends a tensor's memory as it is."""
    return rows.resolve_conj().resolve_neg().contiguous()


def _sample(block: Matrix, grad: Tensor, x: Tensor) -> Tensor:
    return sddmm(block, grad[:, None], x[None]) if x.dim() == 1 else sddmm(block, grad, x.T)
