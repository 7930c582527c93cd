"""Kernels and memory spaces that a program brings itself."""

import numpy as np
import pytest
from helpers import ptxas
from helpers.small_operands import integers

import sparse_gpu

IN_SPACE_1 = """
!G = memref<4x4xf32, 1>
!N = memref<4x4xf32, #gpu.address_space<global>>
func.func @main(%x: memref<4x4xf32>, %y: memref<4x4xf32>) {
  %a = gpu.alloc() : !G
  %b = memref.alloc() : !N
  memref.copy %x, %a : memref<4x4xf32> to !G
  linalg.mul ins(%a, %a : !G, !G) outs(%b : !N)
  linalg.matmul ins(%a, %a : !G, !G) outs(%b : !N)
  memref.copy %b, %y : !N to memref<4x4xf32>
  gpu.dealloc %a : !G
  memref.dealloc %b : !N
  return
}"""

# One warp multiplies a tile by ones, and each lane stores its fragment of the result.
ROW_SUMS = """
!A = memref<16x16xf16>
!C = memref<32x2x2xf32>
!S = memref<16x16xf16, #gpu.address_space<workgroup>>
func.func @main(%a: !A, %c: !C) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  gpu.launch blocks(%i, %j, %k) in (%gi = %c1, %gj = %c1, %gk = %c1)
             threads(%x, %y, %z) in (%bx = %c32, %by = %c1, %bz = %c1) workgroup(%tile: !S) {
    %row = arith.remui %x, %c16 : index
    %half = arith.divui %x, %c16 : index
    %at = arith.muli %half, %c8 : index
    %copy = nvgpu.device_async_copy %a[%row, %at], %tile[%row, %at], 8 : !A to !S
    %group = nvgpu.device_async_create_group %copy
    nvgpu.device_async_wait %group
    gpu.barrier
    %left = nvgpu.ldmatrix %tile[%row, %at] {numTiles = 4 : i32, transpose = false}
        : !S -> vector<4x2xf16>
    %ones = arith.constant dense<1.0> : vector<2x2xf16>
    %zeros = arith.constant dense<0.0> : vector<2x2xf32>
    %sums = nvgpu.mma.sync(%left, %ones, %zeros) {mmaShape = [16, 8, 16]}
        : (vector<4x2xf16>, vector<2x2xf16>, vector<2x2xf32>) -> vector<2x2xf32>
    vector.transfer_write %sums, %c[%x, %c0, %c0] {in_bounds = [true, true]} : vector<2x2xf32>, !C
    gpu.terminator
  }
  return
}"""

# Each block notes its cluster, its place in that, and the cluster's size.
CLUSTERS = """
func.func @main(%notes: memref<?x4x3xi64>, %across: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %n = memref.dim %notes, %c0 : memref<?x4x3xi64>
  gpu.launch clusters(%cx, %cy, %cz) in (%sx = %across, %sy = %c2, %sz = %c1)
             blocks(%i, %j, %k) in (%gi = %n, %gj = %c4, %gk = %c1)
             threads(%x, %y, %z) in (%bx = %c1, %by = %c1, %bz = %c1) {
    %place = gpu.cluster_block_id y
    %size = gpu.cluster_dim_blocks x
    %first = arith.index_cast %cx : index to i64
    %second = arith.index_cast %place : index to i64
    %third = arith.index_cast %size : index to i64
    memref.store %first, %notes[%i, %j, %c0] : memref<?x4x3xi64>
    memref.store %second, %notes[%i, %j, %c1] : memref<?x4x3xi64>
    memref.store %third, %notes[%i, %j, %c2] : memref<?x4x3xi64>
    gpu.terminator
  }
  return
}"""

