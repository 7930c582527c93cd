"""Attention under a Mask, and its gradients. Arrays are `[batch, heads, length, width]`."""

import functools
from collections.abc import Sequence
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
            if array.shape[-2] != wanted:
                hint = "; to hide padding, make it from documents" * (wanted == 1)
                raise InputError(
                    f"{name} has the length {array.shape[-2]}, but the mask {wanted}{hint}"
                )
        sizes = (1, 1, *q.shape)[-4:]
        for dim, name in enumerate(("batch members", "heads")):
            own = mask._parts.tiles.shape[dim]
            if own != sizes[dim] and (own != 1 or dim in mask._exact):
                hint = f"; its mask_mod tells them apart, so give {'BH'[dim]}" * (own == 1)
                raise InputError(f"q has {sizes[dim]} {name}, but the mask {own}{hint}")
    if alibi is not None and len(alibi) != (heads := (1, *q.shape)[-3]):
        raise InputError(f"q has {heads} heads, but alibi has {len(alibi)} slopes")


def launch(device: Device, arrays: Sequence[Any], extras: Sequence[Any], how: Settings) -> None:
    """Runs the op, or its gradient if there are nine `arrays`, in the order of its operands.

    The `extras` are the mask's Parts, ALiBi's slopes and the seed, each of which may be None.
    """
    has = tuple([it is not None for it in extras])
    op = _define(len(arrays), has, how.softcap, arrays[0].shape[-1], arrays[2].shape[-1])
    given = [it for it in extras if it is not None]
    run(op, Sizes.on(device), *arrays, *given, how.before, how.after, how.scale, how.dropout)


@functools.lru_cache(maxsize=256)
def _define(count: int, has: tuple[bool, ...], softcap: float, *widths: int) -> Operation:
    """A launcher does not look at the widths, which a program fixes, so each has an Operation."""
    names = [*(_SEQUENCES | _GRADIENTS)][:count]
    outs = names[3:] if count == len(_SEQUENCES) else names[-3:]
    names += [name for name, is_given in zip(_EXTRAS, has, strict=True) if is_given]
    uses: dict[str, Any] = {it: Use.FREE | (Use.OUT if it in outs else Use.INPUT) for it in names}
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
    if out is None:
        out = library.empty((*q.shape[:-1], v.shape[-1]), dtype, device)
    arrays = [lift(it, 4) for it in (q, k, v, out)]
    number = DTYPES["f64" if dtype == DTYPES["f64"] else "f32"]
    arrays.append(library.empty(tuple(arrays[0].shape[:-1]), number, device))
    launch(device, arrays, [*mask._move(library, device), *others], how)
    return out


def may_have_tiles(a: Descriptor) -> bool:
    rows, cols, nnz = a.extents
    return nnz >= SIDE * max(rows, cols) and a.device.kind == "cuda" and len(a.shape) == 2


def find_tiles(a: Descriptor, library: Library, q: Any, k: Any, v: Any) -> Mask | None:
    """A pattern as a mask, if that is the faster way to these heads' plain attention.

    The first call that might gain waits for the tiles to be counted.
    """
    # With fewer blocks of 128 rows, tiles leave most of a GPU idle.
    least_blocks, least_fill, least_width = 128, 256, 32
    rows, cols, nnz = a.extents
    if (
        not (may_have_tiles(a) and len(q.shape) == len(k.shape) == len(v.shape) == 3)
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
