// RUN: sparse-gpu-opt %s --sparse-gpu-freeze | FileCheck %s

!A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
!Coo = !sparse_gpu.sp_mat<?x?xf32, coo, i32>
!V = !sparse_gpu.dn_vec<?xf32>

// CHECK-LABEL: @around_the_nest
// CHECK-NEXT: %[[F:.*]] = sparse_gpu.freeze %arg0
// CHECK-NEXT: scf.for
// CHECK-NEXT: sparse_gpu.spmv %arg0,
// CHECK: sparse_gpu.spmv %[[F]]<transpose>
// CHECK: sparse_gpu.spmv %[[F]]<transpose>
// CHECK: sparse_gpu.destroy_sp_mat %[[F]]
// CHECK-NEXT: return
func.func @around_the_nest(%a: !A, %x: !V, %y: !V, %n: index, %c: i1) {
  scf.for %i = %n to %n step %n {
    sparse_gpu.spmv %a, %y, %x : !A, !V, !V
    scf.if %c {
      scf.for %j = %n to %n step %n {
        sparse_gpu.spmv %a<transpose>, %x, %y : !A, !V, !V
      }
    }
    sparse_gpu.spmv %a<transpose>, %x, %y : !A, !V, !V
  }
  return
}

// CHECK-LABEL: @inside_the_loop_that_writes
// CHECK: scf.for
// CHECK-NEXT: linalg.fill
// CHECK-NEXT: = sparse_gpu.freeze
// CHECK-NEXT: scf.for
func.func @inside_the_loop_that_writes(%a: !Coo, %x: !V, %y: !V, %n: index, %s: f32) {
  %values = sparse_gpu.get_values %a : !Coo -> memref<?xf32>
  scf.for %i = %n to %n step %n {
    linalg.fill ins(%s : f32) outs(%values : memref<?xf32>)
    scf.for %j = %n to %n step %n {
      sparse_gpu.spmv %a, %x, %y : !Coo, !V, !V
    }
  }
  return
}

func.func private @unknown(!A)

// CHECK-LABEL: @changing
// CHECK-NOT: freeze
func.func @changing(%a: !A, %x: !V, %y: !V, %n: index, %values: memref<?xf32>) {
  scf.for %i = %n to %n step %n {
    sparse_gpu.spmv %a<transpose>, %x, %y : !A, !V, !V
    func.call @unknown(%a) : (!A) -> ()
  }
  scf.for %i = %n to %n step %n {
    sparse_gpu.spmv %a<transpose>, %x, %y : !A, !V, !V
    sparse_gpu.row_softmax %a : !A
  }
  scf.for %i = %n to %n step %n {
    %b = sparse_gpu.clone %a : !A
    sparse_gpu.spmv %b<transpose>, %x, %y : !A, !V, !V
    sparse_gpu.destroy_sp_mat %b : !A
  }
  return
}
