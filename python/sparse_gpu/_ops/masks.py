"""`mask`: which keys each query of a transformer sees."""

import functools
import operator
from typing import Any, NamedTuple

from sparse_gpu import ir
from sparse_gpu._core import Array, Descriptor, Device, InputError, Matrix, tracing
from sparse_gpu._core.device import as_device
from sparse_gpu._core.elements import DTYPES
from sparse_gpu._core.library import Library, find_library, host_library, library_of
from sparse_gpu._core.own import OWN
from sparse_gpu._ops.asmatrix import asmatrix
from sparse_gpu._ops.types import sparse_type, strided_type
from sparse_gpu._program.operation import Operation, Recipe, Sizes, Use, run
from sparse_gpu.ir import Value, ops

SIDE = 64
# A reach that no length has.
UNBOUNDED = 2**40
MOST_TILES = 2**26


class Parts(NamedTuple):
    """The arrays of a mask, as `masked_attention` names them. One that is absent is None."""

    query_ids: Any = None
    key_ids: Any = None
    tiles: Any = None
    bitmaps: Any = None
    offsets: Any = None
    indices: Any = None


class Mask:
    """What `sparse_gpu.mask` gives. It owns its arrays, and never changes its meaning."""

    def __init__(
        self,
        parts: Parts,
        shape: tuple[int | None, int | None] | None = None,
        reach: tuple[int, int] = (UNBOUNDED, UNBOUNDED),
        device: Device | str = "auto",
        exact: tuple[int, ...] = (),
    ) -> None:
        self._parts, self._reach, self._device = parts, reach, device
        # Of the batch and the heads, the dimensions in which a size of 1 does not serve all.
        self._exact = exact
        # The lengths of the queries and the keys, or None if it has no tiles. A length is None
        # where any will do.
        self.shape = shape

    @property
    def nbytes(self) -> int:
        return sum(it.nbytes for it in self._parts if it is not None)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_device": getattr(self._device, "kind", self._device)}

    def __repr__(self) -> str:
        return f"<Mask of {self.shape or 'rules'}, {self.nbytes} bytes>"

    @tracing.untraced
    def _move(self, library: Library, device: Device) -> Parts:
        """Its arrays in this library, where they then stay."""

        def move(array: Any) -> Any:
            if array is None or (own := library_of(array, "the mask")) is library:
                return array
            return library.from_numpy(own.to_numpy(array), device)

        self._parts = Parts(*map(move, self._parts))
        return self._parts

    def _spread(self, parts: Parts, library: Library, q: Any, k: Any) -> Parts:
        """Where any length will do, one row or column of tiles stands for all."""
        if self.shape is None or None not in self.shape:
            return parts
        grid = ((it.shape[-2] + SIDE - 1) // SIDE for it in (q, k))
        tiles = library.repeat(parts.tiles, (*parts.tiles.shape[:2], *grid))
        return Parts(*parts[:2], tiles, *parts[3:])


def mask(
    source: Any = None,
    *,
    causal: bool = False,
    window: int | tuple[int | None, int | None] | None = None,
    documents: Any = None,
    device: Device | str = "auto",
) -> Mask:
    """The pairs of a query and a key that pass all that is given. The last two are aligned.

    - `source` is a sparse pattern, a bool array up to `[batch, heads, queries, keys]`, a BlockMask
      of FlexAttention, or a Mask.
    - `window` keeps the keys that are fewer than so many places from the query. A pair gives the
      most that a key may be before it and after it.
    - `documents` are integer ids, `[length]` or `[batch, length]`, or a pair for the queries and
      the keys. Equal ones see each other.
    - `device` is where work on NumPy's and SciPy's arrays runs.
    """
    if source is None:
        source = Mask(Parts(), device=device)
    elif type(source) is not Mask:
        source = _convert(source, device)
    parts, (before, after) = source._parts, _read_window(window)
    if documents is not None:
        if parts.query_ids is not None:
            raise InputError("the mask has documents already; join the two kinds of ids in one")
        pair = documents if isinstance(documents, tuple) else (documents,)
        if len(pair) not in (1, 2):
            raise InputError(f"the documents are one array or a pair, not {len(pair)}")
        ids = [_copy_ids(it) for it in pair]
        parts = Parts(ids[0], ids[-1], *parts[2:])
    reach = min(before, source._reach[0]), min(after, source._reach[1], 0 if causal else after)
    return Mask(parts, source.shape, reach, source._device, source._exact)


def _read_window(window: Any) -> tuple[int, int]:
    if window is None:
        return UNBOUNDED, UNBOUNDED
    try:
        if not isinstance(window, (tuple, list)):
            if operator.index(window) < 1:
                raise InputError(f"a window must hold at least 1 key, not {window}")
            window = window - 1, window - 1
        before, after = (UNBOUNDED if it is None else operator.index(it) for it in window)
    except InputError:
        raise
    except (TypeError, ValueError):
        raise InputError(f"a window is an integer or a pair of them, not {window!r}") from None
    if min(before, after) < 0:
        raise InputError(f"the window {window} has a negative side; for no bound, pass None")
    return before, after


def _copy_ids(ids: Any) -> Any:
    if tracing.tracer.is_tensor(ids):
        is_integral = not (ids.is_floating_point() or ids.is_complex())
        own = ids.clone() if ids.element_size() >= 4 else ids.int()
    else:
        library = library_of(ids, "the documents")
        is_integral = ids.dtype.kind in "biu"
        own = library.convert(ids, DTYPES["i64"]) if is_integral else ids
    if not is_integral or len(ids.shape) not in (1, 2):
        raise InputError(
            "the documents must be integers of one or two dimensions, not "
            f"{tuple(ids.shape)} of {ids.dtype}"
        )
    return lift(own, 2)


def lift(array: Any, rank: int) -> Any:
    """A view with more dimensions in front."""
    if (missing := rank - len(array.shape)) == 0:
        return array
    if type(array) is Array:
        return OWN.repeat(array, (1,) * missing + array.shape)
    return array[(None,) * missing]


@tracing.untraced
def _convert(source: Any, device: Device | str) -> Mask:
    if hasattr(source, "mask_mod"):
        converted: Mask = tracing.tracer.load_block_masks().convert(source)
        return converted
    if isinstance(source, Matrix) or ((found := find_library(source)) and found.is_sparse(source)):
        matrix = source if isinstance(source, Matrix) else asmatrix(source, device=device)
        if str(source.dtype).endswith("bool"):
            matrix = matrix.select("!=", 0)
        state = matrix.source.now()
        if len(state.shape) != 2:
            raise InputError(f"a mask takes one pattern, not a batch of {state.shape[0]}")
        return Tiling(state.root, state.library).finish()
    if (library := find_library(source)) is None:
        raise InputError(
            "a mask is made of a bool array, a sparse matrix or a BlockMask, not of a "
            + type(source).__name__
        )
    if library.dtype_of(source).kind != "b" or not 2 <= len(source.shape) <= 4:
        raise InputError(
            "a dense mask must be bools of two to four dimensions, not "
            f"{tuple(source.shape)} of {source.dtype}"
        )
    # A whole tile of like rows or columns has too many entries to be scattered.
    source = lift(source, 4)
    queries, keys = (None if it == 1 else it for it in source.shape[2:])
    sizes = (SIDE if it is None else it for it in (queries, keys))
    source = library.repeat(source, (*source.shape[:2], *sizes))
    made = Tiling(source, library, locate(library, source, device)).finish()
    made.shape = queries, keys
    return made


def locate(library: Library, array: Any, device: Device | str) -> Device:
    """Where work on an array runs. Only NumPy's go to `device`."""
    return (
        as_device(device) if library is host_library() else library.find_device(array, "the array")
    )


class Tiling:
    """A source whose tiles have been counted. A dense one has four dimensions."""

    def __init__(self, source: Any, library: Library, device: Device | None = None) -> None:
        self._library = host_library() if library is OWN else library
        self._device: Device = device or source.device
        self._shape = (1, 1, *source.shape)[-4:]
        self._source: tuple[Any, ...] = (source,)
        if not isinstance(source, Descriptor):
            self._source = Sizes.on(self._device), source
        batch, heads, rows, cols = self._shape
        grid = batch, heads, -(-rows // SIDE), -(-cols // SIDE)
        if (count := batch * heads * grid[2] * grid[3]) > MOST_TILES:
            raise InputError(f"a mask may have 2^26 tiles of 64 by 64, not {count}")
        self._tiles = self._allocate("i32", *grid)
        self._offsets = self._allocate("i32", batch * heads * (rows + cols) + 1)
        self.bitmaps = self.indices = self.entries = 0
        self._fill()

    def finish(self) -> Mask:
        if self.bitmaps or self.indices:
            self._fill()
        parts = self._parts if self.indices else self._parts._replace(offsets=None, indices=None)
        return Mask(parts, (self._shape[2], self._shape[3]), device=self._device)

    def _allocate(self, element: str, *shape: int) -> Any:
        return self._library.empty(shape, DTYPES[element], self._device)

    def _fill(self) -> None:
        bitmaps, indices = (
            self._allocate("i64", self.bitmaps, SIDE),
            self._allocate("i32", self.indices),
        )
        self._parts = Parts(None, None, self._tiles, bitmaps, self._offsets, indices)
        op = _define_tiling(len(self._source) == 1)
        self.bitmaps, self.indices, self.entries = run(op, *self._source, *self._parts[2:])[4]


@functools.cache
def _define_tiling(is_sparse: bool) -> Operation:
    def describe(*arguments: Any) -> Recipe:
        *_, source, tiles, bitmaps, offsets, indices = arguments
        outs = tiles, bitmaps, offsets, indices
        free = (None,) * 4
        first = sparse_type(source, source.dtype) if is_sparse else ir.MemRefType(free, ir.i8, free)
        types = (strided_type(it.dtype, *free[: len(it.shape)]) for it in outs)
        return Recipe([first, *types], [(it.shape, it.dtype) for it in outs])

    def build(source: Value, *outs: Value, deterministic: bool) -> Any:
        named: dict[str, Any] = dict(zip(Parts._fields[2:], outs, strict=True))
        return ops.tile_mask(source=source, **named)

    uses: dict[str, Any] = (
        {"a": Use.SPARSE} if is_sparse else {"sizes": Use.SIZES, "source": Use.INPUT | Use.FREE}
    )
    uses |= dict.fromkeys(Parts._fields[2:], Use.OUT | Use.FREE)
    return Operation("mask", describe, build, ties={}, **uses)
