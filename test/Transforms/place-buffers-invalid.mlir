// RUN: %{diagnose} %s --sparse-gpu-place-buffers

// expected-note @+1 {{an entry function's arguments and results are on the GPU}}
func.func @reads_an_argument(%m: memref<f32>) -> f32 {
  // expected-error @+1 {{would run on the host, but its buffer is on the GPU}}
  %x = memref.load %m[] : memref<f32>
  return %x : f32
}

// -----

func.func @writes_through_a_view(%x: f32, %i: index) {
  %m = memref.alloc() : memref<4xf32>
  %view = memref.cast %m : memref<4xf32> to memref<?xf32>
  // expected-error @+1 {{would run on the host}}
  memref.store %x, %view[%i] : memref<?xf32>
  // expected-note @+1 {{it is on the GPU because of this op}}
  %v = sparse_gpu.create_dn_vec %m : memref<4xf32> -> !sparse_gpu.dn_vec<4xf32>
  return
}

// -----

// expected-note @+1 {{results are on the GPU}}
func.func @on_the_stack() -> memref<2xf32> {
  // expected-error @+1 {{cannot be on the GPU; use memref.alloc}}
  %m = memref.alloca() : memref<2xf32>
  return %m : memref<2xf32>
}

// -----

memref.global "private" @far : memref<2xf32, 1> = dense<0.0>
func.func @memory_space() -> memref<2xf32, 1> {
  // expected-error @+1 {{cannot upload a global that has a layout or a memory space}}
  %m = memref.get_global @far : memref<2xf32, 1>
  return %m : memref<2xf32, 1>
}

// -----

func.func @load_from_space_1() -> f32 {
  // expected-note @+1 {{it is on the GPU because of this op}}
  %m = memref.alloc() : memref<f32, 1>
  // expected-error @+1 {{would run on the host, but its buffer is on the GPU}}
  %value = memref.load %m[] : memref<f32, 1>
  return %value : f32
}

// -----

func.func private @theirs(memref<4xf32>)
// expected-note @+1 {{an entry function's arguments and results are on the GPU}}
func.func @call_with_the_gpus_memory(%m: memref<4xf32>) {
  // expected-error @+1 {{move the data with gpu.memcpy, or declare it in memory space 1}}
  call @theirs(%m) : (memref<4xf32>) -> ()
  return
}
