"""The forms in which torch-mlir, pydata/sparse and upstream's --sparse-assembler write programs."""

import numpy as np
import pytest
import scipy.sparse
from test_entry_tensors import make_type, make_values

import sparse_gpu
from sparse_gpu import InputError

pytestmark = pytest.mark.filterwarnings("ignore:(?s).*it runs as loops on the host")

CSR = "(i, j) -> (i : dense, j : compressed)"
RELU = """%positive = arith.cmpf ugt, %x, %zero : f32
  %new = arith.select %positive, %x, %zero : f32"""
# A dense array of this many rows and columns fits no memory.
HUGE = 2**20


def write_map(rank, inputs, body):
    """An elementwise op into an empty dense tensor, which gives %dense."""
    loops = ", ".join("ijk"[:rank])
    maps = ", ".join([f"affine_map<({loops}) -> ({loops})>"] * (len(inputs) + 1))
    kinds = ", ".join(['"parallel"'] * rank)
    names, types = (", ".join(it) for it in zip(*(it.split(": ") for it in inputs), strict=True))
    elements = "".join(f"%{name}: f32, " for name in "xy"[: len(inputs)])
    return f"""%dense = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}
        ins({names} : {types}) outs(%empty : !D) {{
      ^bb0({elements}%old: f32): {body} linalg.yield %new : f32
    }} -> !D"""


def write_product(operands, result="%dense"):
    return f"""%zeros = linalg.fill ins(%zero : f32) outs(%empty : !D) -> !D
      {result} = linalg.matmul ins({operands}) outs(%zeros : !D) -> !D"""


def build(device, levels, shape, arguments, body, fallback="error"):
    """A program that casts %dense to its sparse result."""
    text = f"""!T = {make_type(levels, "f32", shape, ", posWidth = 64, crdWidth = 64")}
    !D = tensor<{"".join(f"{size}x" for size in shape)}f32>
    func.func @main({arguments}) -> !T {{
      %zero = arith.constant 0.0 : f32
      %empty = tensor.empty() : !D
      {body}
      %r = tensor.cast %dense : !D to !T
      return %r : !T
    }}"""
    return sparse_gpu.compile(text, device=device, fallback=fallback)


def list_entries(tensor):
    coo = tensor.tocoo()
    return dict(zip(zip(*np.array(coo.coords).tolist(), strict=True), coo.data, strict=True))


def from_entries(entries, shape):
    return scipy.sparse.coo_array(([*entries.values()], tuple(np.array([*entries]).T)), shape=shape)


@pytest.mark.parametrize("fallback", ["warn", "error"])
@pytest.mark.parametrize(("levels", "rank"), [("vector", 1), (CSR, 2), ("coo", 3)])
def test_a_map_that_is_cast_keeps_its_entries(device, levels, rank, fallback):
    shape, places = (HUGE,) * rank, [(0,) * rank, (7,) * rank, (HUGE - 1,) * rank]
    program = build(device, levels, shape, "%a: !T", write_map(rank, ["%a: !T"], RELU), fallback)
    got = program(from_entries(dict(zip(places, [2.0, -3, 4], strict=True)), shape))
    assert list_entries(got) == dict(zip(places, [2, 0, 4], strict=True))


@pytest.mark.parametrize("levels", ["batch", "stack", "hybrid"])
def test_a_map_of_a_batch_or_of_dense_rows(device, levels):
    a = make_values(make_type(levels)) * np.array([1, -1, 1, -1, 1])
    got = build(device, levels, a.shape, "%a: !T", write_map(3, ["%a: !T"], RELU))(a)
    np.testing.assert_array_equal(got.toarray(), np.maximum(a, 0))


def test_a_cast_of_a_dense_result_drops_its_zeros(device):
    program = build(device, "vector", [4], "%a: !D", write_map(1, ["%a: !D"], RELU))
    assert list_entries(program([1, -2, 0, 3])) == {(0,): 1, (3,): 3}


@pytest.mark.parametrize("fallback", ["warn", "error"])
def test_a_product_that_is_cast_has_no_sums_that_cancel(device, fallback):
    shape, last = (HUGE, HUGE), HUGE - 1
    program = build(
        device, CSR, shape, "%a: !T, %b: !T", write_product("%a, %b : !T, !T"), fallback
    )
    assert "sparse_gpu.spgemm" in program.ir["selected"]
    a = from_entries({(0, 1): 1.0, (0, 2): 1, (last, 2): 2}, shape)
    b = from_entries({(1, 5): 3.0, (2, 5): -3, (2, last): 4}, shape)
    assert list_entries(program(a, b)) == {(0, last): 4, (last, 5): -6, (last, last): 8}


@pytest.mark.parametrize(
    "levels", [CSR, "(i, j) -> (i : compressed(nonunique), j : singleton(soa))"]
)
@pytest.mark.parametrize("inputs", [["%a: !T", "%p: !D"], ["%p: !D", "%a: !T"]])
def test_a_masked_dense_product_is_sampled(device, levels, inputs):
    tall, wide = f"tensor<{HUGE}x2xf32>", f"tensor<2x{HUGE}xf32>"
    body = write_product(f"%b, %c : {tall}, {wide}", "%p")
    body += write_map(2, inputs, "%new = arith.mulf %x, %y : f32")
    program = build(device, levels, (HUGE, HUGE), f"%a: !T, %b: {tall}, %c: {wide}", body)
    assert "sparse_gpu.sampled_matmul" in program.ir["fused"]
    b, c = np.arange(2 * HUGE).reshape(-1, 2) % 5, np.arange(2 * HUGE).reshape(2, -1) % 7
    mask = {(0, 3): 2.0, (HUGE - 1, 9): -1}
    got = program(from_entries(mask, (HUGE, HUGE)), b, c)
    assert list_entries(got) == {(i, j): x * (b[i] @ c[:, j]) for (i, j), x in mask.items()}


