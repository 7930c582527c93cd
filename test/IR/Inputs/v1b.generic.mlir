"builtin.module"() ({
  "builtin.module"() ({
    "func.func"() <{function_type = (memref<?xindex>, tensor<8xindex>, index) -> tensor<8xindex>, sym_name = "arrays"}> ({
    ^bb0(%arg156: memref<?xindex>, %arg157: tensor<8xindex>, %arg158: index):
      "sparse_gpu.prefix_sum_in_place"(%arg156) : (memref<?xindex>) -> ()
      "sparse_gpu.sort_by_key_in_place"(%arg156, %arg156, %arg158) : (memref<?xindex>, memref<?xindex>, index) -> ()
      %87 = "sparse_gpu.prefix_sum"(%arg157) : (tensor<8xindex>) -> tensor<8xindex>
      %88 = "sparse_gpu.sort_by_key"(%87, %arg157, %arg158) : (tensor<8xindex>, tensor<8xindex>, index) -> tensor<8xindex>
      "func.return"(%88) : (tensor<8xindex>) -> ()
    }) : () -> ()
  }) : () -> ()
  "builtin.module"() ({
    "func.func"() <{function_type = (!sparse_gpu.sp_mat<?x?xf32, coo, i64>, !sparse_gpu.dn_mat<?x64xf16>, !sparse_gpu.dn_mat<?x?xf32>, f32) -> (), sym_name = "attention"}> ({
    ^bb0(%arg152: !sparse_gpu.sp_mat<?x?xf32, coo, i64>, %arg153: !sparse_gpu.dn_mat<?x64xf16>, %arg154: !sparse_gpu.dn_mat<?x?xf32>, %arg155: f32):
      %84 = "sparse_gpu.clone"(%arg152) : (!sparse_gpu.sp_mat<?x?xf32, coo, i64>) -> !sparse_gpu.sp_mat<?x?xf32, coo, i64>
      %85 = "sparse_gpu.row_softmax"(%84) : (!sparse_gpu.sp_mat<?x?xf32, coo, i64>) -> !gpu.async.token
      "sparse_gpu.attention"(%arg152, %arg153, %arg153, %arg153, %arg154) <{operandSegmentSizes = array<i32: 0, 1, 1, 1, 1, 1, 0>}> : (!sparse_gpu.sp_mat<?x?xf32, coo, i64>, !sparse_gpu.dn_mat<?x64xf16>, !sparse_gpu.dn_mat<?x64xf16>, !sparse_gpu.dn_mat<?x64xf16>, !sparse_gpu.dn_mat<?x?xf32>) -> ()
      %86 = "sparse_gpu.attention"(%85, %84, %arg153, %arg153, %arg153, %arg154, %arg155) <{deterministic, kernel = "rows", operandSegmentSizes = array<i32: 1, 1, 1, 1, 1, 1, 1>}> : (!gpu.async.token, !sparse_gpu.sp_mat<?x?xf32, coo, i64>, !sparse_gpu.dn_mat<?x64xf16>, !sparse_gpu.dn_mat<?x64xf16>, !sparse_gpu.dn_mat<?x64xf16>, !sparse_gpu.dn_mat<?x?xf32>, f32) -> !gpu.async.token
      "func.return"() : () -> ()
    }) : () -> ()
  }) : () -> ()
  "builtin.module"() ({
    "func.func"() <{function_type = (!sparse_gpu.sp_mat<?x8xf32, csr, i32>, !sparse_gpu.sp_mat<4x?xf16, coo, i64>) -> !sparse_gpu.sp_mat<?x8xf16, csr, i32>, sym_name = "map"}> ({
    ^bb0(%arg145: !sparse_gpu.sp_mat<?x8xf32, csr, i32>, %arg146: !sparse_gpu.sp_mat<4x?xf16, coo, i64>):
      %83 = "sparse_gpu.map_entries"(%arg145, %arg146) <{asStored}> ({
      ^bb0(%arg147: index, %arg148: index, %arg149: f32, %arg150: f16, %arg151: i1):
        "sparse_gpu.yield_entry"(%arg150, %arg151) : (f16, i1) -> ()
      }) : (!sparse_gpu.sp_mat<?x8xf32, csr, i32>, !sparse_gpu.sp_mat<4x?xf16, coo, i64>) -> !sparse_gpu.sp_mat<?x8xf16, csr, i32>
      "func.return"(%83) : (!sparse_gpu.sp_mat<?x8xf16, csr, i32>) -> ()
    }) : () -> ()
    "func.func"() <{function_type = (!sparse_gpu.sp_mat<?x8xf32, csr, i32>, memref<?xi8>, memref<?xindex>) -> !sparse_gpu.sp_mat<?x8xf16, csr, i32>, sym_name = "parts"}> ({
    ^bb0(%arg142: !sparse_gpu.sp_mat<?x8xf32, csr, i32>, %arg143: memref<?xi8>, %arg144: memref<?xindex>):
      %79 = "sparse_gpu.normalize"(%arg142) <{asStored}> : (!sparse_gpu.sp_mat<?x8xf32, csr, i32>) -> !sparse_gpu.sp_mat<?x8xf32, csr, i32>
      %80 = "sparse_gpu.filter"(%79, %arg143) : (!sparse_gpu.sp_mat<?x8xf32, csr, i32>, memref<?xi8>) -> !sparse_gpu.sp_mat<?x8xf32, csr, i32>
      %81 = "sparse_gpu.gather_rows"(%80, %arg144) : (!sparse_gpu.sp_mat<?x8xf32, csr, i32>, memref<?xindex>) -> !sparse_gpu.sp_mat<?x8xf32, csr, i32>
      %82 = "sparse_gpu.empty_like"(%81) : (!sparse_gpu.sp_mat<?x8xf32, csr, i32>) -> !sparse_gpu.sp_mat<?x8xf16, csr, i32>
      "func.return"(%82) : (!sparse_gpu.sp_mat<?x8xf16, csr, i32>) -> ()
    }) : () -> ()
    "func.func"() <{function_type = (!sparse_gpu.sp_mat<?x8xf32, csr, i32>, !sparse_gpu.dn_vec<8xf16>) -> (), sym_name = "rows"}> ({
    ^bb0(%arg140: !sparse_gpu.sp_mat<?x8xf32, csr, i32>, %arg141: !sparse_gpu.dn_vec<8xf16>):
      %77 = "sparse_gpu.row_shares"(%arg140) : (!sparse_gpu.sp_mat<?x8xf32, csr, i32>) -> !sparse_gpu.sp_mat<?x8xf16, csr, i32>
      "sparse_gpu.sum_rows"(%77, %arg141) <{mode = #sparse_gpu.mode<transpose>}> : (!sparse_gpu.sp_mat<?x8xf16, csr, i32>, !sparse_gpu.dn_vec<8xf16>) -> ()
      %78:2 = "sparse_gpu.get_landmarks"(%arg140) : (!sparse_gpu.sp_mat<?x8xf32, csr, i32>) -> (memref<?xi32>, memref<?xi32>)
      "func.return"() : () -> ()
    }) : () -> ()
  }) : () -> ()
  "builtin.module"() ({
    "func.func"() <{function_type = (!gpu.async.token, index, memref<?xi32>, memref<?xf32>, memref<3x?xf32>) -> (), sym_name = "formats"}> ({
    ^bb0(%arg135: !gpu.async.token, %arg136: index, %arg137: memref<?xi32>, %arg138: memref<?xf32>, %arg139: memref<3x?xf32>):
      %63 = "sparse_gpu.create_csc"(%arg136, %arg136, %arg137, %arg137, %arg138) <{indexBase = 1 : i32}> : (index, index, memref<?xi32>, memref<?xi32>, memref<?xf32>) -> !sparse_gpu.sp_mat<?x?xf32, csc, i64>
      %64:2 = "sparse_gpu.create_coo"(%arg135, %arg136, %arg136, %arg137, %arg137, %arg139) <{indexBase = 0 : i32}> : (!gpu.async.token, index, index, memref<?xi32>, memref<?xi32>, memref<3x?xf32>) -> (!sparse_gpu.sp_mat<?x?xf32, coo, i32>, !gpu.async.token)
      %65 = "sparse_gpu.create_bsr"(%arg136, %arg136, %arg136, %arg136, %arg137, %arg137, %arg138) <{indexBase = 0 : i32}> : (index, index, index, index, memref<?xi32>, memref<?xi32>, memref<?xf32>) -> !sparse_gpu.sp_mat<?x?xf32, bsr<2x4>, i32>
      %66 = "sparse_gpu.create_blocked_ell"(%arg136, %arg136, %arg136, %arg137, %arg138) <{indexBase = 0 : i32}> : (index, index, index, memref<?xi32>, memref<?xf32>) -> !sparse_gpu.sp_mat<?x?xf32, blocked_ell<?x?>, i32>
      %67:2 = "sparse_gpu.spmat_get_indices"(%65) : (!sparse_gpu.sp_mat<?x?xf32, bsr<2x4>, i32>) -> (memref<?xi32>, memref<?xi32>)
      "sparse_gpu.validate"(%64#0) <{canonical}> : (!sparse_gpu.sp_mat<?x?xf32, coo, i32>) -> ()
      %68 = "sparse_gpu.create_ordered_dn_mat"(%arg136, %arg136, %arg136, %arg138) <{order = #sparse_gpu.order<column_major>}> : (index, index, index, memref<?xf32>) -> !sparse_gpu.dn_mat<?x?xf32>
      %69:5 = "sparse_gpu.dn_mat_get_info"(%64#1, %68) : (!gpu.async.token, !sparse_gpu.dn_mat<?x?xf32>) -> (index, index, index, i1, !gpu.async.token)
      "sparse_gpu.set_strided_batch"(%68, %arg136, %arg136) : (!sparse_gpu.dn_mat<?x?xf32>, index, index) -> ()
      %70:2 = "sparse_gpu.get_strided_batch"(%64#0) : (!sparse_gpu.sp_mat<?x?xf32, coo, i32>) -> (index, index)
      %71 = "sparse_gpu.get_values"(%68) : (!sparse_gpu.dn_mat<?x?xf32>) -> memref<?x?x?xf32, strided<[?, ?, ?]>>
      "sparse_gpu.set_values"(%66, %arg138) : (!sparse_gpu.sp_mat<?x?xf32, blocked_ell<?x?>, i32>, memref<?xf32>) -> ()
      %72 = "sparse_gpu.cast"(%63) : (!sparse_gpu.sp_mat<?x?xf32, csc, i64>) -> !sparse_gpu.any_sp_mat
      %73 = "sparse_gpu.cast"(%68) : (!sparse_gpu.dn_mat<?x?xf32>) -> !sparse_gpu.any_dense
      %74 = "sparse_gpu.get_raw"(%68) : (!sparse_gpu.dn_mat<?x?xf32>) -> index
      %75 = "sparse_gpu.from_raw"(%74) <{borrowed}> : (index) -> !sparse_gpu.dn_mat<?x?xf32>
      %76:2 = "sparse_gpu.release"(%69#4, %65) : (!gpu.async.token, !sparse_gpu.sp_mat<?x?xf32, bsr<2x4>, i32>) -> (index, !gpu.async.token)
      "func.return"() : () -> ()
    }) : () -> ()
    "func.func"() <{function_type = (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_mat<?x?xf32>, f32) -> (), sym_name = "conversions"}> ({
    ^bb0(%arg132: !sparse_gpu.sp_mat<?x?xf32, csr, i32>, %arg133: !sparse_gpu.dn_mat<?x?xf32>, %arg134: f32):
      %54:2 = "sparse_gpu.convert"(%arg132) : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>) -> (!sparse_gpu.sp_mat<?x?xf32, bsr<2x4>, i32>, !gpu.async.token)
      %55 = "sparse_gpu.transpose"(%arg132) <{conjugate}> : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>) -> !sparse_gpu.sp_mat<?x?xf32, csc, i64>
      %56 = "sparse_gpu.sort"(%arg132) <{sumDuplicates}> : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>) -> !sparse_gpu.sp_mat<?x?xf32, csr, i32>
      %57 = "sparse_gpu.clone"(%arg132) : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>) -> !sparse_gpu.sp_mat<?x?xf32, csr, i32>
      %58 = "sparse_gpu.freeze"(%arg132) : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>) -> !sparse_gpu.sp_mat<?x?xf32, csr, i32>
      %59 = "sparse_gpu.convert_values"(%arg132) : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>) -> !sparse_gpu.sp_mat<?x?xf16, csr, i32>
      %60 = "sparse_gpu.from_dense"(%arg133) : (!sparse_gpu.dn_mat<?x?xf32>) -> !sparse_gpu.sp_mat<?x?xf32, coo, i32>
      "sparse_gpu.to_dense"(%arg132, %arg133) <{mode = #sparse_gpu.mode<transpose>}> : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_mat<?x?xf32>) -> ()
      %61 = "sparse_gpu.add"(%arg132, %60, %arg134) <{modeA = #sparse_gpu.mode<non_transpose>, modeB = #sparse_gpu.mode<transpose>, operandSegmentSizes = array<i32: 0, 1, 1, 0, 1>}> : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.sp_mat<?x?xf32, coo, i32>, f32) -> !sparse_gpu.sp_mat<?x?xf32, csc, i64>
      %62 = "sparse_gpu.spgemm"(%arg132, %arg132, %arg134, %60, %arg134) <{modeA = #sparse_gpu.mode<non_transpose>, modeB = #sparse_gpu.mode<non_transpose>, operandSegmentSizes = array<i32: 0, 1, 1, 0, 1, 1, 1>}> : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32>, f32, !sparse_gpu.sp_mat<?x?xf32, coo, i32>, f32) -> !sparse_gpu.sp_mat<?x?xf32, csr, i32>
      "func.return"() : () -> ()
    }) : () -> ()
    "func.func"() <{function_type = (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.dn_vec<?xf32>, f32) -> (), sym_name = "solves"}> ({
    ^bb0(%arg127: !sparse_gpu.sp_mat<?x?xf32, csr, i32>, %arg128: !sparse_gpu.dn_mat<?x?xf32>, %arg129: !sparse_gpu.dn_mat<?x?xf32>, %arg130: !sparse_gpu.dn_vec<?xf32>, %arg131: f32):
      "sparse_gpu.spsm"(%arg127, %arg128, %arg129, %arg131) <{modeA = #sparse_gpu.mode<transpose>, modeB = #sparse_gpu.mode<transpose>, operandSegmentSizes = array<i32: 0, 1, 1, 1, 1>, triangle = #sparse_gpu.triangle<upper>, unitDiagonal}> : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.dn_mat<?x?xf32>, f32) -> ()
      %53 = "sparse_gpu.spsv"(%arg127, %arg130, %arg130) <{modeA = #sparse_gpu.mode<non_transpose>, operandSegmentSizes = array<i32: 0, 1, 1, 1, 0>, triangle = #sparse_gpu.triangle<lower>}> : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_vec<?xf32>, !sparse_gpu.dn_vec<?xf32>) -> !gpu.async.token
      "func.return"() : () -> ()
    }) : () -> ()
    "func.func"() <{function_type = (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.dn_vec<?xf32>, !sparse_gpu.dn_vec<?xf32>, f32, memref<?xi8>) -> (), sym_name = "workspaces"}> ({
    ^bb0(%arg120: !sparse_gpu.sp_mat<?x?xf32, csr, i32>, %arg121: !sparse_gpu.dn_mat<?x?xf32>, %arg122: !sparse_gpu.dn_mat<?x?xf32>, %arg123: !sparse_gpu.dn_vec<?xf32>, %arg124: !sparse_gpu.dn_vec<?xf32>, %arg125: f32, %arg126: memref<?xi8>):
      %50:2 = "sparse_gpu.spmm_buffer_size"(%arg120, %arg121, %arg122, %arg125) <{modeA = #sparse_gpu.mode<non_transpose>, modeB = #sparse_gpu.mode<transpose>, operandSegmentSizes = array<i32: 0, 1, 1, 1, 0, 1>}> : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.dn_mat<?x?xf32>, f32) -> (index, !gpu.async.token)
      %51 = "sparse_gpu.spmv_buffer_size"(%arg120, %arg123, %arg124) <{modeA = #sparse_gpu.mode<non_transpose>, operandSegmentSizes = array<i32: 0, 1, 1, 1, 0, 0>}> : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_vec<?xf32>, !sparse_gpu.dn_vec<?xf32>) -> index
      %52 = "sparse_gpu.sddmm_buffer_size"(%arg121, %arg122, %arg120, %arg125) <{modeA = #sparse_gpu.mode<non_transpose>, modeB = #sparse_gpu.mode<non_transpose>, operandSegmentSizes = array<i32: 0, 1, 1, 1, 1, 0>}> : (!sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32>, f32) -> index
      "sparse_gpu.spmm_preprocess"(%arg120, %arg121, %arg122, %arg125, %arg126) <{modeA = #sparse_gpu.mode<non_transpose>, modeB = #sparse_gpu.mode<non_transpose>, operandSegmentSizes = array<i32: 0, 1, 1, 1, 0, 1, 1>}> : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.dn_mat<?x?xf32>, f32, memref<?xi8>) -> ()
      "sparse_gpu.spmv_preprocess"(%arg120, %arg123, %arg124) <{modeA = #sparse_gpu.mode<non_transpose>, operandSegmentSizes = array<i32: 0, 1, 1, 1, 0, 0, 0>}> : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_vec<?xf32>, !sparse_gpu.dn_vec<?xf32>) -> ()
      "sparse_gpu.sddmm_preprocess"(%arg121, %arg122, %arg120, %arg126) <{modeA = #sparse_gpu.mode<non_transpose>, modeB = #sparse_gpu.mode<non_transpose>, operandSegmentSizes = array<i32: 0, 1, 1, 1, 0, 0, 1>}> : (!sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32>, memref<?xi8>) -> ()
      "sparse_gpu.spmm"(%arg120, %arg121, %arg122, %arg126) <{accumulate, modeA = #sparse_gpu.mode<non_transpose>, modeB = #sparse_gpu.mode<non_transpose>, operandSegmentSizes = array<i32: 0, 1, 1, 1, 0, 0, 1, 0>, reduce = #sparse_gpu.reduce<sum>}> ({
      }, {
      }) : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.dn_mat<?x?xf32>, memref<?xi8>) -> ()
      "func.return"() : () -> ()
    }) : () -> ()
  }) : () -> ()
  "builtin.module"() ({
    "func.func"() <{function_type = (!sparse_gpu.sp_mat<8x8xf32, csr, i32>, !sparse_gpu.dn_vec<8xf32>, !sparse_gpu.dn_vec<8xf32>, tensor<8x8xf32>, f32) -> (tensor<8x8xf32>, !sparse_gpu.sp_mat<8x8xf32, csr, i32>), sym_name = "fusion"}> ({
    ^bb0(%arg111: !sparse_gpu.sp_mat<8x8xf32, csr, i32>, %arg112: !sparse_gpu.dn_vec<8xf32>, %arg113: !sparse_gpu.dn_vec<8xf32>, %arg114: tensor<8x8xf32>, %arg115: f32):
      "sparse_gpu.spmv"(%arg111, %arg112, %arg113, %arg115) <{accumulate, epilogueMaps = [affine_map<(d0) -> ()>], modeA = #sparse_gpu.mode<non_transpose>, operandSegmentSizes = array<i32: 0, 1, 1, 1, 0, 0, 0, 1>, reduce = #sparse_gpu.reduce<min>}> ({
      ^bb0(%arg118: f32, %arg119: f32):
        %49 = "arith.addf"(%arg118, %arg119) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
        "sparse_gpu.yield"(%49) : (f32) -> ()
      }, {
      ^bb0(%arg116: f32, %arg117: f32):
        %48 = "arith.minimumf"(%arg116, %arg117) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
        "sparse_gpu.yield"(%48) : (f32) -> ()
      }) : (!sparse_gpu.sp_mat<8x8xf32, csr, i32>, !sparse_gpu.dn_vec<8xf32>, !sparse_gpu.dn_vec<8xf32>, f32) -> ()
      %44 = "sparse_gpu.from_tensor"(%arg114) : (tensor<8x8xf32>) -> !sparse_gpu.sp_mat<8x8xf32, csr, i32>
      %45 = "sparse_gpu.sampled_matmul"(%arg114, %arg114, %44, %arg115) <{modeA = #sparse_gpu.mode<non_transpose>, modeB = #sparse_gpu.mode<transpose>, operandSegmentSizes = array<i32: 1, 1, 1, 1, 0>}> ({
      }) : (tensor<8x8xf32>, tensor<8x8xf32>, !sparse_gpu.sp_mat<8x8xf32, csr, i32>, f32) -> !sparse_gpu.sp_mat<8x8xf32, csr, i32>
      %46 = "sparse_gpu.to_tensor"(%45) : (!sparse_gpu.sp_mat<8x8xf32, csr, i32>) -> tensor<8x8xf32>
      %47 = "sparse_gpu.matmul"(%arg111, %arg114, %46) <{accumulate, modeA = #sparse_gpu.mode<transpose>, modeB = #sparse_gpu.mode<non_transpose>, modeC = #sparse_gpu.mode<transpose>, operandSegmentSizes = array<i32: 1, 1, 1, 0, 0>, reduce = #sparse_gpu.reduce<sum>}> ({
      }, {
      }) : (!sparse_gpu.sp_mat<8x8xf32, csr, i32>, tensor<8x8xf32>, tensor<8x8xf32>) -> tensor<8x8xf32>
      "func.return"(%47, %45) : (tensor<8x8xf32>, !sparse_gpu.sp_mat<8x8xf32, csr, i32>) -> ()
    }) : () -> ()
  }) : () -> ()
  "builtin.module"() ({
    "func.func"() <{function_type = (!sparse_gpu.dn_mat<?x8xf16>, !sparse_gpu.dn_mat<?x8xf16>, !sparse_gpu.dn_mat<?x8xf16>, f32, !gpu.async.token) -> (), sym_name = "gemm"}> ({
    ^bb0(%arg106: !sparse_gpu.dn_mat<?x8xf16>, %arg107: !sparse_gpu.dn_mat<?x8xf16>, %arg108: !sparse_gpu.dn_mat<?x8xf16>, %arg109: f32, %arg110: !gpu.async.token):
      "sparse_gpu.gemm"(%arg106, %arg107, %arg108) <{modeA = #sparse_gpu.mode<non_transpose>, modeB = #sparse_gpu.mode<non_transpose>, operandSegmentSizes = array<i32: 0, 1, 1, 1, 0, 0>}> : (!sparse_gpu.dn_mat<?x8xf16>, !sparse_gpu.dn_mat<?x8xf16>, !sparse_gpu.dn_mat<?x8xf16>) -> ()
      "sparse_gpu.gemm"(%arg106, %arg106, %arg108) <{accumulate, modeA = #sparse_gpu.mode<transpose>, modeB = #sparse_gpu.mode<non_transpose>, operandSegmentSizes = array<i32: 0, 1, 1, 1, 0, 0>}> : (!sparse_gpu.dn_mat<?x8xf16>, !sparse_gpu.dn_mat<?x8xf16>, !sparse_gpu.dn_mat<?x8xf16>) -> ()
      %43 = "sparse_gpu.gemm"(%arg110, %arg106, %arg107, %arg108, %arg109, %arg109) <{modeA = #sparse_gpu.mode<non_transpose>, modeB = #sparse_gpu.mode<conjugate_transpose>, operandSegmentSizes = array<i32: 1, 1, 1, 1, 1, 1>}> : (!gpu.async.token, !sparse_gpu.dn_mat<?x8xf16>, !sparse_gpu.dn_mat<?x8xf16>, !sparse_gpu.dn_mat<?x8xf16>, f32, f32) -> !gpu.async.token
      "func.return"() : () -> ()
    }) : () -> ()
  }) : () -> ()
  "builtin.module"() ({
    "func.func"() <{function_type = (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, memref<?x4x4xf16>, memref<?x4x4xf16>, memref<?x4xf32>, f64, memref<1xi64>) -> (), sym_name = "attention"}> ({
    ^bb0(%arg92: !sparse_gpu.sp_mat<?x?xf32, csr, i32>, %arg93: memref<?x4x4xf16>, %arg94: memref<?x4x4xf16>, %arg95: memref<?x4xf32>, %arg96: f64, %arg97: memref<1xi64>):
      "sparse_gpu.scored_attention"(%arg92, %arg93, %arg93, %arg93, %arg94, %arg95, %arg96) <{operandSegmentSizes = array<i32: 0, 1, 1, 1, 1, 1, 1, 0, 1, 0, 0>}> ({
      ^bb0(%arg103: f32, %arg104: f32, %arg105: f32):
        "sparse_gpu.yield"(%arg104) : (f32) -> ()
      }, {
      }) : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, memref<?x4x4xf16>, memref<?x4x4xf16>, memref<?x4x4xf16>, memref<?x4x4xf16>, memref<?x4xf32>, f64) -> ()
      "sparse_gpu.scored_attention_grad"(%arg92, %arg93, %arg93, %arg93, %arg93, %arg94, %arg94, %arg94, %arg95, %arg96, %arg97, %arg94, %arg95) <{kernel = "rows", operandSegmentSizes = array<i32: 0, 1, 1, 1, 1, 1, 1, 1, 1, 0, 1, 0, 1, 1, 1, 1>}> ({
      }, {
      ^bb0(%arg98: f32, %arg99: f32, %arg100: index, %arg101: index, %arg102: index):
        "sparse_gpu.yield"(%arg99) : (f32) -> ()
      }) : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, memref<?x4x4xf16>, memref<?x4x4xf16>, memref<?x4x4xf16>, memref<?x4x4xf16>, memref<?x4x4xf16>, memref<?x4x4xf16>, memref<?x4x4xf16>, memref<?x4xf32>, f64, memref<1xi64>, memref<?x4x4xf16>, memref<?x4xf32>) -> ()
      "func.return"() : () -> ()
    }) : () -> ()
    "func.func"() <{function_type = (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, memref<?x3xf32>, memref<?x3xf32>, memref<?xf32>, index, i1, i64) -> (), sym_name = "extremum"}> ({
    ^bb0(%arg85: !sparse_gpu.sp_mat<?x?xf32, csr, i32>, %arg86: memref<?x3xf32>, %arg87: memref<?x3xf32>, %arg88: memref<?xf32>, %arg89: index, %arg90: i1, %arg91: i64):
      "sparse_gpu.extremum_grad"(%arg85, %arg86, %arg86, %arg87, %arg88) <{operandSegmentSizes = array<i32: 0, 1, 1, 1, 1, 1>, reduce = #sparse_gpu.reduce<min>}> : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, memref<?x3xf32>, memref<?x3xf32>, memref<?x3xf32>, memref<?xf32>) -> ()
      "sparse_gpu.fold_rows"(%arg85, %arg89, %arg90, %arg91, %arg91) <{mode = #sparse_gpu.mode<transpose>, operandSegmentSizes = array<i32: 0, 1, 1, 1, 2>}> : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, index, i1, i64, i64) -> ()
      "func.return"() : () -> ()
    }) : () -> ()
    "func.func"() <{function_type = (memref<2x?xi32>, !sparse_gpu.dn_mat<?x8xbf16>, !sparse_gpu.dn_mat<?x8xbf16>) -> (), sym_name = "aggregate"}> ({
    ^bb0(%arg82: memref<2x?xi32>, %arg83: !sparse_gpu.dn_mat<?x8xbf16>, %arg84: !sparse_gpu.dn_mat<?x8xbf16>):
      "sparse_gpu.aggregate"(%arg82, %arg83, %arg84) <{mean, reversed, transposed}> : (memref<2x?xi32>, !sparse_gpu.dn_mat<?x8xbf16>, !sparse_gpu.dn_mat<?x8xbf16>) -> ()
      "func.return"() : () -> ()
    }) : () -> ()
  }) : () -> ()
  "builtin.module"() ({
    "func.func"() <{function_type = (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_vec<?xf32>, !sparse_gpu.dn_vec<?xf32>, memref<?xf32>, memref<8xf64>, index, memref<i32>, i32) -> (), sym_name = "loops"}> ({
    ^bb0(%arg74: !sparse_gpu.sp_mat<?x?xf32, csr, i32>, %arg75: !sparse_gpu.dn_vec<?xf32>, %arg76: !sparse_gpu.dn_vec<?xf32>, %arg77: memref<?xf32>, %arg78: memref<8xf64>, %arg79: index, %arg80: memref<i32>, %arg81: i32):
      "sparse_gpu.replay"(%arg79) <{operandSegmentSizes = array<i32: 1, 0>}> ({
        "sparse_gpu.spmv_dot"(%arg74, %arg75, %arg76, %arg77, %arg78) <{accumulate, modeA = #sparse_gpu.mode<transpose>, operandSegmentSizes = array<i32: 0, 1, 1, 1, 1, 1, 0, 0, 0>}> : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_vec<?xf32>, !sparse_gpu.dn_vec<?xf32>, memref<?xf32>, memref<8xf64>) -> ()
      }) : (index) -> ()
      "sparse_gpu.replay"(%arg80) <{operandSegmentSizes = array<i32: 0, 1>}> ({
        "gpu.memset"(%arg80, %arg81) : (memref<i32>, i32) -> ()
      }) : (memref<i32>) -> ()
      "func.return"() : () -> ()
    }) : () -> ()
  }) : () -> ()
  "builtin.module"() ({
    "func.func"() <{function_type = (memref<?x4x?x64xbf16>, memref<?x4x?x64xbf16>, memref<?x4x?xf32>, index, memref<1x?xi32>, f64) -> (), sym_name = "rules"}> ({
    ^bb0(%arg62: memref<?x4x?x64xbf16>, %arg63: memref<?x4x?x64xbf16>, %arg64: memref<?x4x?xf32>, %arg65: index, %arg66: memref<1x?xi32>, %arg67: f64):
      "sparse_gpu.masked_attention"(%arg62, %arg62, %arg62, %arg63, %arg64, %arg65, %arg65, %arg66, %arg66, %arg67) <{operandSegmentSizes = array<i32: 0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 1, 0, 0>}> ({
      ^bb0(%arg68: f32, %arg69: f32, %arg70: index, %arg71: index, %arg72: index, %arg73: index):
        "sparse_gpu.yield"(%arg68) : (f32) -> ()
      }) : (memref<?x4x?x64xbf16>, memref<?x4x?x64xbf16>, memref<?x4x?x64xbf16>, memref<?x4x?x64xbf16>, memref<?x4x?xf32>, index, index, memref<1x?xi32>, memref<1x?xi32>, f64) -> ()
      "func.return"() : () -> ()
    }) : () -> ()
    "func.func"() <{function_type = (!sparse_gpu.sp_mat<?x?xf32, coo, i64>, memref<?x4x?x64xbf16>, memref<?x4x?x64xbf16>, memref<?x4x?xf32>, memref<1x1x?x?xi32>, memref<?x64xi64>, memref<?xi32>) -> (), sym_name = "tiles"}> ({
    ^bb0(%arg55: !sparse_gpu.sp_mat<?x?xf32, coo, i64>, %arg56: memref<?x4x?x64xbf16>, %arg57: memref<?x4x?x64xbf16>, %arg58: memref<?x4x?xf32>, %arg59: memref<1x1x?x?xi32>, %arg60: memref<?x64xi64>, %arg61: memref<?xi32>):
      %41:4 = "sparse_gpu.tile_mask"(%arg55, %arg59, %arg60, %arg61, %arg61) : (!sparse_gpu.sp_mat<?x?xf32, coo, i64>, memref<1x1x?x?xi32>, memref<?x64xi64>, memref<?xi32>, memref<?xi32>) -> (index, index, index, !gpu.async.token)
      %42 = "sparse_gpu.masked_attention_grad"(%41#3, %arg56, %arg56, %arg56, %arg56, %arg58, %arg56, %arg57, %arg57, %arg57, %arg59, %arg60, %arg61, %arg61) <{kernel = "mma", operandSegmentSizes = array<i32: 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 1, 1, 1, 1, 0, 0, 0, 0>}> ({
      }) : (!gpu.async.token, memref<?x4x?x64xbf16>, memref<?x4x?x64xbf16>, memref<?x4x?x64xbf16>, memref<?x4x?x64xbf16>, memref<?x4x?xf32>, memref<?x4x?x64xbf16>, memref<?x4x?x64xbf16>, memref<?x4x?x64xbf16>, memref<?x4x?x64xbf16>, memref<1x1x?x?xi32>, memref<?x64xi64>, memref<?xi32>, memref<?xi32>) -> !gpu.async.token
      "func.return"() : () -> ()
    }) : () -> ()
  }) : () -> ()
  "builtin.module"() ({
    "func.func"() <{function_type = (index) -> (), sym_name = "scratch"}> ({
    ^bb0(%arg54: index):
      %39 = "sparse_gpu.alloc_scratch"() : () -> memref<i8>
      %40 = "sparse_gpu.alloc_scratch"(%arg54) : (index) -> memref<?x4xf32>
      "sparse_gpu.free_scratch"(%40) : (memref<?x4xf32>) -> ()
      "sparse_gpu.free_scratch"(%39) <{onward}> : (memref<i8>) -> ()
      "func.return"() : () -> ()
    }) : () -> ()
  }) : () -> ()
  "builtin.module"() ({
    "func.func"() <{function_type = (!sparse_gpu.sp_mat<?x?xf64, csr, i32>, memref<?xi64>) -> (!sparse_gpu.sp_mat<?x?xf64, csr, i32>, !sparse_gpu.sp_mat<?x?xf64, csr, i32>), sym_name = "factors"}> ({
    ^bb0(%arg52: !sparse_gpu.sp_mat<?x?xf64, csr, i32>, %arg53: memref<?xi64>):
      "sparse_gpu.multicolor"(%arg52, %arg53) : (!sparse_gpu.sp_mat<?x?xf64, csr, i32>, memref<?xi64>) -> ()
      %37 = "sparse_gpu.ilu0"(%arg52) : (!sparse_gpu.sp_mat<?x?xf64, csr, i32>) -> !sparse_gpu.sp_mat<?x?xf64, csr, i32>
      %38 = "sparse_gpu.ic0"(%arg52) : (!sparse_gpu.sp_mat<?x?xf64, csr, i32>) -> !sparse_gpu.sp_mat<?x?xf64, csr, i32>
      "func.return"(%37, %38) : (!sparse_gpu.sp_mat<?x?xf64, csr, i32>, !sparse_gpu.sp_mat<?x?xf64, csr, i32>) -> ()
    }) : () -> ()
    "func.func"() <{function_type = (!sparse_gpu.sp_mat<?x?xf64, csr, i32>, !sparse_gpu.dn_vec<?xf64>) -> (), sym_name = "options"}> ({
    ^bb0(%arg50: !sparse_gpu.sp_mat<?x?xf64, csr, i32>, %arg51: !sparse_gpu.dn_vec<?xf64>):
      "sparse_gpu.spsv"(%arg50, %arg51, %arg51) <{checkPivots, deterministic, kernel = "levels", modeA = #sparse_gpu.mode<non_transpose>, operandSegmentSizes = array<i32: 0, 1, 1, 1, 0>, triangle = #sparse_gpu.triangle<lower>}> : (!sparse_gpu.sp_mat<?x?xf64, csr, i32>, !sparse_gpu.dn_vec<?xf64>, !sparse_gpu.dn_vec<?xf64>) -> ()
      "func.return"() : () -> ()
    }) : () -> ()
  }) : () -> ()
  "builtin.module"() ({
    "func.func"() <{function_type = () -> (), sym_name = "attributes", sym_visibility = "private"}> ({
    }) {a = #sparse_gpu.mma_config<>, b = #sparse_gpu.mma_config<m = 64, k = 32>, c = #sparse_gpu.mma_config<component_type = i8, result_component_type = i32, m = 16, n = 8, k = 64>} : () -> ()
    "func.func"() <{function_type = (!sparse_gpu.packed<?x8xf8E5M2>, !sparse_gpu.packed<2x?x3x8xi8, batch = 1, contracting = 2>) -> (), sym_name = "types", sym_visibility = "private"}> ({
    }) : () -> ()
    "func.func"() <{function_type = (tensor<4x8xf16>, tensor<8xf16>, tensor<4xf32>, f32) -> (), sym_name = "tensors"}> ({
    ^bb0(%arg43: tensor<4x8xf16>, %arg44: tensor<8xf16>, %arg45: tensor<4xf32>, %arg46: f32):
      %32 = "sparse_gpu.prune"(%arg43) <{dimension = 1 : i64}> : (tensor<4x8xf16>) -> tensor<4x8xf16>
      %33:2 = "sparse_gpu.compress"(%32) <{dimension = 1 : i64}> : (tensor<4x8xf16>) -> (tensor<4x4xf16>, tensor<4x1xi16>)
      %34 = "sparse_gpu.decompress"(%33#0, %33#1) <{dimension = 1 : i64}> : (tensor<4x4xf16>, tensor<4x1xi16>) -> tensor<4x8xf16>
      %35 = "sparse_gpu.dot"(%33#0, %arg44, %33#1, %arg45, %arg46, %arg45) <{epilogueMaps = [affine_map<(d0) -> ()>, affine_map<(d0) -> (d0)>], lhsBatchingDims = array<i64>, lhsContractingDims = array<i64: 1>, operandSegmentSizes = array<i32: 1, 1, 1, 1, 2>, rhsBatchingDims = array<i64>, rhsContractingDims = array<i64: 0>, sparsity = #sparse_gpu.sparsity<type = structured_n_m, index = 0, dimension = 1, n = 2, m = 4>}> ({
      ^bb0(%arg47: f32, %arg48: f32, %arg49: f32):
        %36 = "math.fma"(%arg47, %arg48, %arg49) <{fastmath = #arith.fastmath<none>}> : (f32, f32, f32) -> f32
        "sparse_gpu.yield"(%36) : (f32) -> ()
      }) : (tensor<4x4xf16>, tensor<8xf16>, tensor<4x1xi16>, tensor<4xf32>, f32, tensor<4xf32>) -> tensor<4xf32>
      "func.return"() : () -> ()
    }) : () -> ()
    "func.func"() <{function_type = (memref<4x8xi8>, memref<4x4xi8>, memref<4x1xi16>, memref<8xi8>, memref<4xi32>) -> (), sym_name = "memrefs"}> ({
    ^bb0(%arg37: memref<4x8xi8>, %arg38: memref<4x4xi8>, %arg39: memref<4x1xi16>, %arg40: memref<8xi8>, %arg41: memref<4xi32>):
      %30 = "sparse_gpu.prune_into"(%arg37, %arg37) <{dimension = 1 : i64}> : (memref<4x8xi8>, memref<4x8xi8>) -> !gpu.async.token
      "sparse_gpu.compress_into"(%30, %arg37, %arg38, %arg39) <{dimension = 1 : i64}> : (!gpu.async.token, memref<4x8xi8>, memref<4x4xi8>, memref<4x1xi16>) -> ()
      "sparse_gpu.decompress_into"(%arg38, %arg39, %arg37) <{dimension = 1 : i64}> : (memref<4x4xi8>, memref<4x1xi16>, memref<4x8xi8>) -> ()
      "sparse_gpu.dot_into"(%arg38, %arg40, %arg39, %arg41) <{accumulate, lhsBatchingDims = array<i64>, lhsContractingDims = array<i64: 1>, operandSegmentSizes = array<i32: 0, 1, 1, 1, 1, 0>, rhsBatchingDims = array<i64>, rhsContractingDims = array<i64: 0>, sparsity = #sparse_gpu.sparsity<type = structured_n_m, index = 0, dimension = 1, n = 2, m = 4>}> ({
      }) : (memref<4x4xi8>, memref<8xi8>, memref<4x1xi16>, memref<4xi32>) -> ()
      %31 = "sparse_gpu.pack"(%arg38, %arg39) : (memref<4x4xi8>, memref<4x1xi16>) -> !sparse_gpu.packed<4x8xi8>
      "sparse_gpu.packed_dot"(%31, %arg40, %arg41) <{config = #sparse_gpu.mma_config<m = 16>, deterministic, operandSegmentSizes = array<i32: 0, 1, 1, 1, 0>}> ({
      ^bb0(%arg42: i32):
        "sparse_gpu.yield"(%arg42) : (i32) -> ()
      }) : (!sparse_gpu.packed<4x8xi8>, memref<8xi8>, memref<4xi32>) -> ()
      "sparse_gpu.destroy_packed"(%31) : (!sparse_gpu.packed<4x8xi8>) -> ()
      "func.return"() : () -> ()
    }) : () -> ()
  }) : () -> ()
  "builtin.module"() ({
    "func.func"() <{function_type = (tensor<?x?xbf16>, memref<128x?xf16>) -> (!sparse_gpu.packed<?x?xbf16, format = auto>, !sparse_gpu.packed<128x?xf16, format = blocks, block = 64>), sym_name = "packs"}> ({
    ^bb0(%arg35: tensor<?x?xbf16>, %arg36: memref<128x?xf16>):
      %28 = "sparse_gpu.pack_dense"(%arg35) : (tensor<?x?xbf16>) -> !sparse_gpu.packed<?x?xbf16, format = auto>
      %29 = "sparse_gpu.pack_dense"(%arg36) : (memref<128x?xf16>) -> !sparse_gpu.packed<128x?xf16, format = blocks, block = 64>
      "func.return"(%28, %29) : (!sparse_gpu.packed<?x?xbf16, format = auto>, !sparse_gpu.packed<128x?xf16, format = blocks, block = 64>) -> ()
    }) : () -> ()
    "func.func"() <{function_type = (!sparse_gpu.packed<128x?xf16, format = blocks, block = 64>, memref<128xf16>, memref<?xf32>) -> (), sym_name = "transposed"}> ({
    ^bb0(%arg32: !sparse_gpu.packed<128x?xf16, format = blocks, block = 64>, %arg33: memref<128xf16>, %arg34: memref<?xf32>):
      "sparse_gpu.packed_dot"(%arg32, %arg33, %arg34) <{operandSegmentSizes = array<i32: 0, 1, 1, 1, 0>, transposed}> ({
      }) : (!sparse_gpu.packed<128x?xf16, format = blocks, block = 64>, memref<128xf16>, memref<?xf32>) -> ()
      "func.return"() : () -> ()
    }) : () -> ()
  }) : () -> ()
  "builtin.module"() ({
    "func.func"() <{function_type = (!sparse_gpu.sp_mat<0x4xcomplex<f64>, csr, index>, !sparse_gpu.sp_mat<3000000000x?xi8, csr, i64>, !sparse_gpu.dn_mat<?x0xbf16>, !sparse_gpu.dn_vec<0xf16>, !sparse_gpu.spgemm_descr) -> (), sym_name = "types", sym_visibility = "private"}> ({
    }) : () -> ()
    "func.func"() <{function_type = (index, memref<?xi32>, memref<?xf32>, memref<?x?xf32>, i1) -> (), sym_name = "descriptors"}> ({
    ^bb0(%arg27: index, %arg28: memref<?xi32>, %arg29: memref<?xf32>, %arg30: memref<?x?xf32>, %arg31: i1):
      %24 = "sparse_gpu.create_csr"(%arg27, %arg27, %arg28, %arg28, %arg29) <{indexBase = 0 : i32}> : (index, index, memref<?xi32>, memref<?xi32>, memref<?xf32>) -> !sparse_gpu.sp_mat<?x?xf32, csr, i32>
      "sparse_gpu.set_csr_pointers"(%24, %arg28, %arg28, %arg29) : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, memref<?xi32>, memref<?xi32>, memref<?xf32>) -> ()
      %25:3 = "sparse_gpu.spmat_get_size"(%24) : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>) -> (index, index, index)
      %26 = "sparse_gpu.create_dn_mat"(%arg30) : (memref<?x?xf32>) -> !sparse_gpu.dn_mat<?x?xf32>
      %27 = "sparse_gpu.create_dn_vec"(%arg29) : (memref<?xf32>) -> !sparse_gpu.dn_vec<?xf32>
      "sparse_gpu.destroy_sp_mat"(%24) : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>) -> ()
      "sparse_gpu.destroy_dn_mat"(%26) : (!sparse_gpu.dn_mat<?x?xf32>) -> ()
      "sparse_gpu.destroy_dn_vec"(%27) : (!sparse_gpu.dn_vec<?xf32>) -> ()
      "sparse_gpu.require"(%arg31) <{message = "no numbers"}> : (i1) -> ()
      "sparse_gpu.require"(%arg31, %arg27) <{message = "{0}"}> : (i1, index) -> ()
      "func.return"() : () -> ()
    }) : () -> ()
    "func.func"() <{function_type = (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.dn_vec<?xf32>, !sparse_gpu.dn_vec<?xf32>, f32) -> (), sym_name = "products"}> ({
    ^bb0(%arg21: !sparse_gpu.sp_mat<?x?xf32, csr, i32>, %arg22: !sparse_gpu.dn_mat<?x?xf32>, %arg23: !sparse_gpu.dn_mat<?x?xf32>, %arg24: !sparse_gpu.dn_vec<?xf32>, %arg25: !sparse_gpu.dn_vec<?xf32>, %arg26: f32):
      "sparse_gpu.spmm"(%arg21, %arg22, %arg23) <{modeA = #sparse_gpu.mode<non_transpose>, modeB = #sparse_gpu.mode<non_transpose>, operandSegmentSizes = array<i32: 0, 1, 1, 1, 0, 0, 0, 0>, reduce = #sparse_gpu.reduce<sum>}> ({
      }, {
      }) : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.dn_mat<?x?xf32>) -> ()
      "sparse_gpu.spmm"(%arg21, %arg22, %arg23, %arg26, %arg26) <{alg = #sparse_gpu.spmm_alg<csr_alg2>, modeA = #sparse_gpu.mode<transpose>, modeB = #sparse_gpu.mode<conjugate_transpose>, operandSegmentSizes = array<i32: 0, 1, 1, 1, 1, 1, 0, 0>, reduce = #sparse_gpu.reduce<sum>}> ({
      }, {
      }) : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.dn_mat<?x?xf32>, f32, f32) -> ()
      "sparse_gpu.spmv"(%arg21, %arg24, %arg25, %arg26) <{backend = #sparse_gpu.backend<library>, deterministic, modeA = #sparse_gpu.mode<non_transpose>, operandSegmentSizes = array<i32: 0, 1, 1, 1, 0, 1, 0, 0>, reduce = #sparse_gpu.reduce<sum>}> ({
      }, {
      }) : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_vec<?xf32>, !sparse_gpu.dn_vec<?xf32>, f32) -> ()
      "sparse_gpu.sddmm"(%arg22, %arg23, %arg21, %arg26) <{modeA = #sparse_gpu.mode<non_transpose>, modeB = #sparse_gpu.mode<transpose>, operandSegmentSizes = array<i32: 0, 1, 1, 1, 1, 0, 0, 0>}> ({
      }) : (!sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32>, f32) -> ()
      "func.return"() : () -> ()
    }) : () -> ()
    "func.func"() <{function_type = (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, index, memref<?xi8>) -> (), sym_name = "spgemm"}> ({
    ^bb0(%arg18: !sparse_gpu.sp_mat<?x?xf32, csr, i32>, %arg19: index, %arg20: memref<?xi8>):
      %21 = "sparse_gpu.spgemm"(%arg18, %arg18) <{modeA = #sparse_gpu.mode<transpose>, modeB = #sparse_gpu.mode<non_transpose>, operandSegmentSizes = array<i32: 0, 1, 1, 0, 0, 0, 0>}> : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32>) -> !sparse_gpu.sp_mat<?x?xf32, csr, i32>
      %22 = "sparse_gpu.spgemm_create_descr"() : () -> !sparse_gpu.spgemm_descr
      %23 = "sparse_gpu.spgemm_work_estimation_or_compute"(%22, %arg18, %arg18, %21, %arg19, %arg20) <{computeType = f32, kind = #sparse_gpu.spgemm_kind<compute>, modeA = #sparse_gpu.mode<non_transpose>, modeB = #sparse_gpu.mode<transpose>}> : (!sparse_gpu.spgemm_descr, !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32>, index, memref<?xi8>) -> index
      "sparse_gpu.spgemm_copy"(%22, %arg18, %arg18, %21) <{computeType = f32, modeA = #sparse_gpu.mode<non_transpose>, modeB = #sparse_gpu.mode<non_transpose>}> : (!sparse_gpu.spgemm_descr, !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32>) -> ()
      "sparse_gpu.spgemm_destroy_descr"(%22) : (!sparse_gpu.spgemm_descr) -> ()
      "func.return"() : () -> ()
    }) : () -> ()
    "func.func"() <{function_type = (!gpu.async.token, index, memref<?xi32>, memref<?xf32>, memref<?x?xf32>, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.dn_vec<?xf32>, f32, memref<?xi8>) -> (), sym_name = "async"}> ({
    ^bb0(%arg9: !gpu.async.token, %arg10: index, %arg11: memref<?xi32>, %arg12: memref<?xf32>, %arg13: memref<?x?xf32>, %arg14: !sparse_gpu.dn_mat<?x?xf32>, %arg15: !sparse_gpu.dn_vec<?xf32>, %arg16: f32, %arg17: memref<?xi8>):
      %5:2 = "sparse_gpu.create_csr"(%arg9, %arg10, %arg10, %arg11, %arg11, %arg12) <{indexBase = 0 : i32}> : (!gpu.async.token, index, index, memref<?xi32>, memref<?xi32>, memref<?xf32>) -> (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, !gpu.async.token)
      %6 = "sparse_gpu.set_csr_pointers"(%5#1, %5#0, %arg11, %arg11, %arg12) : (!gpu.async.token, !sparse_gpu.sp_mat<?x?xf32, csr, i32>, memref<?xi32>, memref<?xi32>, memref<?xf32>) -> !gpu.async.token
      %7:4 = "sparse_gpu.spmat_get_size"(%6, %5#0) : (!gpu.async.token, !sparse_gpu.sp_mat<?x?xf32, csr, i32>) -> (index, index, index, !gpu.async.token)
      %8:2 = "sparse_gpu.create_dn_mat"(%7#3, %arg13) : (!gpu.async.token, memref<?x?xf32>) -> (!sparse_gpu.dn_mat<?x?xf32>, !gpu.async.token)
      %9:2 = "sparse_gpu.create_dn_vec"(%8#1, %arg12) : (!gpu.async.token, memref<?xf32>) -> (!sparse_gpu.dn_vec<?xf32>, !gpu.async.token)
      %10 = "sparse_gpu.spmm"(%8#1, %9#1, %5#0, %8#0, %arg14, %arg16) <{modeA = #sparse_gpu.mode<non_transpose>, modeB = #sparse_gpu.mode<non_transpose>, operandSegmentSizes = array<i32: 2, 1, 1, 1, 0, 1, 0, 0>, reduce = #sparse_gpu.reduce<sum>}> ({
      }, {
      }) : (!gpu.async.token, !gpu.async.token, !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.dn_mat<?x?xf32>, f32) -> !gpu.async.token
      %11 = "sparse_gpu.spmv"(%10, %5#0, %9#0, %arg15, %arg16) <{modeA = #sparse_gpu.mode<non_transpose>, operandSegmentSizes = array<i32: 1, 1, 1, 1, 1, 0, 0, 0>, reduce = #sparse_gpu.reduce<sum>}> ({
      }, {
      }) : (!gpu.async.token, !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_vec<?xf32>, !sparse_gpu.dn_vec<?xf32>, f32) -> !gpu.async.token
      %12 = "sparse_gpu.sddmm"(%11, %8#0, %8#0, %5#0) <{modeA = #sparse_gpu.mode<non_transpose>, modeB = #sparse_gpu.mode<non_transpose>, operandSegmentSizes = array<i32: 1, 1, 1, 1, 0, 0, 0, 0>}> ({
      }) : (!gpu.async.token, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32>) -> !gpu.async.token
      %13:2 = "sparse_gpu.spgemm"(%12, %5#0, %5#0) <{modeA = #sparse_gpu.mode<non_transpose>, modeB = #sparse_gpu.mode<non_transpose>, operandSegmentSizes = array<i32: 1, 1, 1, 0, 0, 0, 0>}> : (!gpu.async.token, !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32>) -> (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, !gpu.async.token)
      %14:2 = "sparse_gpu.spgemm_create_descr"(%13#1) : (!gpu.async.token) -> (!sparse_gpu.spgemm_descr, !gpu.async.token)
      %15:2 = "sparse_gpu.spgemm_work_estimation_or_compute"(%14#1, %14#0, %5#0, %5#0, %13#0, %arg10, %arg17) <{computeType = f32, kind = #sparse_gpu.spgemm_kind<work_estimation>, modeA = #sparse_gpu.mode<non_transpose>, modeB = #sparse_gpu.mode<non_transpose>}> : (!gpu.async.token, !sparse_gpu.spgemm_descr, !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32>, index, memref<?xi8>) -> (index, !gpu.async.token)
      %16 = "sparse_gpu.spgemm_copy"(%15#1, %14#0, %5#0, %5#0, %13#0) <{computeType = f32, modeA = #sparse_gpu.mode<non_transpose>, modeB = #sparse_gpu.mode<non_transpose>}> : (!gpu.async.token, !sparse_gpu.spgemm_descr, !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32>) -> !gpu.async.token
      %17 = "sparse_gpu.destroy_sp_mat"(%16, %5#0) : (!gpu.async.token, !sparse_gpu.sp_mat<?x?xf32, csr, i32>) -> !gpu.async.token
      %18 = "sparse_gpu.destroy_dn_mat"(%17, %8#0) : (!gpu.async.token, !sparse_gpu.dn_mat<?x?xf32>) -> !gpu.async.token
      %19 = "sparse_gpu.destroy_dn_vec"(%18, %9#0) : (!gpu.async.token, !sparse_gpu.dn_vec<?xf32>) -> !gpu.async.token
      %20:2 = "sparse_gpu.spgemm_create_descr"() : () -> (!sparse_gpu.spgemm_descr, !gpu.async.token)
      "sparse_gpu.spgemm_destroy_descr"(%19, %20#1, %20#0) : (!gpu.async.token, !gpu.async.token, !sparse_gpu.spgemm_descr) -> ()
      "func.return"() : () -> ()
    }) : () -> ()
    "func.func"() <{function_type = (tensor<3x5x20xi8>, tensor<3x10x7xi8>, tensor<3x2x7xi16>, memref<?x?xf16>, memref<?x?xi16>, memref<?x?xf32>) -> (), sym_name = "dots"}> ({
    ^bb0(%arg3: tensor<3x5x20xi8>, %arg4: tensor<3x10x7xi8>, %arg5: tensor<3x2x7xi16>, %arg6: memref<?x?xf16>, %arg7: memref<?x?xi16>, %arg8: memref<?x?xf32>):
      %3 = "sparse_gpu.dot"(%arg3, %arg4, %arg5) <{lhsBatchingDims = array<i64: 0>, lhsContractingDims = array<i64: 2>, operandSegmentSizes = array<i32: 1, 1, 1, 0, 0>, rhsBatchingDims = array<i64: 0>, rhsContractingDims = array<i64: 1>, sparsity = #sparse_gpu.sparsity<type = structured_n_m, index = 1, dimension = 1, n = 2, m = 4>}> ({
      }) : (tensor<3x5x20xi8>, tensor<3x10x7xi8>, tensor<3x2x7xi16>) -> tensor<3x5x7xi32>
      %4 = "sparse_gpu.dot_into"(%arg6, %arg6, %arg7, %arg8) <{lhsBatchingDims = array<i64>, lhsContractingDims = array<i64: 1>, operandSegmentSizes = array<i32: 0, 1, 1, 1, 1, 0>, rhsBatchingDims = array<i64>, rhsContractingDims = array<i64: 0>, sparsity = #sparse_gpu.sparsity<type = structured_n_m, index = 0, dimension = 1, n = 2, m = 4>}> ({
      }) : (memref<?x?xf16>, memref<?x?xf16>, memref<?x?xi16>, memref<?x?xf32>) -> !gpu.async.token
      "func.return"() : () -> ()
    }) : () -> ()
    "func.func"() <{function_type = (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32>, f32) -> (), sym_name = "spgemm_halves"}> ({
    ^bb0(%arg0: !sparse_gpu.sp_mat<?x?xf32, csr, i32>, %arg1: !sparse_gpu.sp_mat<?x?xf32, csr, i32>, %arg2: f32):
      %0 = "sparse_gpu.spgemm"(%arg0, %arg0, %arg1, %arg2) <{backend = #sparse_gpu.backend<generated>, deterministic, modeA = #sparse_gpu.mode<non_transpose>, modeB = #sparse_gpu.mode<non_transpose>, operandSegmentSizes = array<i32: 0, 1, 1, 1, 1, 0, 0>}> : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32>, f32) -> !sparse_gpu.sp_mat<?x?xf32, csr, i32>
      %1:2 = "sparse_gpu.spgemm_symbolic"(%arg0, %arg0, %arg1) <{modeA = #sparse_gpu.mode<transpose>, modeB = #sparse_gpu.mode<non_transpose>, operandSegmentSizes = array<i32: 0, 1, 1, 1>}> : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32>) -> (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, !gpu.async.token)
      %2 = "sparse_gpu.spgemm_numeric"(%1#1, %arg0, %arg0, %1#0, %arg2, %arg2) <{deterministic, modeA = #sparse_gpu.mode<transpose>, modeB = #sparse_gpu.mode<non_transpose>, operandSegmentSizes = array<i32: 1, 1, 1, 1, 1, 1>}> : (!gpu.async.token, !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32>, f32, f32) -> !gpu.async.token
      "func.return"() : () -> ()
    }) : () -> ()
  }) : () -> ()
}) : () -> ()
