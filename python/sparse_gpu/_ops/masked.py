"""Attention under a Mask, and its gradients. Arrays are `[batch, heads, length, width]`."""

import functools
from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

from sparse_gpu import ir
from sparse_gpu._core import Descriptor, Device, InputError
from sparse_gpu._core.elements import DTYPES
from sparse_gpu._core.library import Library
from sparse_gpu._ops.masks import MOST_TILES, SIDE, Mask, Parts, Tiling, lift
from sparse_gpu._ops.operands import require_real
from sparse_gpu._ops.types import strided_type
from sparse_gpu._program.operation import Operation, Recipe, Sizes, Use, run
from sparse_gpu.ir import Value, ops

WIDEST_HEAD = 256

# The ops' operands, by the names that messages have for them.
_SEQUENCES = {"q": "queries", "k": "keys", "v": "values", "out": "out", "the log sums": "log_sums"}
_GRADIENTS = {
    "the gradient of the result": "out_grad",
    **{f"the gradient of {name}": f"{_SEQUENCES[name]}_grad" for name in "qkv"},
}
_EXTRAS = {f"the mask's {it}": it for it in Parts._fields} | {"alibi": "bias", "seed": "seed"}
_OPERANDS = _SEQUENCES | _GRADIENTS | _EXTRAS
_USERS = {"q", "k", "v", "the gradient of the result", "alibi", "seed"}


class Settings(NamedTuple):
    """The numbers of a call. A `softcap` of 0 is none."""

    before: int
    after: int
    scale: float
    softcap: float
    dropout: float


def check_shapes(mask: Mask, q: Any, k: Any, v: Any, alibi: Any) -> None:
    """The op checks the rest."""
    if not 2 <= len(q.shape) == len(k.shape) == len(v.shape) <= 4:
        raise InputError(
            "q, k and v must all have two, three or four dimensions, but the shapes are "
            f"{tuple(q.shape)}, {tuple(k.shape)} and {tuple(v.shape)}"
        )
    if mask.shape is not None:
        for name, array, wanted in ("q", q, mask.shape[0]), ("k", k, mask.shape[1]):
            if wanted not in (array.shape[-2], None):
                raise InputError(f"{name} has the length {array.shape[-2]}, but the mask {wanted}")
        sizes = (1, 1, *q.shape)[-4:]
        for dim, name in enumerate(("batch members", "heads")):
            own = mask._parts.tiles.shape[dim]
            if own != sizes[dim] and (own != 1 or dim in mask._exact):
                hint = f"; its mask_mod tells them apart, so give {'BH'[dim]}" * (own == 1)
                raise InputError(f"q has {sizes[dim]} {name}, but the mask {own}{hint}")
    if alibi is not None and len(alibi) != (heads := (1, *q.shape)[-3]):
        raise InputError(f"q has {heads} heads, but alibi has {len(alibi)} slopes")


class Bound(NamedTuple):
    """The two passes of one call. Each takes its arrays in the order of its op's operands."""

    ops: tuple[Operation, Operation]
    sizes: Sizes
    rest: list[Any]

    def attend(self, *arrays: Any) -> None:
        run(self.ops[0], self.sizes, *arrays, *self.rest)

    def differentiate(self, *arrays: Any) -> None:
        run(self.ops[1], self.sizes, *arrays, *self.rest)


def bind(device: Device, widths: tuple[int, int], others: Sequence[Any], has_out: bool) -> Bound:
    """The `others` are the mask's Parts, ALiBi's slopes and the seed, or None; then Settings.

    Unless the user `has_out`, all results are new.
    """
    *extras, before, after, scale, softcap, dropout = others
    has = tuple([it is not None for it in extras])
    rest = [*compress(extras, has), before, after, scale, dropout]
    return Bound(*_define_passes(device, has_out, has, softcap, widths), rest)


@functools.lru_cache(maxsize=256)
def _define_passes(device: Device, *how: Any) -> tuple[tuple[Operation, Operation], Sizes]:
    counts = len(_SEQUENCES), len(_SEQUENCES | _GRADIENTS)
    return (_define(counts[0], *how), _define(counts[1], *how)), Sizes.on(device)


