"""Loops that stay on the GPU, fused updates of vectors, and `spmv_dot`, against NumPy."""

import numpy as np
import pytest
import scipy.sparse
from helpers.checks import draw
from helpers.systems import dominant, poisson

import sparse_gpu

RNG = np.random.default_rng(0)
TYPES = """#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed),
                                         posWidth = 32, crdWidth = 32}>
!A = tensor<?x?x$, #csr>
!T = tensor<?x$>
!S = !sparse_gpu.sp_mat<?x?x$, csr, i32>
!V = !sparse_gpu.dn_vec<?x$>
func.func private @dot(%x: !T, %y: !T) -> $ {
  %zero = arith.constant dense<0.0> : tensor<$>
  %sum = linalg.dot ins(%x, %y : !T, !T) outs(%zero : tensor<$>) -> tensor<$>
  %number = tensor.extract %sum[] : tensor<$>
  return %number : $
}
"""

# The power method, until its Rayleigh quotient settles.
POWER = """func.func @main(%a: !A, %start: !T, %close: $) -> (!T, $, i32) {
  %none = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %zero = arith.constant 0.0 : $
  %far = arith.constant 1.0e9 : $
  %c0 = arith.constant 0 : index
  %size = tensor.dim %start, %c0 : !T
  %end:3 = scf.while (%x = %start, %value = %zero, %change = %far, %steps = %none)
      : (!T, $, $, i32) -> (!T, $, i32) {
    %again = arith.cmpf ogt, %change, %close : $
    scf.condition(%again) %x, %value, %steps : !T, $, i32
  } do {
  ^bb0(%x: !T, %old: $, %steps: i32):
    %room = tensor.empty(%size) : !T
    %zeros = linalg.fill ins(%zero : $) outs(%room : !T) -> !T
    %y = linalg.matvec ins(%a, %x : !A, !T) outs(%zeros : !T) -> !T
    %value = func.call @dot(%x, %y) : (!T, !T) -> $
    %squares = func.call @dot(%y, %y) : (!T, !T) -> $
    %scale = math.rsqrt %squares : $
    %next = linalg.map ins(%y : !T) outs(%x : !T) (%it: $, %unused: $) {
      %new = arith.mulf %it, %scale : $
      linalg.yield %new : $
    }
    %difference = arith.subf %value, %old : $
    %change = math.absf %difference : $
    %done = arith.addi %steps, %one : i32
    scf.yield %next, %value, %change, %done : !T, $, $, i32
  }
  return %end#0, %end#1, %end#2 : !T, $, i32
}"""

# The residual is the epilogue of its product.
RICHARDSON = """func.func @main(%a: !A, %b: !T, %enough: $) -> !T {
  %zero = arith.constant 0.0 : $
  %c0 = arith.constant 0 : index
  %size = tensor.dim %b, %c0 : !T
  %room = tensor.empty(%size) : !T
  %zeros = linalg.fill ins(%zero : $) outs(%room : !T) -> !T
  %end = scf.while (%x = %b) : (!T) -> !T {
    %y = linalg.matvec ins(%a, %x : !A, !T) outs(%zeros : !T) -> !T
    %r = linalg.sub ins(%b, %y : !T, !T) outs(%room : !T) -> !T
    %squares = func.call @dot(%r, %r) : (!T, !T) -> $
    %next = linalg.add ins(%x, %r : !T, !T) outs(%x : !T) -> !T
    %again = arith.cmpf ogt, %squares, %enough : $
    scf.condition(%again) %next : !T
  } do {
  ^bb0(%x: !T):
    scf.yield %x : !T
  }
  return %end : !T
}"""

# Each pass adds its own number and a carried one.
COUNTED = """func.func @main(%start: !T, %low: i32, %high: i32, %step: i32) -> !T {
  %first = arith.constant 1.0 : $
  %end:2 = scf.for %i = %low to %high step %step iter_args(%x = %start, %sign = %first)
      -> (!T, $) : i32 {
    %flipped = arith.negf %sign : $
    %next = linalg.map ins(%x : !T) outs(%x : !T) (%it: $, %unused: $) {
      %count = arith.sitofp %i : i32 to $
      %term = arith.mulf %count, %sign : $
      %new = arith.addf %it, %term : $
      linalg.yield %new : $
    }
    scf.yield %next, %flipped : !T, $
  }
  return %end#0 : !T
}"""

PRODUCTS = """func.func @main(%a: !S, %x: !V, %y: !V, %n: index) {
  sparse_gpu.replay times %n {
    sparse_gpu.spmv %a, %x, %y {accumulate} : !S, !V, !V
  }
  return
}"""

PRODUCT_AND_DOT = """func.func @main(%a: !S, %x: !V, %y: !V, %w: memref<?x$>, %parts: memref<Nxf64>,
                                     %alpha: $) {
  sparse_gpu.spmv_dot %a, %x, %y dot(%w : memref<?x$>) into(%parts : memref<Nxf64>)
      alpha(%alpha) {accumulate, kernel = "KERNEL"} : !S, !V, !V
  return
}"""

UPDATE_AND_TOTALS = """func.func @main(%x: memref<?x$>, %y: memref<?x$>, %sum: memref<$>,
                                       %most: memref<$>) {
  linalg.add ins(%x, %y : memref<?x$>, memref<?x$>) outs(%y : memref<?x$>)
  linalg.dot ins(%x, %y : memref<?x$>, memref<?x$>) outs(%sum : memref<$>)
  linalg.reduce { arith.maximumf } ins(%y : memref<?x$>) outs(%most : memref<$>) dimensions = [0]
  linalg.mul ins(%y, %y : memref<?x$>, memref<?x$>) outs(%x : memref<?x$>)
  return
}"""


