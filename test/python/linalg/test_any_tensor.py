"""Sparse tensor programs with ops that have no kernel. SPARSE_GPU_TEST_CASES asks for more."""

import os
import resource
import warnings
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from helpers.random_tensors import make_case

import sparse_gpu

pytestmark = pytest.mark.filterwarnings("ignore:(?s).*it runs as loops on the host")

CASES = max(24, int(os.environ.get("SPARSE_GPU_TEST_CASES", 0)))
TYPES = """
#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>
#vector = #sparse_tensor.encoding<{map = (i) -> (i : compressed)}>
!S = tensor<?x?xf32, #csr>
!D = tensor<?x?xf32>
!V = tensor<?xf32, #vector>
"""
MASKED_PRODUCT = """func.func @main(%a: !S, %mask: !D, %b: !D, %c: !D) -> (!S, !D) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %a, %c0 : !S
  %cols = tensor.dim %a, %c1 : !S
  %empty = tensor.empty(%rows, %cols) : !S
  %whole = tensor.extract_slice %a[0, 0] [%rows, %cols] [1, 1] : !S to !S
  %masked = linalg.mul ins(%whole, %mask : !S, !D) outs(%empty : !S) -> !S
  %r = linalg.matmul ins(%masked, %b : !S, !D) outs(%c : !D) -> !D
  return %masked, %r : !S, !D
}"""


def build(text, device, **options):
    return sparse_gpu.compile(TYPES + text, device=device, **options)


def make_operands(rows, cols, density):
    random = np.random.default_rng(0)
    a, mask, b, c = (
        random.integers(1, 4, shape).astype(np.float32)
        for shape in [(rows, cols), (rows, cols), (cols, 3), (rows, 3)]
    )
    return scipy.sparse.csr_array(a * (random.random(a.shape) < density)), mask, b, c


@pytest.mark.parametrize("seed", range(CASES))
def test_a_random_program(device, seed):
    text, arguments, expected = make_case(seed)
    results = sparse_gpu.compile(text, entry="kernel", device=device)(*arguments)
    for got, wanted in zip(results, expected, strict=True):
        np.testing.assert_array_equal(got, wanted, text)


def test_loops_between_kernels(device):
    program = build(MASKED_PRODUCT, device)
    for sizes in [(9, 7, 0.3), (5, 4, 0), (0, 4, 1), (4, 0, 1), (300, 200, 1)]:
        a, mask, b, c = make_operands(*sizes)
        masked, product = program(a, mask, b, c)
        assert masked.nnz == a.nnz
        np.testing.assert_array_equal(masked.toarray(), a.toarray() * mask)
        np.testing.assert_array_equal(product, (a.toarray() * mask) @ b + c)


def test_sizes_that_disagree_fail_the_call(device):
    a, mask, b, c = make_operands(9, 7, 0.3)
    with pytest.raises(sparse_gpu.Error, match=r"9.* 8|8.* 9"):
        build(MASKED_PRODUCT, device)(a, mask[:8], b, c)


def test_leaving_the_gpu_warns_each_time(device):
    for _ in ("compiled", "cached"):
        with warnings.catch_warnings(record=True, action="always") as caught:
            build(MASKED_PRODUCT, device)
        assert ["'tensor.extract_slice'" in str(it.message) for it in caught] == [True] * (
            device.kind == "cuda"
        )


def test_the_fallback_can_be_refused(device):
    with pytest.raises(sparse_gpu.CompileError, match=r"'tensor\.extract_slice' op"):
        build(MASKED_PRODUCT, device, fallback="error")
    with pytest.raises(sparse_gpu.InputError, match="unknown fallback"):
        build(MASKED_PRODUCT, device, fallback="ignore")


def test_calls_leave_no_memory_behind(host):
    program = build(MASKED_PRODUCT, host)
    operands = program.upload(*make_operands(1000, 1000, 1))

    def measure_growth():
        before = int(Path("/proc/self/statm").read_text().split()[1])
        for _ in range(20):
            program.launch(*operands)
        after = int(Path("/proc/self/statm").read_text().split()[1])
        return (after - before) * resource.getpagesize()

    # One lost array in each call would be 80 MB.
    assert min(measure_growth() for _ in range(3)) < 20e6


