"""spmm, spmv and sddmm on blocks whose size the program knows."""

import itertools

import numpy as np
import pytest
import scipy.sparse
from helpers.checks import View, assert_close, compiled, draw, tolerance, widen
from helpers.products import PLAIN, TRANSPOSE, generated
from helpers.pruned import draw_weights, in_blocks, multiply
from helpers.stored_matrices import Stored, assert_path, check_product, replayed, upload

import sparse_gpu
from sparse_gpu._core.elements import element_of
from sparse_gpu._core.storage import Storage

LARGE = [Storage("bsr", it) for it in [(16, 16), (32, 64), (64, 64), (128, 128), (48, 16)]]
LARGE += [Storage("blocked_ell", (32, 32))]
SMALL = [Storage("bsr", it) for it in [(2, 2), (3, 3), (8, 5), (1, 4), (7, 8)]]
SMALL += [Storage("blocked_ell", (4, 4))]


def check(device, product, storage, path, cases, grid=(5, 9), **how):
    element = product.result if product.op == "sddmm" else product.operands
    shape = tuple(count * side for count, side in zip(grid, storage.block, strict=True))
    stored = Stored(storage, element, shape, **how).upload(device, product.index)
    program = compiled(in_blocks(product, storage), device, "auto").launch
    for width, layout in cases:
        stored.renew(width)
        check_product(product, stored, path, width, layout, program=program)
    return stored, program


@pytest.mark.parametrize("mode", [PLAIN, TRANSPOSE])
@pytest.mark.parametrize("storage", LARGE, ids=str)
def test_spmm_on_tensor_cores(device, storage, mode):
    types = ("bf16", "bf16", "i32") if mode == PLAIN else ("f16", "f32", "i64")
    product = generated("spmm", *types, modes=(mode, PLAIN))
    cases = [(1, "row"), (21, "odd"), (13, ("padded", "column")), (70, ("column", "unaligned"))]
    check(device, product, storage, "blocks_mma", cases, tidy=False)


@pytest.mark.parametrize("storage", [LARGE[0], *LARGE[2:4]], ids=str)
@pytest.mark.parametrize("width", [16, 64, 128, 256])
def test_every_tile(gpu, storage, width):
    for order, layout in ("r", "row"), ("c", "column"):
        kernel = f"blocks_mma_{storage.block[0]}x{width}{order}/s4"
        product = generated("spmm", "bf16", "f32", kernel=kernel)
        check(gpu, product, storage, kernel, [(width + 8, layout)], grid=(11, 12), longest=10)


@pytest.mark.parametrize("storage", LARGE, ids=str)
def test_sddmm_on_tensor_cores(device, storage):
    types = ("bf16", "bf16") if storage.block[0] < 64 else ("f16", "f32", "i64")
    product = generated("sddmm", *types, modes=(PLAIN, PLAIN))
    cases = [(200, it) for it in itertools.product(["row", "column"], repeat=2)]
    check(
        device,
        product,
        storage,
        "blocks_mma",
        [*cases, (1, "row"), (77, "odd")],
        (3, 4),
        tidy=False,
    )


@pytest.mark.parametrize("mode", [PLAIN, TRANSPOSE])
@pytest.mark.parametrize("storage", SMALL, ids=str)
def test_small_blocks(device, storage, mode):
    element = {2: "bf16", 3: "f64", 7: "f64"}.get(storage.block[0], "f32")
    cases = [(1, "row"), (3, "row"), (8, "row"), (20, "column"), (24, "padded"), (130, "odd")]
    for op, some in ("spmv", cases[:1]), ("spmm", [*cases, (260, "row")]):
        product = generated(op, element, element, modes=(mode, PLAIN))
        check(device, product, storage, "blocks_rows", some, (70, 60), longest=45, tidy=False)


BY_VECTOR = """!A = !sparse_gpu.sp_mat<?x?xf64, bsr<3x3>, i32>
!V = !sparse_gpu.dn_vec<?xf64>
func.func @main(%a: !A, %x: !V, %y: !V) {
  sparse_gpu.spmv %a, %x, %y : !A, !V, !V
  return
}"""


@pytest.mark.parametrize("span", [65_535, 65_536])
def test_columns_at_the_limit_of_16_bits(device, span):
    rng = np.random.default_rng(span)
    columns, offsets = [3, 9, 70_000, 70_005, 70_000 + span], [0, 2, 2, 5]
    a = scipy.sparse.bsr_array((rng.random((5, 3, 3)), columns, offsets), shape=(9, 3 * 140_000))
    x, y = rng.random(a.shape[1]), np.empty(9)
    device.take_notes()
    compiled(BY_VECTOR, device, "auto")(a, x, y)
    assert np.allclose(y, a @ x, rtol=1e-14, atol=0)
    assert_path(device, "spmv", "blocks_rows", span)


