module {
  module {
    func.func @arrays(%arg0: memref<?xindex>, %arg1: tensor<8xindex>, %arg2: index) -> tensor<8xindex> {
      sparse_gpu.prefix_sum_in_place %arg0 : memref<?xindex>
      sparse_gpu.sort_by_key_in_place %arg0 by %arg0 below %arg2 : memref<?xindex>, memref<?xindex>
      %0 = sparse_gpu.prefix_sum %arg1 : tensor<8xindex>
      %1 = sparse_gpu.sort_by_key %0 by %arg1 below %arg2 : tensor<8xindex>, tensor<8xindex>
      return %1 : tensor<8xindex>
    }
  }
  module {
    func.func @attention(%arg0: !sparse_gpu.sp_mat<?x?xf32, coo, i64>, %arg1: !sparse_gpu.dn_mat<?x64xf16>, %arg2: !sparse_gpu.dn_mat<?x?xf32>, %arg3: f32) {
      %result = sparse_gpu.clone %arg0 : !sparse_gpu.sp_mat<?x?xf32, coo, i64>
      %0 = sparse_gpu.row_softmax async %result : !sparse_gpu.sp_mat<?x?xf32, coo, i64>
      sparse_gpu.attention %arg0, %arg1, %arg1, %arg1, %arg2 : !sparse_gpu.sp_mat<?x?xf32, coo, i64>, !sparse_gpu.dn_mat<?x64xf16>, !sparse_gpu.dn_mat<?x64xf16>, !sparse_gpu.dn_mat<?x64xf16>, !sparse_gpu.dn_mat<?x?xf32>
      %1 = sparse_gpu.attention async [%0] %result, %arg1, %arg1, %arg1, %arg2 scale(%arg3) {deterministic, kernel = "rows"} : !sparse_gpu.sp_mat<?x?xf32, coo, i64>, !sparse_gpu.dn_mat<?x64xf16>, !sparse_gpu.dn_mat<?x64xf16>, !sparse_gpu.dn_mat<?x64xf16>, !sparse_gpu.dn_mat<?x?xf32>
      return
    }
  }
  module {
    func.func @map(%arg0: !sparse_gpu.sp_mat<?x8xf32, csr, i32>, %arg1: !sparse_gpu.sp_mat<4x?xf16, coo, i64>) -> !sparse_gpu.sp_mat<?x8xf16, csr, i32> {
      %0 = sparse_gpu.map_entries %arg0 with(%arg1 : !sparse_gpu.sp_mat<4x?xf16, coo, i64>) {asStored} : !sparse_gpu.sp_mat<?x8xf32, csr, i32> -> !sparse_gpu.sp_mat<?x8xf16, csr, i32> {
      ^bb0(%arg2: index, %arg3: index, %arg4: f32, %arg5: f16, %arg6: i1):
        sparse_gpu.yield_entry %arg5 if %arg6 : f16
      }
      return %0 : !sparse_gpu.sp_mat<?x8xf16, csr, i32>
    }
    func.func @parts(%arg0: !sparse_gpu.sp_mat<?x8xf32, csr, i32>, %arg1: memref<?xi8>, %arg2: memref<?xindex>) -> !sparse_gpu.sp_mat<?x8xf16, csr, i32> {
      %result = sparse_gpu.normalize %arg0 {asStored} : !sparse_gpu.sp_mat<?x8xf32, csr, i32>
      %result_0 = sparse_gpu.filter %result by %arg1 : !sparse_gpu.sp_mat<?x8xf32, csr, i32>, memref<?xi8>
      %result_1 = sparse_gpu.gather_rows %result_0[%arg2] : !sparse_gpu.sp_mat<?x8xf32, csr, i32>, memref<?xindex> -> !sparse_gpu.sp_mat<?x8xf32, csr, i32>
      %result_2 = sparse_gpu.empty_like %result_1 : !sparse_gpu.sp_mat<?x8xf32, csr, i32> -> !sparse_gpu.sp_mat<?x8xf16, csr, i32>
      return %result_2 : !sparse_gpu.sp_mat<?x8xf16, csr, i32>
    }
    func.func @rows(%arg0: !sparse_gpu.sp_mat<?x8xf32, csr, i32>, %arg1: !sparse_gpu.dn_vec<8xf16>) {
      %result = sparse_gpu.row_shares %arg0 : !sparse_gpu.sp_mat<?x8xf32, csr, i32> -> !sparse_gpu.sp_mat<?x8xf16, csr, i32>
      sparse_gpu.sum_rows %result<transpose>, %arg1 : !sparse_gpu.sp_mat<?x8xf16, csr, i32>, !sparse_gpu.dn_vec<8xf16>
      %words, %runs = sparse_gpu.get_landmarks %arg0 : !sparse_gpu.sp_mat<?x8xf32, csr, i32> -> memref<?xi32>
      return
    }
  }
  module {
    func.func @formats(%arg0: !gpu.async.token, %arg1: index, %arg2: memref<?xi32>, %arg3: memref<?xf32>, %arg4: memref<3x?xf32>) {
      %spmat = sparse_gpu.create_csc %arg1, %arg1, %arg2, %arg2, %arg3 {indexBase = 1 : i32} : memref<?xi32>, memref<?xi32>, memref<?xf32> -> !sparse_gpu.sp_mat<?x?xf32, csc, i64>
      %spmat_0, %asyncToken = sparse_gpu.create_coo async [%arg0] %arg1, %arg1, %arg2, %arg2, %arg4 : memref<?xi32>, memref<?xi32>, memref<3x?xf32> -> !sparse_gpu.sp_mat<?x?xf32, coo, i32>
      %spmat_1 = sparse_gpu.create_bsr %arg1, %arg1, %arg1, %arg1, %arg2, %arg2, %arg3 : memref<?xi32>, memref<?xi32>, memref<?xf32> -> !sparse_gpu.sp_mat<?x?xf32, bsr<2x4>, i32>
      %spmat_2 = sparse_gpu.create_blocked_ell %arg1, %arg1, %arg1, %arg2, %arg3 : memref<?xi32>, memref<?xf32> -> !sparse_gpu.sp_mat<?x?xf32, blocked_ell<?x?>, i32>
      %outer, %inner = sparse_gpu.spmat_get_indices %spmat_1 : !sparse_gpu.sp_mat<?x?xf32, bsr<2x4>, i32> -> memref<?xi32>
      sparse_gpu.validate %spmat_0 {canonical} : !sparse_gpu.sp_mat<?x?xf32, coo, i32>
      %descriptor = sparse_gpu.create_ordered_dn_mat %arg1, %arg1, %arg1, %arg3 order<column_major> : memref<?xf32> -> !sparse_gpu.dn_mat<?x?xf32>
      %rows, %cols, %ld, %rowMajor, %asyncToken_3 = sparse_gpu.dn_mat_get_info async [%asyncToken] %descriptor : !sparse_gpu.dn_mat<?x?xf32>
      sparse_gpu.set_strided_batch %descriptor, %arg1, %arg1 : !sparse_gpu.dn_mat<?x?xf32>
      %count, %stride = sparse_gpu.get_strided_batch %spmat_0 : !sparse_gpu.sp_mat<?x?xf32, coo, i32>
      %values = sparse_gpu.get_values %descriptor : !sparse_gpu.dn_mat<?x?xf32> -> memref<?x?x?xf32, strided<[?, ?, ?]>>
      sparse_gpu.set_values %spmat_2, %arg3 : !sparse_gpu.sp_mat<?x?xf32, blocked_ell<?x?>, i32>, memref<?xf32>
      %0 = sparse_gpu.cast %spmat : !sparse_gpu.sp_mat<?x?xf32, csc, i64> to !sparse_gpu.any_sp_mat
      %1 = sparse_gpu.cast %descriptor : !sparse_gpu.dn_mat<?x?xf32> to !sparse_gpu.any_dense
      %raw = sparse_gpu.get_raw %descriptor : !sparse_gpu.dn_mat<?x?xf32>
      %descriptor_4 = sparse_gpu.from_raw %raw {borrowed} : !sparse_gpu.dn_mat<?x?xf32>
      %raw_5, %asyncToken_6 = sparse_gpu.release async [%asyncToken_3] %spmat_1 : !sparse_gpu.sp_mat<?x?xf32, bsr<2x4>, i32>
      return
    }
    func.func @conversions(%arg0: !sparse_gpu.sp_mat<?x?xf32, csr, i32>, %arg1: !sparse_gpu.dn_mat<?x?xf32>, %arg2: f32) {
      %result, %asyncToken = sparse_gpu.convert async %arg0 : !sparse_gpu.sp_mat<?x?xf32, csr, i32> -> !sparse_gpu.sp_mat<?x?xf32, bsr<2x4>, i32>
      %result_0 = sparse_gpu.transpose %arg0 {conjugate} : !sparse_gpu.sp_mat<?x?xf32, csr, i32> -> !sparse_gpu.sp_mat<?x?xf32, csc, i64>
      %result_1 = sparse_gpu.sort %arg0 {sumDuplicates} : !sparse_gpu.sp_mat<?x?xf32, csr, i32> -> !sparse_gpu.sp_mat<?x?xf32, csr, i32>
      %result_2 = sparse_gpu.clone %arg0 : !sparse_gpu.sp_mat<?x?xf32, csr, i32>
      %result_3 = sparse_gpu.freeze %arg0 : !sparse_gpu.sp_mat<?x?xf32, csr, i32>
      %result_4 = sparse_gpu.convert_values %arg0 : !sparse_gpu.sp_mat<?x?xf32, csr, i32> -> !sparse_gpu.sp_mat<?x?xf16, csr, i32>
      %result_5 = sparse_gpu.from_dense %arg1 : !sparse_gpu.dn_mat<?x?xf32> -> !sparse_gpu.sp_mat<?x?xf32, coo, i32>
      sparse_gpu.to_dense %arg0<transpose>, %arg1 : !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_mat<?x?xf32>
      %result_6 = sparse_gpu.add %arg0, %result_5<transpose> beta(%arg2) : !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.sp_mat<?x?xf32, coo, i32> -> !sparse_gpu.sp_mat<?x?xf32, csc, i64>
      %spmatC = sparse_gpu.spgemm %arg0, %arg0 alpha(%arg2) plus(%result_5 : !sparse_gpu.sp_mat<?x?xf32, coo, i32>) beta(%arg2) : !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32> -> !sparse_gpu.sp_mat<?x?xf32, csr, i32>
      return
    }
    func.func @solves(%arg0: !sparse_gpu.sp_mat<?x?xf32, csr, i32>, %arg1: !sparse_gpu.dn_mat<?x?xf32>, %arg2: !sparse_gpu.dn_mat<?x?xf32>, %arg3: !sparse_gpu.dn_vec<?xf32>, %arg4: f32) {
      sparse_gpu.spsm %arg0<transpose>, %arg1<transpose>, %arg2 triangle<upper> alpha(%arg4) {unitDiagonal} : !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.dn_mat<?x?xf32>
      %0 = sparse_gpu.spsv async %arg0, %arg3, %arg3 triangle<lower> : !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_vec<?xf32>, !sparse_gpu.dn_vec<?xf32>
      return
    }
    func.func @workspaces(%arg0: !sparse_gpu.sp_mat<?x?xf32, csr, i32>, %arg1: !sparse_gpu.dn_mat<?x?xf32>, %arg2: !sparse_gpu.dn_mat<?x?xf32>, %arg3: !sparse_gpu.dn_vec<?xf32>, %arg4: !sparse_gpu.dn_vec<?xf32>, %arg5: f32, %arg6: memref<?xi8>) {
      %bufferSz, %asyncToken = sparse_gpu.spmm_buffer_size async %arg0, %arg1<transpose>, %arg2 beta(%arg5) : !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.dn_mat<?x?xf32>
      %bufferSz_0 = sparse_gpu.spmv_buffer_size %arg0, %arg3, %arg4 : !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_vec<?xf32>, !sparse_gpu.dn_vec<?xf32>
      %bufferSz_1 = sparse_gpu.sddmm_buffer_size %arg1, %arg2, %arg0 alpha(%arg5) : !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32>
      sparse_gpu.spmm_preprocess %arg0, %arg1, %arg2 beta(%arg5) workspace(%arg6 : memref<?xi8>) : !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.dn_mat<?x?xf32>
      sparse_gpu.spmv_preprocess %arg0, %arg3, %arg4 : !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_vec<?xf32>, !sparse_gpu.dn_vec<?xf32>
      sparse_gpu.sddmm_preprocess %arg1, %arg2, %arg0 workspace(%arg6 : memref<?xi8>) : !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32>
      sparse_gpu.spmm %arg0, %arg1, %arg2 workspace(%arg6 : memref<?xi8>) {accumulate} : !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.dn_mat<?x?xf32>
      return
    }
  }
  module {
    func.func @fusion(%arg0: !sparse_gpu.sp_mat<8x8xf32, csr, i32>, %arg1: !sparse_gpu.dn_vec<8xf32>, %arg2: !sparse_gpu.dn_vec<8xf32>, %arg3: tensor<8x8xf32>, %arg4: f32) -> (tensor<8x8xf32>, !sparse_gpu.sp_mat<8x8xf32, csr, i32>) {
      sparse_gpu.spmv %arg0, %arg1, %arg2 {accumulate, reduce = #sparse_gpu.reduce<min>} : !sparse_gpu.sp_mat<8x8xf32, csr, i32>, !sparse_gpu.dn_vec<8xf32>, !sparse_gpu.dn_vec<8xf32> multiply {
      ^bb0(%arg5: f32, %arg6: f32):
        %4 = arith.addf %arg5, %arg6 : f32
        sparse_gpu.yield %4 : f32
      } epilogue ins(%arg4 : f32) maps [affine_map<(d0) -> ()>] {
      ^bb0(%arg5: f32, %arg6: f32):
        %4 = arith.minimumf %arg5, %arg6 : f32
        sparse_gpu.yield %4 : f32
      }
      %0 = sparse_gpu.from_tensor %arg3 : tensor<8x8xf32> -> !sparse_gpu.sp_mat<8x8xf32, csr, i32>
      %1 = sparse_gpu.sampled_matmul %arg3, %arg3<transpose>, %0 alpha(%arg4) : tensor<8x8xf32>, tensor<8x8xf32>, !sparse_gpu.sp_mat<8x8xf32, csr, i32>
      %2 = sparse_gpu.to_tensor %1 : !sparse_gpu.sp_mat<8x8xf32, csr, i32> -> tensor<8x8xf32>
      %3 = sparse_gpu.matmul %arg0<transpose>, %arg3, %2<transpose> {accumulate} : !sparse_gpu.sp_mat<8x8xf32, csr, i32>, tensor<8x8xf32>, tensor<8x8xf32>
      return %3, %1 : tensor<8x8xf32>, !sparse_gpu.sp_mat<8x8xf32, csr, i32>
    }
  }
  module {
    func.func @gemm(%arg0: !sparse_gpu.dn_mat<?x8xf16>, %arg1: !sparse_gpu.dn_mat<?x8xf16>, %arg2: !sparse_gpu.dn_mat<?x8xf16>, %arg3: f32, %arg4: !gpu.async.token) {
      sparse_gpu.gemm %arg0, %arg1, %arg2 : !sparse_gpu.dn_mat<?x8xf16>, !sparse_gpu.dn_mat<?x8xf16>, !sparse_gpu.dn_mat<?x8xf16>
      sparse_gpu.gemm %arg0<transpose>, %arg0, %arg2 {accumulate} : !sparse_gpu.dn_mat<?x8xf16>, !sparse_gpu.dn_mat<?x8xf16>, !sparse_gpu.dn_mat<?x8xf16>
      %0 = sparse_gpu.gemm async [%arg4] %arg0, %arg1<conjugate_transpose>, %arg2 alpha(%arg3) beta(%arg3) : !sparse_gpu.dn_mat<?x8xf16>, !sparse_gpu.dn_mat<?x8xf16>, !sparse_gpu.dn_mat<?x8xf16>
      return
    }
  }
  module {
    func.func @attention(%arg0: !sparse_gpu.sp_mat<?x?xf32, csr, i32>, %arg1: memref<?x4x4xf16>, %arg2: memref<?x4x4xf16>, %arg3: memref<?x4xf32>, %arg4: f64, %arg5: memref<1xi64>) {
      sparse_gpu.scored_attention %arg0, %arg1, %arg1, %arg1, %arg2 weights(%arg3 : memref<?x4xf32>) scale(%arg4) : !sparse_gpu.sp_mat<?x?xf32, csr, i32>, memref<?x4x4xf16>, memref<?x4x4xf16>, memref<?x4x4xf16>, memref<?x4x4xf16> term {
      ^bb0(%arg6: f32, %arg7: f32, %arg8: f32):
        sparse_gpu.yield %arg7 : f32
      }
      sparse_gpu.scored_attention_grad %arg0, %arg1, %arg1, %arg1, %arg1, %arg2, %arg2, %arg2 bias(%arg3 : memref<?x4xf32>) dropout(%arg4) seed(%arg5 : memref<1xi64>) weights_grad(%arg2 : memref<?x4x4xf16>) bias_grad(%arg3 : memref<?x4xf32>) {kernel = "rows"} : !sparse_gpu.sp_mat<?x?xf32, csr, i32>, memref<?x4x4xf16>, memref<?x4x4xf16>, memref<?x4x4xf16>, memref<?x4x4xf16>, memref<?x4x4xf16>, memref<?x4x4xf16>, memref<?x4x4xf16> score {
      ^bb0(%arg6: f32, %arg7: f32, %arg8: index, %arg9: index, %arg10: index):
        sparse_gpu.yield %arg7 : f32
      }
      return
    }
    func.func @extremum(%arg0: !sparse_gpu.sp_mat<?x?xf32, csr, i32>, %arg1: memref<?x3xf32>, %arg2: memref<?x3xf32>, %arg3: memref<?xf32>, %arg4: index, %arg5: i1, %arg6: i64) {
      sparse_gpu.extremum_grad %arg0, %arg1, %arg1, %arg2 a_grad(%arg3 : memref<?xf32>) {reduce = #sparse_gpu.reduce<min>} : !sparse_gpu.sp_mat<?x?xf32, csr, i32>, memref<?x3xf32>, memref<?x3xf32>, memref<?x3xf32>
      sparse_gpu.fold_rows %arg0<transpose>, %arg4, %arg5(%arg6, %arg6) : !sparse_gpu.sp_mat<?x?xf32, csr, i32>
      return
    }
    func.func @aggregate(%arg0: memref<2x?xi32>, %arg1: !sparse_gpu.dn_mat<?x8xbf16>, %arg2: !sparse_gpu.dn_mat<?x8xbf16>) {
      sparse_gpu.aggregate %arg0, %arg1, %arg2 {mean, reversed, transposed} : memref<2x?xi32>, !sparse_gpu.dn_mat<?x8xbf16>, !sparse_gpu.dn_mat<?x8xbf16>
      return
    }
  }
  module {
    func.func @loops(%arg0: !sparse_gpu.sp_mat<?x?xf32, csr, i32>, %arg1: !sparse_gpu.dn_vec<?xf32>, %arg2: !sparse_gpu.dn_vec<?xf32>, %arg3: memref<?xf32>, %arg4: memref<8xf64>, %arg5: index, %arg6: memref<i32>, %arg7: i32) {
      sparse_gpu.replay times %arg5 {
        sparse_gpu.spmv_dot %arg0<transpose>, %arg1, %arg2 dot(%arg3 : memref<?xf32>) into(%arg4 : memref<8xf64>) {accumulate} : !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_vec<?xf32>, !sparse_gpu.dn_vec<?xf32>
      }
      sparse_gpu.replay while %arg6 : memref<i32> {
        gpu.memset  %arg6, %arg7 : memref<i32>, i32
      }
      return
    }
  }
  module {
    func.func @rules(%arg0: memref<?x4x?x64xbf16>, %arg1: memref<?x4x?x64xbf16>, %arg2: memref<?x4x?xf32>, %arg3: index, %arg4: memref<1x?xi32>, %arg5: f64) {
      sparse_gpu.masked_attention %arg0, %arg0, %arg0, %arg1, %arg2 before(%arg3) after(%arg3) query_ids(%arg4 : memref<1x?xi32>) key_ids(%arg4 : memref<1x?xi32>) scale(%arg5) : memref<?x4x?x64xbf16>, memref<?x4x?x64xbf16>, memref<?x4x?x64xbf16>, memref<?x4x?x64xbf16>, memref<?x4x?xf32> score {
      ^bb0(%arg6: f32, %arg7: f32, %arg8: index, %arg9: index, %arg10: index, %arg11: index):
        sparse_gpu.yield %arg6 : f32
      }
      return
    }
    func.func @tiles(%arg0: !sparse_gpu.sp_mat<?x?xf32, coo, i64>, %arg1: memref<?x4x?x64xbf16>, %arg2: memref<?x4x?x64xbf16>, %arg3: memref<?x4x?xf32>, %arg4: memref<1x1x?x?xi32>, %arg5: memref<?x64xi64>, %arg6: memref<?xi32>) {
      %numBitmaps, %numIndices, %numEntries, %asyncToken = sparse_gpu.tile_mask async %arg0 into %arg4, %arg5, %arg6, %arg6 : !sparse_gpu.sp_mat<?x?xf32, coo, i64>, memref<1x1x?x?xi32>, memref<?x64xi64>, memref<?xi32>, memref<?xi32>
      %0 = sparse_gpu.masked_attention_grad async [%asyncToken] %arg1, %arg1, %arg1, %arg1, %arg3, %arg1, %arg2, %arg2, %arg2 tiles(%arg4 : memref<1x1x?x?xi32>) bitmaps(%arg5 : memref<?x64xi64>) offsets(%arg6 : memref<?xi32>) indices(%arg6 : memref<?xi32>) {kernel = "mma"} : memref<?x4x?x64xbf16>, memref<?x4x?x64xbf16>, memref<?x4x?x64xbf16>, memref<?x4x?x64xbf16>, memref<?x4x?xf32>, memref<?x4x?x64xbf16>, memref<?x4x?x64xbf16>, memref<?x4x?x64xbf16>, memref<?x4x?x64xbf16>
      return
    }
  }
  module {
    func.func @scratch(%arg0: index) {
      %0 = sparse_gpu.alloc_scratch() : memref<i8>
      %1 = sparse_gpu.alloc_scratch(%arg0) : memref<?x4xf32>
      sparse_gpu.free_scratch %1 : memref<?x4xf32>
      sparse_gpu.free_scratch %0 onward : memref<i8>
      return
    }
  }
  module {
    func.func @factors(%arg0: !sparse_gpu.sp_mat<?x?xf64, csr, i32>, %arg1: memref<?xi64>) -> (!sparse_gpu.sp_mat<?x?xf64, csr, i32>, !sparse_gpu.sp_mat<?x?xf64, csr, i32>) {
      sparse_gpu.multicolor %arg0, %arg1 : !sparse_gpu.sp_mat<?x?xf64, csr, i32>, memref<?xi64>
      %result = sparse_gpu.ilu0 %arg0 : !sparse_gpu.sp_mat<?x?xf64, csr, i32>
      %result_0 = sparse_gpu.ic0 %arg0 : !sparse_gpu.sp_mat<?x?xf64, csr, i32>
      return %result, %result_0 : !sparse_gpu.sp_mat<?x?xf64, csr, i32>, !sparse_gpu.sp_mat<?x?xf64, csr, i32>
    }
    func.func @options(%arg0: !sparse_gpu.sp_mat<?x?xf64, csr, i32>, %arg1: !sparse_gpu.dn_vec<?xf64>) {
      sparse_gpu.spsv %arg0, %arg1, %arg1 triangle<lower> {checkPivots, deterministic, kernel = "levels"} : !sparse_gpu.sp_mat<?x?xf64, csr, i32>, !sparse_gpu.dn_vec<?xf64>, !sparse_gpu.dn_vec<?xf64>
      return
    }
  }
  module {
    func.func private @attributes() attributes {a = #sparse_gpu.mma_config<>, b = #sparse_gpu.mma_config<m = 64, k = 32>, c = #sparse_gpu.mma_config<component_type = i8, result_component_type = i32, m = 16, n = 8, k = 64>}
    func.func private @types(!sparse_gpu.packed<?x8xf8E5M2>, !sparse_gpu.packed<2x?x3x8xi8, batch = 1, contracting = 2>)
    func.func @tensors(%arg0: tensor<4x8xf16>, %arg1: tensor<8xf16>, %arg2: tensor<4xf32>, %arg3: f32) {
      %0 = sparse_gpu.prune %arg0 {dimension = 1 : i64} : tensor<4x8xf16>
      %values, %meta = sparse_gpu.compress %0 {dimension = 1 : i64} : tensor<4x8xf16> -> tensor<4x4xf16>, tensor<4x1xi16>
      %1 = sparse_gpu.decompress %values, %meta {dimension = 1 : i64} : tensor<4x4xf16>, tensor<4x1xi16> -> tensor<4x8xf16>
      %2 = sparse_gpu.dot %values, %arg1, %meta, %arg2 contracting_dims = [1] x [0] {sparsity = #sparse_gpu.sparsity<type = structured_n_m, index = 0, dimension = 1, n = 2, m = 4>} : (tensor<4x4xf16>, tensor<8xf16>, tensor<4x1xi16>, tensor<4xf32>) -> tensor<4xf32> epilogue ins(%arg3, %arg2 : f32, tensor<4xf32>) maps [affine_map<(d0) -> ()>, affine_map<(d0) -> (d0)>] {
      ^bb0(%arg4: f32, %arg5: f32, %arg6: f32):
        %3 = math.fma %arg4, %arg5, %arg6 : f32
        sparse_gpu.yield %3 : f32
      }
      return
    }
    func.func @memrefs(%arg0: memref<4x8xi8>, %arg1: memref<4x4xi8>, %arg2: memref<4x1xi16>, %arg3: memref<8xi8>, %arg4: memref<4xi32>) {
      %0 = sparse_gpu.prune_into async %arg0, %arg0 {dimension = 1 : i64} : memref<4x8xi8>, memref<4x8xi8>
      sparse_gpu.compress_into [%0] %arg0, %arg1, %arg2 {dimension = 1 : i64} : memref<4x8xi8>, memref<4x4xi8>, memref<4x1xi16>
      sparse_gpu.decompress_into %arg1, %arg2, %arg0 {dimension = 1 : i64} : memref<4x4xi8>, memref<4x1xi16>, memref<4x8xi8>
      sparse_gpu.dot_into %arg1, %arg3, %arg2, %arg4 contracting_dims = [1] x [0] {accumulate, sparsity = #sparse_gpu.sparsity<type = structured_n_m, index = 0, dimension = 1, n = 2, m = 4>} : memref<4x4xi8>, memref<8xi8>, memref<4x1xi16>, memref<4xi32>
      %packed = sparse_gpu.pack %arg1, %arg2 : memref<4x4xi8>, memref<4x1xi16> -> !sparse_gpu.packed<4x8xi8>
      sparse_gpu.packed_dot %packed, %arg3, %arg4 {config = #sparse_gpu.mma_config<m = 16>, deterministic} : !sparse_gpu.packed<4x8xi8>, memref<8xi8>, memref<4xi32> epilogue {
      ^bb0(%arg5: i32):
        sparse_gpu.yield %arg5 : i32
      }
      sparse_gpu.destroy_packed %packed : !sparse_gpu.packed<4x8xi8>
      return
    }
  }
  module {
    func.func @packs(%arg0: tensor<?x?xbf16>, %arg1: memref<128x?xf16>) -> (!sparse_gpu.packed<?x?xbf16, format = auto>, !sparse_gpu.packed<128x?xf16, format = blocks, block = 64>) {
      %packed = sparse_gpu.pack_dense %arg0 : tensor<?x?xbf16> -> !sparse_gpu.packed<?x?xbf16, format = auto>
      %packed_0 = sparse_gpu.pack_dense %arg1 : memref<128x?xf16> -> !sparse_gpu.packed<128x?xf16, format = blocks, block = 64>
      return %packed, %packed_0 : !sparse_gpu.packed<?x?xbf16, format = auto>, !sparse_gpu.packed<128x?xf16, format = blocks, block = 64>
    }
    func.func @transposed(%arg0: !sparse_gpu.packed<128x?xf16, format = blocks, block = 64>, %arg1: memref<128xf16>, %arg2: memref<?xf32>) {
      sparse_gpu.packed_dot %arg0, %arg1, %arg2 {transposed} : !sparse_gpu.packed<128x?xf16, format = blocks, block = 64>, memref<128xf16>, memref<?xf32>
      return
    }
  }
  module {
    func.func private @types(!sparse_gpu.sp_mat<0x4xcomplex<f64>, csr, index>, !sparse_gpu.sp_mat<3000000000x?xi8, csr, i64>, !sparse_gpu.dn_mat<?x0xbf16>, !sparse_gpu.dn_vec<0xf16>, !sparse_gpu.spgemm_descr)
    func.func @descriptors(%arg0: index, %arg1: memref<?xi32>, %arg2: memref<?xf32>, %arg3: memref<?x?xf32>, %arg4: i1) {
      %spmat = sparse_gpu.create_csr %arg0, %arg0, %arg1, %arg1, %arg2 : memref<?xi32>, memref<?xi32>, memref<?xf32> -> !sparse_gpu.sp_mat<?x?xf32, csr, i32>
      sparse_gpu.set_csr_pointers %spmat, %arg1, %arg1, %arg2 : !sparse_gpu.sp_mat<?x?xf32, csr, i32>, memref<?xi32>, memref<?xi32>, memref<?xf32>
      %rows, %cols, %nnz = sparse_gpu.spmat_get_size %spmat : !sparse_gpu.sp_mat<?x?xf32, csr, i32>
      %descriptor = sparse_gpu.create_dn_mat %arg3 : memref<?x?xf32> -> !sparse_gpu.dn_mat<?x?xf32>
      %descriptor_0 = sparse_gpu.create_dn_vec %arg2 : memref<?xf32> -> !sparse_gpu.dn_vec<?xf32>
      sparse_gpu.destroy_sp_mat %spmat : !sparse_gpu.sp_mat<?x?xf32, csr, i32>
      sparse_gpu.destroy_dn_mat %descriptor : !sparse_gpu.dn_mat<?x?xf32>
      sparse_gpu.destroy_dn_vec %descriptor_0 : !sparse_gpu.dn_vec<?xf32>
      sparse_gpu.require %arg4, "no numbers"
      sparse_gpu.require %arg4, "{0}" (%arg0)
      return
    }
    func.func @products(%arg0: !sparse_gpu.sp_mat<?x?xf32, csr, i32>, %arg1: !sparse_gpu.dn_mat<?x?xf32>, %arg2: !sparse_gpu.dn_mat<?x?xf32>, %arg3: !sparse_gpu.dn_vec<?xf32>, %arg4: !sparse_gpu.dn_vec<?xf32>, %arg5: f32) {
      sparse_gpu.spmm %arg0, %arg1, %arg2 : !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.dn_mat<?x?xf32>
      sparse_gpu.spmm %arg0<transpose>, %arg1<conjugate_transpose>, %arg2 alpha(%arg5) beta(%arg5) {alg = #sparse_gpu.spmm_alg<csr_alg2>} : !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.dn_mat<?x?xf32>
      sparse_gpu.spmv %arg0, %arg3, %arg4 beta(%arg5) {backend = #sparse_gpu.backend<library>, deterministic} : !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_vec<?xf32>, !sparse_gpu.dn_vec<?xf32>
      sparse_gpu.sddmm %arg1, %arg2<transpose>, %arg0 alpha(%arg5) : !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32>
      return
    }
    func.func @spgemm(%arg0: !sparse_gpu.sp_mat<?x?xf32, csr, i32>, %arg1: index, %arg2: memref<?xi8>) {
      %spmatC = sparse_gpu.spgemm %arg0<transpose>, %arg0 : !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32> -> !sparse_gpu.sp_mat<?x?xf32, csr, i32>
      %desc = sparse_gpu.spgemm_create_descr
      %bufferSzNew = sparse_gpu.spgemm_work_estimation_or_compute %desc, %arg0, %arg0<transpose>, %spmatC, %arg1, %arg2 kind<compute> : !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32>, memref<?xi8> into f32
      sparse_gpu.spgemm_copy %desc, %arg0, %arg0, %spmatC : !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32> into f32
      sparse_gpu.spgemm_destroy_descr %desc
      return
    }
    func.func @async(%arg0: !gpu.async.token, %arg1: index, %arg2: memref<?xi32>, %arg3: memref<?xf32>, %arg4: memref<?x?xf32>, %arg5: !sparse_gpu.dn_mat<?x?xf32>, %arg6: !sparse_gpu.dn_vec<?xf32>, %arg7: f32, %arg8: memref<?xi8>) {
      %spmat, %asyncToken = sparse_gpu.create_csr async [%arg0] %arg1, %arg1, %arg2, %arg2, %arg3 : memref<?xi32>, memref<?xi32>, memref<?xf32> -> !sparse_gpu.sp_mat<?x?xf32, csr, i32>
      %0 = sparse_gpu.set_csr_pointers async [%asyncToken] %spmat, %arg2, %arg2, %arg3 : !sparse_gpu.sp_mat<?x?xf32, csr, i32>, memref<?xi32>, memref<?xi32>, memref<?xf32>
      %rows, %cols, %nnz, %asyncToken_0 = sparse_gpu.spmat_get_size async [%0] %spmat : !sparse_gpu.sp_mat<?x?xf32, csr, i32>
      %descriptor, %asyncToken_1 = sparse_gpu.create_dn_mat async [%asyncToken_0] %arg4 : memref<?x?xf32> -> !sparse_gpu.dn_mat<?x?xf32>
      %descriptor_2, %asyncToken_3 = sparse_gpu.create_dn_vec async [%asyncToken_1] %arg3 : memref<?xf32> -> !sparse_gpu.dn_vec<?xf32>
      %1 = sparse_gpu.spmm async [%asyncToken_1, %asyncToken_3] %spmat, %descriptor, %arg5 beta(%arg7) : !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.dn_mat<?x?xf32>
      %2 = sparse_gpu.spmv async [%1] %spmat, %descriptor_2, %arg6 alpha(%arg7) : !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_vec<?xf32>, !sparse_gpu.dn_vec<?xf32>
      %3 = sparse_gpu.sddmm async [%2] %descriptor, %descriptor, %spmat : !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32>
      %spmatC, %asyncToken_4 = sparse_gpu.spgemm async [%3] %spmat, %spmat : !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32> -> !sparse_gpu.sp_mat<?x?xf32, csr, i32>
      %desc, %asyncToken_5 = sparse_gpu.spgemm_create_descr async [%asyncToken_4]
      %bufferSzNew, %asyncToken_6 = sparse_gpu.spgemm_work_estimation_or_compute async [%asyncToken_5] %desc, %spmat, %spmat, %spmatC, %arg1, %arg8 kind<work_estimation> : !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32>, memref<?xi8> into f32
      %4 = sparse_gpu.spgemm_copy async [%asyncToken_6] %desc, %spmat, %spmat, %spmatC : !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32> into f32
      %5 = sparse_gpu.destroy_sp_mat async [%4] %spmat : !sparse_gpu.sp_mat<?x?xf32, csr, i32>
      %6 = sparse_gpu.destroy_dn_mat async [%5] %descriptor : !sparse_gpu.dn_mat<?x?xf32>
      %7 = sparse_gpu.destroy_dn_vec async [%6] %descriptor_2 : !sparse_gpu.dn_vec<?xf32>
      %desc_7, %asyncToken_8 = sparse_gpu.spgemm_create_descr async
      sparse_gpu.spgemm_destroy_descr [%7, %asyncToken_8] %desc_7
      return
    }
    func.func @dots(%arg0: tensor<3x5x20xi8>, %arg1: tensor<3x10x7xi8>, %arg2: tensor<3x2x7xi16>, %arg3: memref<?x?xf16>, %arg4: memref<?x?xi16>, %arg5: memref<?x?xf32>) {
      %0 = sparse_gpu.dot %arg0, %arg1, %arg2 batching_dims = [0] x [0] contracting_dims = [2] x [1] {sparsity = #sparse_gpu.sparsity<type = structured_n_m, index = 1, dimension = 1, n = 2, m = 4>} : (tensor<3x5x20xi8>, tensor<3x10x7xi8>, tensor<3x2x7xi16>) -> tensor<3x5x7xi32>
      %1 = sparse_gpu.dot_into async %arg3, %arg3, %arg4, %arg5 contracting_dims = [1] x [0] {sparsity = #sparse_gpu.sparsity<type = structured_n_m, index = 0, dimension = 1, n = 2, m = 4>} : memref<?x?xf16>, memref<?x?xf16>, memref<?x?xi16>, memref<?x?xf32>
      return
    }
    func.func @spgemm_halves(%arg0: !sparse_gpu.sp_mat<?x?xf32, csr, i32>, %arg1: !sparse_gpu.sp_mat<?x?xf32, csr, i32>, %arg2: f32) {
      %spmatC = sparse_gpu.spgemm %arg0, %arg0 mask(%arg1 : !sparse_gpu.sp_mat<?x?xf32, csr, i32>) alpha(%arg2) {backend = #sparse_gpu.backend<generated>, deterministic} : !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32> -> !sparse_gpu.sp_mat<?x?xf32, csr, i32>
      %spmatC_0, %asyncToken = sparse_gpu.spgemm_symbolic async %arg0<transpose>, %arg0 mask(%arg1 : !sparse_gpu.sp_mat<?x?xf32, csr, i32>) : !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32> -> !sparse_gpu.sp_mat<?x?xf32, csr, i32>
      %0 = sparse_gpu.spgemm_numeric async [%asyncToken] %arg0<transpose>, %arg0, %spmatC_0 alpha(%arg2) beta(%arg2) {deterministic} : !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32>
      return
    }
  }
}
