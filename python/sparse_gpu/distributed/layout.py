"""Which rank has which rows, and which it needs. This is arithmetic, with no communication.

`Bounds` split a range among the ranks: rank r has `bounds[r]` up to `bounds[r + 1]`. Dense arrays
are in `chunks`, the only split that a DTensor's `Shard(0)` can describe. A matrix has bounds of
its own, and where those differ, rows of a product are handed to the rank whose chunk they are in.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

Bounds: TypeAlias = np.ndarray

# Chunks serve the matrix too unless they give the busiest rank this many times the entries.
_TOLERATED_IMBALANCE = 1.05
# From this share of the others' rows on, picking out the needed ones costs more than it saves.
_GATHERED_SHARE = 0.9


def chunks(count: int, ranks: int) -> Bounds:
    """As `torch.chunk`: equal parts, rounded up, so the last ones are short or empty."""
    return np.minimum(np.arange(ranks + 1) * -(-count // ranks), count)


def part(bounds: Bounds, rank: int) -> range:
    return range(bounds[rank], bounds[rank + 1])


def balance(offsets: np.ndarray, ranks: int) -> Bounds:
    """Splits the rows of a CSR matrix so that the ranks have about as many entries each."""
    rows, targets = len(offsets) - 1, np.arange(ranks + 1) * int(offsets[-1]) // ranks
    above = np.searchsorted(offsets, targets)
    below = np.maximum(above - 1, 0)
    bounds = np.where(offsets[above] - targets <= targets - offsets[below], above, below)
    bounds[-1] = rows
    even = chunks(rows, ranks)
    most, most_if_even = (np.diff(offsets[it]).max() for it in (bounds, even))
    return even if most_if_even <= _TOLERATED_IMBALANCE * most else bounds


def count_shared(rows: range, bounds: Bounds) -> list[int]:
    """How many of these rows are in each rank's part."""
    return [*map(int, np.diff(np.clip(bounds, rows.start, rows.stop)))]


def find_needed(columns: np.ndarray, own: range) -> np.ndarray:
    """The columns outside a rank's own chunk that its entries are in, ascending and once each."""
    remote = np.sort(columns[~_is_within(columns, own)])
    return np.asarray(remote[np.diff(remote, prepend=-1) != 0], np.int64)


def count_by_owner(needed: np.ndarray, bounds: Bounds) -> np.ndarray:
    return np.diff(np.searchsorted(needed, bounds))


def choose_exchange(counts: np.ndarray, columns: int) -> str:
    """`counts[r, s]` is how many rows rank r needs from rank s."""
    if not counts.any():
        return "none"
    return "gather" if counts.sum() >= _GATHERED_SHARE * columns * (len(counts) - 1) else "halo"


class Block(NamedTuple):
    """The pattern of a CSR matrix."""

    shape: tuple[int, int]
    offsets: np.ndarray
    columns: np.ndarray


class Split(NamedTuple):
    """A rank's rows as two matrices: for its own chunk of x, and for the rows that it fetches."""

    local: Block
    remote: Block
    # The rows that `remote` has, unless it has all.
    boundary: np.ndarray | None
    # Whether each entry is in `local`.
    is_local: np.ndarray


def split(rows: Block, own: range, fetched: np.ndarray | int) -> Split:
    """`fetched` is the columns that arrive, or their number if all arrive in their own places."""
    is_local = _is_within(rows.columns, own)
    local_offsets = np.concatenate([[0], np.cumsum(is_local)])[rows.offsets]
    offsets, columns = rows.offsets - local_offsets, rows.columns[~is_local]
    if isinstance(fetched, np.ndarray):
        columns, fetched = np.searchsorted(fetched, columns), len(fetched)
    # On a mesh few rows have remote entries, and a second pass over all would double the time.
    touched = np.flatnonzero(np.diff(offsets))
    boundary = touched if 2 * len(touched) <= rows.shape[0] else None
    if boundary is not None:
        offsets = np.append(offsets[boundary], offsets[-1])
    local_columns = rows.columns[is_local].astype(np.int64) - own.start
    return Split(
        _make_block(local_offsets, local_columns, len(own)),
        _make_block(offsets, columns, fetched),
        boundary,
        is_local,
    )


def _is_within(columns: np.ndarray, own: range) -> np.ndarray:
    return (columns >= own.start) & (columns < own.stop)


def _make_block(offsets: np.ndarray, columns: np.ndarray, width: int) -> Block:
    """A rank's indices may fit 32 bits where those of the whole matrix do not."""
    index = np.int32 if max(len(offsets), len(columns), width) < 2**31 else np.int64
    return Block((len(offsets) - 1, width), offsets.astype(index), columns.astype(index))
