"""Between a tensor's entries and the arrays of its levels, on the host."""

import math
from collections.abc import Sequence

import numpy as np

from sparse_gpu._core import InputError
from sparse_gpu._core.elements import convert, is_integral
from sparse_gpu._core.storage import Entries
from sparse_gpu._program.signature import Level, ValueType


def pack_dense(values: np.ndarray, tensor: ValueType) -> np.ndarray:
    """The one array of a tensor whose levels are all dense."""
    sizes, order = _measure(tensor, values.shape), _order_by_dimension(tensor)
    return values.reshape([sizes[at] for at in order]).transpose(np.argsort(order)).ravel()


def unpack_dense(values: np.ndarray, tensor: ValueType, shape: tuple[int, ...]) -> np.ndarray:
    by_level = values.reshape(_measure(tensor, shape))
    return by_level.transpose(_order_by_dimension(tensor)).reshape(shape)


def pack(entries: Entries, tensor: ValueType) -> list[np.ndarray]:
    """The arrays, in order. Entries are sorted, and summed unless the levels allow repeats."""
    levels, sizes = tensor.levels, _measure(tensor, entries.shape)
    keys = [_locate(level, entries.coordinates) for level in levels]
    order = np.lexsort(keys[::-1])
    keys, values = [key[order] for key in keys], entries.values[order]
    # For each level, the entries that differ from the one before them, there or further up.
    starts = np.ones((len(levels), values.size), bool)
    starts[:, 1:] = np.logical_or.accumulate([key[1:] != key[:-1] for key in keys])
    starts[-1] |= not levels[-1].unique

    indices: list[np.ndarray] = []
    # The position of each entry in the level so far, and how many positions that has.
    places, count = np.zeros(values.size, np.int64), 1
    for at, (level, key, size) in enumerate(zip(levels, keys, sizes, strict=True)):
        if level.format == "dense":
            places, count = places * size + key, _check_count(count * size)
            continue
        if level.format != "singleton":
            new = starts[_find_last_singleton(levels, at)]
            ends = np.bincount(places[new], minlength=count).cumsum()
            positions = np.append(0, ends)
            indices.append(positions if level.format == "compressed" else positions.repeat(2)[1:])
            places, count = new.cumsum() - 1, int(positions[-1])
        coordinates = np.zeros(count, np.int64)
        coordinates[places] = key
        if level.format == "singleton" and (coordinates[places] != key).any():
            raise InputError(f"level {at} is a singleton, but would need several coordinates")
        _check_width(size - 1, tensor.parts[len(indices) - level.interleaved], f"a size of {size}")
        indices.append(
            np.column_stack([indices.pop(), coordinates]) if level.interleaved else coordinates
        )

    for array, part in zip(indices, tensor.parts, strict=False):
        _check_width(most := array.max(initial=0), part, f"a count of {most} entries")
    stored = np.zeros(count, tensor.dtype)
    stored[places[starts[-1]]] = convert(
        _sum_runs(values, starts[-1]), tensor.element, "its values"
    )
    narrow = (
        it.ravel().astype(part.dtype) for it, part in zip(indices, tensor.parts, strict=False)
    )
    return [*narrow, stored]


def unpack(arrays: Sequence[np.ndarray], tensor: ValueType, shape: tuple[int, ...]) -> Entries:
    """The entries that the arrays store, zeros among them, in their order."""
    rest = (it.view(f"u{it.itemsize}").astype(np.int64) for it in arrays[:-1])
    levels = tensor.levels
    # A row for each level so far, and a column for each of the `places` in the last of those.
    keys, places = np.zeros((0, 1), np.int64), np.zeros(1, np.int64)
    for at, (level, size) in enumerate(zip(levels, _measure(tensor, shape), strict=True)):
        if level.format == "dense":
            low, lengths = places * size, np.full(places.size, size)
        elif level.format != "singleton":
            positions, first = next(rest), places * (1 if level.format == "compressed" else 2)
            low, lengths = positions[first], positions[first + 1] - positions[first]
        if level.format != "singleton":
            within = np.arange(lengths.sum()) - (lengths.cumsum() - lengths).repeat(lengths)
            keys, places = keys.repeat(lengths, axis=1), low.repeat(lengths) + within
        if level.format == "dense":
            keys = np.vstack([keys, within])
        elif not level.interleaved:
            shared = at + 1 < len(levels) and levels[at + 1].interleaved
            columns = next(rest).reshape(-1, len(levels) - at if shared else 1)
            keys = np.vstack([keys, columns[places].T])

    coordinates = np.zeros((len(shape), places.size), np.int64)
    for level, key in zip(levels, keys, strict=True):
        coordinates[level.dim] += key if level.within else key * level.block
    return Entries(shape, [*coordinates], arrays[-1][places])


def _measure(tensor: ValueType, shape: Sequence[int]) -> list[int]:
    """The size of each level."""
    for level in tensor.levels:
        if shape[level.dim] % level.block:
            raise InputError(
                f"a size of {shape[level.dim]} does not divide into blocks of {level.block}"
            )
    return [it.block if it.within else shape[it.dim] // it.block for it in tensor.levels]


def _order_by_dimension(tensor: ValueType) -> list[int]:
    levels = tensor.levels
    return sorted(range(len(levels)), key=lambda at: (levels[at].dim, levels[at].within))


def _locate(level: Level, coordinates: Sequence[np.ndarray]) -> np.ndarray:
    along = coordinates[level.dim].astype(np.int64, copy=False)
    return along % level.block if level.within else along // level.block


def _find_last_singleton(levels: Sequence[Level], at: int) -> int:
    """The last level that has a coordinate for each of this one's."""
    while not levels[at].unique and at + 1 < len(levels) and levels[at + 1].format == "singleton":
        at += 1
    return at


def _check_count(count: int) -> int:
    if count >= 1 << 48:
        raise InputError(f"its dense levels would have {count} positions, which fit no memory")
    return count


def _check_width(most: int, array: ValueType, what: str) -> None:
    bits = 8 * array.dtype.itemsize
    if int(most) >= 1 << bits:
        raise InputError(f"{what} does not fit the {bits} bits of {array.text}")


def _sum_runs(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Integers add up in 64 bits and other numbers in double precision. Booleans are or-ed."""
    if starts.all():
        return values
    first = np.flatnonzero(starts)
    if values.dtype.kind == "b":
        return np.logical_or.reduceat(values, first)
    rounded = np.add.reduceat(values.astype(np.result_type(values, np.float64)), first)
    if not is_integral(values.dtype):
        return rounded
    exact = np.add.reduceat(values, first)
    if (np.abs(rounded - exact) > math.ldexp(1, 63)).any():
        raise InputError(f"a sum of repeated entries overflows {exact.dtype}")
    return exact
