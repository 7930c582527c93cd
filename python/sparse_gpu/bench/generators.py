"""The recipes of the generated matrices, for NumPy and CuPy alike."""

from collections.abc import Callable
from itertools import product
from types import ModuleType
from typing import NamedTuple

import numpy as np

from sparse_gpu.bench.operands import Array, Pattern, Rng


def rmat(xp: ModuleType, rng: Rng, levels: int) -> Pattern:
    """R-MAT (0.57, 0.19, 0.19, 0.05) on 2^levels shuffled nodes, 16 edges a node, symmetrised."""
    nodes = 2**levels
    rows = columns = xp.zeros(16 * nodes, dtype=np.int64)
    for _ in range(levels):
        draw = rng.random(rows.size)
        quadrant = xp.searchsorted(xp.asarray([0.57, 0.76, 0.95]), draw)
        rows = 2 * rows + quadrant // 2
        columns = 2 * columns + quadrant % 2
    shuffled = xp.argsort(rng.random(nodes))
    return _undirected(xp, nodes, shuffled[rows], shuffled[columns])


def stencil(xp: ModuleType, rng: Rng, side: int) -> Pattern:
    """The 27-point stencil on a cube."""
    return _from_entries(xp, (side**3, side**3), *_stencil_entries(xp, side))


def poisson(xp: ModuleType, side: int, rank: int) -> Pattern:
    """Each point of a grid, and its neighbours along each axis."""
    grid = xp.arange(side**rank).reshape((side,) * rank)
    lower, upper = (
        xp.concatenate([grid.swapaxes(0, axis)[part].ravel() for axis in range(rank)])
        for part in (slice(-1), slice(1, None))
    )
    rows, columns = (xp.concatenate([grid.ravel(), *it]) for it in [(lower, upper), (upper, lower)])
    return _from_entries(xp, (grid.size, grid.size), rows, columns)


def fem(xp: ModuleType, rng: Rng, side: int) -> Pattern:
    """The 27-point stencil on a cube, with a 3x3 block for each entry."""
    rows, columns = _stencil_entries(xp, side)
    within = xp.arange(9)
    rows, columns = 3 * rows[:, None] + within // 3, 3 * columns[:, None] + within % 3
    return _from_entries(xp, (3 * side**3, 3 * side**3), rows.ravel(), columns.ravel())


def road(xp: ModuleType, rng: Rng, side: int) -> Pattern:
    """A square grid with 70% of its edges."""
    grid = xp.arange(side**2).reshape(side, side)
    starts = xp.concatenate([grid[:, :-1].ravel(), grid[:-1].ravel()])
    ends = xp.concatenate([grid[:, 1:].ravel(), grid[1:].ravel()])
    kept = rng.random(starts.size) < 0.7
    return _undirected(xp, side**2, starts[kept], ends[kept])


def community(xp: ModuleType, rng: Rng, nodes: int) -> Pattern:
    """Groups of 512 nodes, 48 edges a node, 90% of them inside the group, symmetrised."""
    starts = xp.arange(48 * nodes) // 48
    anywhere = rng.integers(0, nodes, size=starts.size)
    inside = starts // 512 * 512 + anywhere % 512
    return _undirected(xp, nodes, starts, xp.where(rng.random(starts.size) < 0.9, inside, anywhere))


def pruned(xp: ModuleType, rng: Rng, width: int) -> Pattern:
    """A matrix twice as tall as wide, with 10% of its elements kept at random."""
    elements = 2 * width * width
    kept = xp.arange(elements)[rng.random(elements) < 0.1]
    return _from_entries(xp, (2 * width, width), kept // width, kept % width)


class Recipe(NamedTuple):
    generate: Callable[[ModuleType, Rng, int], Pattern]
    size: int
    quick_size: int


RECIPES = {
    "gen-rmat": Recipe(rmat, 20, 12),
    "gen-stencil": Recipe(stencil, 100, 16),
    "gen-fem": Recipe(fem, 48, 8),
    "gen-road": Recipe(road, 2048, 128),
    "gen-community": Recipe(community, 2**18, 2**11),
    "gen-pruned": Recipe(pruned, 4096, 512),
}


def _stencil_entries(xp: ModuleType, side: int) -> tuple[Array, Array]:
    steps = xp.asarray(list(product((-1, 0, 1), repeat=3)))
    rows = xp.arange(27 * side**3).reshape(-1, 27) // 27
    columns, inside = 0 * rows, rows >= 0
    for axis in range(3):
        position = rows // side**axis % side + steps[:, axis]
        columns = columns + position * side**axis
        inside = inside & (position >= 0) & (position < side)
    return rows[inside], columns[inside]


def _undirected(xp: ModuleType, nodes: int, starts: Array, ends: Array) -> Pattern:
    rows, columns = xp.concatenate([starts, ends]), xp.concatenate([ends, starts])
    return _from_entries(xp, (nodes, nodes), rows, columns)


def _from_entries(xp: ModuleType, shape: tuple[int, int], rows: Array, columns: Array) -> Pattern:
    height, width = shape
    keys = xp.unique(rows * width + columns, equal_nan=False)
    offsets = xp.searchsorted(keys, xp.arange(height + 1) * width)
    return Pattern(shape, offsets.astype(np.int32), (keys % width).astype(np.int32))