def test_an_assertion_in_a_body(device):
    body = """%usable = arith.cmpf one, %x, %zero : f32
      cf.assert %usable, "an element is zero"
      %one = arith.constant 1.0 : f32
      %new = arith.divf %one, %x : f32"""
    program = build(device, "vector", [1000], "%a: !D", write_map(1, ["%a: !D"], body))
    a = np.full(1000, 4.0)
    np.testing.assert_array_equal(program(a).toarray(), 1 / a)
    a[777] = 0
    with pytest.raises(InputError, match="an element is zero"):
        program(a)


@pytest.mark.parametrize(("levels", "result"), [("turned", "csf"), ("dense", "dense")])
def test_a_reshape_whose_shape_has_an_encoding(device, levels, result):
    given, wanted = make_type(levels, "i8", [4, 6, 5]), make_type(result, "i8", [2, 20, 3])
    sizes = make_type("(i) -> (i : dense)", "i64", [3])
    text = f"""func.func @reshape(%a: {given}, %sizes: {sizes}) -> {wanted}
        attributes {{llvm.emit_c_interface}} {{
      %r = tensor.reshape %a(%sizes) : ({given}, {sizes}) -> {wanted}
      return %r : {wanted}
    }}"""
    a = make_values(given)
    got = sparse_gpu.compile(text, entry="reshape", device=device)(a, [2, 20, 3])
    np.testing.assert_array_equal(scipy.sparse.coo_array(got).toarray(), a.reshape(2, 20, 3))


def test_a_broadcast(device):
    given, wanted = make_type(CSR, "f64", [4, 6]), make_type("csf", "f64", [4, 2, 6])
    text = f"""func.func @main(%a: {given}) -> {wanted} {{
      %empty = tensor.empty() : {wanted}
      %r = linalg.broadcast ins(%a : {given}) outs(%empty : {wanted}) dimensions = [1]
      return %r : {wanted}
    }}"""
    a = make_values(given)
    got = sparse_gpu.compile(text, device=device)(scipy.sparse.csr_array(a))
    np.testing.assert_array_equal(got.toarray(), np.stack([a, a], axis=1))


@pytest.fixture(scope="module")
def assembled(device):
    """Doubles a 3x4x5 tensor, whose arrays come in and go out."""
    levels = "(i, j, k) -> (i : dense, j : compressed(nonunique), k : singleton(soa))"
    text = f"""!T = {make_type(levels, "f32", [3, 4, 5], ", posWidth = 32, crdWidth = 32")}
    !I = tensor<?xi32> !V = tensor<?xf32>
    func.func @main(%p: !I, %j: !I, %k: !I, %v: !V, %p2: !I, %j2: !I, %k2: !I, %v2: !V)
        -> (!I, !I, !I, !V, i32, tensor<i64>) {{
      %a = sparse_tensor.assemble (%p, %j, %k), %v : (!I, !I, !I), !V to !T
      %b = arith.addf %a, %a : !T
      %levels:3, %values, %lengths:3, %count = sparse_tensor.disassemble %b : !T
          out_lvls(%p2, %j2, %k2 : !I, !I, !I) out_vals(%v2 : !V)
          -> (!I, !I, !I), !V, (i32, index, index), tensor<i64>
      return %levels#0, %levels#1, %levels#2, %values, %lengths#0, %count
          : !I, !I, !I, !V, i32, tensor<i64>
    }}"""
    program = sparse_gpu.compile(text, device=device, fallback="error")

    def run(p=(0, 2, 2, 3, 99), j=(1, 1, 3, 99), k=(0, 4, 2, 99), v=(1, 2, 3, 99), room=5):
        return [np.asarray(it).tolist() for it in program(p, j, k, v, *np.full((4, room), 7))]

    return run


def test_assembled_arrays_need_no_loops_on_the_host(assembled):
    arrays = [0, 2, 2, 3, 7], [1, 1, 3, 7, 7], [0, 4, 2, 7, 7], [2, 4, 6, 7, 7]
    assert assembled() == [*arrays, 4, 3]
    assert assembled(p=[0] * 4, j=[], k=[], v=[]) == [[0, 0, 0, 0, 7], *[[7] * 5] * 3, 4, 0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"p": [0, 2, 3]}, "assembled from 3 positions of level 1, but needs 4"),
        ({"p": [1, 2, 2, 3]}, "must ascend from 0, but element 0 does not"),
        ({"p": [0, 2, 1, 3]}, "must ascend from 0, but element 2 does not"),
        ({"p": [0, 2, 2, -1]}, "assembled from 4 coordinates of level 1, but needs 4294967295"),
        ({"j": [1, 4, 3]}, "element 1 of the coordinates of level 1 is out of range"),
        ({"k": [0, 4, -1]}, "element 2 of the coordinates of level 2 is out of range"),
        ({"v": [1, 2]}, "assembled from 2 values, but needs 3"),
        ({"room": 3}, "array 0 of a sparse tensor has 4 elements, but is disassembled into 3"),
    ],
)
def test_wrong_arrays_fail_the_call(assembled, change, message):
    with pytest.raises(InputError, match=message):
        assembled(**change)
