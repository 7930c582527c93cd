"builtin.module"() ({
  "builtin.module"() ({
    "func.func"() <{function_type = (!sparse_gpu.sp_mat<?x?xf32, coo, i64>, !sparse_gpu.dn_mat<?x64xf16>, !sparse_gpu.dn_mat<?x?xf32>, f32) -> (), sym_name = "attention"}> ({
    ^bb0(%arg79: !sparse_gpu.sp_mat<?x?xf32, coo, i64>, %arg80: !sparse_gpu.dn_mat<?x64xf16>, %arg81: !sparse_gpu.dn_mat<?x?xf32>, %arg82: f32):
      %68 = "sparse_gpu.clone"(%arg79) : (!sparse_gpu.sp_mat<?x?xf32, coo, i64>) -> !sparse_gpu.sp_mat<?x?xf32, coo, i64>
      %69 = "sparse_gpu.row_softmax"(%68) : (!sparse_gpu.sp_mat<?x?xf32, coo, i64>) -> !gpu.async.token
      "sparse_gpu.attention"(%arg79, %arg80, %arg80, %arg80, %arg81) <{operandSegmentSizes = array<i32: 0, 1, 1, 1, 1, 1, 0>}> : (!sparse_gpu.sp_mat<?x?xf32, coo, i64>, !sparse_gpu.dn_mat<?x64xf16>, !sparse_gpu.dn_mat<?x64xf16>, !sparse_gpu.dn_mat<?x64xf16>, !sparse_gpu.dn_mat<?x?xf32>) -> ()
      %70 = "sparse_gpu.attention"(%69, %68, %arg80, %arg80, %arg80, %arg81, %arg82) <{deterministic, kernel = "rows", operandSegmentSizes = array<i32: 1, 1, 1, 1, 1, 1, 1>}> : (!gpu.async.token, !sparse_gpu.sp_mat<?x?xf32, coo, i64>, !sparse_gpu.dn_mat<?x64xf16>, !sparse_gpu.dn_mat<?x64xf16>, !sparse_gpu.dn_mat<?x64xf16>, !sparse_gpu.dn_mat<?x?xf32>, f32) -> !gpu.async.token
      "func.return"() : () -> ()
    }) : () -> ()
  }) : () -> ()
  "builtin.module"() ({
    "func.func"() <{function_type = (!gpu.async.token, index, memref<?xi32>, memref<?xf32>, memref<3x?xf32>) -> (), sym_name = "formats"}> ({
    ^bb0(%arg74: !gpu.async.token, %arg75: index, %arg76: memref<?xi32>, %arg77: memref<?xf32>, %arg78: memref<3x?xf32>):
      %54 = "sparse_gpu.create_csc"(%arg75, %arg75, %arg76, %arg76, %arg77) <{indexBase = 1 : i32}> : (index, index, memref<?xi32>, memref<?xi32>, memref<?xf32>) -> !sparse_gpu.sp_mat<?x?xf32, csc, i64>
      %55:2 = "sparse_gpu.create_coo"(%arg74, %arg75, %arg75, %arg76, %arg76, %arg78) <{indexBase = 0 : i32}> : (!gpu.async.token, index, index, memref<?xi32>, memref<?xi32>, memref<3x?xf32>) -> (!sparse_gpu.sp_mat<?x?xf32, coo, i32>, !gpu.async.token)
      %56 = "sparse_gpu.create_bsr"(%arg75, %arg75, %arg75, %arg75, %arg76, %arg76, %arg77) <{indexBase = 0 : i32}> : (index, index, index, index, memref<?xi32>, memref<?xi32>, memref<?xf32>) -> !sparse_gpu.sp_mat<?x?xf32, bsr<2x4>, i32>
      %57 = "sparse_gpu.create_blocked_ell"(%arg75, %arg75, %arg75, %arg76, %arg77) <{indexBase = 0 : i32}> : (index, index, index, memref<?xi32>, memref<?xf32>) -> !sparse_gpu.sp_mat<?x?xf32, blocked_ell<?x?>, i32>
      %58:2 = "sparse_gpu.spmat_get_indices"(%56) : (!sparse_gpu.sp_mat<?x?xf32, bsr<2x4>, i32>) -> (memref<?xi32>, memref<?xi32>)
      "sparse_gpu.validate"(%55#0) <{canonical}> : (!sparse_gpu.sp_mat<?x?xf32, coo, i32>) -> ()
      %59 = "sparse_gpu.create_ordered_dn_mat"(%arg75, %arg75, %arg75, %arg77) <{order = #sparse_gpu.order<column_major>}> : (index, index, index, memref<?xf32>) -> !sparse_gpu.dn_mat<?x?xf32>
      %60:5 = "sparse_gpu.dn_mat_get_info"(%55#1, %59) : (!gpu.async.token, !sparse_gpu.dn_mat<?x?xf32>) -> (index, index, index, i1, !gpu.async.token)
      "sparse_gpu.set_strided_batch"(%59, %arg75, %arg75) : (!sparse_gpu.dn_mat<?x?xf32>, index, index) -> ()
      %61:2 = "sparse_gpu.get_strided_batch"(%55#0) : (!sparse_gpu.sp_mat<?x?xf32, coo, i32>) -> (index, index)
      %62 = "sparse_gpu.get_values"(%59) : (!sparse_gpu.dn_mat<?x?xf32>) -> memref<?x?x?xf32, strided<[?, ?, ?]>>
      "sparse_gpu.set_values"(%57, %arg77) : (!sparse_gpu.sp_mat<?x?xf32, blocked_ell<?x?>, i32>, memref<?xf32>) -> ()
      %63 = "sparse_gpu.cast"(%54) : (!sparse_gpu.sp_mat<?x?xf32, csc, i64>) -> !sparse_gpu.any_sp_mat
      %64 = "sparse_gpu.cast"(%59) : (!sparse_gpu.dn_mat<?x?xf32>) -> !sparse_gpu.any_dense
      %65 = "sparse_gpu.get_raw"(%59) : (!sparse_gpu.dn_mat<?x?xf32>) -> index
      %66 = "sparse_gpu.from_raw"(%65) <{borrowed}> : (index) -> !sparse_gpu.dn_mat<?x?xf32>
      %67:2 = "sparse_gpu.release"(%60#4, %56) : (!gpu.async.token, !sparse_gpu.sp_mat<?x?xf32, bsr<2x4>, i32>) -> (index, !gpu.async.token)
      "func.return"() : () -> ()
    }) : () -> ()
    "func.func"() <{function_type = (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_mat<?x?xf32>, f32) -> (), sym_name = "conversions"}> ({
    ^bb0(%arg71: !sparse_gpu.sp_mat<?x?xf32, csr, i32>, %arg72: !sparse_gpu.dn_mat<?x?xf32>, %arg73: f32):
      %46:2 = "sparse_gpu.convert"(%arg71) : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>) -> (!sparse_gpu.sp_mat<?x?xf32, bsr<2x4>, i32>, !gpu.async.token)
      %47 = "sparse_gpu.transpose"(%arg71) <{conjugate}> : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>) -> !sparse_gpu.sp_mat<?x?xf32, csc, i64>
      %48 = "sparse_gpu.sort"(%arg71) <{sumDuplicates}> : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>) -> !sparse_gpu.sp_mat<?x?xf32, csr, i32>
      %49 = "sparse_gpu.clone"(%arg71) : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>) -> !sparse_gpu.sp_mat<?x?xf32, csr, i32>
      %50 = "sparse_gpu.convert_values"(%arg71) : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>) -> !sparse_gpu.sp_mat<?x?xf16, csr, i32>
      %51 = "sparse_gpu.from_dense"(%arg72) : (!sparse_gpu.dn_mat<?x?xf32>) -> !sparse_gpu.sp_mat<?x?xf32, coo, i32>
      "sparse_gpu.to_dense"(%arg71, %arg72) <{mode = #sparse_gpu.mode<transpose>}> : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_mat<?x?xf32>) -> ()
      %52 = "sparse_gpu.add"(%arg71, %51, %arg73) <{modeA = #sparse_gpu.mode<non_transpose>, modeB = #sparse_gpu.mode<transpose>, operandSegmentSizes = array<i32: 0, 1, 1, 0, 1>}> : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.sp_mat<?x?xf32, coo, i32>, f32) -> !sparse_gpu.sp_mat<?x?xf32, csc, i64>
      %53 = "sparse_gpu.spgemm"(%arg71, %arg71, %arg73, %51, %arg73) <{modeA = #sparse_gpu.mode<non_transpose>, modeB = #sparse_gpu.mode<non_transpose>, operandSegmentSizes = array<i32: 0, 1, 1, 0, 1, 1, 1>}> : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32>, f32, !sparse_gpu.sp_mat<?x?xf32, coo, i32>, f32) -> !sparse_gpu.sp_mat<?x?xf32, csr, i32>
      "func.return"() : () -> ()
    }) : () -> ()
    "func.func"() <{function_type = (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.dn_vec<?xf32>, f32) -> (), sym_name = "solves"}> ({
    ^bb0(%arg66: !sparse_gpu.sp_mat<?x?xf32, csr, i32>, %arg67: !sparse_gpu.dn_mat<?x?xf32>, %arg68: !sparse_gpu.dn_mat<?x?xf32>, %arg69: !sparse_gpu.dn_vec<?xf32>, %arg70: f32):
      "sparse_gpu.spsm"(%arg66, %arg67, %arg68, %arg70) <{modeA = #sparse_gpu.mode<transpose>, modeB = #sparse_gpu.mode<transpose>, operandSegmentSizes = array<i32: 0, 1, 1, 1, 1>, triangle = #sparse_gpu.triangle<upper>, unitDiagonal}> : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.dn_mat<?x?xf32>, f32) -> ()
      %45 = "sparse_gpu.spsv"(%arg66, %arg69, %arg69) <{modeA = #sparse_gpu.mode<non_transpose>, operandSegmentSizes = array<i32: 0, 1, 1, 1, 0>, triangle = #sparse_gpu.triangle<lower>}> : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_vec<?xf32>, !sparse_gpu.dn_vec<?xf32>) -> !gpu.async.token
      "func.return"() : () -> ()
    }) : () -> ()
    "func.func"() <{function_type = (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.dn_vec<?xf32>, !sparse_gpu.dn_vec<?xf32>, f32, memref<?xi8>) -> (), sym_name = "workspaces"}> ({
    ^bb0(%arg59: !sparse_gpu.sp_mat<?x?xf32, csr, i32>, %arg60: !sparse_gpu.dn_mat<?x?xf32>, %arg61: !sparse_gpu.dn_mat<?x?xf32>, %arg62: !sparse_gpu.dn_vec<?xf32>, %arg63: !sparse_gpu.dn_vec<?xf32>, %arg64: f32, %arg65: memref<?xi8>):
      %42:2 = "sparse_gpu.spmm_buffer_size"(%arg59, %arg60, %arg61, %arg64) <{modeA = #sparse_gpu.mode<non_transpose>, modeB = #sparse_gpu.mode<transpose>, operandSegmentSizes = array<i32: 0, 1, 1, 1, 0, 1>}> : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.dn_mat<?x?xf32>, f32) -> (index, !gpu.async.token)
      %43 = "sparse_gpu.spmv_buffer_size"(%arg59, %arg62, %arg63) <{modeA = #sparse_gpu.mode<non_transpose>, operandSegmentSizes = array<i32: 0, 1, 1, 1, 0, 0>}> : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_vec<?xf32>, !sparse_gpu.dn_vec<?xf32>) -> index
      %44 = "sparse_gpu.sddmm_buffer_size"(%arg60, %arg61, %arg59, %arg64) <{modeA = #sparse_gpu.mode<non_transpose>, modeB = #sparse_gpu.mode<non_transpose>, operandSegmentSizes = array<i32: 0, 1, 1, 1, 1, 0>}> : (!sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32>, f32) -> index
      "sparse_gpu.spmm_preprocess"(%arg59, %arg60, %arg61, %arg64, %arg65) <{modeA = #sparse_gpu.mode<non_transpose>, modeB = #sparse_gpu.mode<non_transpose>, operandSegmentSizes = array<i32: 0, 1, 1, 1, 0, 1, 1>}> : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.dn_mat<?x?xf32>, f32, memref<?xi8>) -> ()
      "sparse_gpu.spmv_preprocess"(%arg59, %arg62, %arg63) <{modeA = #sparse_gpu.mode<non_transpose>, operandSegmentSizes = array<i32: 0, 1, 1, 1, 0, 0, 0>}> : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_vec<?xf32>, !sparse_gpu.dn_vec<?xf32>) -> ()
      "sparse_gpu.sddmm_preprocess"(%arg60, %arg61, %arg59, %arg65) <{modeA = #sparse_gpu.mode<non_transpose>, modeB = #sparse_gpu.mode<non_transpose>, operandSegmentSizes = array<i32: 0, 1, 1, 1, 0, 0, 1>}> : (!sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.sp_mat<?x?xf32, csr, i32>, memref<?xi8>) -> ()
      "sparse_gpu.spmm"(%arg59, %arg60, %arg61, %arg65) <{accumulate, modeA = #sparse_gpu.mode<non_transpose>, modeB = #sparse_gpu.mode<non_transpose>, operandSegmentSizes = array<i32: 0, 1, 1, 1, 0, 0, 1, 0>, reduce = #sparse_gpu.reduce<sum>}> ({
      }, {
      }) : (!sparse_gpu.sp_mat<?x?xf32, csr, i32>, !sparse_gpu.dn_mat<?x?xf32>, !sparse_gpu.dn_mat<?x?xf32>, memref<?xi8>) -> ()
      "func.return"() : () -> ()
    }) : () -> ()
  }) : () -> ()
  "builtin.module"() ({
    "func.func"() <{function_type = (!sparse_gpu.sp_mat<8x8xf32, csr, i32>, !sparse_gpu.dn_vec<8xf32>, !sparse_gpu.dn_vec<8xf32>, tensor<8x8xf32>, f32) -> (tensor<8x8xf32>, !sparse_gpu.sp_mat<8x8xf32, csr, i32>), sym_name = "fusion"}> ({
    ^bb0(%arg50: !sparse_gpu.sp_mat<8x8xf32, csr, i32>, %arg51: !sparse_gpu.dn_vec<8xf32>, %arg52: !sparse_gpu.dn_vec<8xf32>, %arg53: tensor<8x8xf32>, %arg54: f32):
      "sparse_gpu.spmv"(%arg50, %arg51, %arg52, %arg54) <{accumulate, epilogueMaps = [affine_map<(d0) -> ()>], modeA = #sparse_gpu.mode<non_transpose>, operandSegmentSizes = array<i32: 0, 1, 1, 1, 0, 0, 0, 1>, reduce = #sparse_gpu.reduce<min>}> ({
      ^bb0(%arg57: f32, %arg58: f32):
        %41 = "arith.addf"(%arg57, %arg58) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
        "sparse_gpu.yield"(%41) : (f32) -> ()
      }, {
      ^bb0(%arg55: f32, %arg56: f32):
        %40 = "arith.minimumf"(%arg55, %arg56) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
        "sparse_gpu.yield"(%40) : (f32) -> ()
      }) : (!sparse_gpu.sp_mat<8x8xf32, csr, i32>, !sparse_gpu.dn_vec<8xf32>, !sparse_gpu.dn_vec<8xf32>, f32) -> ()
      %36 = "sparse_gpu.from_tensor"(%arg53) : (tensor<8x8xf32>) -> !sparse_gpu.sp_mat<8x8xf32, csr, i32>
      %37 = "sparse_gpu.sampled_matmul"(%arg53, %arg53, %36, %arg54) <{modeA = #sparse_gpu.mode<non_transpose>, modeB = #sparse_gpu.mode<transpose>, operandSegmentSizes = array<i32: 1, 1, 1, 1, 0>}> ({
      }) : (tensor<8x8xf32>, tensor<8x8xf32>, !sparse_gpu.sp_mat<8x8xf32, csr, i32>, f32) -> !sparse_gpu.sp_mat<8x8xf32, csr, i32>
      %38 = "sparse_gpu.to_tensor"(%37) : (!sparse_gpu.sp_mat<8x8xf32, csr, i32>) -> tensor<8x8xf32>
      %39 = "sparse_gpu.matmul"(%arg50, %arg53, %38) <{accumulate, modeA = #sparse_gpu.mode<transpose>, modeB = #sparse_gpu.mode<non_transpose>, modeC = #sparse_gpu.mode<transpose>, operandSegmentSizes = array<i32: 1, 1, 1, 0, 0>, reduce = #sparse_gpu.reduce<sum>}> ({
      }, {
      }) : (!sparse_gpu.sp_mat<8x8xf32, csr, i32>, tensor<8x8xf32>, tensor<8x8xf32>) -> tensor<8x8xf32>
      "func.return"(%39, %37) : (tensor<8x8xf32>, !sparse_gpu.sp_mat<8x8xf32, csr, i32>) -> ()
    }) : () -> ()
  }) : () -> ()
  "builtin.module"() ({
    "func.func"() <{function_type = (!sparse_gpu.dn_mat<?x8xf16>, !sparse_gpu.dn_mat<?x8xf16>, !sparse_gpu.dn_mat<?x8xf16>, f32, !gpu.async.token) -> (), sym_name = "gemm"}> ({
    ^bb0(%arg45: !sparse_gpu.dn_mat<?x8xf16>, %arg46: !sparse_gpu.dn_mat<?x8xf16>, %arg47: !sparse_gpu.dn_mat<?x8xf16>, %arg48: f32, %arg49: !gpu.async.token):
      "sparse_gpu.gemm"(%arg45, %arg46, %arg47) <{modeA = #sparse_gpu.mode<non_transpose>, modeB = #sparse_gpu.mode<non_transpose>, operandSegmentSizes = array<i32: 0, 1, 1, 1, 0, 0>}> : (!sparse_gpu.dn_mat<?x8xf16>, !sparse_gpu.dn_mat<?x8xf16>, !sparse_gpu.dn_mat<?x8xf16>) -> ()
      "sparse_gpu.gemm"(%arg45, %arg45, %arg47) <{accumulate, modeA = #sparse_gpu.mode<transpose>, modeB = #sparse_gpu.mode<non_transpose>, operandSegmentSizes = array<i32: 0, 1, 1, 1, 0, 0>}> : (!sparse_gpu.dn_mat<?x8xf16>, !sparse_gpu.dn_mat<?x8xf16>, !sparse_gpu.dn_mat<?x8xf16>) -> ()
      %35 = "sparse_gpu.gemm"(%arg49, %arg45, %arg46, %arg47, %arg48, %arg48) <{modeA = #sparse_gpu.mode<non_transpose>, modeB = #sparse_gpu.mode<conjugate_transpose>, operandSegmentSizes = array<i32: 1, 1, 1, 1, 1, 1>}> : (!gpu.async.token, !sparse_gpu.dn_mat<?x8xf16>, !sparse_gpu.dn_mat<?x8xf16>, !sparse_gpu.dn_mat<?x8xf16>, f32, f32) -> !gpu.async.token
      "func.return"() : () -> ()
    }) : () -> ()
  }) : () -> ()
  "builtin.module"() ({
    "func.func"() <{function_type = () -> (), sym_name = "attributes", sym_visibility = "private"}> ({
    }) {a = #sparse_gpu.mma_config<>, b = #sparse_gpu.mma_config<m = 64, k = 32>, c = #sparse_gpu.mma_config<component_type = i8, result_component_type = i32, m = 16, n = 8, k = 64>} : () -> ()
    "func.func"() <{function_type = (!sparse_gpu.packed<?x8xf8E5M2>, !sparse_gpu.packed<2x?x3x8xi8, batch = 1, contracting = 2>) -> (), sym_name = "types", sym_visibility = "private"}> ({
    }) : () -> ()
    "func.func"() <{function_type = (tensor<4x8xf16>, tensor<8xf16>, tensor<4xf32>, f32) -> (), sym_name = "tensors"}> ({
    ^bb0(%arg38: tensor<4x8xf16>, %arg39: tensor<8xf16>, %arg40: tensor<4xf32>, %arg41: f32):
      %30 = "sparse_gpu.prune"(%arg38) <{dimension = 1 : i64}> : (tensor<4x8xf16>) -> tensor<4x8xf16>
      %31:2 = "sparse_gpu.compress"(%30) <{dimension = 1 : i64}> : (tensor<4x8xf16>) -> (tensor<4x4xf16>, tensor<4x1xi16>)
      %32 = "sparse_gpu.decompress"(%31#0, %31#1) <{dimension = 1 : i64}> : (tensor<4x4xf16>, tensor<4x1xi16>) -> tensor<4x8xf16>
      %33 = "sparse_gpu.dot"(%31#0, %arg39, %31#1, %arg40, %arg41, %arg40) <{epilogueMaps = [affine_map<(d0) -> ()>, affine_map<(d0) -> (d0)>], lhsBatchingDims = array<i64>, lhsContractingDims = array<i64: 1>, operandSegmentSizes = array<i32: 1, 1, 1, 1, 2>, rhsBatchingDims = array<i64>, rhsContractingDims = array<i64: 0>, sparsity = #sparse_gpu.sparsity<type = structured_n_m, index = 0, dimension = 1, n = 2, m = 4>}> ({
      ^bb0(%arg42: f32, %arg43: f32, %arg44: f32):
        %34 = "math.fma"(%arg42, %arg43, %arg44) <{fastmath = #arith.fastmath<none>}> : (f32, f32, f32) -> f32
        "sparse_gpu.yield"(%34) : (f32) -> ()
      }) : (tensor<4x4xf16>, tensor<8xf16>, tensor<4x1xi16>, tensor<4xf32>, f32, tensor<4xf32>) -> tensor<4xf32>
      "func.return"() : () -> ()
    }) : () -> ()
    "func.func"() <{function_type = (memref<4x8xi8>, memref<4x4xi8>, memref<4x1xi16>, memref<8xi8>, memref<4xi32>) -> (), sym_name = "memrefs"}> ({
    ^bb0(%arg32: memref<4x8xi8>, %arg33: memref<4x4xi8>, %arg34: memref<4x1xi16>, %arg35: memref<8xi8>, %arg36: memref<4xi32>):
      %28 = "sparse_gpu.prune_into"(%arg32, %arg32) <{dimension = 1 : i64}> : (memref<4x8xi8>, memref<4x8xi8>) -> !gpu.async.token
      "sparse_gpu.compress_into"(%28, %arg32, %arg33, %arg34) <{dimension = 1 : i64}> : (!gpu.async.token, memref<4x8xi8>, memref<4x4xi8>, memref<4x1xi16>) -> ()
      "sparse_gpu.decompress_into"(%arg33, %arg34, %arg32) <{dimension = 1 : i64}> : (memref<4x4xi8>, memref<4x1xi16>, memref<4x8xi8>) -> ()
      "sparse_gpu.dot_into"(%arg33, %arg35, %arg34, %arg36) <{accumulate, lhsBatchingDims = array<i64>, lhsContractingDims = array<i64: 1>, operandSegmentSizes = array<i32: 0, 1, 1, 1, 1, 0>, rhsBatchingDims = array<i64>, rhsContractingDims = array<i64: 0>, sparsity = #sparse_gpu.sparsity<type = structured_n_m, index = 0, dimension = 1, n = 2, m = 4>}> ({
      }) : (memref<4x4xi8>, memref<8xi8>, memref<4x1xi16>, memref<4xi32>) -> ()
      %29 = "sparse_gpu.pack"(%arg33, %arg34) : (memref<4x4xi8>, memref<4x1xi16>) -> !sparse_gpu.packed<4x8xi8>
      "sparse_gpu.packed_dot"(%29, %arg35, %arg36) <{config = #sparse_gpu.mma_config<m = 16>, deterministic, operandSegmentSizes = array<i32: 0, 1, 1, 1, 0>}> ({
      ^bb0(%arg37: i32):
        "sparse_gpu.yield"(%arg37) : (i32) -> ()
      }) : (!sparse_gpu.packed<4x8xi8>, memref<8xi8>, memref<4xi32>) -> ()
      "sparse_gpu.destroy_packed"(%29) : (!sparse_gpu.packed<4x8xi8>) -> ()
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
