"""Counts each rank's bytes in an f32 product with 128 columns, and models its time from them.

One process plans all the ranks, as `shard` would. No product runs, and no GPU is needed.
"""

import argparse
from typing import NamedTuple

import numpy as np
import scipy.sparse

from sparse_gpu.bench.generators import RECIPES
from sparse_gpu.distributed import layout, partition

ROW_BYTES = 128 * 4
# The whole product on one H100, at the recipe's own size, as `sparse-gpu-bench spmm` measures it.
KERNEL_SECONDS = {"gen-stencil": 719e-6, "gen-rmat": 2078e-6}
# These are assumed: bytes a second in a GPU's memory and each way on its link, and a latency.
MEMORY_SPEED, LINK_SPEEDS, LATENCY = 3e12, {"NVLink": 450e9, "InfiniBand": 50e9}, 20e-6


class Count(NamedTuple):
    """A rank's part in one product."""

    local_entries: int
    remote_entries: int
    # The bytes that it holds: of the matrix, of x and the result, and of all that lies between.
    matrix: int
    operands: int
    buffers: int
    # The bytes of x that it receives and sends, and then those of the result.
    fetched: int
    served: int
    taken: int
    handed: int
    # The bytes that it reads and writes to pick rows, and to add up its two products.
    picking: int
    adding: int


def count(a, ranks):
    """Gives the exchange that `shard` chooses, and a Count for each rank."""
    bounds = layout.balance(a.indptr, ranks)
    results, chunks = (layout.chunks(it, ranks) for it in a.shape)
    blocks = [a[bounds[rank] : bounds[rank + 1]] for rank in range(ranks)]
    needs = [layout.find_needed(it.indices, layout.part(chunks, r)) for r, it in enumerate(blocks)]
    table = np.array([layout.count_by_owner(it, chunks) for it in needs])
    exchange, counts = layout.choose_exchange(table, a.shape[1]), []
    for rank, (block, needed) in enumerate(zip(blocks, needs, strict=True)):
        rows, result, own = (layout.part(it, rank) for it in (bounds, results, chunks))
        if exchange == "gather":
            needed, picked = ranks * chunks[1], 0
            fetched = served = needed - chunks[1]
        else:
            fetched, served = len(needed), table[:, rank].sum()
            picked = served
        split = layout.split(layout.Block(block.shape, block.indptr, block.indices), own, needed)
        indices = [*split.local[1:], *split.remote[1:], split.boundary]
        touched, arrived = split.remote.shape
        kept = layout.count_shared(rows, results)[rank]
        staged = 0 if np.array_equal(bounds, results) else len(rows)
        held = len(own) + len(result), picked + arrived + touched + staged
        moved = fetched, served, len(result) - kept, len(rows) - kept, 2 * picked, 3 * touched
        counts.append(
            Count(
                len(split.local.columns),
                len(split.remote.columns),
                sum(it.nbytes for it in indices if it is not None) + 4 * block.nnz + 8 * picked,
                *(ROW_BYTES * int(it) for it in (*held, *moved)),
            )
        )
    return exchange, counts


def model(counts, kernel_seconds, link_speed):
    """The speed-up over one GPU, if a kernel's time is in proportion to its entries."""
    per_entry = kernel_seconds / sum(it.local_entries + it.remote_entries for it in counts)

    def transfer(sizes):
        return LATENCY + most / link_speed if (most := max(map(max, sizes))) else 0

    fetch = transfer((it.fetched, it.served) for it in counts)
    slowest = max(
        (it.picking + it.adding) / MEMORY_SPEED
        + max(it.local_entries * per_entry, fetch)
        + it.remote_entries * per_entry
        for it in counts
    )
    return kernel_seconds / (slowest + transfer((it.taken, it.handed) for it in counts))


def report(a, ranks, kernel_seconds):
    exchange, counts = count(a, ranks)
    entries = max(it.local_entries + it.remote_entries for it in counts)
    sizes = [
        (it.matrix, it.operands, it.buffers, it.fetched + it.taken, it.served + it.handed)
        for it in counts
    ]
    cells = [ranks, exchange, f"{entries * ranks / a.nnz:.2f}"]
    cells += [f"{it / 1e6:.1f}" for it in np.max(sizes, axis=0)]
    for speed in LINK_SPEEDS.values():
        cells.append(f"{model(counts, kernel_seconds, speed):.1f}" if kernel_seconds else "")
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("matrix", choices=KERNEL_SECONDS)
    parser.add_argument("--size", type=int, help="the cube's side, or R-MAT's levels; no model")
    parser.add_argument("--ranks", type=int, nargs="+", default=[2, 4, 8, 16, 32, 64])
    parser.add_argument("--metis", action="store_true", help="renumber the nodes by partition")
    options = parser.parse_args()

    recipe = RECIPES[options.matrix]
    pattern = recipe.generate(np, np.random.default_rng(0), options.size or recipe.size)
    arrays = np.ones(pattern.nnz, np.float32), pattern.columns, pattern.offsets
    a = scipy.sparse.csr_array(arrays, shape=pattern.shape)
    print(f"{a.shape[0]} rows and {a.nnz} entries. Sizes are the most of any rank, in MB.\n")
    heads = ["Ranks", "Exchange", "Entries over the mean", "Matrix", "x and result", "Buffers"]
    heads += ["Received", "Sent", *(f"Modelled speed-up, {it}" for it in LINK_SPEEDS)]
    print("|", " | ".join(heads), "|\n" + "|---" * len(heads) + "|")
    for ranks in options.ranks:
        order = partition(a, ranks) if options.metis else None
        renumbered = a if order is None else a[order][:, order]
        report(renumbered, ranks, None if options.size else KERNEL_SECONDS[options.matrix])


if __name__ == "__main__":
    main()