def test_insertions_and_nested_loops_over_entries(device):
    """The callee has loops of its own, which must not free its caller's copies."""
    text = """func.func private @twice(%x: f32) -> f32 {
      %c0 = arith.constant 0 : index
      %c5 = arith.constant 5 : index
      %c9 = arith.constant 9 : index
      %zero = arith.constant 0.0 : f32
      %empty = tensor.empty(%c9) : !V
      %one = tensor.insert %x into %empty[%c0] : !V
      %two = tensor.insert %x into %one[%c5] : !V
      %v = sparse_tensor.load %two hasInserts : !V
      %sum = sparse_tensor.foreach in %v init(%zero) : !V, f32 -> f32 do {
      ^bb0(%i: index, %y: f32, %old: f32):
        %new = arith.addf %old, %y : f32
        sparse_tensor.yield %new : f32
      }
      return %sum : f32
    }
    func.func @main(%a: !S) -> f32 {
      %zero = arith.constant 0.0 : f32
      %sum = sparse_tensor.foreach in %a init(%zero) : !S, f32 -> f32 do {
      ^bb0(%i: index, %j: index, %x: f32, %old: f32):
        %y = func.call @twice(%x) : (f32) -> f32
        %new = arith.addf %old, %y : f32
        sparse_tensor.yield %new : f32
      }
      return %sum : f32
    }"""
    a = make_operands(20, 30, 0.3)[0]
    assert build(text, device)(a) == 2 * a.sum()


def test_assembling_arrays_with_room_to_spare(device):
    text = """!M = tensor<2x3xf32, #csr>
    func.func @main(%p: tensor<5xindex>, %c: tensor<5xindex>, %v: tensor<5xf32>) -> !M {
      %a = sparse_tensor.assemble (%p, %c), %v
          : (tensor<5xindex>, tensor<5xindex>), tensor<5xf32> to !M
      return %a : !M
    }"""
    arrays = [0, 1, 3, 9, 9], [2, 0, 1, 9, 9], np.arange(1, 6, dtype=np.float32)
    got = build(text, device, fallback="error")(*map(np.array, arrays))
    np.testing.assert_array_equal(got.toarray(), [[0, 0, 1], [2, 3, 0]])


@pytest.mark.parametrize(
    "levels",
    [
        "i : dense, j : compressed",
        "j : dense, i : compressed",
        "i : compressed, j : dense",
        "i : compressed(nonunique), j : singleton",
    ],
)
def test_between_descriptors_and_tensors(device, levels):
    text = f"""!T = tensor<?x?xf32, #sparse_tensor.encoding<{{map = (i, j) -> ({levels})}}>>
    !A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
    func.func @main(%a: !A) -> !A {{
      %t = sparse_gpu.to_tensor %a : !A -> !T
      %u = arith.negf %t : !T
      %r = sparse_gpu.from_tensor %u : !T -> !A
      return %r : !A
    }}"""
    a = make_operands(9, 7, 0.3)[0]
    np.testing.assert_array_equal(build(text, device)(a).toarray(), -a.toarray())


@pytest.mark.parametrize("size", [2, 4])
def test_blocks_changed_in_place(device, size):
    """The zeros in a stored block are entries too."""
    text = f"""!B = tensor<{size}x{size}xf32, #sparse_tensor.encoding<{{map = (i, j) ->
      (i floordiv 2 : dense, j floordiv 2 : compressed, i mod 2 : dense, j mod 2 : dense)}}>>
    !M = tensor<{size}x{size}xf32>
    #ij = affine_map<(i, j) -> (i, j)>
    func.func @main(%a: !M, %by: f32) -> (!M, index) {{
      %b = sparse_tensor.convert %a : !M to !B
      %r = linalg.generic {{indexing_maps = [#ij], iterator_types = ["parallel", "parallel"]}}
          outs(%b : !B) {{
      ^bb0(%old: f32):
        %new = arith.mulf %old, %by : f32
        linalg.yield %new : f32
      }} -> !B
      %dense = sparse_tensor.convert %r : !B to !M
      %entries = sparse_tensor.number_of_entries %r : !B
      return %dense, %entries : !M, index
    }}"""
    a = np.diag(np.arange(1, size + 1, dtype=np.float32))
    got, entries = build(text, device)(a, 3)
    np.testing.assert_array_equal(got, 3 * a)
    assert entries == 2 * size


def test_a_choice_between_whole_tensors(device):
    text = """func.func @main(%first: i1, %a: !S, %b: !S) -> !S {
      %r = arith.select %first, %a, %b : !S
      return %r : !S
    }"""
    program = build(text, device, fallback="error")
    both = make_operands(9, 7, 0.3)[0], make_operands(4, 5, 0.5)[0]
    for first in (True, False):
        np.testing.assert_array_equal(program(first, *both).toarray(), both[not first].toarray())


@pytest.mark.parametrize("widths", ["posWidth = 8", "crdWidth = 8"])
def test_narrow_indices_have_their_whole_range_and_no_more(device, widths):
    text = f"""!N = tensor<?xf32,
      #sparse_tensor.encoding<{{map = (i) -> (i : compressed), {widths}}}>>
    func.func @main(%d: tensor<?xf32>) -> tensor<?xf32> {{
      %v = sparse_tensor.convert %d : tensor<?xf32> to !N
      %w = arith.addf %v, %v : !N
      %r = sparse_tensor.convert %w : !N to tensor<?xf32>
      return %r : tensor<?xf32>
    }}"""
    program, numbers = build(text, device), np.arange(1, 258, dtype=np.float32)
    np.testing.assert_array_equal(program(numbers[:255]), 2 * numbers[:255])
    with pytest.raises(sparse_gpu.Error, match=r"257 .* fit .* of 8 bits"):
        program(numbers)


