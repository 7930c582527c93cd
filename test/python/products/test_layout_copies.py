"""Dense operands in a slow layout, which are large enough to run on copies in a fast one."""

import itertools
import re

import pytest
from helpers import patterns
from helpers.checks import LAYOUTS
from helpers.products import GENERATED, Problem, generated

# Each of its rows and columns has enough entries for any copy to pay.
PATTERN = patterns.pruned(611, 707, 0.25)


def check(product, device, width, layouts):
    problem = Problem(product, device, PATTERN, width, layouts)
    problem.check(GENERATED)
    name = problem.notes[-1].split()[1]
    assert not re.search(r"u\d(e1|b\d)", name) or product.operands == "complex<f64>", problem.case
    problem.check_scalars(GENERATED)


@pytest.mark.parametrize("op", ["spmm", "sddmm"])
@pytest.mark.parametrize("element", ["f32", "bf16"])
def test_every_pair_of_layouts_gets_wide_loads(gpu, op, element):
    widths = itertools.cycle((8, 41, 64, 100, 13, 130))
    for width, layouts in zip(widths, itertools.product(LAYOUTS, repeat=2), strict=False):
        check(generated(op, element, element), gpu, width, layouts)


@pytest.mark.parametrize(
    "types",
    [("f16", "f32"), ("f64", "f64"), ("complex<f32>",) * 2, ("complex<f64>",) * 2, ("i8", "i32")],
    ids="-".join,
)
def test_types(gpu, types):
    for layouts in ("column", "column"), ("unaligned", "row"):
        check(generated("spmm", *types, width=47), gpu, None, layouts)


@pytest.mark.parametrize("width", [13, 41, 100, 602])
@pytest.mark.parametrize(
    ("op", "element", "kernel"),
    [
        ("spmm", "f32", "windows"),
        ("spmm", "bf16", "windows"),
        ("spmm", "f16", "tiles"),
        ("sddmm", "f16", "tiles_mma"),
    ],
)
def test_a_plan_makes_the_copies_that_its_kernel_needs(gpu, op, element, kernel, width):
    product = generated(op, element, element, kernel=kernel, width=width)
    for layouts in ("row", "row"), ("unaligned", "padded"), ("column", "column"):
        Problem(product, gpu, patterns.pruned(211, 307, 0.03), None, layouts).check_scalars(kernel)


@pytest.mark.parametrize("types", [("f32", "f32"), ("f16", "f16"), ("bf16", "f32")], ids="-".join)
def test_wgmma_writes_ragged_rows_where_they_are(hopper, types):
    for width, layout in zip((41, 100, 602, 128), itertools.cycle(LAYOUTS), strict=False):
        product = generated("spmm", *types, kernel="tiles_wgmma", width=width)
        for layouts in (layout, "row"), ("row", "unaligned"), ("row", layout):
            Problem(product, hopper, PATTERN, None, layouts).check_scalars("tiles_wgmma")


@pytest.mark.parametrize("op", ["spmm", "sddmm"])
def test_a_graph_has_copies_of_its_own(streamed, op):
    device, stream = streamed
    problem = Problem(generated(op, width=41), device, PATTERN, None, ("column", "column"))
    problem.check_replays(stream, GENERATED)
