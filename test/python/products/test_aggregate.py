"""aggregate: sums and means straight from a list of edges."""

import numpy as np
import pytest
import scipy.sparse
from helpers.checks import View, assert_close, compiled, draw, poison, tolerance, widen
from helpers.stored_matrices import replayed, upload

from sparse_gpu import InputError
from sparse_gpu._core.elements import DTYPES

# The targets, the sources, the edges and the columns.
SIZES = [(9, 7, 40, 5), (1, 1, 3, 8), (5, 4, 0, 3), (3000, 2000, 9000, 64), (200_000, 50, 300, 1)]


def compile_aggregate(device, flags="", element="f32", index="i64"):
    edges, x = (
        f"memref<?x?x{index}, strided<[?, ?], offset: ?>>",
        f"!sparse_gpu.dn_mat<?x?x{element}>",
    )
    text = f"""func.func @main(%edges: {edges}, %x: {x}, %out: {x}) {{
      sparse_gpu.aggregate %edges, %x, %out {{{flags}}} : {edges}, {x}, {x}
      return
    }}"""
    return compiled(text, device).launch


def check(device, launch, sizes, flags="", element="f32", index="i64", layout="row"):
    targets, sources, count, width = sizes
    rng = np.random.default_rng(count)
    # A few nodes at each end have most of the edges.
    ends = (rng.random((2, count)) ** 4 * [[sources], [targets]]).astype(DTYPES[index])
    shares = 1 / np.bincount(ends[1])[ends[1]] if "mean" in flags else np.ones(count)
    matrix = scipy.sparse.coo_array((shares, ends[::-1]), (targets, sources))
    matrix = matrix.T if "transposed" in flags else matrix
    x = draw(rng, (matrix.shape[1], width), element)
    given = ends[::-1] if "reversed" in flags else ends
    edges, dense, out = (
        View(it, device, layout) for it in (given, x, poison((matrix.shape[0], width), x.dtype))
    )
    launch(edges.array, dense.array, out.array)
    exact, scale = (matrix.tocsr() @ it for it in (widen(x), abs(widen(x))))
    assert_close(out.read(), exact, scale, tolerance(element, element), f"{sizes} {flags}")


@pytest.mark.parametrize(
    "flags", ["", "mean", "transposed", "mean, transposed", "mean, reversed, transposed"]
)
def test_every_form(device, flags):
    launch = compile_aggregate(device, flags)
    for sizes in SIZES:
        check(device, launch, sizes, flags)


@pytest.mark.parametrize(("element", "index"), [("f16", "i32"), ("bf16", "i64"), ("f64", "i32")])
def test_every_type_and_layout(device, element, index):
    launch = compile_aggregate(device, "mean", element, index)
    for layout in "row", "column", "unaligned":
        check(device, launch, (300, 200, 4000, 24), "mean", element, index, layout)


def test_a_long_row_keeps_its_bits(device):
    count = 3_000_000
    arrays = np.zeros((2, count), np.int64), np.full((1, 4), 0.1, "f"), np.empty((1, 4), "f")
    edges, x, out = upload(device, *arrays)
    compile_aggregate(device)(edges, x, out)
    np.testing.assert_allclose(out.download(), count * widen(arrays[1]), rtol=1e-5)


def test_a_graph_replays_it(streamed):
    device, stream = streamed
    launch = compile_aggregate(device, "mean")
    check(device, launch, SIZES[0], "mean")
    check(device, replayed(stream, launch), SIZES[3], "mean")


@pytest.mark.parametrize(("end", "role"), [(0, "source"), (1, "target")])
@pytest.mark.parametrize("bad", [-1, 9, 2**32 + 1])
def test_a_node_that_does_not_exist(device, end, role, bad):
    launch, ends = compile_aggregate(device), np.ones((2, 5000), np.int64)
    ends[end, 4321] = bad
    edges, x, out = upload(device, ends, *np.ones((2, 9, 4), "f"))
    with pytest.raises(
        InputError, match=f"edge 4321 has the {role} {bad}, but there are 9 {role}s"
    ):
        launch(edges, x, out)
        device.synchronize()
    assert device.kind == "host" or np.isnan(out.download()).all()
    check(device, launch, SIZES[0])


def test_operands_that_do_not_fit(device):
    launch = compile_aggregate(device, "mean", "f16")
    for rows, count, shape, message in [
        (3, 5, (4, 2), "the edges have 3 rows, not 2"),
        (2, 5, (4, 3), "X has 3 columns but the result has 2"),
        (2, 5, (0, 2), "there are 5 edges, but no sources"),
        (2, 2**14 + 1, (4, 2), "a mean in f16 takes at most 2\\^14 edges, not 16385"),
    ]:
        arrays = np.zeros((rows, count), np.int64), np.ones(shape, "e"), np.ones((4, 2), "e")
        with pytest.raises(InputError, match=message):
            launch(*upload(device, *arrays))
