// RUN: sparse-gpu-opt %s --split-input-file --verify-diagnostics

!Q = memref<1x4x100x64xf16>
!K = memref<1x4x100x64xbf16>
!L = memref<1x4x100xf32>
func.func @types(%q: !Q, %k: !K, %sums: !L) {
  // expected-error @+1 {{Q has 'f16' elements, so K must have 'f16', not 'bf16'}}
  sparse_gpu.masked_attention %q, %k, %k, %q, %sums : !Q, !K, !K, !Q, !L
  return
}

// -----

!Q = memref<1x4x100x64xf16>
!K = memref<1x4x100x64xf16>
!L = memref<1x4x100xf64>
func.func @log_sums(%q: !Q, %k: !K, %sums: !L) {
  // expected-error @+1 {{so the log sums must have 'f32', not 'f64'}}
  sparse_gpu.masked_attention %q, %k, %k, %q, %sums : !Q, !K, !K, !Q, !L
  return
}

// -----

!Q = memref<1x4x100x?xf16>
!K = memref<1x4x100x?xf16>
!L = memref<1x4x100xf32>
func.func @dynamic_width(%q: !Q, %k: !K, %sums: !L) {
  // expected-error @+1 {{dimension 3 of Q must be static}}
  sparse_gpu.masked_attention %q, %k, %k, %q, %sums : !Q, !K, !K, !Q, !L
  return
}

// -----

!Q = memref<1x4x100x264xf16>
!K = memref<1x4x100x264xf16>
!L = memref<1x4x100xf32>
func.func @wide(%q: !Q, %k: !K, %sums: !L) {
  // expected-error @+1 {{a head must have from 1 to 256 columns, not 264}}
  sparse_gpu.masked_attention %q, %k, %k, %q, %sums : !Q, !K, !K, !Q, !L
  return
}

// -----

!Q = memref<1x4x100x64xf16>
!K = memref<1x3x100x64xf16>
!L = memref<1x4x100xf32>
func.func @groups(%q: !Q, %k: !K, %sums: !L) {
  // expected-error @+1 {{Q has 4 heads, which is no multiple of the 3 of K}}
  sparse_gpu.masked_attention %q, %k, %k, %q, %sums : !Q, !K, !K, !Q, !L
  return
}

// -----

!Q = memref<1x4x100x64xf16>
!K = memref<1x4x100x32xf16>
!L = memref<1x4x100xf32>
func.func @widths(%q: !Q, %k: !K, %sums: !L) {
  // expected-error @+1 {{dimension 3 of K is 32, but the width of Q is 64}}
  sparse_gpu.masked_attention %q, %k, %k, %q, %sums : !Q, !K, !K, !Q, !L
  return
}

// -----

!Q = memref<1x4x100x64xf16>
!K = memref<1x4x100x64xf16>
!L = memref<1x4x100xf32>
func.func @half_of_the_ids(%q: !Q, %k: !K, %sums: !L, %ids: memref<1x100xi32>) {
  // expected-error @+1 {{needs both the query ids and the key ids, or neither}}
  sparse_gpu.masked_attention %q, %k, %k, %q, %sums query_ids(%ids : memref<1x100xi32>) : !Q, !K, !K, !Q, !L
  return
}

// -----

!Q = memref<1x4x100x64xf16>
!K = memref<1x4x100x64xf16>
!L = memref<1x4x100xf32>
func.func @tiles(%q: !Q, %k: !K, %sums: !L, %t: memref<1x1x2x3xi32>, %b: memref<?x64xi64>) {
  // expected-error @+1 {{dimension 3 of the tiles is 3, but the length of K needs 2}}
  sparse_gpu.masked_attention %q, %k, %k, %q, %sums tiles(%t : memref<1x1x2x3xi32>)
      bitmaps(%b : memref<?x64xi64>) : !Q, !K, !K, !Q, !L
  return
}

// -----

!Q = memref<1x4x100x64xf16>
!K = memref<1x4x100x64xf16>
!L = memref<1x4x100xf32>
func.func @scattered_alone(%q: !Q, %k: !K, %sums: !L, %i: memref<?xi32>) {
  // expected-error @+1 {{takes scattered entries only beside tiles}}
  sparse_gpu.masked_attention %q, %k, %k, %q, %sums
      offsets(%i : memref<?xi32>) indices(%i : memref<?xi32>) : !Q, !K, !K, !Q, !L
  return
}

// -----

!Q = memref<1x4x100x64xf16>
!K = memref<1x4x100x64xf16>
!L = memref<1x4x100xf32>
func.func @dropout(%q: !Q, %k: !K, %sums: !L, %p: f64) {
  // expected-error @+1 {{needs both dropout and a seed, or neither}}
  sparse_gpu.masked_attention %q, %k, %k, %q, %sums dropout(%p) : !Q, !K, !K, !Q, !L
  return
}

// -----

!Q = memref<1x4x100x64xf16>
!K = memref<1x4x100x64xf16>
!L = memref<1x4x100xf32>
func.func @kernel(%q: !Q, %k: !K, %sums: !L) {
  // expected-error @+1 {{has no kernel 'windows'; it has wgmma, mma and rows}}
  sparse_gpu.masked_attention %q, %k, %k, %q, %sums {kernel = "windows"} : !Q, !K, !K, !Q, !L
  return
}

// -----

!S = memref<1x1x100x100xi1>
!Tiles = memref<1x1x2x2xi32>
!Bitmaps = memref<?x64xi64>
func.func @offsets(%s: !S, %t: !Tiles, %b: !Bitmaps, %o: memref<101xi32>, %i: memref<?xi32>) {
  // expected-error @+1 {{dimension 0 of the offsets is 101, but the mask needs 201}}
  %counts:3 = sparse_gpu.tile_mask %s into %t, %b, %o, %i
      : !S, !Tiles, !Bitmaps, memref<101xi32>, memref<?xi32>
  return
}
