"""The tiles of spmm and sddmm that only sm_90a has."""

import numpy as np
import pytest
import scipy.sparse
from helpers import patterns
from helpers.checks import View
from helpers.products import PLAIN, TRANSPOSE, Problem, generated

F32 = ("f32", "f32")
# Each variant, with some types and static widths that have it. None is a dynamic width.
VARIANTS = [
    ("spmm", "128x64", F32, (36, 64)),
    *(("spmm", tile, F32, (68, 128, 260, None)) for tile in ("128x128", "64x128")),
    ("spmm", "128x128", ("f16", "f16"), (24, 128, 264)),
    ("spmm", "128x128", ("bf16", "f32"), (72, None)),
    ("spmm", "64x128", ("bf16", "bf16"), (24, 128, 264)),
    ("spmm", "64x128", ("f16", "f32"), (72, None)),
    ("sddmm", "k32", F32, (4, 32)),
    ("sddmm", "k128", F32, (36, 100, 128, None)),
    ("sddmm", "k256", F32, (132, 256)),
    ("sddmm", "k64", ("bf16", "bf16"), (8, 64)),
    ("sddmm", "k256", ("f16", "f32"), (72, 256, None)),
    ("sddmm", "k512", ("f16", "f16"), (264,)),
]


def products(widths=slice(1), keep=lambda types: True):
    cases = [
        generated(op, *types, kernel=f"tiles_wgmma_{tile}", width=width)
        for op, tile, types, all_widths in VARIANTS
        if keep(types)
        for width in all_widths[widths]
    ]
    return pytest.mark.parametrize("product", cases, ids=str)


PATH = "tiles_wgmma"


@products(slice(None))
def test_patterns(hopper, product):
    for name, pattern in (patterns.TIDY | patterns.EMPTY).items():
        Problem(product, hopper, pattern, 40, name=name).check_scalars(PATH)


def uneven():
    """Full tiles, thin ones and none, with empty bands in both directions."""
    kept = np.random.default_rng(1).random((1900, 2700)) < 0.04
    kept[100:400, 1500:1900], kept[700:1000], kept[:, 300:700], kept[-130:] = 1, 0, 0, 0
    return scipy.sparse.csr_array(kept, dtype=np.float64)


@products()
def test_runs_that_cross_bands(hopper, product):
    problem = Problem(product.but(index="i64"), hopper, uneven(), layouts=("padded", "padded"))
    first = problem.check(PATH, 2, 1)
    assert problem.check(PATH, 2, 1).tobytes() == first.tobytes()
    problem.renew()
    problem.check_scalars(PATH)


@pytest.mark.large
@products()
def test_more_runs_than_the_gpu_holds(hopper, product):
    rows, cols = (600, 250_000) if product.op == "spmm" else (40_000, 3500)
    Problem(
        product, hopper, patterns.from_lengths([2000 if cols > rows else 3] * rows, cols)
    ).check(PATH)


@products()
def test_a_plan_serves_operands_at_other_addresses(hopper, product):
    problem = Problem(product, hopper, patterns.ALL["30% dense"])
    problem.check(PATH)
    old = list(problem.views)
    for position in (0, 1) if product.op == "sddmm" else (1, 2):
        problem.views[position] = View(problem.values[position], hopper)
        problem.operands[position] = problem.views[position].array
        assert problem.operands[position].address != old[position].array.address
    problem.renew()
    problem.check(PATH)


@products()
def test_an_inf_or_nan_reaches_only_the_results_that_use_it(hopper, product):
    for name in ("mostly empty rows", "hubs", "10% dense"):
        problem = Problem(product, hopper, patterns.ALL[name], name=name)
        b = problem.values[1]
        b[[0, len(b) // 2]], b[-1], b[len(b) // 3] = np.nan, np.inf, -np.inf
        problem.values[0].flat[1] = np.inf
        problem.upload()
        problem.check_scalars(PATH)


@products(slice(1, 2), lambda types: types[1] == "f32")
def test_equal_terms(hopper, product):
    """Their tails are long, and in the longest sums their errors all point one way."""
    pattern = patterns.pruned(40, 64 * 1024 if product.op == "spmm" else 64, 1)
    problem = Problem(product, hopper, pattern, 40)
    for number in 1 + 2**-8 + 2**-11 - 2**-20, 1 + 2**-11 - 2**-23, 0.7, 1.9999999, 1.0371:
        for values in problem.values[:2]:
            values[...] = number
        problem.upload()
        problem.check(PATH)


@products(keep=lambda types: types == F32)
def test_graph_capture(hopper, streamed, product):
    device, stream = streamed
    Problem(product, device, uneven()).check_replays(stream, PATH)


@pytest.mark.parametrize(("op", "element"), [("spmm", "f32"), ("spmm", "bf16"), ("sddmm", "f32")])
@pytest.mark.parametrize(("width", "layout"), [(128, "row"), (128, "column"), (126, "row")])
def test_pruned_weights_get_them_by_default(hopper, op, element, width, layout):
    product = generated(op, element, element, backend="auto", width=width)
    for mode in (PLAIN, TRANSPOSE) if op == "spmm" else (PLAIN,):
        product = product.but(modes=(mode, product.modes[1]))
        problem = Problem(product, hopper, patterns.pruned(1500, 1400, 0.3), None, (layout,) * 2)
        problem.check_scalars(PATH)
