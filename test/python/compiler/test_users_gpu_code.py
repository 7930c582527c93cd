"""Kernels and memory spaces that a program brings itself."""

import numpy as np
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


def test_buffers_in_the_global_space(device):
    x, y = integers(4, 4).astype(np.float32), np.zeros((4, 4), np.float32)
    sparse_gpu.compile(IN_SPACE_1, device=device)(x, y)
    assert np.array_equal(y, x * x + x @ x)


def test_a_kernel_of_nvgpu_ops(gpu):
    a, fragments = integers(16, 16).astype(np.float16), np.zeros((32, 2, 2), np.float32)
    sparse_gpu.compile(ROW_SUMS, device=gpu)(a, fragments)
    lane, half, _ = np.indices(fragments.shape)
    assert np.array_equal(fragments, a.sum(1)[lane // 4 + 8 * half])
