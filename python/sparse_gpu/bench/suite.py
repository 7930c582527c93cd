"""Which cases a run holds: matrices or weight shapes, and the products to time on each."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numpy as np

from sparse_gpu import InputError
from sparse_gpu.bench.generators import RECIPES, poisson
from sparse_gpu.bench.operands import Pattern, Skewed, seeded
from sparse_gpu.bench.options import MODELS, TYPES, Options
from sparse_gpu.files import read_sparse


class Product(NamedTuple):
    op: str
    dtype: str
    n: int | None  # The dense operands' width, where there are any.
    quick: bool = False  # Whether --quick keeps it.

    @property
    def command(self) -> str:
        return next((name for name, ops in _COMMANDS.items() if self.op in ops), self.op)


ALGEBRA = ("add", "multiply", "select", "scale-rows", "row-sums", "column-sums")
# Those that run several kinds of case.
_COMMANDS = {
    "layouts": ("column-major", "transposed", "frozen", "ragged"),
    "first-call": ("new-matrix", "new-arrays", "cold-start"),
    "tensors": (*ALGEBRA, "mttkrp"),
    "gnn": MODELS,
    "weights": ("packed", "nearly-dense"),
    "blocks": ("bsr", "small-blocks"),
    "solvers": ("spsv", "ilu0", "ic0", "cg", "cg-ilu0"),
}

PRODUCTS = (
    *(Product("spmm", "f32", n, quick=n == 128) for n in (32, 128, 256)),
    Product("spmm", "f16", 128, quick=True),
    *(Product("sddmm", "f32", n, quick=n == 128) for n in (32, 128, 256)),
    Product("spmv", "f32", 1, quick=True),
    Product("spgemm", "f32", None, quick=True),
    Product("attention", "f32", 128, quick=True),
    *(Product("dot", "f16", n, quick=n in (16, 256)) for n in (1, 16, 64, 256, 2048, 8192)),
    *(Product("dot", dtype, n) for dtype in ("i8", "f8E4M3FN") for n in (16, 256, 2048)),
    *(Product("column-major", "f32", n, quick=n == 128) for n in (8, 128)),
    *(Product("transposed", "f32", n, quick=n == 32) for n in (32, 128)),
    *(Product("frozen", "f32", n, quick=n == 1) for n in (1, 32, 128)),
    *(Product("ragged", it, n, quick=n == 41) for it in ("f32", "f16") for n in (41, 47, 100, 602)),
    *(Product(op, "f32", 128, quick=True) for op in _COMMANDS["first-call"]),
    *(Product(op, "f32", None, quick=True) for op in ALGEBRA),
    Product("mttkrp", "f32", 32, quick=True),
    *(Product(model, dtype, None, quick=True) for model in MODELS for dtype in TYPES),
    Product("masks", "bf16", None, quick=True),
    *(Product("packed", "bf16", n, quick=n in (16, 2048)) for n in (1, 16, 128, 2048)),
    Product("nearly-dense", "bf16", 2048, quick=True),
    *(Product("bsr", "bf16", n, quick=True) for n in (128, 2048)),
    Product("jax", "f32", 128, quick=True),
    Product("small-blocks", "f64", 1, quick=True),
    *(Product(op, "f64", None, quick=True) for op in _COMMANDS["solvers"]),
)
# By name, the models that `gnn` trains on a graph.
GRAPHS = {
    "medium": MODELS,
    "large": ("gcn", "sage", "gat", "gatv2"),
    **dict.fromkeys(("sampled-1024", "sampled-512", "molecules"), ("sage",)),
}
# By name, the kind of a mask, its own number, the length and the width of a head.
MASKS = {
    "window-512": ("window", 512, 4096, 64),
    "window-1024": ("window", 1024, 16384, 128),
    "documents": ("documents", 8, 8192, 128),
    "blocks": ("blocks", 10, 8192, 64),
    "scattered": ("scattered", 64, 8192, 64),
    "window-scattered": ("mixed", 32, 8192, 64),
}
# By name, the shape of pruned weights, their share of zeros, and the side of their blocks.
PRUNED = {
    **{f"zeros-{it}": ((14336, 4096), it / 100, 1) for it in (50, 70, 90)},
    **{f"blocks-{it}": ((8192, 8192), 0.9, it) for it in (16, 64)},
}
# By name, the side and the dimensions of a grid, and what runs on its Poisson matrix.
GRIDS = {
    "poisson-1000x2": (1000, 2, ("spsv", "ilu0", "ic0")),
    "poisson-512x2": (512, 2, ("cg",)),
    "poisson-160x3": (160, 3, ("cg",)),
    "poisson-64x3": (64, 3, ("ilu0", "ic0", "cg-ilu0")),
}
# For `jax`, node i is an entry's end in proportion to (i + 1) to the minus so much.
SKEWS = {"even": 0.0, "skewed": 0.6}
WEIGHT_SHAPES = ((4096, 4096), (14336, 4096), (4096, 14336), (8192, 8192))
# By name, the shape of a tensor and the skew of each dimension.
TENSORS = {
    "gen-long-slices": ((12_000, 9_000, 29_000), (2, 2, 2)),
    "gen-hot-slices": ((100_000, 50_000, 20_000), (3, 2, 1)),
}


class Subject(NamedTuple):
    name: str
    products: list[Product]
    # Gives the pattern of a matrix in NumPy or CuPy, the shape of 2:4 weights, or a tensor.
    load: Callable[[ModuleType], Pattern | tuple[int, int] | Skewed | None]


def select(options: Options) -> list[Subject]:
    """The subjects of a run, in order. Reads the files, so that a bad one is refused at once."""
    products = [p for p in PRODUCTS if p.command in options.ops and (p.quick or not options.quick)]
    dots = [p for p in products if p.op == "dot"]
    apart = (
        "dot",
        "cold-start",
        "mttkrp",
        "masks",
        "jax",
        *MODELS,
        *_COMMANDS["weights"],
        *_COMMANDS["blocks"],
        *_COMMANDS["solvers"][1:],
    )
    general = [p for p in products if p.op not in apart]
    without_squaring = [p for p in general if p.op != "spgemm"]
    oblong = [p for p in without_squaring if p.op != "spsv"]

    subjects: list[Subject] = []
    for path in _files(options.matrices) if options.matrices else ():
        pattern = _read(path)
        square = pattern.shape[0] == pattern.shape[1]
        fitting = general if square else oblong
        subjects.append(Subject(path.stem, fitting, partial(_upload, pattern)))
    for name in RECIPES:
        # The square of gen-rmat fits on no GPU, and gen-pruned has none.
        fitting = {"gen-rmat": without_squaring, "gen-pruned": oblong}.get(name, general)
        subjects.append(Subject(name, fitting, partial(_generate, name, options)))
    for m, k in WEIGHT_SHAPES[: 1 if options.quick else None]:
        subjects.append(Subject(f"{m}x{k}", dots, partial(lambda shape, _: shape, (m, k))))
    contractions = [p for p in products if p.op == "mttkrp"]
    for name, (shape, powers) in TENSORS.items():
        tensor = Skewed(shape, powers, 10**5 if options.quick else 10**7)
        subjects.append(Subject(name, contractions, partial(lambda it, _: it, tensor)))
    cold = [p for p in products if p.op == "cold-start"]
    subjects.append(Subject("fresh-process", cold, lambda _: None))
    steps = [p for p in products if p.op in options.models and p.dtype in options.types]
    for name, models in GRAPHS.items():
        subjects.append(Subject(name, [p for p in steps if p.op in models], lambda _: None))
    for name in MASKS:
        subjects.append(Subject(name, [p for p in products if p.op == "masks"], lambda _: None))
    for name in SKEWS:
        subjects.append(Subject(name, [p for p in products if p.op == "jax"], lambda _: None))
    for name, (_, _, side) in PRUNED.items():
        ops = _COMMANDS["weights"] if side == 1 else ("bsr",)
        subjects.append(Subject(name, [p for p in products if p.op in ops], lambda _: None))
    subjects.append(
        Subject("fem-3x3", [p for p in products if p.op == "small-blocks"], lambda _: None)
    )
    for name, (side, rank, kinds) in GRIDS.items():
        load = partial(poisson, side=side // 8 if options.quick else side, rank=rank)
        subjects.append(Subject(name, [p for p in products if p.op in kinds], load))

    subjects = [subject for subject in subjects if subject.products]
    names = [subject.name for subject in subjects]
    for name in options.only or ():
        if name not in names:
            raise InputError(f"--only: {name} is not one of {', '.join(names)}")
    return [subject for subject in subjects if subject.name in (options.only or names)]


def _files(directory: Path) -> list[Path]:
    if not (files := sorted(directory.glob("*.npz"))):
        raise InputError(f"--matrices: there is no .npz file in {directory}")
    return files


def _read(path: Path) -> Pattern:
    matrix = read_sparse(path)
    if matrix.nnz == 0 or max(matrix.nnz, *matrix.shape) >= 2**31:
        raise InputError(f"{path} must have entries, and sizes that fit 32-bit indices")
    return Pattern(matrix.shape, matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32))


def _upload(pattern: Pattern, xp: ModuleType) -> Pattern:
    return Pattern(pattern.shape, xp.asarray(pattern.offsets), xp.asarray(pattern.columns))


def _generate(name: str, options: Options, xp: ModuleType) -> Pattern:
    recipe = RECIPES[name]
    size = recipe.quick_size if options.quick else recipe.size
    return recipe.generate(xp, seeded(xp, options.seed, name), size)