# x = (3x + 1)², whose middle step is on another stream. The first two steps are slow.
ON_A_STREAM = """
!X = memref<32xf32>
module attributes {gpu.container_module} {
  gpu.module @own {
    gpu.func @step(%x: !X, %times: f32, %plus: f32) kernel {
      %i = gpu.thread_id x
      %old = memref.load %x[%i] : !X
      %millisecond = arith.constant 1000000 : i32
      affine.for %nap = 0 to 20 {
        nvvm.nanosleep %millisecond
      }
      %new = math.fma %old, %times, %plus : f32
      memref.store %new, %x[%i] : !X
      gpu.return
    }
  }
  func.func @main(%x: !X, %stream: i64) {
    %c1 = arith.constant 1 : index
    %c32 = arith.constant 32 : index
    %zero = arith.constant 0.0 : f32
    %one = arith.constant 1.0 : f32
    %three = arith.constant 3.0 : f32
    gpu.launch_func @own::@step blocks in (%c1, %c1, %c1) threads in (%c32, %c1, %c1)
        args(%x : !X, %three : f32, %zero : f32)
    gpu.launch_func <%stream : i64> @own::@step blocks in (%c1, %c1, %c1)
        threads in (%c32, %c1, %c1) args(%x : !X, %one : f32, %one : f32)
    linalg.square ins(%x : !X) outs(%x : !X)
    return
  }
}"""

# TMA loads the tile at (%row, %column) of a matrix without its first row.
TILE_BY_TMA = """
!A = memref<?x?xELEMENT>
!Rest = memref<?x?xELEMENT, strided<[?, 1], offset: ?>>
!Out = memref<8x32xELEMENT>
!Tile = memref<8x32xELEMENT, #gpu.address_space<workgroup>>
!Map = !nvgpu.tensormap.descriptor<tensor = !Tile, swizzle = none, l2promo = none, oob = FILL,
                                   interleave = none>
!Barrier = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>
func.func @main(%a: !A, %row: index, %column: index, %out: !Out) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c32 = arith.constant 32 : index
  %bytes = arith.constant BYTES : index
  %m = memref.dim %a, %c0 : !A
  %n = memref.dim %a, %c1 : !A
  %fewer = arith.subi %m, %c1 : index
  %rest = memref.subview %a[1, 0] [%fewer, %n] [1, 1] : !A to !Rest
  %any = memref.cast %rest : !Rest to memref<*xELEMENT>
  %map = nvgpu.tma.create.descriptor %any box[%c8, %c32] : memref<*xELEMENT> -> !Map
  gpu.launch blocks(%i, %j, %k) in (%gi = %c1, %gj = %c1, %gk = %c1)
             threads(%x, %y, %z) in (%bx = %c1, %by = %c1, %bz = %c1) {
    %tile = memref.get_global @tile : !Tile
    %barrier = nvgpu.mbarrier.create -> !Barrier
    nvgpu.mbarrier.init %barrier[%c0], %c1 : !Barrier
    nvvm.fence.proxy {kind = #nvvm.proxy_kind<async>}
    nvgpu.mbarrier.arrive.expect_tx %barrier[%c0], %bytes : !Barrier
    nvgpu.tma.async.load %map[%column, %row], %barrier[%c0] to %tile : !Map, !Barrier -> !Tile
    %phase = arith.constant false
    nvgpu.mbarrier.try_wait.parity %barrier[%c0], %phase, %bytes : !Barrier
    affine.for %r = 0 to 8 {
      affine.for %c = 0 to 32 {
        %element = memref.load %tile[%r, %c] : !Tile
        memref.store %element, %out[%r, %c] : !Out
      }
    }
    gpu.terminator
  }
  return
}
memref.global "private" @tile : !Tile {alignment = 128}"""

# The host writes and reads single elements of buffers that linalg uses on the GPU.
FOR_BOTH_SIDES = """
!X = memref<4xf32>
func.func @main(%x: !X) -> f32 {
  %mapped = memref.alloc() : !X
  %any = memref.cast %mapped : !X to memref<*xf32>
  gpu.host_register %any : memref<*xf32>
  %managed = gpu.alloc host_shared () : !X
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  scf.for %i = %c0 to %c4 step %c1 {
    %number = arith.index_cast %i : index to i32
    %value = arith.sitofp %number : i32 to f32
    memref.store %value, %mapped[%i] : !X
  }
  linalg.mul ins(%x, %mapped : !X, !X) outs(%managed : !X)
  %c3 = arith.constant 3 : index
  %last = memref.load %managed[%c3] : !X
  gpu.host_unregister %any : memref<*xf32>
  memref.dealloc %mapped : !X
  gpu.dealloc %managed : !X
  return %last : f32
}"""

