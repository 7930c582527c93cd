// RUN: %{diagnose} %s

// expected-error @+1 {{a matrix has rank 2, not 1}}
!T = !sparse_gpu.sp_mat<4xf32, csr, i32>

// -----

// expected-error @+1 {{a matrix has rank 2, not 3}}
!T = !sparse_gpu.dn_mat<2x2x2xf32>

// -----

// expected-error @+1 {{a vector has rank 1, not 0}}
!T = !sparse_gpu.dn_vec<f32>

// -----

// expected-error @+1 {{i8 or i32, not 'i64'}}
!T = !sparse_gpu.dn_mat<2x2xi64>

// -----

// expected-error @+1 {{not 'complex<f16>'}}
!T = !sparse_gpu.dn_vec<2xcomplex<f16>>

// -----

// expected-error @+1 {{not 'ui8'}}
!T = !sparse_gpu.sp_mat<2x2xui8, csr, i32>

// -----

// expected-error @+1 {{indices must be i32, i64 or index, not 'i16'}}
!T = !sparse_gpu.sp_mat<2x2xf32, csr, i16>

// -----

// expected-error @+1 {{2147483648 rows do not fit 32-bit indices}}
!T = !sparse_gpu.sp_mat<2147483648x2xf32, csr, i32>

// -----

// expected-error @+1 {{2147483648 columns do not fit 32-bit indices}}
!T = !sparse_gpu.sp_mat<2x2147483648xf32, csr, i32>

// -----

// expected-error @+1 {{the sparsity type must be structured_n_m}}
#s = #sparse_gpu.sparsity<type = invalid, index = 0, dimension = 1, n = 2, m = 4>

// -----

// expected-error @+1 {{index must be 0 or 1, not 2}}
#s = #sparse_gpu.sparsity<type = structured_n_m, index = 2, dimension = 1, n = 2, m = 4>

// -----

// expected-error @+1 {{the sparse dimension -1 is negative}}
#s = #sparse_gpu.sparsity<type = structured_n_m, index = 0, dimension = -1, n = 2, m = 4>

// -----

// expected-error @+1 {{keeping 4 of every 4 elements needs 0 < n < m}}
#s = #sparse_gpu.sparsity<type = structured_n_m, index = 0, dimension = 1, n = 4, m = 4>

// -----

// expected-error @+1 {{keeping 0 of every 4}}
#s = #sparse_gpu.sparsity<type = structured_n_m, index = 0, dimension = 1, n = 0, m = 4>
