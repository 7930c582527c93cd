"""The runtime's general kernel, which needs no plan."""

import itertools

import numpy as np
import pytest
from helpers import patterns
from helpers.checks import LAYOUTS
from helpers.products import MODES, OPS, Problem, generated

pytestmark = pytest.mark.usefixtures("gpu")

REAL = [(it, it) for it in ("f32", "f64", "f16", "bf16")] + [("f16", "f32"), ("bf16", "f32")]
OTHERS = [(it, it) for it in ("complex<f32>", "complex<f64>")] + [("i8", "i32"), ("i8", "f32")]


def general(op, *types, **more):
    return generated(op, *types, kernel="general", **more)


PRODUCTS = [
    *(general(op, *types) for op in OPS for types in REAL),
    *(general("spmm", *types) for types in [*OTHERS, ("i32", "i32")]),
    *(general("sddmm", *types) for types in OTHERS[:2]),
]


@pytest.mark.parametrize("product", PRODUCTS, ids=str)
@pytest.mark.parametrize("index", ["i32", "i64"])
def test_types(device, product, index):
    for (name, pattern), width in itertools.product(patterns.ALL.items(), (19, 48)):
        Problem(product.but(index=index), device, pattern, width, name=name).check_scalars(
            "general"
        )


@pytest.mark.parametrize("op", ["spmm", "sddmm"])
def test_widths_and_layouts(device, op):
    for width, layouts in zip(
        itertools.cycle((1, 2, 5, 32, 33, 130)), itertools.product(LAYOUTS, repeat=2)
    ):
        Problem(general(op), device, patterns.hubs(), width, layouts).check_scalars("general")


@pytest.mark.parametrize("modes", list(itertools.product(MODES, repeat=2)))
def test_modes(device, modes):
    product = general("spmm", "complex<f32>", "complex<f32>", modes=modes)
    Problem(product, device, patterns.ALL["unsorted hubs"]).check_scalars("general")


def test_rows_that_start_and_end_anywhere_in_a_stretch(device):
    lengths = [511, 1, 512, 513, 0, 255, 768, 1024, 5000, 0, 512]
    pattern = patterns.from_lengths(lengths, 6000)
    for width in (1, 3, 4, 40, 128, 260):
        Problem(general("spmm"), device, pattern, width).check_scalars("general")


@pytest.mark.large
@pytest.mark.parametrize("op", OPS)
def test_the_longest_stretches(device, op):
    lengths = np.random.default_rng(0).zipf(1.7, 60_000).clip(max=20_000) - 1
    pattern = patterns.from_lengths(lengths, 3000, tidy=False)
    assert pattern.nnz > 1_200_000
    Problem(general(op), device, pattern, 8).check_scalars("general")


@pytest.mark.parametrize("op", OPS)
def test_graph_capture(streamed, op):
    device, stream = streamed
    Problem(general(op), device, patterns.hubs()).check_replays(stream, "general")
