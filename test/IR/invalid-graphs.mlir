// RUN: %{diagnose} %s

!G = !sparse_gpu.sp_mat<4x8xf32, csr, i32>
!Q = memref<5x2x3xf32>
!K = memref<8x2x3xf32>
func.func @f(%g: !G, %q: !Q, %k: !K, %out: !Q, %x: f64, %seed: memref<2xi64>) {
  // expected-error @+1 {{the number of rows of the pattern is 4 but dimension 0 of Q is 5}}
  sparse_gpu.scored_attention %g, %q, %k, %k, %out : !G, !Q, !K, !K, !Q
  return
}

// -----

!G = !sparse_gpu.sp_mat<4x8xf32, csr, i32>
!Q = memref<4x2x3xf32>
!K = memref<8x3x3xf32>
func.func @f(%g: !G, %q: !Q, %k: !K, %out: !Q, %x: f64, %seed: memref<2xi64>) {
  // expected-error @+1 {{dimension 1 of Q is 2 but dimension 1 of K is 3}}
  sparse_gpu.scored_attention %g, %q, %k, %k, %out : !G, !Q, !K, !K, !Q
  return
}

// -----

!G = !sparse_gpu.sp_mat<4x8xf32, csr, i32>
!Q = memref<4x2x?xf32>
!K = memref<8x2x3xf32>
func.func @f(%g: !G, %q: !Q, %k: !K, %out: !Q, %x: f64, %seed: memref<2xi64>) {
  // expected-error @+1 {{dimension 2 of Q must be static}}
  sparse_gpu.scored_attention %g, %q, %k, %k, %out : !G, !Q, !K, !K, !Q
  return
}

// -----

!G = !sparse_gpu.sp_mat<4x8xf32, csr, i32>
!Q = memref<4x2x1025xf32>
!K = memref<8x2x3xf32>
func.func @f(%g: !G, %q: !Q, %k: !K, %out: !Q, %x: f64, %seed: memref<2xi64>) {
  // expected-error @+1 {{dimension 2 of Q is 1025, but must be from 1 to 1024}}
  sparse_gpu.scored_attention %g, %q, %k, %k, %out : !G, !Q, !K, !K, !Q
  return
}

// -----

!G = !sparse_gpu.sp_mat<4x8xf32, blocked_ell<2x2>, i32>
!Q = memref<4x2x3xf32>
!K = memref<8x2x3xf32>
func.func @f(%g: !G, %q: !Q, %k: !K, %out: !Q, %x: f64, %seed: memref<2xi64>) {
  // expected-error @+1 {{cannot take blocked_ell}}
  sparse_gpu.scored_attention %g, %q, %k, %k, %out : !G, !Q, !K, !K, !Q
  return
}

// -----

!G = !sparse_gpu.sp_mat<4x8xf32, csr, i32>
!Q = memref<4x2x3xf32>
!K = memref<8x2x3xf32>
func.func @f(%g: !G, %q: !Q, %k: !K, %out: !Q, %x: f64, %seed: memref<2xi64>) {
  // expected-error @+1 {{needs both dropout and a seed, or neither}}
  sparse_gpu.scored_attention %g, %q, %k, %k, %out dropout(%x) : !G, !Q, !K, !K, !Q
  return
}

// -----

!G = !sparse_gpu.sp_mat<4x8xf32, csr, i32>
!Q = memref<4x2x3xf32>
!K = memref<8x2x3xf32>
func.func @f(%g: !G, %q: !Q, %k: !K, %out: !Q, %x: f64, %seed: memref<2xi64>) {
  // expected-error @+1 {{needs a seed of one element, not 2}}
  sparse_gpu.scored_attention %g, %q, %k, %k, %out dropout(%x) seed(%seed : memref<2xi64>) : !G, !Q, !K, !K, !Q
  return
}

// -----

!G = !sparse_gpu.sp_mat<4x8xf32, csr, i32>
!Q = memref<4x2x3xf64>
!K = memref<8x2x3xf32>
func.func @f(%g: !G, %q: !Q, %k: !K, %out: !Q, %x: f64, %seed: memref<2xi64>) {
  // expected-error @+1 {{needs a term that takes ('f64', 'f64', 'f64')}}
  sparse_gpu.scored_attention %g, %q, %k, %k, %out : !G, !Q, !K, !K, !Q term {
  ^bb0(%a: f32, %b: f32, %c: f32):
    sparse_gpu.yield %a : f32
  }
  return
}

// -----

!G = !sparse_gpu.sp_mat<4x8xf32, csr, i32>
!Q = memref<4x2x3xf32>
!K = memref<8x2x3xf32>
func.func @f(%g: !G, %q: !Q, %k: !K, %out: !Q, %x: f64, %seed: memref<2xi64>) {
  // expected-error @+1 {{needs a term that ends in a sparse_gpu.yield of 'f32'}}
  sparse_gpu.scored_attention %g, %q, %k, %k, %out : !G, !Q, !K, !K, !Q term {
  ^bb0(%a: f32, %b: f32, %c: f32):
    %i = arith.constant 0 : i32
    sparse_gpu.yield %i : i32
  }
  return
}