def build(device, source, element="f64", **options):
    return sparse_gpu.compile((TYPES + source).replace("$", element), device=device, **options)


def list_replays(device):
    return [it for it in device.take_notes() if it.startswith("replay")]


@pytest.mark.parametrize("backend", ["auto", "library"])
@pytest.mark.parametrize("close", [1e10, 1e-1, 1e-7])
def test_a_loop_with_a_test(device, backend, close):
    a, start = poisson(12, 2), RNG.random(144)
    x, value, change, steps = start, 0, 1e9, 0
    while change > close:
        y = a @ x
        change, value, x, steps = abs(x @ y - value), x @ y, y / np.linalg.norm(y), steps + 1
    program = build(device, POWER, backend=backend)
    device.take_notes()
    found = program(a, start, close)
    np.testing.assert_allclose(found[0], x, atol=1e-10)
    assert found[1:] == (pytest.approx(value), steps)
    if device.kind == "cuda":
        assert "stays on the GPU" in str(program.remarks)
        assert list_replays(device) == ["replay: a CUDA graph after 6 passes"] * (steps > 6)


def test_a_loop_with_an_epilogue(device):
    a, b = (poisson(9, 2) / 10 + scipy.sparse.eye_array(81) / 4).tocsr(), RNG.random(81)
    program = build(device, RICHARDSON)
    device.take_notes()
    np.testing.assert_allclose(a @ program(a, b, 1e-24), b, atol=1e-11)
    assert ("a CUDA graph" in str(list_replays(device))) == (device.kind == "cuda")


@pytest.mark.parametrize("span", [(5, 5, 1), (9, 2, 1), (-3, 8, 4), (0, 101, 1), (-9, 2000, 7)])
def test_a_counted_loop(device, span):
    program, start = build(device, COUNTED), np.arange(3000.0)
    device.take_notes()
    total = sum(it * (-1) ** at for at, it in enumerate(range(*span)))
    assert (program(start, *span) == start + total).all()
    if device.kind == "cuda":
        assert ("a CUDA graph" in str(list_replays(device))) == (len(range(*span)) >= 100)


def test_a_loop_whose_span_does_not_fit_its_counter(device):
    bounds = {"low": -100, "high": 100, "step": 50}
    constants = "".join(f"%{it} = arith.constant {bounds[it]} : i8\n" for it in bounds)
    source = COUNTED.replace(", %low: i32, %high: i32, %step: i32", "").replace("i32", "i8")
    program = build(device, source.replace("%first =", f"{constants}%first ="))
    assert program(np.zeros(2)).tolist() == [-100 + 50 + 0 - 50] * 2


@pytest.mark.parametrize("times", [-1, 0, 1, 100, 103])
def test_a_replay_of_products_on_a_new_matrix(device, times):
    lazy = sparse_gpu.Device(device.kind, explain=True)
    a, x, y = poisson(20, 2), np.arange(400.0), np.zeros(400)
    build(lazy, PRODUCTS)(a, x, y, times)
    assert (y == max(times, 0) * (a @ x)).all()
    assert ("a CUDA graph" in str(list_replays(lazy))) == (lazy.kind == "cuda" and times >= 100)


def test_a_failure_in_a_pass_ends_the_loop(device):
    program, a = build(device, PRODUCTS), poisson(5, 2)
    with pytest.raises(sparse_gpu.InputError, match="25"):
        program(a, np.ones(24), np.zeros(25), 200)
    program(a, np.ones(25), y := np.zeros(25), 200)
    assert (y == 200 * a.sum(1)).all()


def test_a_counted_loop_in_the_callers_graph(cupy, streamed):
    device, stream = streamed
    program, a = build(device, PRODUCTS), poisson(5, 2)
    with stream:
        operands = sparse_gpu.asmatrix(a, device=device), cupy.ones(25), cupy.zeros(25)
        program.launch(*operands, 1)
        stream.begin_capture()
        program.launch(*operands, 150)
        graph = stream.end_capture()
        graph.launch(stream)
        assert (operands[2].get() == 151 * a.sum(1)).all()


@pytest.mark.parametrize("element", ["f32", "f64"])
@pytest.mark.parametrize(("kernel", "parts"), [("stream", 1), ("stream", 999), ("rows", 64)])
def test_a_product_and_its_dot(device, element, kernel, parts):
    source = PRODUCT_AND_DOT.replace("KERNEL", kernel).replace("<N", f"<{parts}")
    program = build(device, source, element)
    for a in dominant(9000, 3e-4, element, hub=77), dominant(3, 0.5, element):
        x, y, w = (draw(RNG, a.shape[:1], element) for _ in range(3))
        exact, found = y + 2 * (a.astype(float) @ x), np.full(parts, np.nan)
        program(a, x, y, w, found, 2)
        np.testing.assert_allclose(y, exact, atol=1e-5 * abs(exact).max())
        assert abs(found.sum() - w @ y.astype(float)) <= 1e-13 * (abs(w) @ abs(y))
    with pytest.raises(sparse_gpu.InputError, match="y has 3 elements, but the other vector has 2"):
        program(a, x, y, w[1:], found, 2)
    nothing = scipy.sparse.csr_array((0, 0), dtype=a.dtype)
    program(nothing, x[:0], y[:0], w[:0], found, 2)
    assert not found.any()


@pytest.mark.parametrize("size", [0, 1, 255, 1025, 2_200_001])
def test_updates_and_totals_in_one_pass(device, size):
    x, y = (RNG.integers(-99, 99, size).astype(float) for _ in range(2))
    new, total, most = x + y, np.array(5.0), np.array(-999.0)
    exact = 5 + x @ new, new.max(initial=-999)
    build(device, UPDATE_AND_TOTALS)(x, y, total, most)
    assert (total, most) == exact and (y == new).all() and (x == new * new).all()
