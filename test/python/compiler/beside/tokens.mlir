// y += A·x three times, through upstream's sparse ops, and then z = A·y through ours. The
// allocations, copies and waits are left to upstream's lowering.

!I = memref<3xi32>
!F = memref<3xf32>
!X = memref<2xf32>
!A = !sparse_gpu.sp_mat<2x2xf32, csr, i32>
!V = !sparse_gpu.dn_vec<2xf32>
memref.global "private" constant @offsets : !I = dense<[0, 2, 3]>
memref.global "private" constant @columns : !I = dense<[0, 1, 1]>
memref.global "private" constant @values : !F = dense<[1.0, 2.0, 3.0]>
memref.global "private" constant @x : !X = dense<[10.0, 100.0]>
func.func private @show(f32)

func.func private @multiply(%a: !A, %from: !X, %to: !X) {
  %x = sparse_gpu.create_dn_vec %from : !X -> !V
  %y = sparse_gpu.create_dn_vec %to : !X -> !V
  sparse_gpu.spmv %a, %x, %y : !A, !V, !V
  sparse_gpu.destroy_dn_vec %x : !V
  sparse_gpu.destroy_dn_vec %y : !V
  return
}

func.func @theirs() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %host_offsets = memref.get_global @offsets : !I
  %host_columns = memref.get_global @columns : !I
  %host_values = memref.get_global @values : !F
  %host_x = memref.get_global @x : !X
  %host_z = memref.alloca() : !X
  %t0 = gpu.wait async
  %offsets, %t1 = gpu.alloc async [%t0] () : !I
  %columns, %t2 = gpu.alloc async [%t1] () : !I
  %values, %t3 = gpu.alloc async [%t2] () : !F
  %x, %t4 = gpu.alloc async [%t3] () : !X
  %y, %t5 = gpu.alloc async [%t4] () : !X
  %t6 = gpu.memcpy async [%t5] %offsets, %host_offsets : !I, !I
  %t7 = gpu.memcpy async [%t6] %columns, %host_columns : !I, !I
  %t8 = gpu.memcpy async [%t7] %values, %host_values : !F, !F
  %t9 = gpu.memcpy async [%t8] %x, %host_x : !X, !X
  %t10 = gpu.memcpy async [%t9] %y, %x : !X, !X
  %a, %t11 = gpu.create_csr async [%t10] %c2, %c2, %c3, %offsets, %columns, %values : !I, !I, !F
  %in, %t12 = gpu.create_dn_tensor async [%t11] %x, %c2 : index into !X
  %out, %t13 = gpu.create_dn_tensor async [%t12] %y, %c2 : index into !X
  gpu.wait [%t13]
  scf.for %i = %c0 to %c3 step %c1 {
    %start = gpu.wait async
    %done = gpu.spmv async [%start] %a, %in, %out, %x : !X into f32
    gpu.wait [%done]
  }
  %u0 = gpu.wait async
  %u1 = gpu.destroy_sp_mat async [%u0] %a
  %u2 = gpu.destroy_dn_tensor async [%u1] %in
  %u3 = gpu.destroy_dn_tensor async [%u2] %out
  gpu.wait [%u3]

  %ours = sparse_gpu.create_csr %c2, %c2, %offsets, %columns, %values : !I, !I, !F -> !A
  call @multiply(%ours, %y, %x) : (!A, !X, !X) -> ()
  sparse_gpu.destroy_sp_mat %ours : !A

  %v0 = gpu.wait async
  %v1 = gpu.memcpy async [%v0] %host_z, %x : !X, !X
  gpu.wait [%v1]
  scf.for %i = %c0 to %c2 step %c1 {
    %element = memref.load %host_z[%i] : !X
    func.call @show(%element) : (f32) -> ()
  }
  return
}
