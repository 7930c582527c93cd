// What the programs of this folder share.
//
//   A = [1 0 2]    B = [1 2]
//       [0 3 0]        [3 4]
//                      [5 6]

!Sparse = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
!Dense = !sparse_gpu.dn_mat<?x?xf32>
!Vector = !sparse_gpu.dn_vec<?xf32>
!Matrix = memref<?x?xf32>

memref.global "private" constant @offsets : memref<3xi32> = dense<[0, 3, 4]>
// Row 0 is unsorted, and has its 2 in two parts.
memref.global "private" constant @columns : memref<4xi32> = dense<[2, 0, 2, 1]>
memref.global "private" @values : memref<4xf32> = dense<[1.5, 1.0, 0.5, 3.0]>
memref.global "private" constant @b_values : memref<3x2xf32> = dense<[[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]>

func.func private @a() -> !Sparse {
  %rows = arith.constant 2 : index
  %cols = arith.constant 3 : index
  %offsets = memref.get_global @offsets : memref<3xi32>
  %columns = memref.get_global @columns : memref<4xi32>
  %values = memref.get_global @values : memref<4xf32>
  %a = sparse_gpu.create_csr %rows, %cols, %offsets, %columns, %values : memref<3xi32>, memref<4xi32>, memref<4xf32> -> !Sparse
  return %a : !Sparse
}

func.func private @b() -> !Dense {
  %values = memref.get_global @b_values : memref<3x2xf32>
  %b = sparse_gpu.create_dn_mat %values : memref<3x2xf32> -> !Dense
  return %b : !Dense
}

func.func private @filled(%rows: index, %cols: index, %value: f32) -> (!Matrix, !Dense) {
  %m = memref.alloc(%rows, %cols) : !Matrix
  linalg.fill ins(%value : f32) outs(%m : !Matrix)
  %d = sparse_gpu.create_dn_mat %m : !Matrix -> !Dense
  return %m, %d : !Matrix, !Dense
}

func.func private @printMemrefF32(memref<*xf32>) attributes {llvm.emit_c_interface}

func.func private @print(%m: !Matrix) {
  %unranked = memref.cast %m : !Matrix to memref<*xf32>
  call @printMemrefF32(%unranked) : (memref<*xf32>) -> ()
  return
}

// Prints the number of entries, and then the product with the identity.
func.func private @print_sparse(%s: !Sparse) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %rows, %cols, %entries = sparse_gpu.spmat_get_size %s : !Sparse
  vector.print %entries : index
  %identity:2 = call @filled(%cols, %cols, %zero) : (index, index, f32) -> (!Matrix, !Dense)
  scf.for %i = %c0 to %cols step %c1 {
    memref.store %one, %identity#0[%i, %i] : !Matrix
  }
  %out:2 = call @filled(%rows, %cols, %zero) : (index, index, f32) -> (!Matrix, !Dense)
  sparse_gpu.spmm %s, %identity#1, %out#1 : !Sparse, !Dense, !Dense
  call @print(%out#0) : (!Matrix) -> ()
  return
}