TMA_CASES = [
    ("f32", np.float32, "zero"),
    ("f16", np.float16, "nan"),
    ("i8", np.int8, "zero"),
    ("f64", np.float64, "nan"),
]


def tile_by_tma(element, dtype, fill):
    source = TILE_BY_TMA.replace("ELEMENT", element).replace("FILL", fill)
    return source.replace("BYTES", str(8 * 32 * np.dtype(dtype).itemsize))


def test_buffers_in_the_global_space(device):
    x, y = integers(4, 4).astype(np.float32), np.zeros((4, 4), np.float32)
    sparse_gpu.compile(IN_SPACE_1, device=device)(x, y)
    assert np.array_equal(y, x * x + x @ x)


def test_a_kernel_of_nvgpu_ops(gpu):
    a, fragments = integers(16, 16).astype(np.float16), np.zeros((32, 2, 2), np.float32)
    sparse_gpu.compile(ROW_SUMS, device=gpu)(a, fragments)
    lane, half, _ = np.indices(fragments.shape)
    assert np.array_equal(fragments, a.sum(1)[lane // 4 + 8 * half])


def test_buffers_for_both_sides(device):
    assert sparse_gpu.compile(FOR_BOTH_SIDES, device=device)(np.float32([2, 3, 5, 7])) == 21


def test_clusters(hopper):
    program, notes = sparse_gpu.compile(CLUSTERS, device=hopper), np.zeros((12, 4, 3), np.int64)
    i, j = np.indices((12, 4))
    for across in 1, 3, 4:
        program(notes, across)
        assert np.array_equal(notes, np.stack([i // across, j % 2, 0 * i + across], axis=-1))
    with pytest.raises(sparse_gpu.InputError, match="a cluster has 1 to 8 blocks, not 6x2x1"):
        program(notes, 6)
    with pytest.raises(sparse_gpu.InputError, match="5 blocks along x are not a multiple"):
        program(notes[:5], 2)


@pytest.mark.parametrize("own", [True, False], ids=["own", "null"])
def test_a_launch_on_another_stream_keeps_its_place(cupy, streamed, own):
    device, _ = streamed
    other = cupy.cuda.Stream(non_blocking=True) if own else cupy.cuda.Stream.null
    program = sparse_gpu.compile(ON_A_STREAM, device=device)
    for _ in range(2):  # The first call loads kernels, which may wait for the GPU.
        x = np.arange(32, dtype=np.float32)
        program(x, other.ptr)
        assert np.array_equal(x, (3 * np.arange(32) + 1) ** 2)


@pytest.mark.parametrize(("element", "dtype", "fill"), TMA_CASES)
def test_a_tile_by_tma(hopper, element, dtype, fill):
    program = sparse_gpu.compile(tile_by_tma(element, dtype, fill), device=hopper)
    for rows, columns, row, column in (40, 64, 3, 16), (13, 48, 8, 32), (9, 32, 0, 0):
        a, tile = integers(rows, columns).astype(dtype), np.ones((8, 32), dtype)
        program(a, row, column, tile)
        padded = np.pad(a[1:], 32, constant_values=np.nan if fill == "nan" else 0)[32:, 32:]
        np.testing.assert_array_equal(tile, padded[row : row + 8, column : column + 32])


def test_an_array_that_tma_cannot_read(hopper):
    program = sparse_gpu.compile(tile_by_tma(*TMA_CASES[0]), device=hopper)
    with pytest.raises(sparse_gpu.InputError, match="TMA needs an array that is aligned to 16"):
        program(np.ones((9, 33), np.float32), 0, 0, np.ones((8, 32), np.float32))


@pytest.mark.host
@pytest.mark.skipif(ptxas.SKIP, reason="needs ptxas")
@pytest.mark.parametrize(
    "source",
    [CLUSTERS, ON_A_STREAM, FOR_BOTH_SIDES, *(tile_by_tma(*it) for it in TMA_CASES)],
    ids=["clusters", "stream", "both-sides", *(f"tma-{it[0]}" for it in TMA_CASES)],
)
def test_the_kernels_assemble(source, tmp_path):
    ptxas.assemble(source, "sm_90a", tmp_path)
