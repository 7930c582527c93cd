"""`ShardedMatrix`, and the checks of its product's operands."""

from typing import Any

import torch
from torch import Tensor
from torch.distributed.tensor import DTensor

from sparse_gpu import InputError
from sparse_gpu._core.tracing import untraced
from sparse_gpu.distributed import dense, layout
from sparse_gpu.distributed.product import Share
from sparse_gpu.distributed.ranks import Facts, Ranks
from sparse_gpu.torch.ops import cast

_HALVES = torch.float16, torch.bfloat16
_ELEMENTS = *_HALVES, torch.float32, torch.float64, torch.complex64, torch.complex128


class ShardedMatrix:
    """A sparse matrix of which each rank of `mesh` holds some consecutive rows.

    This rank has the `rows`, which hold the `entries` of the whole matrix in CSR order. `exchange`
    is how the rows of x reach it: `halo`, `gather` or `none`.
    """

    def __init__(
        self,
        ranks: Ranks,
        share: Share,
        *,
        shape: tuple[int, int],
        rows: layout.Bounds,
        entries: layout.Bounds,
        exchange: str,
        checksum: int,
        check: bool,
    ) -> None:
        """Users call `shard` or `from_local_rows`."""
        self.mesh, self.shape, self.dtype = ranks.mesh, shape, share.dtype
        self.nnz, self.exchange = int(entries[-1]), exchange
        self.rows, self.entries = (layout.part(it, ranks.rank) for it in (rows, entries))
        self._ranks, self._share, self._check = ranks, share, check
        self._columns = layout.part(layout.chunks(shape[1], ranks.count), ranks.rank)
        self._wrapper = dense.Wrapper(shape[0], ranks.mesh)
        self._name = f"{shape} with {self.nnz} entries ({exchange}, checksum {checksum:08x})"

    def __repr__(self) -> str:
        return (
            f"<sparse_gpu.distributed.ShardedMatrix {self.shape} {self.dtype}, {self.nnz} entries, "
            f"of which rank {self._ranks.rank} of {self._ranks.count} has {len(self.entries)}>"
        )

    def copy_values(self) -> Tensor:
        """The values of this rank's entries, in the order that `spmm` takes."""
        return self._share.copy_values()

    def __matmul__(self, x: DTensor) -> DTensor:
        return self._multiply(x, None)

    @untraced
    def _multiply(self, x: DTensor, values: Tensor | None) -> DTensor:
        if self._check and self._ranks.count > 1:
            local, values = self._ranks.agree(lambda: self._describe(*self._take(x, values)))
        else:
            local, values = self._take(x, values)
        return self._wrapper.wrap(self._share.multiply(local, values))

    def _take(self, x: Any, values: Any) -> tuple[Tensor, Tensor | None]:
        """Refuses all that a local product would, since by then the other ranks would wait."""
        local = cast(dense.unwrap(x, self._ranks, self._columns, self.shape))
        if local.dtype not in _ELEMENTS:
            raise InputError(f"x must have floating-point or complex elements, not {local.dtype}")
        if values is None:
            _check_types(self.dtype, local.dtype, "the matrix has")
            return local, None
        if not isinstance(values, Tensor) or isinstance(values, DTensor):
            raise InputError(f"values must be an ordinary tensor, not a {type(values).__name__}")
        if values.shape != (len(self.entries),):
            raise InputError(
                f"values has the shape {tuple(values.shape)}, "
                f"but this rank has {len(self.entries)} entries"
            )
        if values.device != local.device:
            raise InputError(f"values is on {values.device}, but x on {local.device}")
        _check_types(values.dtype, local.dtype, "values has")
        return local, values.to(local.dtype)

    def _describe(
        self, local: Tensor, values: Tensor | None
    ) -> tuple[tuple[Tensor, Tensor | None], Facts]:
        records = torch.is_grad_enabled()
        learns = values is not None and values.requires_grad
        return (local, values), {
            "the matrix": self._name,
            "the shape of x": (self.shape[1], *local.shape[1:]),
            "the type of x": local.dtype,
            "whether x needs a gradient": records and local.requires_grad,
            "whether the values need a gradient": records and learns,
        }


def spmm(a: ShardedMatrix, x: DTensor, *, values: Tensor | None = None) -> DTensor:
    """`a @ x` for a vector or a matrix, with `values` in place of those of this rank's entries."""
    if not isinstance(a, ShardedMatrix):
        raise InputError(f"expected a ShardedMatrix, not a {type(a).__name__}; use shard")
    return a._multiply(x, values)


def _check_types(values: torch.dtype, x: torch.dtype, subject: str) -> None:
    """As for a Matrix, integers take the type of x, and f32 is rounded to a 16-bit one."""
    if values == x or (values == torch.float32 and x in _HALVES):
        return
    if values.is_floating_point or values.is_complex:
        raise InputError(f"{subject} {values} elements, but x has {x}")