// -----

!G = !sparse_gpu.sp_mat<4x8xf32, csr, i32>
!Q = memref<4x2x3xf32>
!K = memref<8x2x3xf32>
func.func @f(%g: !G, %q: !Q, %k: !K, %out: !Q, %x: f64, %seed: memref<2xi64>) {
  // expected-error @+3 {{cannot be in the term of an attention}}
  sparse_gpu.scored_attention %g, %q, %k, %k, %out : !G, !Q, !K, !K, !Q term {
  ^bb0(%a: f32, %b: f32, %c: f32):
    %r = math.sin %a : f32
    sparse_gpu.yield %r : f32
  }
  return
}

// -----

!A = !sparse_gpu.sp_mat<4x8xf32, csr, i32>
!B = memref<8x3xf32>
!C = memref<4x3xf32>
func.func @f(%a: !A, %b: !B, %dc: !C, %db: !B) {
  // expected-error @+1 {{takes max or min, not sum}}
  sparse_gpu.extremum_grad %a, %b, %dc, %db {reduce = #sparse_gpu.reduce<sum>} : !A, !B, !C, !B
  return
}

// -----

!A = !sparse_gpu.sp_mat<4x8xi32, csr, i32>
!B = memref<8x3xf32>
!C = memref<4x3xf32>
func.func @f(%a: !A, %b: !B, %dc: !C, %db: !B) {
  // expected-error @+1 {{needs real floats in A}}
  sparse_gpu.extremum_grad %a, %b, %dc, %db {reduce = #sparse_gpu.reduce<max>} : !A, !B, !C, !B
  return
}

// -----

!A = !sparse_gpu.sp_mat<4x8xf32, csr, i32>
!B = memref<8x?xf32>
!C = memref<4x3xf32>
func.func @f(%a: !A, %b: !B, %dc: !C, %db: !B) {
  // expected-error @+1 {{dimension 1 of B must be static}}
  sparse_gpu.extremum_grad %a, %b, %dc, %db {reduce = #sparse_gpu.reduce<max>} : !A, !B, !C, !B
  return
}

// -----

!A = !sparse_gpu.sp_mat<4x8xf32, csr, i32>
!B = memref<8x2xf32>
!C = memref<4x3xf32>
func.func @f(%a: !A, %b: !B, %dc: !C, %db: !B) {
  // expected-error @+1 {{dimension 1 of B is 2 but dimension 1 of C's gradient is 3}}
  sparse_gpu.extremum_grad %a, %b, %dc, %db {reduce = #sparse_gpu.reduce<max>} : !A, !B, !C, !B
  return
}

// -----

!X = !sparse_gpu.dn_mat<?x8xf32>
!O = !sparse_gpu.dn_mat<?x8xf32>
func.func @f(%edges: memref<9x2xi64>, %x: !X, %out: !O) {
  // expected-error @+1 {{needs two strided rows of edges}}
  sparse_gpu.aggregate %edges, %x, %out : memref<9x2xi64>, !X, !O
  return
}

// -----

!X = !sparse_gpu.dn_mat<?x8xf32>
!O = !sparse_gpu.dn_mat<?x8xf32>
func.func @f(%edges: memref<2x?xi64>, %x: !X, %out: !O) {
  // expected-error @+1 {{writes its result over an input}}
  sparse_gpu.aggregate %edges, %x, %x : memref<2x?xi64>, !X, !O
  return
}

// -----

!X = !sparse_gpu.dn_mat<?x8xf32>
!O = !sparse_gpu.dn_mat<?x4xf32>
func.func @f(%edges: memref<2x?xi64>, %x: !X, %out: !O) {
  // expected-error @+1 {{X has 8 columns but the result has 4}}
  sparse_gpu.aggregate %edges, %x, %out : memref<2x?xi64>, !X, !O
  return
}

// -----

!X = !sparse_gpu.dn_mat<?x8xi32>
!O = !sparse_gpu.dn_mat<?x8xi32>
func.func @f(%edges: memref<2x?xi64>, %x: !X, %out: !O) {
  // expected-error @+1 {{X must have real floats, not i32}}
  sparse_gpu.aggregate %edges, %x, %out : memref<2x?xi64>, !X, !O
  return
}

// -----

!X = !sparse_gpu.dn_mat<?x8xf16>
!O = !sparse_gpu.dn_mat<?x8xf16>
func.func @f(%edges: memref<2x20000xi64>, %x: !X, %out: !O) {
  // expected-error @+1 {{a mean in f16 takes at most 2^14 edges, not 20000}}
  sparse_gpu.aggregate %edges, %x, %out {mean} : memref<2x20000xi64>, !X, !O
  return
}