def _define(
    count: int, has_out: bool, has: tuple[bool, ...], softcap: float, widths: tuple[int, int]
) -> Operation:
    """A launcher does not look at the widths, which a program fixes, so each has an Operation."""
    names = [*(_SEQUENCES | _GRADIENTS)][:count]
    outs = names[3:] if count == len(_SEQUENCES) else names[-3:]
    names += compress(_EXTRAS, has)
    uses: dict[str, Any] = {it: Use.FREE | (Use.OUT if it in outs else Use.INPUT) for it in names}
    for name in uses.keys() - _USERS - ({"out"} if has_out else set()):
        uses[name] |= Use.OWN
    uses |= dict.fromkeys(("before", "after", "scale", "dropout"), Use.NUMBER)

    def describe(sizes: Sizes, *arguments: Any) -> Recipe:
        given, fixed = (
            dict(zip(names, arguments, strict=False)),
            dict(zip("qv", widths, strict=True)),
        )
        require_real(given["q"].dtype, "attention takes q")
        types = [
            strided_type(it.dtype, *[None] * (len(it.shape) - 1), fixed.get(name))
            for name, it in given.items()
        ]
        results = [(given[it].shape, given[it].dtype) for it in outs]
        return Recipe([*types, ir.index, ir.index, ir.f64, ir.f64], results)

    def build(*arguments: Value, deterministic: bool) -> None:
        operands: dict[str, Any] = {
            _OPERANDS.get(name, name): it for name, it in zip(uses, arguments, strict=True)
        }
        if "seed" not in operands:
            del operands["dropout"]
        if softcap or "bias" in operands:
            number = ir.f64 if operands["queries"].type.element == ir.f64 else ir.f32
            operands["score"] = _write_score(number, softcap, "bias" in operands)
        (ops.masked_attention if count == len(_SEQUENCES) else ops.masked_attention_grad)(
            **operands
        )

    return Operation("masked_attention", describe, build, ties={}, sizes=Use.SIZES, **uses)


def _write_score(number: ir.Type, softcap: float, has_alibi: bool) -> ir.Region:
    @ir.region(number, number, ir.index, ir.index, ir.index, ir.index)
    def score(x: Value, slope: Value, row: Value, column: Value, _: Value, lag: Value) -> Value:
        if softcap:
            x = ir.math("tanh", x * (1 / softcap)) * softcap
        if has_alibi:
            x = x - slope * ir.math("absf", ir.cast(ir.cast(row + lag - column, ir.i32), number))
        return x

    return score


def attend(
    library: Library, device: Device, mask: Mask, inputs: Sequence[Any], how: Settings, out: Any
) -> Any:
    """With no gradient. The `inputs` are q, k, v, ALiBi's slopes and the seed."""
    q, k, v, *others = inputs
    dtype = library.dtype_of(q)
    extras = *mask._spread(mask._move(library, device), library, q, k), *others
    bound = bind(device, (q.shape[-1], v.shape[-1]), (*extras, *how), out is not None)
    if out is None:
        out = library.empty((*q.shape[:-1], v.shape[-1]), dtype, device)
    arrays = [lift(it, 4) for it in (q, k, v, out)]
    number = DTYPES["f64" if dtype == DTYPES["f64"] else "f32"]
    arrays.append(library.empty(tuple(arrays[0].shape[:-1]), number, device))
    bound.attend(*arrays)
    return out


def find_tiles(a: Descriptor, library: Library, q: Any, k: Any, v: Any) -> Mask | None:
    """A pattern as a mask, if that is the faster way to the gradients of plain attention.

    These are the conditions of `attention`'s masked plan. The first call that meets those on the
    sizes waits for the tiles to be counted.
    """
    # With fewer blocks of 128 rows, tiles leave most of a GPU idle.
    least_blocks, least_fill, least_width = 128, 256, 32
    rows, cols, nnz = a.extents
    if (
        nnz < SIDE * max(rows, cols)
        or a.device.kind != "cuda"
        or not len(a.shape) + 1 == len(q.shape) == len(k.shape) == len(v.shape) == 3
        or not (q.dtype == k.dtype == v.dtype and library.dtype_of(q).itemsize == 2)
        or (tuple(q.shape[:2]), tuple(k.shape[:2])) != ((v.shape[0], rows), (v.shape[0], cols))
        or q.shape[0] * min(rows, cols) < least_blocks * 2 * SIDE
        or not all(
            least_width <= it.shape[2] <= WIDEST_HEAD and it.shape[2] % 8 == 0 for it in (q, v)
        )
        or rows * cols > SIDE**2 * min(nnz, MOST_TILES // 2)
    ):
        return None
    if "tiles" not in a.derived:
        found = Tiling(a, library)
        in_tiles = found.entries - found.indices // 2
        # A repeated entry has a weight of its own, which a mask cannot give it.
        suits = found.entries == nnz and in_tiles >= max(nnz / 2, least_fill * found.bitmaps)
        a.derived["tiles"] = found.finish() if suits else None
    tiles: Mask | None = a.derived["tiles"]
    return tiles