def test_the_first_index_may_be_1(device):
    product, storage = generated("spmm", "bf16", "bf16"), LARGE[0]
    stored = Stored(storage, "bf16", (64, 96)).upload(device, base=1)
    program = compiled(in_blocks(product, storage), device, "auto").launch
    check_product(product, stored, "blocks_mma", program=program)


def test_a_warm_call_is_captured(streamed):
    device, stream = streamed
    product = generated("spmm", "bf16", "bf16")
    stored, program = check(device, product, LARGE[0], "blocks_mma", [(24, "row")])
    stored.renew()
    check_product(product, stored, None, 24, program=replayed(stream, program))


@pytest.mark.parametrize("mode", [PLAIN, TRANSPOSE])
@pytest.mark.parametrize("storage", [LARGE[1], LARGE[5], Storage("csr")], ids=str)
def test_dense(gpu, storage, mode):
    product = generated("spmm", "bf16", "bf16", kernel="dense", modes=(mode, PLAIN))
    stored = Stored(storage, "bf16", (160, 192)).upload(gpu)
    text = in_blocks(product, storage) if storage.has_blocks else product.text
    for width, layout in (40, "row"), (13, "odd column"):
        check_product(
            product, stored, "dense", width, layout, program=compiled(text, gpu, "auto").launch
        )


def as_matrix(device, w, side):
    a, storage = scipy.sparse.csr_array(widen(w)), Storage("bsr", (side, side))
    return sparse_gpu.Matrix.upload(a, device, element_of(w.dtype), "i32", "a", storage)


@pytest.mark.parametrize(("side", "element", "depth"), [(16, "f16", 60_000), (3, "f32", 240_000)])
def test_long_sums_of_one_sign(device, side, element, depth):
    w = abs(draw_weights((side, depth), 0, element=element))
    b, out = (
        abs(draw(np.random.default_rng(2), (depth, 8), element)),
        np.empty((side, 8), np.float32),
    )
    a = as_matrix(device, w, side)
    sparse_gpu.spmm(a, b, out=out)
    assert_close(out, *multiply(w, b), tolerance(element, "f32"), "spmm")
    if side == 16:
        square, values = as_matrix(device, w[:, :16], side), np.empty(256, np.float32)
        sparse_gpu.Plan("sddmm", square)(w, np.ascontiguousarray(w.T), out=values)
        assert_close(values.reshape(16, 16), *multiply(w, w.T), tolerance(element, "f32"), "sddmm")


def test_a_nearly_dense_matrix_is_expanded_and_keeps_an_inf_in_its_rows(gpu):
    w = draw_weights((2048, 2048), 0.5, element="f16")
    b = draw(np.random.default_rng(2), (2048, 1024), "f16")
    b[5, 7], b[9, 1000] = np.inf, np.nan
    a = scipy.sparse.csr_array(widen(w))
    # A stored zero is an entry.
    at = np.flatnonzero(a.indices == 5)[0]
    row, a.data[at] = np.searchsorted(a.indptr, at, "right") - 1, 0
    w[row, 5] = 0
    exact, scale = multiply(w, b)
    scale[row, 7] = np.inf
    matrix = sparse_gpu.asmatrix(a, device=gpu).with_values(a.data.astype(w.dtype))
    plan = sparse_gpu.Plan("spmm", matrix)
    assert_close(plan(b), exact, scale, tolerance("f16", "f16"), "")
    assert "spmm: dense" in plan.choice


EPILOGUE = """!A = !sparse_gpu.sp_mat<?x?xf16, bsr<{side}x{side}>, i32>
!B = !sparse_gpu.dn_mat<?x?xf16>
func.func @main(%a: !A, %b: !B, %c: !B, %add: memref<?x?xf32>) {{
  sparse_gpu.spmm %a, %b, %c : !A, !B, !B
      epilogue ins(%add : memref<?x?xf32>) maps [affine_map<(i, j) -> (i, j)>] {{
  ^bb0(%sum: f32, %more: f32):
    %0 = arith.addf %sum, %more : f32
    %1 = arith.truncf %0 : f32 to f16
    sparse_gpu.yield %1 : f16
  }}
  return
}}"""


@pytest.mark.parametrize("side", [4, 32])
def test_an_epilogue(device, side):
    rng, w = np.random.default_rng(3), draw_weights((96, 128), 0.6, side, "f16")
    w[32:64] = 0
    program = compiled(EPILOGUE.format(side=side), device, "auto")
    for order, n in itertools.product("CF", (1, 30, 72)):
        b, add = draw(rng, (128, n), "f16"), draw(rng, (96, n), "f32")
        out = View(np.zeros((96, n), np.float16), device, "row" if order == "C" else "column")
        device.take_notes()
        program.launch(
            as_matrix(device, w, side), *upload(device, b), out.array, *upload(device, add)
        )
        exact, scale = multiply(w, b)
        assert_close(out.read(), exact + add, scale + abs(add), tolerance("f16", "f16"), order)
        assert_path(device, "spmm", "blocks", order)
