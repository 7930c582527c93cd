"""Prints the sweeps of test/Unit/Inputs/sweeps.txt. It needs a GPU, CuPy and an empty cache.

The argument is a folder of SciPy .npz patterns, to which generated ones are added. A line is one
case: its matrix, op, element type and N; the matrix's rows, columns, entries and longest row; how
often a column is used in 4 and in 16 rows; and then the name and microseconds of each candidate
that the tuner timed.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

import cupy

from sparse_gpu.bench import options, programs, suite
from sparse_gpu.bench.generators import RECIPES
from sparse_gpu.bench.operands import Pattern, random_csr, random_values, seeded
from sparse_gpu.bench.ours import Ours

STATISTICS = re.compile(
    r"at most (\d+)(?:, each column used (\S+) times in 4 rows and (\S+) in 16)?"
)
TIMED = re.compile(r"timed (\S+): (\S+) us")
# Besides the benchmark's own sizes.
SIZES = {
    "gen-rmat": (15, 18),
    "gen-stencil": (30, 60),
    "gen-fem": (16, 28),
    "gen-road": (400, 1024),
    "gen-community": (2**13, 2**16),
    "gen-pruned": (1024, 2048),
}
PRODUCTS = (
    *(it for it in suite.PRODUCTS if it.op in ("spmm", "sddmm", "spmv", "attention")),
    *(suite.Product("spmm", dtype, 64) for dtype in ("f32", "f16")),
)


def load_patterns(folder: Path) -> Iterator[tuple[str, Pattern]]:
    for subject in suite.select(options.parse(["spmv", "--matrices", str(folder)])):
        if isinstance(pattern := subject.load(cupy), Pattern):
            yield subject.name, pattern
    for name, sizes in SIZES.items():
        for size in sizes:
            yield f"{name}-{size}", RECIPES[name].generate(cupy, seeded(cupy, 0, name), size)


def explain(ours: Ours, pattern: Pattern, op: str, dtype: str, n: int) -> str:
    """The notes of a first call."""
    rng = seeded(cupy, 0, op)
    a = ours.borrow(random_csr(rng, pattern, dtype))
    width = () if op == "spmv" else (n,)
    by_row, by_column = (random_values(rng, (it, *width), dtype) for it in pattern.shape)
    if op == "sddmm":
        ours.compile(programs.sddmm(dtype, n)).launch(by_row, by_column, a)
    elif op == "attention":
        dense = by_row, by_column, by_column.copy(), by_row.copy()
        ours.compile(programs.attention(dtype, n, n**-0.5)).launch(a, *dense)
    else:
        text = programs.spmv(dtype) if op == "spmv" else programs.spmm(dtype, n)
        ours.compile(text).launch(a, by_column, by_row)
    ours.device.synchronize()
    return "\n".join(ours.device.take_notes())


def main(folder: Path) -> None:
    with cupy.cuda.Stream() as stream:
        plain, tuned = (Ours(stream, "generated", tune=it) for it in (False, True))
        print(f"# {plain.device.name}")
        for name, pattern in load_patterns(folder):
            for op, dtype, n, _ in PRODUCTS:
                assert n
                found = STATISTICS.search(explain(plain, pattern, op, dtype, n))
                assert found
                times = TIMED.findall(explain(tuned, pattern, op, dtype, n))
                head = name, op, dtype, n, *pattern.shape, pattern.nnz, *found.groups("1")
                print(*head, *(" ".join(it) for it in times), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
