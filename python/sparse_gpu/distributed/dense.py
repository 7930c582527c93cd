"""Dense operands and results: DTensors that are split by rows."""

import copy
import functools
from typing import Any

import torch
from torch import Tensor
from torch.distributed._functional_collectives import AsyncCollectiveTensor
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import DTensor, Shard

from sparse_gpu import InputError
from sparse_gpu.distributed import layout
from sparse_gpu.distributed.ranks import Facts, Ranks

_BY_ROWS = (Shard(0),)


def own_rows(count: int, mesh: DeviceMesh) -> range:
    """The rows that this rank holds of a DTensor that has `count` of them."""
    return _find_chunk(count, Ranks(mesh))


def join_rows(local: Tensor, count: int, mesh: DeviceMesh) -> DTensor:
    """The DTensor of `count` rows whose `own_rows` are `local`. Every rank must call this."""
    ranks = Ranks(mesh)

    def inspect() -> tuple[None, Facts]:
        if not isinstance(local, Tensor) or isinstance(local, DTensor):
            raise InputError(f"local must be an ordinary tensor, not a {type(local).__name__}")
        shape = (count, *local.shape[1:])
        _check_chunk(local, "local", (len(_find_chunk(count, ranks)), *shape[1:]), ranks)
        return None, {"the shape": shape, "the type": local.dtype}

    ranks.agree(inspect)
    return _from_local(local.contiguous(), count, mesh)


def unwrap(x: Any, ranks: Ranks, rows: range, shape: tuple[int, int]) -> Tensor:
    """This rank's `rows` of the operand of a matrix of that shape."""
    if not isinstance(x, DTensor):
        raise InputError(
            f"x must be a DTensor, not a {type(x).__name__}; use join_rows or distribute_tensor"
        )
    if x.device_mesh != ranks.mesh:
        raise InputError(f"x is on {x.device_mesh}, but the matrix on {ranks.mesh}")
    if x.placements != _BY_ROWS:
        raise InputError(
            f"x must be split by rows, but is {x.placements[0]!r}; "
            "use x.redistribute(placements=[Shard(0)])"
        )
    size = tuple(x.shape)
    if len(size) not in (1, 2) or size[0] != shape[1]:
        raise InputError(f"cannot multiply the shapes {shape} and {size}")
    # `to_local` always goes through autograd, which takes as long as a small product.
    local = x.to_local() if x.requires_grad else x._local_tensor
    _check_chunk(local, "the local part of x", (len(rows), *size[1:]), ranks)
    return local.detach() if local.requires_grad and not x.requires_grad else local


def settle(local: Tensor) -> Tensor:
    """A DTensor's rows may be still on their way, and a kernel that takes an address won't wait."""
    return local.wait() if isinstance(local, AsyncCollectiveTensor) else local


class Wrapper:
    """Makes DTensors of the contiguous chunks of a matrix's products."""

    def __init__(self, count: int, mesh: DeviceMesh) -> None:
        self._count, self._mesh = count, mesh
        self._specs: dict[tuple[torch.Size, torch.dtype], Any] = {}

    def wrap(self, local: Tensor) -> DTensor:
        key = local.shape, local.dtype
        if not local.requires_grad and (spec := self._specs.get(key)) is not None:
            # As `from_local`, without autograd. DTensor's ops may change a spec in place.
            return DTensor(local, copy.copy(spec), requires_grad=False)
        result = _from_local(local, self._count, self._mesh)
        self._specs[key] = copy.copy(result._spec)
        return result


def _from_local(local: Tensor, count: int, mesh: DeviceMesh) -> DTensor:
    """Without a shape, `from_local` would take every rank to have as many rows as this one."""
    shape = torch.Size((count, *local.shape[1:]))
    return DTensor.from_local(local, mesh, _BY_ROWS, shape=shape, stride=_get_strides(shape))


@functools.lru_cache(maxsize=64)
def _get_strides(shape: torch.Size) -> Any:
    return torch.empty(shape, device="meta").stride()


def _find_chunk(count: int, ranks: Ranks) -> range:
    if not hasattr(count, "__index__") or count < 0:
        raise InputError(f"count must be a number of rows, not {count!r}")
    return layout.part(layout.chunks(int(count), ranks.count), ranks.rank)


def _check_chunk(local: Tensor, what: str, shape: tuple[int, ...], ranks: Ranks) -> None:
    if local.shape != shape:
        raise InputError(
            f"{what} has the shape {tuple(local.shape)}, but Shard(0) gives this rank {shape}"
        )
    if local.device != ranks.place:
        raise InputError(f"{what} is on {local.device}, but this rank works on {ranks.place}")