def test_an_empty_list_of_coordinates(device):
    text = """!L = tensor<2x3x4xf32, #sparse_tensor.encoding<{map = (i, j, k) ->
      (i : compressed(nonunique), j : singleton(nonunique), k : singleton)}>>
    func.func @main(%d: tensor<2x3x4xf32>) -> (tensor<2x3x4xf32>, index) {
      %c0 = arith.constant 0 : index
      %l = sparse_tensor.convert %d : tensor<2x3x4xf32> to !L
      %r = sparse_tensor.convert %l : !L to tensor<2x3x4xf32>
      %last = sparse_tensor.coordinates %l {level = 2 : index}
          : !L to memref<?xindex, strided<[?], offset: ?>>
      %n = memref.dim %last, %c0 : memref<?xindex, strided<[?], offset: ?>>
      return %r, %n : tensor<2x3x4xf32>, index
    }"""
    dense, entries = build(text, device)(np.zeros((2, 3, 4), np.float32))
    assert not dense.any()
    assert entries == 0


def test_padding_joining_and_slicing(device):
    text = """func.func @main(%a: !S, %d: !D, %first: index, %count: index)
        -> (!S, !S, !S, tensor<?xf32>) {
      %zero = arith.constant 0.0 : f32
      %padded = tensor.pad %a low[%first, 0] high[1, 2] {
      ^bb0(%i: index, %j: index):
        tensor.yield %zero : f32
      } : !S to !S
      %joined = tensor.concat dim(1) %a, %d, %a : (!S, !D, !S) -> !S
      %slice = tensor.extract_slice %a[%first, 1] [%count, %count] [2, 1] : !S to !S
      %row = tensor.extract_slice %a[%first, 0] [1, %count] [1, 1] : !S to !V
      %dense = sparse_tensor.convert %row : !V to tensor<?xf32>
      return %padded, %joined, %slice, %dense : !S, !S, !S, tensor<?xf32>
    }"""
    program, a = build(text, device), make_operands(9, 7, 0.5)[0]
    d = a.toarray()
    *results, row = program(a, -d, 2, 4)
    expected = np.pad(d, [(2, 1), (0, 2)]), np.hstack([d, -d, d]), d[2::2, 1:5]
    for got, wanted in zip(results, expected, strict=True):
        assert got.nnz == np.count_nonzero(wanted)
        np.testing.assert_array_equal(got.toarray(), wanted)
    np.testing.assert_array_equal(row, d[2, :4])
    with pytest.raises(sparse_gpu.Error, match="has size 5, but dimension 0 has room for 4"):
        program(a, d, 2, 5)
    with pytest.raises(sparse_gpu.Error, match="have sizes 9 and 8 in dimension 0"):
        program(a, d[1:], 2, 4)


def test_sorting_a_vector(device):
    text = """!U = tensor<6xf32,
      #sparse_tensor.encoding<{map = (i) -> (i : compressed(nonordered))}>>
    func.func @main(%p: tensor<2xindex>, %c: tensor<3xindex>, %x: tensor<3xf32>) -> tensor<?xf32> {
      %u = sparse_tensor.assemble (%p, %c), %x
          : (tensor<2xindex>, tensor<3xindex>), tensor<3xf32> to !U
      %v = sparse_tensor.convert %u : !U to !V
      %values = sparse_tensor.values %v : !V to memref<?xf32>
      %r = bufferization.to_tensor %values restrict : memref<?xf32> to tensor<?xf32>
      return %r : tensor<?xf32>
    }"""
    arrays = np.array([0, 3]), np.array([5, 0, 2]), np.array([1, 2, 3], np.float32)
    np.testing.assert_array_equal(build(text, device)(*arrays), [2, 3, 1])


def test_dividing_by_a_constant_tensor(device):
    text = """!M = tensor<9x7xf32, #csr>
    func.func @main(%a: !M) -> !M {
      %twos = arith.constant dense<2.0> : tensor<9x7xf32>
      %empty = tensor.empty() : !M
      %r = linalg.div ins(%a, %twos : !M, tensor<9x7xf32>) outs(%empty : !M) -> !M
      return %r : !M
    }"""
    a = make_operands(9, 7, 0.3)[0]
    np.testing.assert_array_equal(build(text, device)(a).toarray(), a.toarray() / 2)


