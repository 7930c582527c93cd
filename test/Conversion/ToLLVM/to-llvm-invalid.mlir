// RUN: %{diagnose} %s --convert-sparse-gpu-to-llvm

func.func @structured(%c: i1) {
  // expected-error @+1 {{'scf.if' op cannot be lowered to LLVM}}
  scf.if %c {
  }
  return
}

// -----

// expected-error @+1 {{must be inside a function}}
%d = sparse_gpu.spgemm_create_descr

// -----

func.func @shared() {
  // expected-error @+1 {{cannot allocate a buffer that is host_shared}}
  %m = gpu.alloc host_shared () : memref<4xf32>
  return
}

// -----

!M = memref<2x2x2xf32, strided<[16, 4, 1]>>
func.func @copy(%a: !M, %b: !M) {
  // expected-error @+1 {{can copy only contiguous buffers, or strided ones of rank 2 at most}}
  gpu.memcpy %a, %b : !M, !M
  return
}

// -----

func.func @fill(%m: memref<2xf32, strided<[2]>>, %x: f32) {
  // expected-error @+1 {{can fill only a contiguous buffer}}
  gpu.memset %m, %x : memref<2xf32, strided<[2]>>, f32
  return
}

// -----

%false = arith.constant false
// expected-error @+1 {{must be inside a function}}
sparse_gpu.require %false, "never checked"

// -----

!A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
!V = !sparse_gpu.dn_vec<?xf32>
func.func @variant_without_family(%a: !A, %x: !V, %y: !V) {
  // expected-error @+1 {{has [@m::@k, array<i32: 0, 4>] in sparse_gpu.variants, which is not a kernel with one of the op's families and its shape; generate the kernels again}}
  sparse_gpu.spmv %a, %x, %y {sparse_gpu.variants = [[@m::@k, array<i32: 0, 4>]]} : !A, !V, !V
  return
}

// -----

!A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
!V = !sparse_gpu.dn_vec<?xf32>
func.func @family_of_another_op(%a: !A, %x: !V, %y: !V) {
  // expected-error @+1 {{not a kernel with one of the op's families}}
  sparse_gpu.spmv %a, %x, %y {sparse_gpu.variants = [[@m::@k, "spmm.rows", array<i32: 4, 1, 1, 4, 256, 1, 4, 0, 128, 0, 0>]]} : !A, !V, !V
  return
}

// -----

!A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
!V = !sparse_gpu.dn_vec<?xf32>
func.func @short_shape(%a: !A, %x: !V, %y: !V) {
  // expected-error @+1 {{not a kernel with one of the op's families}}
  sparse_gpu.spmv %a, %x, %y {sparse_gpu.variants = [[@m::@k, "spmv.rows", array<i32: 4, 1>]]} : !A, !V, !V
  return
}

// -----

module attributes {gpu.container_module} {
  gpu.binary @own [#gpu.object<#nvvm.target, "">]
  func.func @narrow_stream(%n: index, %stream: i32) {
    // expected-error @+1 {{needs its stream as a !llvm.ptr, an i64 or an index, not as 'i32'}}
    gpu.launch_func <%stream : i32> @own::@kernel blocks in (%n, %n, %n) threads in (%n, %n, %n)
    return
  }
}

// -----

!Map = !nvgpu.tensormap.descriptor<tensor = memref<8x32xf32, 3>, swizzle = none, l2promo = none, oob = zero, interleave = none>
func.func @tiles_of_bits(%m: memref<*xi1>, %n: index) {
  // expected-error @+1 {{needs integers or floats of 8, 16, 32 or 64 bits}}
  %map = nvgpu.tma.create.descriptor %m box[%n, %n] : memref<*xi1> -> !Map
  return
}
