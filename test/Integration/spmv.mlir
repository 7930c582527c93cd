// RUN: %{host} %s | %{run} | FileCheck %s

!Z = complex<f64>
!A = !sparse_gpu.sp_mat<1x2xcomplex<f64>, csr, index>
!X = !sparse_gpu.dn_vec<1xcomplex<f64>>
!Y = !sparse_gpu.dn_vec<2xcomplex<f64>>

// A = [0 1+2i] and x = [3+4i].
memref.global "private" constant @offsets : memref<2xindex> = dense<[0, 1]>
memref.global "private" constant @columns : memref<1xindex> = dense<1>
memref.global "private" constant @values : memref<1xcomplex<f64>> = dense<(1.0, 2.0)>
memref.global "private" constant @x : memref<1xcomplex<f64>> = dense<(3.0, 4.0)>

func.func private @print_last(%y: memref<2xcomplex<f64>>) {
  %c1 = arith.constant 1 : index
  %z = memref.load %y[%c1] : memref<2xcomplex<f64>>
  %re = complex.re %z : !Z
  %im = complex.im %z : !Z
  vector.print %re : f64
  vector.print %im : f64
  return
}

func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %i = complex.constant [0.0, 1.0] : !Z
  %offsets = memref.get_global @offsets : memref<2xindex>
  %columns = memref.get_global @columns : memref<1xindex>
  %values = memref.get_global @values : memref<1xcomplex<f64>>
  %in = memref.get_global @x : memref<1xcomplex<f64>>
  %out = memref.alloca() : memref<2xcomplex<f64>>
  %a = sparse_gpu.create_csr %c1, %c2, %offsets, %columns, %values : memref<2xindex>, memref<1xindex>, memref<1xcomplex<f64>> -> !A
  %x = sparse_gpu.create_dn_vec %in : memref<1xcomplex<f64>> -> !X
  %y = sparse_gpu.create_dn_vec %out : memref<2xcomplex<f64>> -> !Y

  // (1+2i)(3+4i)
  // CHECK: {{^-5$}}
  // CHECK-NEXT: {{^10$}}
  sparse_gpu.spmv %a<transpose>, %x, %y : !A, !X, !Y
  call @print_last(%out) : (memref<2xcomplex<f64>>) -> ()

  // i(1-2i)(3+4i) + i(-5+10i)
  // CHECK-NEXT: {{^-8$}}
  // CHECK-NEXT: {{^6$}}
  sparse_gpu.spmv %a<conjugate_transpose>, %x, %y alpha(%i) beta(%i) : !A, !X, !Y
  call @print_last(%out) : (memref<2xcomplex<f64>>) -> ()
  return
}