def test_an_insertion_out_of_range(device):
    text = """func.func @main(%size: index, %at: index, %x: f32) -> index {
      %empty = tensor.empty(%size) : !V
      %one = tensor.insert %x into %empty[%at] : !V
      %v = sparse_tensor.load %one hasInserts : !V
      %entries = sparse_tensor.number_of_entries %v : !V
      return %entries : index
    }"""
    program = build(text, device)
    assert program(6, 5, 1) == 1
    with pytest.raises(sparse_gpu.Error, match="index 6 is out of range; dimension 0 has size 6"):
        program(6, 6, 1)


@pytest.mark.parametrize(
    ("levels", "good", "bad"),
    [
        ("i : dense, j : compressed", [(0, 3), (1, 0), (1, 2)], [(1, 1), (0, 2)]),
        ("i : dense, j : compressed", [], [(1, 2), (1, 1)]),
        ("j : dense, i : compressed", [(1, 0), (0, 3)], [(0, 3), (1, 0)]),
        ("i : compressed, j : dense", [(0, 3), (0, 1), (2, 0)], [(2, 0), (0, 1)]),
        (
            "i floordiv 2 : dense, j floordiv 2 : compressed, i mod 2 : dense, j mod 2 : dense",
            [(1, 1), (0, 0), (0, 2)],
            [(0, 2), (1, 1)],
        ),
        ("i : compressed(nonunique, nonordered), j : singleton(nonordered)", [(2, 1), (0, 3)], []),
    ],
)
def test_the_order_of_insertions(device, levels, good, bad):
    text = f"""!T = tensor<4x4xf32, #sparse_tensor.encoding<{{map = (i, j) -> ({levels})}}>>
    !M = tensor<4x4xf32, #csr>
    func.func @main(%places: tensor<?x2xindex>, %x: f32) -> !M {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %count = tensor.dim %places, %c0 : tensor<?x2xindex>
      %empty = tensor.empty() : !T
      %full = scf.for %k = %c0 to %count step %c1 iter_args(%t = %empty) -> !T {{
        %i = tensor.extract %places[%k, %c0] : tensor<?x2xindex>
        %j = tensor.extract %places[%k, %c1] : tensor<?x2xindex>
        %u = tensor.insert %x into %t[%i, %j] : !T
        scf.yield %u : !T
      }}
      %t = sparse_tensor.load %full hasInserts : !T
      %r = sparse_tensor.convert %t : !T to !M
      return %r : !M
    }}"""
    program = build(text, device)
    got = program(np.array(good, np.int64).reshape(-1, 2), 1).toarray()
    assert np.argwhere(got).tolist() == sorted(map(list, good))
    if bad:
        with pytest.raises(sparse_gpu.Error, match="must come in the order of the levels"):
            program(np.array(bad), 1)


def test_insertions_start_from_no_entries(device):
    text = """func.func @main(%a: !S, %i: index, %x: f32) -> !S {
      %b = tensor.insert %x into %a[%i, %i] : !S
      %r = sparse_tensor.load %b hasInserts : !S
      return %r : !S
    }"""
    program = build(text, device)
    got = program(scipy.sparse.csr_array((3, 3), dtype=np.float32), 1, 5)
    np.testing.assert_array_equal(got.toarray(), np.diag([0, 5, 0]))
    with pytest.raises(sparse_gpu.Error, match="but this one has 3 entries"):
        program(scipy.sparse.eye_array(3, dtype=np.float32), 1, 5)


def test_files_need_the_runner(host):
    text = """func.func @main(%path: !llvm.ptr) -> !S {
      %a = sparse_tensor.new %path : !llvm.ptr to !S
      return %a : !S
    }"""
    with pytest.raises(sparse_gpu.CompileError, match="needs the library of mlir-runner"):
        build(text, host)


def test_printing(device, capfd):
    text = """func.func private @printMemrefF32(tensor<*xf32>)
    func.func @main(%d: tensor<?xf32>) {
      %c1 = arith.constant 1 : index
      %pad = arith.constant -1.0 : f32
      %v = sparse_tensor.convert %d : tensor<?xf32> to !V
      sparse_tensor.print %v : !V
      %part = vector.transfer_read %d[%c1], %pad : tensor<?xf32>, vector<4xf32>
      vector.print %part : vector<4xf32>
      %any = tensor.cast %d : tensor<?xf32> to tensor<*xf32>
      call @printMemrefF32(%any) : (tensor<*xf32>) -> ()
      return
    }"""
    build(text, device)(np.array([0, 1.5, 0, 4], np.float32))
    printed = " ".join(capfd.readouterr().out.split())
    for line in ["crd[0] : ( 1, 3 ) values : ( 1.5, 4 )", "( 1.5, 0, 4, -1 )", "[0, 1.5, 0, 4]"]:
        assert line in printed
